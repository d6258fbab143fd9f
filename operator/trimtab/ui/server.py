"""Runs the page: one watch of Instances, one socket, and a way to sign in."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

from trimtab.kube.auth.connection import Authenticator
from trimtab.kube.cluster import Cluster
from trimtab.kube.errors import ApiError
from trimtab.kube.watches.watch import Watch, WatchScope
from trimtab.model import kinds
from trimtab.model.errors import Failure, Reason
from trimtab.model.runtime.hosts import is_loopback_host
from trimtab.ui.access.claims import OidcSettings
from trimtab.ui.access.sessions import SignIn
from trimtab.ui.access.token import TokenSignIn
from trimtab.ui.access.viewers import OpenServices, Viewers
from trimtab.ui.app import make_app
from trimtab.ui.index import InstanceIndex
from trimtab.ui.pages.context import Site

_PROBE_SECONDS = 5


@dataclass(frozen=True)
class UiSettings:
    """Where the page is served, what it shows, and how users sign in."""

    host: str = "127.0.0.1"
    port: int = 0
    namespace: str | None = None
    read_only: bool = False
    oidc: OidcSettings | None = None


class _ClusterProbe:
    """Knows whether the API server answers. A watch that is cut off only tries again, and tells no one."""

    def __init__(self, cluster: Cluster, watch: Watch) -> None:
        self._cluster, self._watch = cluster, watch
        self._error: ApiError | None = None

    def error(self) -> ApiError | None:
        return self._error or self._watch.error

    async def check(self) -> None:
        try:
            async with asyncio.timeout(2 * _PROBE_SECONDS):
                await self._cluster.transport.request("GET", "/version")
            self._error = None
        except (ApiError, TimeoutError) as error:
            self._error = ApiError(0, str(error) or "the API server does not answer")


@asynccontextmanager
async def serving(settings: UiSettings, authenticator: Authenticator, services: OpenServices) -> AsyncIterator[str]:
    """Serve the page for as long as the context lasts, and give the URL to open."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        sign_in, url = _sign_in(settings, listener.getsockname()[1])
        cluster, index, viewers = Cluster(authenticator), InstanceIndex(), Viewers(authenticator, services)
        stack.push_async_callback(cluster.close)
        stack.push_async_callback(viewers.close)
        context = (await cluster.transport.connection()).kube_context
        watch = await _watch_instances(cluster, index, settings.namespace)
        stack.callback(watch.stop)
        probe = _ClusterProbe(cluster, watch)
        stack.callback(asyncio.create_task(_probe_and_close_idle(probe, viewers)).cancel)
        name = "" if settings.oidc else context.context
        site = Site(index, name, settings.read_only, watch.scope.namespace, probe.error)
        app = make_app(site, sign_in, viewers, shared=bool(settings.oidc))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)  # A log of URLs would hold tokens.
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener).start()
        yield url


def _listen(settings: UiSettings) -> socket.socket:
    address = f"{settings.host}:{settings.port}"
    if not (settings.oidc or is_loopback_host(settings.host)):
        message = "is not a loopback address. Whoever got in would act as you, so it takes --oidc-issuer."
        raise Failure(Reason.INVALID_SPEC, message, subject=address)
    both = not settings.host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, dualstack_ipv6=both)
    except OSError as error:
        message = f"cannot listen there: {error.strerror}. Choose another --address."
        raise Failure(Reason.INVALID_SPEC, message, subject=address) from None


def _sign_in(settings: UiSettings, port: int) -> tuple[SignIn, str]:
    if settings.oidc is None:
        by_token = TokenSignIn(settings.host, port)
        return by_token, by_token.url
    try:
        import cryptography  # noqa: F401

        from trimtab.ui.access.oidc import OidcSignIn
    except ImportError:
        raise Failure(Reason.INVALID_SPEC, "--oidc-issuer needs an extra: pip install 'trimtab[oidc]'") from None
    return OidcSignIn(settings.oidc), settings.oidc.external_url


async def _watch_instances(cluster: Cluster, index: InstanceIndex, namespace: str | None) -> Watch:
    """Watch the given namespace; or else all, or the context's if the account may not."""
    error = None
    for within in [namespace] if namespace else ["", await cluster.transport.namespace()]:
        watch = Watch(cluster.client, WatchScope(kinds.INSTANCE, within, full=True), index)
        if await watch.wait_for_sync():
            return watch
        watch.stop()
        if (error := watch.error) and error.status != 403:
            break
    raise error or ApiError(0, "Instances cannot be listed")


async def _probe_and_close_idle(probe: _ClusterProbe, viewers: Viewers) -> None:
    while True:
        await asyncio.sleep(_PROBE_SECONDS)
        await probe.check()
        await viewers.close_idle()
