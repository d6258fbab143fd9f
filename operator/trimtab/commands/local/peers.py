"""The index of Instances for handover within one run."""

from trimtab.commands.local.api import LocalAPI
from trimtab.model.identity import Owner, Ref
from trimtab.reconcile.handover.index import PeerIndex
from trimtab.reconcile.handover.peer import Peer
from trimtab.store.interface import StoreProvider


class LocalPeerIndex(PeerIndex):
    """Knows the run's Instances, and those that an earlier run of the same set left."""

    def __init__(self, local_api: LocalAPI, stores: StoreProvider, root: Owner) -> None:
        super().__init__(stores)
        self._local_api, self._manager, self._root = local_api, local_api.manager, root

    def awaited_by(self, child: Ref) -> list[str]:
        reconciler = self._manager.reconciler(child)
        return (reconciler.status.awaits_handover or []) if reconciler else []

    async def _load(self, owner: Owner, holder: Owner | None) -> None:
        if not self._manager.has_listener(self._update):
            self._manager.add_listener(self._update)
            for ref in self._manager.runnables:
                self._update(ref)
        self._update(owner.ref)
        # An Instance that the files no longer hold does not run until it is deleted.
        while holder and holder not in self._peers:
            record = await self._local_api.record(self._full_name(holder))
            if record is None or record.root != str(self._root) or holder in self._peers:
                return
            self.put(holder, Peer.of(record.stored.instance(), record.stored.status, observed=False))
            holder = record.parent

    def _full_name(self, cut: Owner) -> Owner:
        """The Instance that labels spell this way. A long name is found in its parent's inventory."""
        listed = (ref for each in self._manager.reconcilers for ref in each.state.inventory_writer.entries)
        owners = (Owner(ref.namespace, ref.name) for ref in listed if ref.group_kind == cut.ref.group_kind)
        return next((each for each in owners if each.as_in_labels == cut), cut)

    def _update(self, ref: Ref) -> None:
        key = Owner(ref.namespace, ref.name, is_set=ref.kind == "Set")
        if key.ref != ref:
            return
        if reconciler := self._manager.reconciler(ref):
            self.put(key.as_in_labels, Peer.of(reconciler.instance, reconciler.status, observed=reconciler.observed))
        elif ref in self._manager.removed:
            self.put(key.as_in_labels, None)
