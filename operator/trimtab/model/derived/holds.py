"""Reads from a live Instance whether it, or any below it, is suspended or pinned."""

from pydantic import ValidationError

from trimtab.model.api.instance import Instance
from trimtab.model.api.status import HeldInstance, HistoryEntry
from trimtab.model.derived.git_refs import commit_named_by
from trimtab.model.identity import Obj, Ref


def hold_reason(instance: Obj) -> str | None:
    """`Suspended`, `Pinned`, or None for an Instance that follows its source."""
    spec = instance.get("spec") or {}
    return "Suspended" if spec.get("suspend") else "Pinned" if spec.get("pinRevision") else None


def missed_commit(instance: Instance, latest: HistoryEntry) -> bool:
    """Whether the spec names a commit, as an inherited ref does, that the latest revision is not at."""
    commit = commit_named_by(instance.spec.git.ref) if instance.spec.git else None
    return bool(commit and latest.commit and latest.commit != commit)


def holds_of(instance: Obj) -> tuple[HeldInstance, ...]:
    """The Instance's own hold, if it has one, and those that its status lists."""
    status, reason = instance.get("status") or {}, hold_reason(instance)
    behind = bool((status.get("sync") or {}).get("behind"))
    own = [HeldInstance(object=str(Ref.of(instance)), reason=reason, behind=behind)] if reason else []
    try:
        return (*own, *map(HeldInstance.model_validate, status.get("held") or ()))
    except ValidationError:
        return tuple(own)
