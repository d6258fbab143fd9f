"""`trimtab ui`."""

import asyncio
import logging
import os
import signal
import threading
import webbrowser
from contextlib import AbstractAsyncContextManager
from functools import partial

import click
from yarl import URL

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.engine_setup import open_services
from trimtab.cli.session import CliSession
from trimtab.cli.views import terminal
from trimtab.kube.auth.connection import Authenticator
from trimtab.kube.cluster import Cluster
from trimtab.reconcile.services import Services
from trimtab.store.secrets import SecretStoreProvider
from trimtab.ui.access.claims import OidcSettings, is_protected_url
from trimtab.ui.server import UiSettings, serving

_CLIENT_SECRET = "TRIMTAB_OIDC_CLIENT_SECRET"


@click.command("ui")
@click.option(
    "--address",
    metavar="HOST:PORT",
    default="127.0.0.1:0",
    callback=param_types.parse_address,
    help="The address to listen on. The default is a free port on 127.0.0.1.",
)
@click.option("--no-browser", is_flag=True, help="Print the URL without opening a browser.")
@click.option("--read-only", is_flag=True, help="Show no buttons, and refuse every change.")
@click.option("--oidc-issuer", metavar="URL", help="Sign users in with this OpenID provider, and impersonate them.")
@click.option(
    "--oidc-client-id",
    metavar="ID",
    help=f"The client ID that the provider gave you. Its secret is read from ${_CLIENT_SECRET}.",
)
@click.option("--external-url", metavar="URL", help="The URL at which users open the page.")
@click.option(
    "--oidc-username-claim",
    metavar="CLAIM",
    default="email",
    help="The claim that holds the user's name. The default is email.",
)
@click.option(
    "--oidc-groups-claim",
    metavar="CLAIM",
    default="groups",
    help="The claim that holds the user's groups. The default is groups.",
)
@click.option(
    "--oidc-username-prefix",
    metavar="TEXT",
    default="",
    help="Put this text before each user's name, as the API server does.",
)
@click.option(
    "--oidc-groups-prefix",
    metavar="TEXT",
    default="",
    help="Put this text before each group's name, as the API server does.",
)
@click.option(
    "--oidc-only-group",
    metavar="GROUP",
    multiple=True,
    help="Impersonate only this group, which you name with its prefix. It can be repeated.",
)
@options.cluster
@options.other_clusters
@options.health_rules
def command(
    address: tuple[str, int] | None,
    no_browser: bool,
    read_only: bool,
    oidc_issuer: str | None,
    oidc_client_id: str | None,
    external_url: str | None,
    oidc_only_group: tuple[str, ...],
    cluster_options: options.ClusterOptions,
    **claims: str,
) -> None:
    """Serve a web page that shows what is broken, why, and what a change will do.

    It prints a URL that works once, and acts with your kubeconfig. It shows every namespace unless -n names one.
    """
    oidc = _oidc_settings(oidc_issuer, oidc_client_id, external_url, oidc_only_group, claims)
    if address is None:
        raise click.BadParameter("write it as HOST:PORT.", param_hint="--address")
    settings = UiSettings(*address, cluster_options.namespace, read_only, oidc)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    event_loop.run(_serve(settings, cluster_options, open_browser=not (no_browser or oidc)))


def _oidc_settings(
    issuer: str | None, client_id: str | None, external_url: str | None, groups: tuple[str, ...], claims: dict[str, str]
) -> OidcSettings | None:
    if not (issuer or client_id or external_url):
        return None
    if not (issuer and client_id and external_url):
        raise click.UsageError("--oidc-issuer, --oidc-client-id and --external-url go together.")
    for flag, url in (("--oidc-issuer", issuer), ("--external-url", external_url)):
        if not is_protected_url(url):
            raise click.BadParameter("it has to be an https:// URL, or an http:// one on loopback.", param_hint=flag)
    if URL(external_url).path_qs != "/":
        raise click.BadParameter("the page needs a host name of its own, with no path.", param_hint="--external-url")
    mapping = {name.removeprefix("oidc_"): value for name, value in claims.items()}
    secret = os.environ.get(_CLIENT_SECRET, "").strip()
    return OidcSettings(issuer, client_id, external_url, secret, only_groups=groups, **mapping)


async def _serve(settings: UiSettings, cluster_options: options.ClusterOptions, *, open_browser: bool) -> None:
    authenticator = Authenticator(
        cluster_options.kubeconfig, cluster_options.context, around_plugin=terminal.lend_terminal
    )
    async with serving(settings, authenticator, partial(_services, cluster_options)) as url:
        stopped = asyncio.Event()
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, stopped.set)
        click.echo(url)
        terminal.say("Serving until Ctrl-C.")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # It may wait for the browser.
        await stopped.wait()


def _services(cluster_options: options.ClusterOptions, cluster: Cluster) -> AbstractAsyncContextManager[Services]:
    session = CliSession(cluster, SecretStoreProvider(cluster), "default", in_files=False, options=cluster_options)
    return open_services(session, options.RenderOptions(), preview=True)
