"""Tells subscribers that an object changed. It keeps no object, so watching Secrets caches none of them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from trimtab.kube.client import Client
from trimtab.kube.watches.pool import WatchPool
from trimtab.kube.watches.watch import WatchHandler, WatchScope
from trimtab.model.identity import Obj, Ref

_UNWATCHABLE_SECONDS = 15


@dataclass(eq=False)
class Subscription:
    """A request to be told when an object, or any object of a kind, changes."""

    ref: Ref
    """An empty name means every object, and an empty namespace every namespace."""
    notify: Callable[[Obj | None], None]
    """Gets the changed object's metadata, or None when changes may have been missed."""
    timer: asyncio.TimerHandle | None = None


class WatchSubscriptions:
    """All subscriptions of a process, and the metadata watches that serve them."""

    def __init__(self, client: Client, *, namespaced: bool) -> None:
        self.pool = WatchPool(
            client, lambda scope: _SubscriberHandler(self._subscriptions, scope), namespaced=namespaced
        )
        self._subscriptions: dict[Ref, set[Subscription]] = {}

    async def subscribe(self, subscription: Subscription) -> None:
        """Start or renew a subscription. Every change after this returns is told."""
        ref = subscription.ref
        watch = await self.pool.acquire(subscription, WatchScope(ref.group_kind, ref.namespace))
        self._subscriptions.setdefault(ref, set()).add(subscription)
        if subscription.timer:
            subscription.timer.cancel()
        if watch.error and watch.error.status in (403, 405):
            # The account may read what this process may not watch. Looking again is all that is left.
            subscription.timer = asyncio.get_running_loop().call_later(_UNWATCHABLE_SECONDS, subscription.notify, None)

    def cancel(self, subscription: Subscription) -> None:
        others = self._subscriptions.get(subscription.ref, set())
        others.discard(subscription)
        if not others:
            self._subscriptions.pop(subscription.ref, None)
        if subscription.timer:
            subscription.timer.cancel()
        self.pool.release(subscription)


class _SubscriberHandler(WatchHandler):
    """Passes one watch's events on to the subscriptions that they concern."""

    wants_list = False

    def __init__(self, subscriptions: dict[Ref, set[Subscription]], scope: WatchScope) -> None:
        self._subscriptions = subscriptions
        self._scope = scope

    def update(self, obj: Obj, *, deleted: bool) -> None:
        ref = Ref.of(obj)
        for about in {ref, ref._replace(name=""), ref._replace(namespace="", name="")}:
            for subscription in list(self._subscriptions.get(about, ())):
                subscription.notify(obj)

    def listed(self, present: set[Ref], version: int) -> None:
        for ref, subscriptions in list(self._subscriptions.items()):
            if ref.group_kind == self._scope.kind and self._scope.namespace in ("", ref.namespace):
                for subscription in list(subscriptions):
                    subscription.notify(None)
