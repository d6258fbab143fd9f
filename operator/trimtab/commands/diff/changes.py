"""What a diff finds, and the diff of two lists of objects. It is pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from trimtab.commands.diff.fields import ABSENT, FieldDiff, diff_fields, without_managed_metadata
from trimtab.commands.diff.masking import mask_object
from trimtab.commands.offline.builder import BuildResult
from trimtab.model import kinds, names
from trimtab.model.api.spec import PrunePolicy
from trimtab.model.errors import Failure
from trimtab.model.graph import reachable
from trimtab.model.hooks import hook_events
from trimtab.model.identity import Obj, Ref, annotations_of
from trimtab.model.masking import Masker
from trimtab.model.unstructured import nested_get
from trimtab.sync.backend import PruneCandidate
from trimtab.sync.desired.objects import has_keep_annotation
from trimtab.sync.prune.verdict import (
    ForeseenRemoval,
    PruneConditions,
    PruneVerdict,
    final_verdict,
    is_mass_deletion,
    prune_verdict,
)


class DiffAction(StrEnum):
    """What would be done to an object."""

    CREATE = "create"
    UPDATE = "update"
    ADOPT = "adopt"
    MOVE = "move"
    RECREATE = "recreate"
    RUN = "run"
    DELETE = "delete"
    HOLD = "hold"
    RETAIN = "retain"
    CONFLICT = "conflict"
    REFUSED = "refused"


DELETING_ACTIONS = (DiffAction.DELETE, DiffAction.HOLD)

_CLUSTER_CHANGED = (
    "Its spec.cluster changes. If that now leads to another cluster, all its objects are created there, and the old "
    "ones are left where they are."
)


@dataclass(frozen=True)
class ObjectDiff:
    """What would happen to one object, with secrets masked."""

    action: DiffAction
    ref: Ref
    fields: Sequence[FieldDiff] = ()
    manifest: Obj | None = None
    """Of an object to create."""
    note: str = ""

    def dump(self) -> Obj:
        fields = [{key: part for key, part in each._asdict().items() if part is not ABSENT} for each in self.fields]
        details = {"fields": fields, "manifest": self.manifest, "note": self.note}
        return {"object": str(self.ref), "action": self.action.value} | {k: v for k, v in details.items() if v}


@dataclass
class InstanceDiff:
    """What would happen to the objects of one Instance or set."""

    owner: Ref | None
    differences: list[ObjectDiff] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    cluster: str | None = None
    """The server of the objects, if that is another cluster's."""

    def dump(self) -> Obj:
        changes = [each.dump() for each in self.differences]
        where = {"cluster": self.cluster} if self.cluster else {}
        return {"owner": str(self.owner) if self.owner else None, **where, "changes": changes, "notes": self.notes}


def creation_diff(obj: Obj, masker: Masker, note: str = "") -> ObjectDiff:
    shown = without_managed_metadata(obj)
    shown["metadata"] = {key: value for key, value in shown["metadata"].items() if value}
    return ObjectDiff(DiffAction.CREATE, Ref.of(obj), manifest=mask_object(shown, masker), note=note)


def diff_manifests(before: Sequence[Obj], after: Sequence[Obj], masker: Masker) -> Iterator[ObjectDiff]:
    """What `after` adds or changes."""
    earlier = {_key(obj): obj for obj in before}
    for obj in after:
        note = f"a {events} hook" if (events := _key(obj)[1]) else ""
        if _key(obj) not in earlier:
            yield creation_diff(obj, masker, note)
        elif fields := diff_fields(earlier[_key(obj)], obj, masker):
            yield ObjectDiff(DiffAction.UPDATE, Ref.of(obj), fields, note=note)


def diff_builds(before: BuildResult, after: BuildResult) -> list[InstanceDiff]:
    masker = Masker()
    for build in (before, after):
        masker.merge(build.secrets)
    old, new = ({group.owner: group.objects for group in build.groups} for build in (before, after))
    found, moves = [], _find_moves(before, after)
    left = {(owner, ref) for gained in moves.values() for ref, (owner, _) in gained.items()}
    for owner in new | old:
        if _is_unknown(owner, before, after):
            continue
        was, now = old.get(owner, []), new.get(owner)
        policy = _prune_policy(owner, (before if now is None else after).declarations, deleted=now is None)
        removals = _removal_diffs(owner, [obj for obj in was if (owner, Ref.of(obj)) not in left], now or [], policy)
        written = _written_diffs(was, now or [], moves.get(owner, {}), masker)
        found.append(InstanceDiff(owner, [*written, *removals]))
        if was and now and _cluster_of(owner, before) != _cluster_of(owner, after):
            found[-1].notes.append(_CLUSTER_CHANGED)
    note = "It is skipped because an input is missing, so it is not compared."
    return found + [InstanceDiff(ref, notes=[note]) for ref in sorted(before.skipped | after.skipped)]


