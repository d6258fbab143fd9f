"""The chain of Actions: their order, what each waits for, and how a pass runs them."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from trimtab.actions.apply.apply_crds import ApplyCRDs
from trimtab.actions.apply.apply_resources import ApplyResources
from trimtab.actions.apply.create_namespace import CreateNamespace
from trimtab.actions.apply.pace_rollout import PaceRollout
from trimtab.actions.apply.post_healthy_hooks import PostHealthyHooks
from trimtab.actions.apply.post_hooks import PostHooks
from trimtab.actions.apply.pre_hooks import PreHooks
from trimtab.actions.apply.remove_helm_release import RemoveHelmRelease
from trimtab.actions.apply.repair import Repair
from trimtab.actions.apply.retry_conflicts import RetryConflicts
from trimtab.actions.deletion.post_delete_hooks import PostDeleteHooks
from trimtab.actions.deletion.pre_delete_hooks import PreDeleteHooks
from trimtab.actions.deletion.prepare_deletion import PrepareDeletion
from trimtab.actions.deletion.skip_delete_hooks import SkipDeleteHooks
from trimtab.actions.deletion.wait_for_dependents import WaitForDependents
from trimtab.actions.finish.gc import GC
from trimtab.actions.finish.on_failure_hooks import OnFailureHooks
from trimtab.actions.finish.record_outcome import RecordOutcome
from trimtab.actions.finish.rollback import Rollback
from trimtab.actions.health.conditions import Conditions
from trimtab.actions.revision.approval import Approval
from trimtab.actions.revision.dependencies import Dependencies
from trimtab.actions.revision.finish_rollout_first import FinishRolloutFirst
from trimtab.actions.revision.record_target import RecordTarget
from trimtab.actions.revision.render import Render
from trimtab.actions.revision.select_revision import SelectRevision
from trimtab.actions.revision.validate import Validate
from trimtab.actions.revision.windows import Windows
from trimtab.kube.errors import ApiError
from trimtab.model.errors import Failure, Reason
from trimtab.model.runtime.crashes import log_crash
from trimtab.reconcile.action import Action
from trimtab.reconcile.request import Request
from trimtab.reconcile.result import NOT_DONE, Result, Stage
from trimtab.store.interface import StaleInventory
from trimtab.store.revision import UntrustedRevision
from trimtab.sync.desired.target import KindScopeChanged

log = logging.getLogger(__name__)

Timer = Callable[[str, float], None]
"""Is told an Action's name, and how many seconds it took."""


class ChainStep(NamedTuple):
    """One row of the chain: an Action, its stage, and what it waits for."""

    action: Action
    stage: Stage
    after: type[Action] | None = None
    """The Action that has to be done before this one runs. If it is not, this one is skipped and is not done either."""


def steps(plugins: Sequence[Action] = (), before_apply: Sequence[Action] = ()) -> list[ChainStep]:
    """The whole chain. A pass reads it from the top, and a deletion from the bottom.

    `before_apply` are a command's own Actions, which run once the target is recorded.
    """
    return [
        ChainStep(Dependencies(), Stage.REVISION),
        ChainStep(Validate(), Stage.REVISION),
        ChainStep(Render(), Stage.REVISION, after=Validate),
        ChainStep(Approval(), Stage.REVISION, after=Render),
        ChainStep(Windows(), Stage.REVISION, after=Render),
        ChainStep(FinishRolloutFirst(), Stage.REVISION, after=Render),
        ChainStep(SelectRevision(), Stage.REVISION, after=Render),
        # Whatever came of those, the stored target is kept in repair.
        ChainStep(RecordTarget(), Stage.REVISION),
        *(ChainStep(action, Stage.REVISION) for action in before_apply),
        ChainStep(RetryConflicts(), Stage.APPLY, after=RecordTarget),
        ChainStep(CreateNamespace(), Stage.APPLY, after=RecordTarget),
        ChainStep(Repair(), Stage.APPLY, after=RecordTarget),
        ChainStep(ApplyCRDs(), Stage.APPLY, after=RecordTarget),
        ChainStep(PaceRollout(), Stage.APPLY, after=RecordTarget),
        ChainStep(PostDeleteHooks(), Stage.DELETION),
        ChainStep(PreHooks(), Stage.APPLY, after=ApplyCRDs),
        ChainStep(ApplyResources(), Stage.APPLY, after=PreHooks),
        ChainStep(RemoveHelmRelease(), Stage.APPLY, after=ApplyResources),
        ChainStep(PostHooks(), Stage.APPLY, after=ApplyResources),
        ChainStep(PostHealthyHooks(), Stage.APPLY, after=PostHooks),
        ChainStep(PreDeleteHooks(), Stage.DELETION),
        *(ChainStep(plugin, Stage.APPLY) for plugin in plugins),
        ChainStep(Conditions(), Stage.HEALTH, after=RecordTarget),
        ChainStep(RecordOutcome(), Stage.FINISH, after=RecordTarget),
        ChainStep(OnFailureHooks(), Stage.FINISH, after=RecordOutcome),
        ChainStep(Rollback(), Stage.FINISH, after=OnFailureHooks),
        ChainStep(GC(), Stage.FINISH, after=Rollback),
        ChainStep(SkipDeleteHooks(), Stage.DELETION),
        ChainStep(WaitForDependents(), Stage.DELETION),
        ChainStep(PrepareDeletion(), Stage.DELETION),
    ]


def preview_steps() -> list[ChainStep]:
    """The steps that choose the target, without those that could hold it back."""
    gates = Dependencies, Approval, Windows, FinishRolloutFirst
    return [step for step in steps() if step.stage is Stage.REVISION and not isinstance(step.action, gates)]


class Chain:
    """Runs steps for one request."""

    def __init__(self, steps: Sequence[ChainStep], timer: Timer = lambda *_: None) -> None:
        self.steps, self._timer = steps, timer

    async def run(self, request: Request) -> None:
        """Call each Action's `run`, unless the one that it comes after is not done."""
        for step in self.steps:
            request.results.begin(type(step.action), step.stage)
            if step.after and not request.results.is_done(step.after):
                request.record(NOT_DONE)
            elif step.stage is not Stage.DELETION:
                await self._call(step.action, step.action.run, request)

    async def cleanup(self, request: Request) -> bool:
        """Call each Action's `cleanup` in reverse order, until one is not done. Returns whether all were."""
        for step in reversed(self.steps):
            request.results.begin(type(step.action), step.stage)
            await self._call(step.action, step.action.cleanup, request)
            if not request.results.is_done(type(step.action)):
                return False
        return True

    async def _call(
        self, action: Action, method: Callable[[Request], Awaitable[Result | None]], request: Request
    ) -> None:
        name, started = type(action).__name__, time.monotonic()
        try:
            if isinstance(result := await method(request), Result):
                request.record(result)
        except (Failure, ApiError, StaleInventory, UntrustedRevision, KindScopeChanged):
            raise
        except Exception as error:
            log_crash(log, f"{request.instance.owner}: the Action {name} failed", error, request.state.mask)
            message = f"the Action {name} failed: {type(error).__name__}: {error}"
            raise Failure(Reason.APPLY_FAILED, message, retry=True) from None
        finally:
            self._timer(name, time.monotonic() - started)
