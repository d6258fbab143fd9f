"""What handover needs to know of one Instance, from its spec, status and stored revisions. It is pure."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Self

from trimtab.model import kinds, names
from trimtab.model.api.instance import Instance
from trimtab.model.api.status import Status
from trimtab.model.derived.git_refs import normalise_ref, normalise_url
from trimtab.model.encoding.digest import digest_of
from trimtab.model.errors import Failure, Reason
from trimtab.model.hooks import is_hook
from trimtab.model.identity import Obj, Owner, Ref
from trimtab.revisions.history import RevisionHistory
from trimtab.revisions.rendering.render import declaration_of, values_refs_of
from trimtab.sync.desired.objects import has_keep_annotation

_RENDER_FAILURES = (Reason.INVALID_SPEC, Reason.SOURCE_FAILED, Reason.RENDER_FAILED)


class Delay(Enum):
    """Why it is not known yet what an Instance declares. The value ends a sentence about it."""

    RENDERING = "has not rendered the change yet"
    UNDELIVERED = "has not got the change from its parent yet"
    OTHER_COMMIT = "is at another commit than others that follow its ref"
    GATED = "waits for its dependencies"
    HELD = "is suspended or pinned"
    FAILING = "cannot render the change"
    REFUSED = "cannot be given the change by its parent"

    @property
    def needs_user(self) -> bool:
        """Whether it lasts until someone acts."""
        return self in (Delay.HELD, Delay.FAILING, Delay.REFUSED)


class SpecKey(NamedTuple):
    """All of a spec that decides what is rendered."""

    declaration: str
    inherits: bool = False
    commit: str | None = None
    """The commit that it inherits. A parent's stored revision leaves that out."""
    values_refs: tuple[str, ...] = ()

    @classmethod
    def of(cls, instance: Instance) -> Self:
        git = instance.spec.git if names.INHERITED in instance.annotations else None
        return cls(
            declaration_of(instance), git is not None, git.ref if git else None, tuple(values_refs_of(instance) or ())
        )


@dataclass(frozen=True, slots=True)
class Peer:
    """One Instance or set."""

    owner: Owner
    parent: Owner | None = None
    """Whom its labels name. Anyone can write those, so they never make it a member of a tree."""
    spec: SpecKey | None = None
    cluster: str = ""
    """Equal for Instances that name the same Secret in `spec.cluster`. It is empty for the control cluster."""
    cluster_uid: str | None = None
    """Which other cluster that Secret has led to, if it is known."""
    target: str | None = None
    target_commit: str | None = None
    latest: str | None = None
    """The digest of its latest render, which is not the target while it awaits approval or is rolled back."""
    delay: Delay | None = None
    applied: bool = False
    """Its whole target has been applied, and nothing else since."""
    at_rest: bool = False
    """It has every object that it declares, so it cannot want another's."""
    failing: bool = False
    deleting: bool = False
    kept: bool = False
    """It is marked to be kept, and so outlives its place in its parent."""
    keeps_children: bool = False
    kinds: frozenset[str] = frozenset()
    follows: tuple[str, str] | None = None
    """The Git URL and ref that it polls."""
    commit: str | None = None
    """The commit of its latest render."""
    releasing: frozenset[str] = frozenset()

    @property
    def key(self) -> Owner:
        return self.owner.as_in_labels

    @property
    def digests(self) -> set[str]:
        return {each for each in (self.target, self.latest) if each}

    def shares_cluster_with(self, other: "Peer") -> bool:
        """Whether their objects go to the same cluster. An equal address proves nothing: a proxy may serve many."""
        return self.cluster == other.cluster or (self.cluster_uid is not None and self.cluster_uid == other.cluster_uid)

    def may_share_cluster_with(self, other: "Peer") -> bool:
        """The same, where this Instance may be too new to have reached its cluster."""
        connecting = bool(self.cluster) and not (self.cluster_uid or self.latest) and self.delay is Delay.RENDERING
        return self.shares_cluster_with(other) or (connecting and other.cluster_uid is not None)

    @classmethod
    def of(cls, instance: Instance, status: Status, *, observed: bool = True) -> Self:
        """Without `observed`, the status is an earlier run's, and says nothing of the present inputs."""
        spec, history, key = instance.spec, RevisionHistory(status), SpecKey.of(instance)
        target, latest, inventory = history.target, history.latest, status.inventory
        sync = status.sync
        applied = bool(target and sync and sync.last_applied_hash == target.digest and not sync.out_of_sync)
        settled = applied and status.phase == "Ready" and latest is target
        current = observed and status.observed_generation == instance.generation
        polled = None if key.inherits else spec.git
        return cls(
            owner=instance.owner,
            parent=Owner.from_labels(instance.labels),
            spec=key,
            cluster=cluster_of(instance),
            cluster_uid=status.cluster_uid if spec.cluster else None,
            target=target.digest if target else None,
            target_commit=target.commit if target else None,
            latest=latest.digest if latest else None,
            delay=_delay(instance, status, key, current) if observed else Delay.RENDERING,
            applied=applied,
            at_rest=settled and not (inventory and inventory.borrowed),
            failing=current and status.phase in ("Error", "Degraded"),
            deleting=bool(instance.deleted_at),
            kept=has_keep_annotation(dict(instance.annotations)),
            keeps_children=spec.prune_policy == "Never",
            kinds=frozenset(inventory.kinds if inventory else ()),
            follows=(normalise_url(polled.url), normalise_ref(polled.ref)) if polled and polled.url else None,
            commit=latest.commit if latest else None,
            releasing=frozenset(status.releasing or () if current else ()),
        )


