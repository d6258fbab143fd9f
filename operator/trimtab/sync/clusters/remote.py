"""One other cluster under one set of credentials, kept connected for as long as an Instance needs it."""

import asyncio
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

from trimtab.kube.auth.connection import Authenticator
from trimtab.kube.auth.kubeconfig import KubeContext
from trimtab.kube.cluster import Cluster
from trimtab.kube.errors import ApiError
from trimtab.kube.transport import Transport
from trimtab.model.errors import Failure, Reason
from trimtab.model.runtime.backoff import backoff
from trimtab.model.runtime.fair_share import give_back_worker
from trimtab.sync.clusters.probe import PROBE_SECONDS, ClusterIdentity, heartbeat, identify
from trimtab.sync.clusters.transport import ClusterUnreachable, RemoteTransport
from trimtab.sync.destination import Destination

log = logging.getLogger(__name__)

_PLUGIN_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 10
_PAUSE_AFTER_PROBE_SECONDS = 0.5


class RemoteConnection(NamedTuple):
    """A cluster that answers."""

    destination: Destination
    transport: RemoteTransport
    identity: ClusterIdentity
    since: float
    """When it was made, in seconds since the epoch."""


class ConnectionEnded(Exception):
    """A pass was broken off, because its cluster ceased to answer or is no longer the same."""


class RemoteCluster:
    """Connects to a cluster in a task of its own, so that no pass waits for one that does not answer.

    After an outage nothing that was known is trusted, since the cluster may have been restored or rebuilt. Each
    connection therefore has a new Destination. While there is neither `connection` nor `failure`, it is connecting.
    """

    def __init__(
        self, kube_context: KubeContext, control: Transport, destination_of: Callable[[Cluster], Destination]
    ) -> None:
        self.server = kube_context.server
        self.connection: RemoteConnection | None = None
        self.failure: Failure | None = None
        self._listeners: set[Callable[[], None]] = set()
        self._authenticator = Authenticator(kube_context, plugin_seconds=_PLUGIN_SECONDS)
        self._has_plugin = kube_context.user.exec is not None
        self._control, self._destination_of = control, destination_of
        self._passes: dict[asyncio.Timeout, Callable[[], None]] = {}
        # It serves all tenants, and outlives the pass that starts it.
        self.task = asyncio.create_task(self._run(), name=f"cluster {self.server}", context=contextvars.Context())

    @property
    def has_listeners(self) -> bool:
        return bool(self._listeners)

    def add_listener(self, listener: Callable[[], None]) -> None:
        """Have it called when `connection` or `failure` changes."""
        self._listeners.add(listener)

    def remove_listener(self, listener: Callable[[], None]) -> None:
        self._listeners.discard(listener)

    @asynccontextmanager
    async def during_pass(self, connection: RemoteConnection) -> AsyncIterator[None]:
        """Have a pass give back its worker if the cluster is slow. Raises ConnectionEnded if the connection ends."""
        if self.connection is None or self.connection.destination is not connection.destination:
            raise ConnectionEnded
        limit = asyncio.timeout(None)
        try:
            async with limit:
                self._passes[limit] = give_back_worker.get()
                if connection.transport.is_slow:
                    self._passes[limit]()
                yield
        except TimeoutError:
            if limit.expired():
                raise ConnectionEnded from None
            raise
        finally:
            self._passes.pop(limit, None)

    async def _run(self) -> None:
        failures = 0
        while True:
            transport = RemoteTransport(self._authenticator, self._control, self._give_back_workers)
            cluster = Cluster(self._authenticator, transport=transport)
            try:
                identity = await identify(transport)
                failures = 0
                self._announce(RemoteConnection(self._destination_of(cluster), transport, identity, time.time()), None)
                await self._monitor(transport, identity.uid)
                log.warning("%s has been rebuilt or restored, so everything there is listed again", self.server)
                self._announce(None, None)
            except Exception as error:
                failures += 1
                self._announce(None, self._failure_of(error))
            finally:
                await cluster.close()
            await asyncio.sleep(backoff(failures + 1, first=0.25, longest=_LONGEST_PAUSE_SECONDS))

    async def _monitor(self, transport: RemoteTransport, uid: str) -> None:
        """Return when the server has another history than before, and raise when it does not answer."""
        while True:
            await _until_doubted(transport, uid)
            transport.clear_doubt()
            identity = await identify(transport)
            if identity.uid != uid or transport.history_lost:
                return
            if self.connection and identity != self.connection.identity:
                self._announce(self.connection._replace(identity=identity), None)
            await asyncio.sleep(_PAUSE_AFTER_PROBE_SECONDS)

    def _announce(self, connection: RemoteConnection | None, failure: Failure | None) -> None:
        if failure and self.failure and str(failure) == str(self.failure):
            return
        self.connection, self.failure = connection, failure
        while connection is None and self._passes:
            self._passes.popitem()[0].reschedule(0)
        for listener in list(self._listeners):
            listener()

    def _give_back_workers(self) -> None:
        for give_back in list(self._passes.values()):
            give_back()

    def _failure_of(self, error: Exception) -> Failure:
        """Why there is no connection. It names no Secret, since Instances of several namespaces may be told."""
        match error:
            case Failure() if not self._has_plugin:
                return Failure(error.reason, error.message)
            case Failure() | ClusterUnreachable():
                message = error.message
            case TimeoutError():
                message = f"the API server at {self.server} gave no answer in {PROBE_SECONDS} s"
            case ApiError():
                message = f"the server at {self.server} answers with the status {error.status}"
            case _:
                log.debug("%s: %r", self.server, error)
                message = f"the server at {self.server} does not answer as a Kubernetes API server does"
        return Failure(Reason.CLUSTER_UNREACHABLE, message, retry=True)


async def _until_doubted(transport: RemoteTransport, uid: str) -> None:
    """Wait until a heartbeat or any other request has failed."""

    async def beat() -> None:
        try:
            while await heartbeat(transport, uid):
                pass
        except Exception as error:
            log.debug("a heartbeat failed: %r", error)
        transport.doubt()

    beating = asyncio.create_task(beat())
    try:
        await transport.doubted.wait()
    finally:
        beating.cancel()
