"""Watches each kind once, by Trimtab's label, and sorts the events into a LiveCache for each owner."""

from collections.abc import Callable, Mapping

from trimtab.kube.cluster import Cluster
from trimtab.kube.watches.watch import WatchScope
from trimtab.model import names
from trimtab.model.identity import Obj, Owner, Ref
from trimtab.sync.live.cache import LiveCache, OwnedObjects, Wake
from trimtab.sync.live.observed import ObservedObject


class ObjectTracker:
    """Tracks the applied objects of every owner. With `shared`, the owners of a shard share their watches."""

    def __init__(self, cluster: Cluster, *, shard: str | None = None, shared: bool = True) -> None:
        self.on_unopened_change: Callable[[Owner], None] = lambda _: None
        """Told when an object changes whose owner has not been opened yet."""
        self._cluster = cluster
        self._shard = shard
        self._shared = shared
        self._owned: dict[Owner, OwnedObjects] = {}
        self._pool = cluster.new_watch_pool(self._watch_handler)

    def for_cluster(self, cluster: Cluster) -> "ObjectTracker":
        """A tracker like this one, for another cluster."""
        return ObjectTracker(cluster, shard=self._shard, shared=self._shared)

    def open(self, owner: Owner, wake: Wake) -> LiveCache:
        owned = self._owned.setdefault(owner.as_in_labels, OwnedObjects(owner.as_in_labels))
        return LiveCache(owned, self._selector(owner), self._pool, self._cluster.subscriptions, wake)

    def objects_of(self, owner: Owner) -> Mapping[Ref, ObservedObject]:
        """Any owner's objects, as far as the running watches show them."""
        owned = self._owned.get(owner.as_in_labels)
        return owned.present if owned else {}

    def close(self, live_cache: LiveCache) -> None:
        live_cache.close()
        self._drop_if_unused(live_cache.owned)

    def _selector(self, owner: Owner) -> str:
        if self._shared:
            return f"{names.INSTANCE},{names.shard_selector(names.INSTANCE_SHARD, self._shard)}"
        return ",".join(f"{key}={value}" for key, value in owner.labels.items())

    def _watch_handler(self, scope: WatchScope) -> "_TrackerHandler":
        return _TrackerHandler(self)

    def _put(self, ref: Ref, observed: ObservedObject, owner: Owner) -> OwnedObjects:
        owned = self._owned.get(owner) or self._owned.setdefault(owner, OwnedObjects(owner))
        if owned.put(ref, observed) and not owned.listener:
            self.on_unopened_change(owner)
        return owned

    def _drop(self, owned: OwnedObjects, ref: Ref, last: ObservedObject) -> None:
        owned.drop(ref, last)
        if not owned.listener:
            self.on_unopened_change(owned.owner)
            self._drop_if_unused(owned)

    def _drop_if_unused(self, owned: OwnedObjects) -> None:
        if not owned.listener and not owned.present and self._owned.get(owned.owner) is owned:
            del self._owned[owned.owner]


class _TrackerHandler:
    """Hands the events of one watch to the objects' owners."""

    wants_list = True

    def __init__(self, tracker: ObjectTracker) -> None:
        self._tracker = tracker
        self._owned_by_ref: dict[Ref, OwnedObjects] = {}

    def update(self, obj: Obj, *, deleted: bool) -> None:
        # Answers to our own requests come this way too, so versions may arrive out of order.
        ref, observed = Ref.of(obj), ObservedObject.of(obj)
        owned = self._owned_by_ref.get(ref)
        if owned and (known := owned.present.get(ref)) and 0 < observed.version < known.version:
            return
        if owned and (deleted or owned.owner != observed.owner):
            self._tracker._drop(self._owned_by_ref.pop(ref), ref, observed)
        if observed.owner and not deleted:
            self._owned_by_ref[ref] = self._tracker._put(ref, observed, observed.owner)

    def listed(self, present: set[Ref], version: int) -> None:
        for ref in self._owned_by_ref.keys() - present:
            last = self._owned_by_ref[ref].present.get(ref)
            if last and (not version or last.version <= version):
                self._tracker._drop(self._owned_by_ref.pop(ref), ref, last._replace(version=0))

    def closed(self) -> None:
        for ref, owned in self._owned_by_ref.items():
            owned.drop_silently(ref)
            self._tracker._drop_if_unused(owned)