@dataclass(frozen=True)
class Declared:
    """What one stored revision declares."""

    objects: frozenset[Ref] = frozenset()
    hooks: frozenset[Ref] = frozenset()
    children: Mapping[Owner, SpecKey | None] = field(default_factory=dict)
    """The nested Instances, as labels spell them. One whose spec is invalid has None."""

    @classmethod
    def of(cls, manifests: Iterable[tuple[Ref, Obj]]) -> Self:
        objects, hooks, children = set[Ref](), set[Ref](), dict[Owner, SpecKey | None]()
        for ref, obj in manifests:
            (hooks if is_hook(obj) else objects).add(ref)
            if ref.group_kind == kinds.INSTANCE:
                child = Owner(ref.namespace, ref.name).as_in_labels
                children[child] = None
                with suppress(Failure):
                    children[child] = SpecKey.of(Instance.parse(obj))
        return cls(frozenset(objects), frozenset(hooks), children)


def cluster_of(instance: Instance) -> str:
    """A value that is equal for Instances that name the same Secret in `spec.cluster`, or none."""
    cluster = instance.spec.model_dump(mode="json", include={"cluster"}, exclude_defaults=True)
    return digest_of([instance.owner.namespace, cluster]) if cluster else ""


def qualified_name(ref: Ref) -> str:
    """An object as `status.releasing` lists it."""
    return "/".join(filter(None, [str(ref.group_kind), ref.namespace, ref.name]))


def _delay(instance: Instance, status: Status, key: SpecKey, current: bool) -> Delay | None:
    spec, latest, ready = instance.spec, RevisionHistory(status).latest, status.condition("Ready")
    reason = ready.reason if ready and current else None
    if latest and (latest.declaration, tuple(latest.values_refs or ())) == (key.declaration, key.values_refs):
        rendered = latest.commit == key.commit if key.inherits else reason not in _RENDER_FAILURES
        if rendered:
            return None
    if current and (spec.suspend or spec.pin_revision):
        return Delay.HELD
    if reason == Reason.DEPENDENCY_NOT_READY:
        return Delay.GATED
    return Delay.FAILING if current and status.phase == "Error" else Delay.RENDERING
