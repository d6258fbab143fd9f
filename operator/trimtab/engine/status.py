"""Turns a report into status."""

from collections.abc import Iterator

from trimtab.engine.holds import describe_holds, held_instances, is_behind
from trimtab.engine.readiness import Readiness, conditions_of, readiness_of
from trimtab.model.api.instance import Instance
from trimtab.model.api.status import (
    DriftDetail,
    DriftStatus,
    HistoryEntry,
    InventoryStatus,
    SourceStatus,
    Status,
    SyncStatus,
)
from trimtab.model.errors import truncate
from trimtab.model.identity import Obj
from trimtab.model.runtime.clock import timestamp
from trimtab.reconcile.handover.peer import qualified_name
from trimtab.reconcile.state.instance import InstanceState
from trimtab.revisions.history import RevisionHistory
from trimtab.sync.report import Report, Verb

_DRIFT_DETAILS = 10
_RETAINED = 20
_RELEASING = 1000
_AWAITED = 20
_MAX_MESSAGE_LENGTH = 500


def status_of(instance: Instance, report: Report, state: InstanceState) -> Status:
    """The status after a pass. What the pass did not get to look at stays as it was."""
    before = state.status
    if report.undecided and not state.history.entries:
        return before
    changes: Obj = {
        "history": state.history.entries,
        "revision": state.history.target_revision,
        "cluster": state.cluster_link.status,
        "cluster_uid": _cluster_uid(state),
        "retained": _retained(report, state),
        "releasing": _releasing(state),
    }
    if state.inventory_writer.loaded and state.rollout.entry:
        changes |= _of_target(report, state, state.history.target or state.rollout.entry)
    status = _with_holds(before.model_copy(update=changes), instance, state, looked=report.counts is not None)
    if report.undecided and not (report.problems and instance.deleted_at):
        return status
    return status.model_copy(update=_of_readiness(instance, report, state, status))


def is_urgent(before: Status, after: Status) -> bool:
    """Whether more than counts and messages have changed. Those may wait a moment, to share a write."""

    def essence(status: Status) -> object:
        conditions = [(each.type, each.status, each.reason) for each in status.conditions]
        asked = status.last_handled_reconcile_at, status.last_handled_render_at
        return (
            status.observed_generation,
            conditions,
            status.history,
            status.cluster,
            status.cluster_uid,
            status.plan,
            status.drift,
            status.retained,
            status.releasing,
            status.awaits_handover,
            status.inventory and status.inventory.borrowed,
            status.held,
            asked,
        )

    return essence(before) != essence(after)


def _cluster_uid(state: InstanceState) -> str | None:
    if not state.inventory_writer.loaded:
        return state.status.cluster_uid
    return (recorded.uid or None) if (recorded := state.inventory_writer.cluster) else None


def _of_target(report: Report, state: InstanceState, record: HistoryEntry) -> Obj:
    before, sync_state, applied = state.status, state.rollout.sync_state, state.inventory_writer.applied
    drifted = bool(sync_state.drifted) or bool(sync_state.unchecked and before.drift and before.drift.drifted)
    # An equal digest is not enough: a change that is taken back half way leads to the digest that was last applied.
    unfinished = (rollout := state.inventory_writer.rollout) is not None and not rollout.finished
    behind = bool(sync_state.unapplied) or applied != record.digest or unfinished
    changes: Obj = {
        "source": _source(record),
        "sync": SyncStatus(desired_hash=record.digest, last_applied_hash=applied, out_of_sync=behind or drifted),
        "drift": DriftStatus(drifted=drifted, details=_drift_details(before.drift, report)),
        "inventory": _inventory(report, state),
        "extra": state.inventory_writer.extra or None,
    }
    if report.counts:
        masked = (each.model_copy(update={"message": _cut(state.mask(each.message))}) for each in report.counts.unready)
        changes |= {"unready": list(masked) or None, "rollout": report.rollout}
    return changes


def _with_holds(status: Status, instance: Instance, state: InstanceState, *, looked: bool) -> Status:
    """The status with what is suspended or pinned: the Instance itself, and the nested ones if the pass `looked`."""
    if status.sync is None:
        return status
    held = held_instances(instance, state) if looked else status.held
    out_of_sync = status.sync.out_of_sync or any(each.behind for each in held or ())
    sync = status.sync.model_copy(update={"out_of_sync": out_of_sync, "behind": is_behind(instance, state) or None})
    return status.model_copy(update={"sync": sync, "held": held or None})


