"""Puts together the transport, discovery, client and watches of one cluster."""

import time
from collections.abc import Callable

from trimtab.kube.auth.connection import Authenticator
from trimtab.kube.client import Client
from trimtab.kube.discovery import Discovery
from trimtab.kube.transport import WATCH_SECONDS, Transport
from trimtab.kube.watches.pool import WatchPool
from trimtab.kube.watches.reader import WatchingReader
from trimtab.kube.watches.subscriptions import Subscription, WatchSubscriptions
from trimtab.kube.watches.watch import WatchHandler, WatchScope
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.model.kinds import CRD
from trimtab.model.reader import Capabilities

_API_SERVICE = GroupKind("apiregistration.k8s.io", "APIService")
_DISCOVERY_LAG_SECONDS = 1.0


class Cluster:
    """The client, discovery and watches of one cluster.

    Nothing is dialled until it is needed. `namespaced` keeps every watch to single namespaces.
    """

    def __init__(
        self,
        authenticator: Authenticator,
        *,
        namespaced: bool = False,
        watch_seconds: int = WATCH_SECONDS,
        transport: Transport | None = None,
    ) -> None:
        self.transport = transport or Transport(authenticator, watch_seconds)
        self.discovery = Discovery(self.transport)
        self.client = Client(self.transport, self.discovery)
        self.subscriptions = WatchSubscriptions(self.client, namespaced=namespaced)
        self._namespaced = namespaced
        self._pools = [self.subscriptions.pool]
        self._kind_changes = [Subscription(Ref(*kind, "", ""), self._kinds_changed) for kind in (CRD, _API_SERVICE)]
        self._listening = False
        self._settled_at = float("-inf")

    @property
    def stuck_watches(self) -> list[WatchScope]:
        return [scope for pool in self._pools for scope in pool.stuck]

    async def capabilities(self) -> Capabilities:
        """What the cluster serves. Discovery is read again only after a CRD or an APIService has changed."""
        if not self._listening:
            await self.transport.connection()  # A bad kubeconfig is the caller's failure, not a watch's.
            self._listening = True
            for subscription in self._kind_changes:
                await self.subscriptions.subscribe(subscription)
        return await self.discovery.capabilities(max_age=max(0, time.monotonic() - self._settled_at))

    def new_watch_pool(self, make_handler: Callable[[WatchScope], WatchHandler]) -> WatchPool:
        self._pools.append(WatchPool(self.client, make_handler, namespaced=self._namespaced))
        return self._pools[-1]

    def new_reader(self, wake: Callable[[], None]) -> WatchingReader:
        return WatchingReader(self.client, self.subscriptions, wake)

    def restart_watches(self) -> None:
        """Forget what watches and discovery have told, and read it again."""
        for pool in self._pools:
            pool.restart()
        self._kinds_changed(None)

    def relist_watches(self) -> None:
        """Have every watch catch up by a list, and forget nothing."""
        for pool in self._pools:
            pool.relist()

    def stop_watches(self) -> None:
        for pool in self._pools:
            pool.close()

    async def close(self) -> None:
        self.stop_watches()
        await self.transport.close()

    def _kinds_changed(self, obj: Obj | None) -> None:
        self._settled_at = time.monotonic() + _DISCOVERY_LAG_SECONDS
        self._listening = obj is not None  # Where watching is forbidden, each renewal gives one more signal.
