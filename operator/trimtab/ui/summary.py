"""The little that is kept in memory of each Instance. It is pure."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from trimtab.commands import wording
from trimtab.commands.records import InstanceRecord
from trimtab.model import names
from trimtab.model.api.spec import Dependency
from trimtab.model.api.status import Status
from trimtab.model.derived.dependencies import dependency_ref
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj, Owner, Ref, annotations_of, group_of, labels_of
from trimtab.revisions.plans import how_to_approve_in_cluster
from trimtab.sync.desired.mutations import inherited_git

CONCERNS = ("Failing", "Waiting for approval", "Suspended", "Pinned", "Held")
"""Why an Instance needs attention, the most urgent first."""

_MAX_CAUSE_LENGTH = 400


@dataclass(frozen=True, slots=True)
class InstanceSummary:
    """An Instance as a row of the overview, a node of a graph or a cell of a rollout."""

    owner: Owner
    resource_version: str
    phase: str
    concern: str
    """One of CONCERNS, or empty."""
    cause: str
    has_plan: bool
    objects: str
    version: str
    inherited_commit: str | None
    """The commit that its parent has handed down to it."""
    cluster: str
    """The Secret that names another cluster, or empty."""
    labels: Mapping[str, str]
    parent: Owner | None
    """As its labels spell it."""
    wave: int
    dependencies: tuple[Ref, ...]

    @property
    def order(self) -> tuple[int, Owner]:
        """Its place in the overview: what needs attention, then what is under way, then the rest."""
        return CONCERNS.index(self.concern) if self.concern else len(CONCERNS) + (self.phase == "Ready"), self.owner


def summarise(obj: Obj) -> InstanceSummary:
    owner, labels = Owner(obj["metadata"]["namespace"], obj["metadata"]["name"]), labels_of(obj)
    try:
        record = InstanceRecord.from_cluster(obj)
        concern, cause = concern_of(record)
    except Failure as unreadable:
        record, concern, cause = InstanceRecord(owner, obj, Status(), True), "Failing", unreadable.message
    wave, parent = 0, Owner.from_labels(labels)
    with suppress(ValueError):
        wave = int(annotations_of(obj).get(names.WAVE, "0"))
    return InstanceSummary(
        owner,
        obj["metadata"].get("resourceVersion", ""),
        wording.phase_of(record),
        concern,
        cause if len(cause) <= _MAX_CAUSE_LENGTH else f"{cause[:_MAX_CAUSE_LENGTH]}…",
        record.status.plan is not None,
        wording.ready_count(record.status),
        wording.version(record.status),
        (inherited_git(obj) or {}).get("ref"),
        ((record.spec.get("cluster") or {}).get("secretRef") or {}).get("name", ""),
        labels,
        None if parent == owner.as_in_labels else parent,
        wave,
        _dependencies(record),
    )


def concern_of(record: InstanceRecord) -> tuple[str, str]:
    """Why the Instance needs attention, if it does, and the cause of its state."""
    status, phase, cause = record.status, wording.phase_of(record), wording.not_ready_message(record)
    holds = ", ".join(wording.own_holds(record))
    if phase == "Suspended":
        return "Suspended", f"Nothing is written until it is resumed.{f' It is {holds}.' if holds else ''}"
    if status.plan and record.is_observed and status.phase != "Error":
        ready = status.condition("Ready")
        concern = "Held" if ready and ready.reason == Reason.WINDOW_CLOSED else "Waiting for approval"
        return concern, cause.replace(how_to_approve_in_cluster(record.owner), "").rstrip()  # The page has a button.
    if phase in ("Error", "Degraded"):
        return "Failing", cause
    if record.spec.get("pinRevision"):
        return "Pinned", f"It is {holds}. {cause}".strip()
    if status.held:
        return "Held", "; ".join(each.description for each in status.held)
    return "", cause


def _dependencies(record: InstanceRecord) -> tuple[Ref, ...]:
    found = []
    for entry in record.spec.get("dependsOn") or ():
        with suppress(ValidationError):
            each = Dependency.model_validate(entry)
            kind = None if each.is_instance else GroupKind(group_of(each.api_version or ""), each.kind)
            found.append(dependency_ref(each, record.owner.namespace, kind))
    return tuple(found)
