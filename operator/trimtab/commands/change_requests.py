"""What `reconcile`, `suspend`, `resume`, `approve` and `rollback` ask of an operator, from a terminal or a page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from trimtab.commands.records import InstanceRecord
from trimtab.kube.client import Client
from trimtab.model import kinds, limits, names
from trimtab.model.api.status import Plan, Status
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Owner, annotations_of, labels_of
from trimtab.revisions.history import RevisionHistory
from trimtab.sync.managed_fields.field_sets import fields_of, our_entry

# Not the engine's name, or a parent's next apply would take these fields for its own and remove them.
CLI_MANAGER = "trimtab-cli"

# What is approved may free an object that a nested Instance is waiting for, which takes that one a moment to notice.
_APPROVAL_GRACE_SECONDS = 10


@dataclass(frozen=True)
class ChangeRequest:
    """What to change in an Instance, and how to tell that the operator has acted on it."""

    annotations: Mapping[str, str] = field(default_factory=dict)
    spec: Mapping[str, object] = field(default_factory=dict)
    """None removes a field."""
    acknowledged: Callable[[Status], bool] = lambda _: True
    """Whether a status of the present generation has taken it in."""
    grace_seconds: float = 0
    """How long a nested Instance's failure has to stay unchanged to count as the outcome."""


async def send_change(client: Client, record: InstanceRecord, change: ChangeRequest) -> InstanceRecord:
    """Patch this very Instance, and not a later one of its name. Returns it as it is then."""
    metadata = {"uid": record.obj["metadata"]["uid"], "annotations": change.annotations}
    obj = await client.patch(record.owner.ref, {"metadata": metadata, "spec": change.spec}, manager=CLI_MANAGER)
    return InstanceRecord.from_cluster(obj)


def fields_set_back(record: InstanceRecord, change: ChangeRequest) -> list[str]:
    """A warning for each changed field that the Instance's parent declares."""
    parent, declared = Owner.from_labels(labels_of(record.obj)), fields_of(our_entry(record.obj)).get("f:spec", {})
    return [
        f"{parent} declares spec.{key}, and sets it back unless you change it there too"
        for key, value in change.spec.items()
        if parent and f"f:{key}" in declared and (record.spec.get(key) or None) != (value or None)
    ]


def refuse_if_suspended(record: InstanceRecord) -> None:
    if record.spec.get("suspend"):
        raise Failure(Reason.SUSPENDED, "is suspended. Run `trimtab resume` first.", subject=record.owner)


def approval_request(plan: Plan) -> ChangeRequest:
    """The request to release exactly this plan."""
    return ChangeRequest(
        {names.APPROVE: plan.digest},
        acknowledged=lambda now: not now.plan or now.plan.digest != plan.digest,
        grace_seconds=_APPROVAL_GRACE_SECONDS,
    )


def pending_plan(record: InstanceRecord, digest: str | None) -> tuple[Plan, int]:
    """The plan, and the revision that it leads to."""
    refuse_if_suspended(record)
    plan, awaiting = record.status.plan, RevisionHistory(record.status).pending
    revision = awaiting.revision if awaiting and not record.spec.get("pinRevision") else record.status.revision
    if not record.is_observed:
        message = "the operator has not yet looked at its latest spec. Run `trimtab reconcile`, and then try again."
        raise Failure(Reason.PROGRESSING, message, subject=record.owner)
    if plan is None or revision is None:
        raise Failure(
            Reason.INVALID_SPEC, "nothing waits for approval. `trimtab status` shows its state.", subject=record.owner
        )
    if digest not in (None, plan.digest):
        message = f"the plan has changed, and its digest is now {plan.digest}. Review it again before you approve it."
        raise Failure(Reason.INVALID_SPEC, message, subject=record.owner)
    return plan, revision


def choose_revision(status: Status, wanted: int | None, subject: object) -> int:
    """The revision to return to. It is never one that awaits approval, or a rollback would be a way around that."""
    stored = [each for each in status.history if each.outcome != "AwaitingApproval"]
    healthy = (each.revision for each in stored if each.outcome == "Healthy" and each.revision < (status.revision or 0))
    chosen = wanted or max(healthy, default=None)
    if chosen is None or not any(each.revision == chosen for each in stored):
        cause = (
            f"there is no revision {wanted} to go back to"
            if wanted
            else "no earlier revision was healthy, so name the one that you want"
        )
        listed = ", ".join(str(each.revision) for each in stored) or "none"
        raise Failure(Reason.INVALID_SPEC, f"{cause}. Stored: {listed}.", subject=subject)
    return chosen


def reconcile_request(record: InstanceRecord, *, render: bool = False) -> ChangeRequest:
    """The request to check the source and every object now. With `render`, also to render afresh."""
    keys = (names.RECONCILE_AT, names.RENDER_AT) if render else (names.RECONCILE_AT,)
    # Any value but an earlier one will do: someone else's later request covers this one.
    earlier = {None, *_handled(record.status).values(), *map(annotations_of(record.obj).get, keys)}
    asked = dict.fromkeys(keys, datetime.now(UTC).isoformat())
    return ChangeRequest(asked, acknowledged=lambda status: all(_handled(status)[key] not in earlier for key in keys))


async def commit_ancestors(client: Client, record: InstanceRecord) -> list[InstanceRecord]:
    """The Instances that hand the commit down to this one, the nearest first."""
    found: list[InstanceRecord] = []
    while record.in_cluster and names.INHERITED in annotations_of(record.obj) and len(found) < limits.NESTING_DEPTH:
        owner = Owner.from_labels(labels_of(record.obj))
        if owner is None or owner.is_set or (parent := await _find_by_label(client, owner)) is None:
            break
        found.append(record := parent)
    return found


async def _find_by_label(client: Client, owner: Owner) -> InstanceRecord | None:
    exact = await client.get(owner.ref)
    for obj in [exact] if exact else await client.list(kinds.INSTANCE, owner.namespace):
        if Owner(owner.namespace, obj["metadata"]["name"]).as_in_labels == owner:  # A long name is cut.
            return InstanceRecord.from_cluster(obj)
    return None


def _handled(status: Status) -> dict[str, str | None]:
    return {names.RECONCILE_AT: status.last_handled_reconcile_at, names.RENDER_AT: status.last_handled_render_at}
