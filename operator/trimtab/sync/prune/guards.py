"""Works out from the state of a rollout whether garbage collection has to wait, or to hold for approval."""

from collections.abc import Collection
from dataclasses import dataclass

from trimtab.model import kinds
from trimtab.model.identity import Ref
from trimtab.store.inventory import InventoryEntry
from trimtab.sync.context import SyncContext
from trimtab.sync.prune.collector import GarbageCollector
from trimtab.sync.prune.verdict import PruneConditions, is_mass_deletion


@dataclass(frozen=True)
class PruneGuards:
    """What holds for all stale objects of one pass."""

    settled: bool
    """The whole target is applied, nothing is failing, and every stale object has been looked at."""
    mass_deletion: bool
    """So much would be deleted that it needs an approval."""
    unhealthy_rollout: int
    """The latest rollout that changed an object which is not healthy yet; 0 if there is none."""

    @classmethod
    async def of(
        cls,
        context: SyncContext,
        collector: GarbageCollector,
        deletions: Collection[Ref],
        *,
        applied: bool,
        approved: bool,
    ) -> "PruneGuards":
        """The guards of this pass. An `approved` revision has shown its deletions, so nobody is asked twice."""
        sync_state, wanted = context.sync_state, len(context.target.objects)
        settled = applied and sync_state.failures.keys() <= sync_state.stale and collector.complete
        owned = wanted + sum(candidate.ours for candidate in collector.candidates.values())
        unhealthy = (*sync_state.unready, *sync_state.unchecked) if context.instance.spec.wait else ()
        unhealthy_rollout = max((context.inventory_writer.entries[ref].changed for ref in unhealthy), default=0)
        mass_deletion = not approved and is_mass_deletion(len(deletions), owned, wanted)
        children = [ref for ref in deletions if ref.group_kind == kinds.INSTANCE]
        if mass_deletion and children and not context.instance.spec.cluster:
            # A nested Instance whose objects all move takes nothing with it.
            count = len(deletions) - len(await context.peers.superseded(children))
            mass_deletion = is_mass_deletion(count, owned, wanted)
        return cls(settled, mass_deletion, unhealthy_rollout)

    def once_healthy(self) -> "PruneGuards":
        """The guards that are left when the whole target is applied and healthy."""
        return PruneGuards(settled=True, mass_deletion=self.mass_deletion, unhealthy_rollout=0)

    def conditions_for(self, entry: InventoryEntry) -> PruneConditions:
        return PruneConditions(
            self.settled, self.unhealthy_rollout <= entry.wanted, self.mass_deletion, entry.deletion_approved
        )
