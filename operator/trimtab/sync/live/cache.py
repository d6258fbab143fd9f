"""One owner's live objects, as the watches show them, and which of them changed since it last looked."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from trimtab.health.rules import needs_status
from trimtab.kube.client import Client
from trimtab.kube.watches.pool import WatchPool
from trimtab.kube.watches.subscriptions import Subscription, WatchSubscriptions
from trimtab.kube.watches.watch import Watch, WatchScope
from trimtab.model.api.selector import matches_selector
from trimtab.model.identity import GroupKind, Obj, Owner, Ref, labels_of
from trimtab.sync.live.observed import ObservedObject


class Wake(Protocol):
    """Asks for another pass over one owner."""

    def __call__(self, *, urgent: bool = False) -> None: ...


@dataclass(slots=True, eq=False)
class OwnedObjects:
    """The objects that carry one owner's labels."""

    owner: Owner
    present: dict[Ref, ObservedObject] = field(default_factory=dict)
    gone: dict[Ref, ObservedObject] = field(default_factory=dict)
    """The last state of those that left the watch. Its version is 0 if their end was missed."""
    listener: Callable[[Ref, bool], None] | None = None

    def put(self, ref: Ref, observed: ObservedObject) -> bool:
        """Store the object's newest state, and return whether fields of ours have changed."""
        known, last = self.present.get(ref), self.gone.get(ref)
        if known == observed or (last and 0 < observed.version <= last.version):
            return False
        self.gone.pop(ref, None)
        self.present[ref] = observed._replace(owner=self.owner)
        edited = known is not None and known.fingerprint != observed.fingerprint
        if self.listener:
            self.listener(ref, edited)
        return edited

    def drop(self, ref: Ref, last: ObservedObject) -> None:
        self.present.pop(ref, None)
        if self.listener:
            self.gone[ref] = last
            self.listener(ref, True)

    def drop_silently(self, ref: Ref) -> None:
        """Forget an object whose watch has been closed. That says nothing about the object."""
        self.present.pop(ref, None)

    def forget_gone(self, ref: Ref) -> None:
        self.gone.pop(ref, None)

    def listen(self, listener: Callable[[Ref, bool], None]) -> None:
        """Have it told of each change, and of whether that was an edit or a deletion."""
        self.listener = listener

    def stop_listening(self) -> None:
        self.listener = None
        self.gone.clear()


class LiveCache:
    """One owner's view of its live objects. An object is *dirty* from when it changes until a pass takes it."""

    def __init__(
        self, owned: OwnedObjects, selector: str, pool: WatchPool, watch_subscriptions: WatchSubscriptions, wake: Wake
    ) -> None:
        self.owned = owned
        self._dirty: set[Ref] = set(owned.present)
        self._in_pass = self._dirty_taken = False
        self._selector = selector
        self._pool = pool
        self._watch_subscriptions = watch_subscriptions
        self._wake = wake
        self._watches: dict[tuple[GroupKind, str], Watch] = {}
        self._unwatched: dict[Ref, ObservedObject] = {}
        self._subscriptions: dict[Ref, dict[Ref, Subscription]] = {}
        self._signals: Counter[Ref] = Counter()
        owned.listen(self._changed)

    @contextmanager
    def during_pass(self) -> Iterator[None]:
        """Hold back requests for a pass while one runs.

        At its end, ask for another if objects have changed since it took them.
        """
        self._in_pass, self._dirty_taken = True, False
        try:
            yield
        finally:
            self._in_pass = False
            if self._dirty and self._dirty_taken:
                self._wake()

    def take_dirty(self) -> set[Ref]:
        """The objects that have changed since the last call."""
        changed, self._dirty, self._dirty_taken = self._dirty, set(), True
        return changed

    def mark_dirty(self, refs: Iterable[Ref]) -> None:
        self._dirty.update(refs)

    def mark_clean(self, ref: Ref) -> None:
        self._dirty.discard(ref)

    async def ensure_watch(self, kind: GroupKind, namespace: str) -> Watch:
        watch = self._watches.get((kind, namespace))
        if watch is None:
            scope = WatchScope(kind, namespace, self._selector, full=needs_status(kind))
            watch = self._watches[kind, namespace] = await self._pool.acquire(self, scope)
        elif not watch.has_synced:
            await watch.wait_for_sync()
        return watch

    async def get_watched(self, ref: Ref) -> ObservedObject | None:
        """The object, if the watch shows it as ours."""
        watch = await self.ensure_watch(ref.group_kind, ref.namespace)
        return self.owned.present.get(ref) if watch.has_synced else None

    async def get(self, ref: Ref, client: Client, api_version: str | None = None) -> ObservedObject | None:
        """The object, whoever's it is. Any later change to it makes it dirty."""
        if observed := await self.get_watched(ref) or self._unwatched.get(ref):
            return observed
        obj = await client.get(ref, api_version, full=needs_status(ref.group_kind))
        # A name without a namespace answers in every namespace.
        return await self.record(obj) if obj and Ref.of(obj) == ref else None

    async def record(self, obj: Obj) -> ObservedObject:
        """Take in the answer to a request, which the watch may not have delivered yet."""
        ref, observed = Ref.of(obj), ObservedObject.of(obj)
        watch = await self.ensure_watch(ref.group_kind, ref.namespace)
        if watch.has_synced and observed.owner == self.owned.owner and matches_selector(self._selector, labels_of(obj)):
            self.unsubscribe(ref)
            watch.handler.update(obj, deleted=False)
        else:
            self._unwatched[ref] = observed
            await self.subscribe(ref)
        return observed

    async def subscribe(self, ref: Ref, about: Ref | None = None) -> None:
        """Make `ref` dirty when an object changes that the watch does not show: itself, or one that it waits for."""
        about, subscriptions = about or ref, self._subscriptions.setdefault(ref, {})
        new = about not in subscriptions
        if new:
            subscriptions[about] = Subscription(about, lambda _: self._signal(ref))
        await self._watch_subscriptions.subscribe(subscriptions[about])
        if new:
            self._signal(ref)  # It may have changed before we listened.

    def unsubscribe(self, ref: Ref) -> None:
        for subscription in self._subscriptions.pop(ref, {}).values():
            self._watch_subscriptions.cancel(subscription)
        self._unwatched.pop(ref, None)
        self._signals.pop(ref, None)

    def is_subscribed(self, ref: Ref) -> bool:
        return ref in self._subscriptions

    def change_token(self, ref: Ref) -> object:
        """A value that changes when something happens that could cure a failure on this object."""
        observed = self.owned.present.get(ref)
        return (observed and (observed.uid, observed.generation, observed.fingerprint)), self._signals[ref]

    def forget(self, ref: Ref) -> None:
        self.unsubscribe(ref)
        self.owned.forget_gone(ref)

    def keep_kinds(self, kinds: Collection[GroupKind]) -> None:
        self._watches = {key: watch for key, watch in self._watches.items() if key[0] in kinds}
        self._pool.release(self, keep=kinds)

    def close(self) -> None:
        for ref in list(self._subscriptions):
            self.unsubscribe(ref)
        self.keep_kinds(())
        self.owned.stop_listening()

    def _signal(self, ref: Ref) -> None:
        self._signals[ref] += 1
        self._changed(ref, False)

    def _changed(self, ref: Ref, edited: bool) -> None:
        self._unwatched.pop(ref, None)
        self._dirty.add(ref)
        if not self._in_pass:
            self._wake(urgent=edited)
