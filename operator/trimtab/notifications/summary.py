"""The part of an Instance that notifications are made from. It comes from the status, so its texts are masked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from trimtab.model.api.status import Status
from trimtab.model.errors import Reason
from trimtab.model.identity import Obj, Owner, labels_of

ReportedReadiness = Literal["ready", "failing", "waiting"]

_MAX_MESSAGE_LENGTH = 1000
_ID_LENGTH = 13


@dataclass(frozen=True, slots=True)
class ReportedState:
    """What an Instance's status says, as far as anyone is told of it."""

    readiness: ReportedReadiness
    reason: str
    message: str
    since: str
    """When the Ready condition last changed."""
    revision: int | None = None
    rendered_at: str = ""
    was_healthy: bool = False
    """The target revision has been healthy."""
    version: str | None = None
    digest: str | None = None
    """The target's commit, or the digest of its chart or artifact."""
    commit: str | None = None
    """The commit that `readiness` is about. It is None where the status speaks of no commit."""
    plan: str | None = None
    """The digest of the plan that waits for approval."""
    drift: str = ""
    """The latest drift, in words."""
    drifted_at: str = ""


@dataclass(frozen=True, slots=True)
class NotifiedInstance:
    """An Instance's identity, its place in the tree, and its state."""

    id: str
    """The start of its UID."""
    owner: Owner
    labels: Mapping[str, str]
    git_url: str | None
    state: ReportedState | None
    """It is None while the status does not describe the present spec."""

    @property
    def name(self) -> str:
        return f"{self.owner.namespace}/{self.owner.name}"

    @classmethod
    def of(cls, obj: Obj) -> "NotifiedInstance":
        meta, git = obj["metadata"], (obj.get("spec") or {}).get("git") or {}
        owner = Owner(meta["namespace"], meta["name"])
        return cls(meta["uid"][:_ID_LENGTH], owner, labels_of(obj), git.get("url"), _state_of(obj))


def _state_of(obj: Obj) -> ReportedState | None:
    try:
        status = Status.model_validate(obj.get("status") or {})
    except ValidationError:
        return None
    ready = status.condition("Ready")
    if ready is None or status.observed_generation != obj["metadata"].get("generation", 1):
        return None
    target = next((each for each in status.history if each.revision == status.revision), None)
    # Drift and a held deletion make an Instance Degraded too, but each has an event of its own.
    failing = status.phase in ("Error", "Degraded") and ready.reason not in (Reason.DRIFTED, Reason.PRUNE_HELD)
    details = status.drift.details if status.drift else []
    latest_drift = [each for each in details if each.time == details[-1].time]
    drift = "; ".join(
        f"{each.object}: {each.description}, {'repaired' if each.repaired else 'not repaired'}" for each in latest_drift
    )
    return ReportedState(
        readiness="ready" if status.phase == "Ready" else "failing" if failing else "waiting",
        reason=ready.reason,
        message=ready.message[:_MAX_MESSAGE_LENGTH],
        since=ready.last_transition_time,
        revision=status.revision,
        rendered_at=target.time if target else "",
        was_healthy=bool(target and target.outcome == "Healthy"),
        version=status.source.version if status.source else None,
        digest=status.source.digest if status.source else None,
        commit=_commit_of(status, ready.reason),
        plan=status.plan.digest if status.plan and ready.reason != Reason.WINDOW_CLOSED else None,
        drift=drift[-_MAX_MESSAGE_LENGTH:],
        drifted_at=details[-1].time if details else "",
    )


def _commit_of(status: Status, reason: str) -> str | None:
    """The commit that is being worked on. A source that cannot be read says nothing of the commit before."""
    if status.condition("Suspended") or status.condition("Pinned") or status.phase == "Deleted":
        return None
    if status.unrendered_commit or reason in (Reason.SOURCE_FAILED, Reason.VERIFICATION_FAILED, Reason.RENDER_FAILED):
        return status.unrendered_commit
    return next((each.commit for each in status.history if each.inputs), None)