def _source(record: HistoryEntry) -> SourceStatus | None:
    """The revision's source for the status. Where the source has no version of its own, `versionLabel` stands in."""
    source = record.source or SourceStatus()
    if source.version or record.version == "none":
        return record.source
    return source.model_copy(update={"version": record.version})


def _inventory(report: Report, state: InstanceState) -> InventoryStatus:
    before, total = state.status.inventory or InventoryStatus(), len(state.rollout.target.objects)
    ready = report.counts.ready if report.counts else min(before.ready, total)
    # A lost inventory is rebuilt from these kinds, so the target's are named before its objects are recorded.
    kinds = state.inventory_writer.kinds | (state.rollout.target.kinds if state.rollout.recorded_for is None else set())
    return InventoryStatus(
        secret_name=state.inventory_writer.store.name,
        objects=total,
        ready=ready,
        kinds=sorted(map(str, kinds)),
        borrowed=state.inventory_writer.borrowed or None,
    )


def _of_readiness(instance: Instance, report: Report, state: InstanceState, status: Status) -> Obj:
    progress = "; ".join(filter(None, [_progress(instance, status), report.prune_deferred]))
    before, readiness = state.status, readiness_of(instance, report, state, progress)
    asked = state.requests.reconcile_at, state.requests.render_at
    acted = asked != (before.last_handled_reconcile_at, before.last_handled_render_at)
    acted = acted or bool(report.changes) or before.observed_generation != instance.generation
    unrendered = state.render_task.unrendered_source if instance.spec.git else None
    return {
        "observed_generation": instance.generation,
        "phase": readiness.phase,
        "summary": "; ".join([_summary(readiness, progress), *describe_holds(status)]),
        "conditions": conditions_of(instance, readiness, before),
        "last_reconciled": timestamp() if acted else before.last_reconciled,
        "last_handled_reconcile_at": asked[0],
        "last_handled_render_at": asked[1],
        "awaits_handover": sorted(report.awaited_holders)[:_AWAITED] or None,
        "unrendered_commit": unrendered and unrendered.digest,
        "prune_deferred": report.prune_deferred,
        "plan": before.plan if instance.spec.suspend and not instance.deleted_at else report.plan,
    }


def _progress(instance: Instance, status: Status) -> str:
    record, spec = RevisionHistory(status).target, instance.spec
    name = spec.chart.name if spec.chart else instance.owner.name
    version = record.version if record and record.version != "none" else None
    if not version and spec.git and status.source and status.source.digest:
        version = status.source.digest[:7]
    counts = status.inventory or InventoryStatus()
    rollout = status.rollout.description if status.rollout and not status.rollout.is_complete else None
    return f"{name}{f' {version}' if version else ''}: {rollout or f'{counts.ready}/{counts.objects} objects ready'}"


def _summary(readiness: Readiness, progress: str) -> str:
    line = progress if readiness.reason in ("Reconciled", "Progressing") else readiness.message.partition("\n")[0]
    return truncate(line, 120)


def _drift_details(before: DriftStatus | None, report: Report) -> list[DriftDetail]:
    """The latest drift, with this pass's. A repair takes the place of the notice that led to it."""
    details = list(before.details) if before else []
    for detail in report.drift:
        unrepaired = [each for each in details if not each.repaired and _same(each, detail)]
        if unrepaired and not detail.repaired and before and before.drifted:
            continue  # It was noticed before a restart.
        details = [each for each in details if each not in unrepaired] + [detail]
    return details[-_DRIFT_DETAILS:]


def _same(first: DriftDetail, second: DriftDetail) -> bool:
    return (first.object, first.fields, first.by) == (second.object, second.fields, second.by)


def _retained(report: Report, state: InstanceState) -> list[str] | None:
    def touched(*verbs: Verb) -> Iterator[str]:
        return (str(change.ref) for change in report.changes if change.verb in verbs)

    earlier = state.status.retained or []
    superseded = set(touched(Verb.RETAINED, Verb.ADOPTED, Verb.CREATED)) if earlier else set()
    return [*(each for each in earlier if each not in superseded), *touched(Verb.RETAINED)][-_RETAINED:] or None


def _releasing(state: InstanceState) -> list[str] | None:
    """The objects that are still this Instance's, and that the render of a change which is held back lacks."""
    if (upcoming := state.render_task.upcoming) is None:
        return None
    dropped = (state.rollout.target.objects.keys() - upcoming) & state.live_cache.owned.present.keys()
    return sorted(map(qualified_name, dropped))[:_RELEASING] or None


def _cut(message: str) -> str:
    return truncate(message, _MAX_MESSAGE_LENGTH)
