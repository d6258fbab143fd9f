"""The SkipDeleteHooks Action."""

from trimtab.model.errors import Failure, Reason
from trimtab.reconcile.action import Action
from trimtab.reconcile.operations.hooks import due_delete_hooks
from trimtab.reconcile.operations.moved_objects import exclusive_objects, first_moved
from trimtab.reconcile.request import Request
from trimtab.reconcile.result import DONE, Result


class SkipDeleteHooks(Action):
    """Skips the delete hooks if another Instance carries the application on, as after a rename."""

    async def cleanup(self, request: Request) -> Result:
        context, due = request.context, [due_delete_hooks(request, event) for event in ("pre-delete", "post-delete")]
        hooks = [each for each in due if each and each.hooks]
        if not hooks or any(each.started for each in hooks):
            return DONE
        claims = await context.peers.claims(exclusive_objects(context))
        if claims.unrendered:
            request.report.wake_in(1)
            return Result.waiting(Failure(Reason.PROGRESSING, "finds out whether other Instances take its objects"))
        if moved := await first_moved(context, claims):
            request.report.warnings.append(f"the delete hooks are skipped: {moved} moves to another Instance")
            for each in hooks:
                each.skip()
            await context.inventory_writer.commit()
        return DONE
