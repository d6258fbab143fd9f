"""The PrepareDeletion Action."""

from trimtab.reconcile.action import Action
from trimtab.reconcile.operations.removal import wants_orphaning
from trimtab.reconcile.request import Request
from trimtab.reconcile.result import DONE, Result
from trimtab.store.revision import UntrustedRevision
from trimtab.sync.drift import repair


class PrepareDeletion(Action):
    """Decides whether the objects are deleted or orphaned, and loads the revision that has the delete hooks."""

    async def cleanup(self, request: Request) -> Result:
        state, instance = request.state, request.instance
        state.render_task.stop()
        if not state.has_decided_deletion(instance):
            orphan = await wants_orphaning(request)
            await _load_last_revision(request)
            state.decide_deletion(instance, orphan=orphan)
        repair.retry_changed_objects(request.context)
        return DONE


async def _load_last_revision(request: Request) -> None:
    """Load the revision that was applied, or else tried. Only hooks need it, so the deletion goes on without."""
    state, last = request.state, request.state.inventory_writer.rollout
    entry = state.history.with_digest(state.inventory_writer.applied or (last.digest if last else None))
    if entry is None:
        state.rollout.clear()
        return
    try:
        await state.load_target(entry, request.instance)
    except UntrustedRevision:
        cause = f"the stored revision {entry.revision} is missing or has been altered"
        request.report.warnings.append(f"delete hooks, if there are any, are skipped: {cause}")
        state.rollout.clear()