def _find_moves(before: BuildResult, after: BuildResult) -> dict[Ref | None, dict[Ref, tuple[Ref | None, Obj]]]:
    """For each owner, the objects that it gains from another, each with that owner and its earlier manifest."""

    def declared(build: BuildResult) -> dict[tuple[Ref | None, Ref], Obj]:
        groups = (group for group in build.groups if not _is_unknown(group.owner, before, after))
        return {(group.owner, Ref.of(obj)): obj for group in groups for obj in group.objects if not _key(obj)[1]}

    def relatives(owner: Ref | None) -> set[object]:
        """Those above it, and its namespace. Owners that share one of these hand objects over."""
        line = reachable(owner, lambda ref: {each.parents[ref] for each in (before, after) if ref in each.parents})
        return {*line, owner, owner and owner.namespace}

    old, new = declared(before), declared(after)
    dropped = {ref: (owner, obj) for (owner, ref), obj in old.items() if (owner, ref) not in new}
    moves: dict[Ref | None, dict[Ref, tuple[Ref | None, Obj]]] = {}
    for owner, ref in new:
        if (owner, ref) in old or ref not in dropped:
            continue
        giver = dropped[ref][0]
        if relatives(owner) & relatives(giver) and _cluster_of(owner, after) == _cluster_of(giver, before):
            moves.setdefault(owner, {})[ref] = dropped.pop(ref)
    return moves


def _cluster_of(owner: Ref | None, build: BuildResult) -> str | None:
    """The Secret that leads to the owner's cluster, if that is another. Without a cluster, no more can be known."""
    secret = nested_get(build.declarations.get(owner), "spec", "cluster", "secretRef") if owner else None
    return (
        "/".join(filter(None, (owner.namespace, secret.get("name"), secret.get("key")))) if owner and secret else None
    )


def _written_diffs(
    was: Sequence[Obj], now: Sequence[Obj], gained: Mapping[Ref, tuple[Ref | None, Obj]], masker: Masker
) -> list[ObjectDiff]:
    """What one owner creates, changes, or gains from another."""
    found = list(diff_manifests(was, [obj for obj in now if Ref.of(obj) not in gained], masker))
    for obj in (obj for obj in now if Ref.of(obj) in gained):
        owner, earlier = gained[Ref.of(obj)]
        fields = diff_fields(earlier, obj, masker)
        found.append(ObjectDiff(DiffAction.MOVE, Ref.of(obj), fields, note=f"from {owner or 'the files'}"))
    return found


def _is_unknown(owner: Ref | None, before: BuildResult, after: BuildResult) -> bool:
    """Whether one build has skipped the Instance or one above it, which is not to say that its objects come or go."""
    lineage = reachable(owner, lambda ref: {build.parents.get(ref) for build in (before, after)} if ref else set())
    return bool(lineage & (before.skipped | after.skipped))


def removal_diff(removal: ForeseenRemoval) -> ObjectDiff:
    """The verdict of garbage collection on one object, with the reason for keeping it or what goes with it."""
    ref, candidate, policy, conditions, claims = removal
    if final_verdict(candidate, policy) is PruneVerdict.DELETE:
        held = prune_verdict(candidate, policy, conditions) is PruneVerdict.HOLD
        note = f"Kubernetes deletes with it {', '.join(map(str, claims))}" if claims else ""
        return ObjectDiff(DiffAction.HOLD if held else DiffAction.DELETE, ref, note=note)
    causes = {
        "the policy deletes nothing": policy == "Never",
        "it is marked to be kept": candidate.protected,
        "others use it": candidate.shared,
    }
    return ObjectDiff(DiffAction.RETAIN, ref, note=next((cause for cause, so in causes.items() if so), "it holds data"))


def _removal_diffs(owner: Ref | None, was: Sequence[Obj], now: Sequence[Obj], policy: PrunePolicy) -> list[ObjectDiff]:
    """What becomes of the objects that `now` lacks, by the verdict of garbage collection as far as manifests tell."""
    staying = {_key(obj) for obj in now}
    gone = [obj for obj in reversed(was) if _key(obj) not in staying]
    candidates = {Ref.of(obj): _candidate(obj, owner) for obj in gone if not _key(obj)[1]}
    to_delete = sum(final_verdict(each, policy) is PruneVerdict.DELETE for each in candidates.values())
    wanted = sum(not events for _, events in staying)
    conditions = PruneConditions(mass_deletion=is_mass_deletion(to_delete, wanted + len(candidates), wanted))
    hooks = [ObjectDiff(DiffAction.DELETE, Ref.of(obj), note="a hook, no longer run") for obj in gone if _key(obj)[1]]
    return hooks + [removal_diff(ForeseenRemoval(ref, each, policy, conditions)) for ref, each in candidates.items()]


def _candidate(obj: Obj, owner: Ref | None) -> PruneCandidate:
    ref, annotations = Ref.of(obj), annotations_of(obj)
    disposable = annotations.get(names.PRUNE, "").strip().lower() == "enabled"
    return PruneCandidate(
        True, has_keep_annotation(annotations) or ref == owner, ref.group_kind in kinds.HOLDS_DATA, disposable
    )


def _prune_policy(owner: Ref | None, declarations: Mapping[Ref, Obj], *, deleted: bool) -> PrunePolicy:
    spec = (nested_get(declarations.get(owner), "spec") if owner else None) or {}
    if deleted:
        return "Never" if spec.get("deletionPolicy") == "Orphan" else "Always"
    policy: PrunePolicy = spec.get("prunePolicy") or "Guarded"
    return policy


def _key(obj: Obj) -> tuple[Ref, str]:
    return Ref.of(obj), ",".join(sorted(hook_events(obj)))
