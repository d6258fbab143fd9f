"""Asks the garbage collector what it would delete, hold or retain, after a rollout or with a deleted Instance."""

from trimtab.actions.deletion.prepare_deletion import PrepareDeletion
from trimtab.commands.diff.changes import InstanceDiff, removal_diff
from trimtab.commands.diff.hooks import diff_delete_hooks
from trimtab.commands.dry_run.session import DryRunSession
from trimtab.commands.expansion.instance_tree import LOCAL_KINDS
from trimtab.model.errors import Failure
from trimtab.reconcile.operations.moved_objects import first_moved
from trimtab.reconcile.operations.removal import collector_for_deletion
from trimtab.sync.backend import PruneCandidate
from trimtab.sync.context import SyncContext
from trimtab.sync.prune.collector import GarbageCollector
from trimtab.sync.prune.guards import PruneGuards
from trimtab.sync.prune.verdict import PruneConditions


async def diff_pruning(dry_run: DryRunSession, *, local: bool) -> InstanceDiff:
    """What the GC Action would do once the session's target is applied and healthy."""
    context, spec, target = dry_run.context, dry_run.instance.spec, dry_run.state.history.target
    collector = GarbageCollector(context, dry_run.request.services.stores, spec.prune_policy)
    await _find_candidates(context, collector, local)
    approved = spec.approval == "Manual" or bool(target and target.approved)  # A diff takes approvals as given.
    guards = await PruneGuards.of(context, collector, collector.unapproved_deletions(), applied=True, approved=approved)
    removals = await collector.foresee(guards.once_healthy().conditions_for)
    return InstanceDiff(context.instance.owner.ref, [*map(removal_diff, removals)], failures=_failures(context))


async def diff_deletion(dry_run: DryRunSession, *, local: bool) -> InstanceDiff:
    """What deleting the session's Instance would do: its hooks, and what becomes of each object."""
    request = dry_run.request
    await PrepareDeletion().cleanup(request)
    context = dry_run.context
    context.sync_state.set_stale(context.inventory_writer.entries)
    collector = collector_for_deletion(request, context)
    await _find_candidates(context, collector, local)
    removals = map(removal_diff, await collector.foresee(lambda _: PruneConditions()))
    before, after = diff_delete_hooks(dry_run)
    if (before or after) and await first_moved(context, collector.claims):
        before, after = [], []
    return InstanceDiff(context.instance.owner.ref, [*before, *removals, *after], failures=_failures(context))


async def _find_candidates(context: SyncContext, collector: GarbageCollector, local: bool) -> None:
    """Have the collector look at the stale objects. Those that `apply` keeps are known by their entries alone."""
    entries, own = context.inventory_writer.entries, context.instance.own_ref
    kept_here = {ref for ref in context.sync_state.stale if local and own and ref.group_kind in LOCAL_KINDS}
    context.sync_state.set_stale(context.sync_state.stale - kept_here)
    await collector.find_candidates()
    for ref in kept_here:
        collector.add_candidate(ref, PruneCandidate(ours=True, protected=entries[ref].prune is False or ref == own))


def _failures(context: SyncContext) -> list[Failure]:
    return [each.failure for each in context.sync_state.failures.values()]
