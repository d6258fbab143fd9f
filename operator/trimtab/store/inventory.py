"""The inventory: every object that an Instance may have made, and how far its rollout has come."""

import gzip
import zlib
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import orjson
from pydantic import TypeAdapter, ValidationError

from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Ref
from trimtab.model.limits import MIB

FORMAT = 1
REMOTE_FORMAT = 2
"""For an inventory of another cluster. A release that knows only one cluster must not look for its objects at home."""

_MAX_BYTES = 128 * MIB

HookEvent = Literal["install", "upgrade", "rollback", "delete"]


@dataclass(slots=True)
class InventoryEntry:
    """What is on record of one object. Its field names are the stored format."""

    ref: Ref
    api_version: str
    order: tuple[int, int, int] = (0, 0, 0)
    """Deletion goes from the highest to the lowest."""
    content: str = ""
    """The hash of the manifest that was last applied."""
    stamp: str = ""
    """The hash of what Trimtab added to that manifest."""
    applying: bool = False
    """An apply may have happened that the other fields do not show."""
    uid: str = ""
    fingerprint: str = ""
    """Of the fields that were ours after the last apply."""
    generation: int = 0
    """Reordering a list changes this, and not the fingerprint."""
    changed: int = 0
    """The rollout in which `content` last changed."""
    wanted: int = 0
    """The last rollout whose target held the object."""
    prune: bool | None = None
    """What its manifest says about deleting it."""
    borrowed: bool = False
    """It existed and may not be adopted, so it is used as it is."""
    adopted: bool = False
    """It existed before it was ours, so a rollback does not delete it."""
    condemned: bool = False
    """Its deletion was approved. Code reads `deletion_approved`, as the stored name cannot change."""
    ended: Literal["", "Complete", "Failed"] = ""
    """How a Job ended, for when its TTL has removed it."""
    driver: Obj | None = None
    """For a driver kind: the metadata to delete it by, and what the driver last returned."""
    replicas: int | None = None
    """While it is being recreated: how many the old object had."""
    orphans: str | None = None
    """While a StatefulSet is being recreated: the selector of the Pods that have to go before the new one comes."""

    @property
    def deletion_approved(self) -> bool:
        return self.condemned

    def record_wanted(self, serial: int, order: tuple[int, int, int], content: str, prune: bool | None) -> None:
        """Note that a rollout is about to apply this content."""
        self.wanted, self.order, self.condemned = serial, order, False
        self.applying |= self.content != content
        # Protection counts at once; permission to delete data only when it has been applied.
        self.prune = self.prune if prune else prune

    def record_applied(
        self, api_version: str, content: str, stamp: str, prune: bool | None, *, new_commit: bool = False
    ) -> None:
        """Note a write. A new commit counts as a change of a nested Instance, though its content is the same."""
        if new_commit or self.content != content:
            self.changed = self.wanted
        self.api_version, self.content, self.stamp, self.prune, self.applying = (
            api_version,
            content,
            stamp,
            prune,
            False,
        )

    def record_live(self, uid: str, fingerprint: str, generation: int) -> None:
        """Note how the object looks while it has no drift."""
        self.uid, self.fingerprint, self.generation = uid, fingerprint, generation

    def record_written(self, uid: str, fingerprint: str, generation: int, *, deleting: bool) -> None:
        """Note how the object looks after a write of ours."""
        if uid != self.uid:
            self.ended = ""
        self.record_live(uid, fingerprint, generation)
        self.borrowed = False
        if not deleting:
            self.replicas = self.orphans = None

    def record_skipped(self) -> None:
        """Note that an apply was left out, so that the next check for drift asks the server."""
        self.fingerprint = ""

    def record_adopted(self) -> None:
        self.adopted = True

    def record_borrowed(self) -> None:
        self.borrowed, self.uid = True, ""

    def record_job_end(self, *, succeeded: bool) -> None:
        self.ended = "Complete" if succeeded else "Failed"

    def record_recreation(self, replicas: int | None, orphans: str | None) -> None:
        self.replicas, self.orphans = replicas, orphans

    def record_driver_call(self, api_version: str, meta: Obj) -> None:
        """Note what it takes to delete an object that a driver is about to create."""
        self.driver, self.api_version = {"meta": meta}, api_version

    def record_driver_result(self, meta: Obj, extra: Obj) -> None:
        self.driver, self.uid, self.borrowed = {"meta": meta, "extra": extra}, "driver", False

    def approve_deletion(self) -> None:
        self.condemned = True

    def protect(self) -> None:
        self.prune = False


@dataclass(slots=True)
class HookRun:
    """One run of one hook."""

    name: str
    started: float
    state: Literal["Starting", "Running", "Succeeded", "Failed"] = "Starting"
    uid: str = ""
    message: str = ""
    cleaned: bool = False
    """Its delete policy has been carried out."""

    def record_created(self, uid: str, *, running: bool) -> None:
        self.uid, self.state = uid, "Running" if running else "Succeeded"

    def succeed(self) -> None:
        self.state = "Succeeded"

    def fail(self, message: str) -> None:
        self.state, self.message = "Failed", message

    def record_cleaned(self) -> None:
        self.cleaned = True


@dataclass(frozen=True, slots=True)
class PacingRecord:
    """What a gradual rollout has to remember across a restart. Its times are seconds since the epoch."""

    wave: int | None = None
    """The highest wave that has begun."""
    admitted: tuple[Ref, ...] = ()
    """The members that have been let through, and may have been written though their entries do not show it."""
    healthy_since: float | None = None
    """When the soak of that wave began."""
    advanced: float = 0
    """When a wave last began, or a member was last let through."""
    advancing: bool = False
    """Changes are left, and they wait neither for approval nor for a cure."""
    interruptions: int = 0
    """How many rollouts in a row before this one were advancing when a new revision replaced them."""


@dataclass(slots=True)
class Rollout:
    """The progress of applying one revision."""

    serial: int
    revision: int
    digest: str
    event: HookEvent
    started: float
    previous: str | None = None
    """The digest of the revision that was applied when it began."""
    attempt: str = ""
    """When this changes, failed hooks run again."""
    hooks: dict[str, HookRun] = field(default_factory=dict)
    finished: bool = False
    """Every object was applied and every hook ran."""
    pacing: PacingRecord | None = None

    @property
    def advanced(self) -> float:
        """When it began, or when its pace last let it go on."""
        return max(self.started, self.pacing.advanced if self.pacing else 0)


@dataclass(frozen=True, slots=True)
class ClusterRecord:
    """The cluster that an Instance's `spec.cluster` has led to."""

    server: str
    uid: str
    """Of its namespace kube-system. It is empty if that may not be read."""
    control_cluster: str
    """The ID that marks the objects there. It is empty if the server proved to be the control cluster's own."""

    def continuing(self, earlier: "ClusterRecord | None") -> "ClusterRecord":
        """The record, with what an earlier one of the same cluster knows. The objects keep their mark."""
        if earlier is None or not is_same_cluster(earlier, self):
            return self
        return ClusterRecord(self.server, self.uid or earlier.uid, earlier.control_cluster)


def is_same_cluster(first: ClusterRecord | None, second: ClusterRecord | None) -> bool:
    """Whether two records are of one cluster. None is the control cluster. Only without UIDs do addresses count."""
    if first and second:
        return first.uid == second.uid if first.uid and second.uid else first.server == second.server
    return not any(each and each.control_cluster for each in (first, second))


@dataclass(slots=True)
class Inventory:
    """All that is stored for one owner beside its revisions."""

    entries: dict[Ref, InventoryEntry] = field(default_factory=dict)
    rollout: Rollout | None = None
    applied: str | None = None
    """The digest of the last revision whose rollout finished."""
    helm_release: str | None = None
    """The namespace of the Helm release whose objects are being adopted. Its record goes when they all are."""
    local: Obj | None = None
    """What a run with no operator keeps here, for want of an Instance in the cluster."""
    cluster: ClusterRecord | None = None
    """Where the objects are, unless that is the control cluster."""
    moved: bool = False
    """The owner was installed in another cluster before. It may have been in this one too, and left objects here."""

    @property
    def format(self) -> int:
        return REMOTE_FORMAT if self.cluster else FORMAT


@dataclass
class _StoredInventory:
    """An inventory in the shape of its JSON."""

    format: int
    entries: list[InventoryEntry]
    rollout: Rollout | None
    applied: str | None
    helm_release: str | None
    local: Obj | None


def encode(inventory: Inventory) -> bytes:
    entries = list(inventory.entries.values())
    stored = _StoredInventory(
        inventory.format, entries, inventory.rollout, inventory.applied, inventory.helm_release, inventory.local
    )
    optional = {"cluster": inventory.cluster, "moved": inventory.moved}
    return orjson.dumps(vars(stored) | {key: value for key, value in optional.items() if value}, default=list)


def compress(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=1, mtime=0)


def decompress(data: bytes, location: str) -> bytes:
    reader = zlib.decompressobj(wbits=31)
    try:
        text = reader.decompress(data, _MAX_BYTES)
    except zlib.error as error:
        raise unreadable(location, f"it is damaged ({error})") from None
    if not reader.eof:
        raise unreadable(location, "it is cut off or too large")
    return text


def decode(data: bytes, location: str) -> Inventory:
    try:
        plain = orjson.loads(data)
        check_format(plain["format"], location)
        check_names_cluster(plain["format"], location, named="cluster" in plain)
        # One entry at a time, so that other threads get their turn.
        entries = [_adapter(InventoryEntry).validate_python(entry) for entry in plain["entries"]]
        stored = _adapter(_StoredInventory).validate_python({**plain, "entries": []})
        cluster = _adapter(ClusterRecord).validate_python(plain["cluster"]) if stored.format == REMOTE_FORMAT else None
    except (orjson.JSONDecodeError, ValidationError, KeyError, TypeError):
        raise unreadable(location, "it is damaged") from None
    by_ref = {entry.ref: entry for entry in entries}
    moved = bool(plain.get("moved"))
    return Inventory(by_ref, stored.rollout, stored.applied, stored.helm_release, stored.local, cluster, moved)


def check_format(found: object, location: str) -> None:
    if isinstance(found, int) and found > REMOTE_FORMAT:
        advice = "Upgrade Trimtab. Nothing is deleted."
        message = f"it has format {found}, and this release reads up to {REMOTE_FORMAT}. {advice}"
        raise Failure(Reason.INVENTORY_UNREADABLE, message, subject=location)
    if found not in (FORMAT, REMOTE_FORMAT):
        raise unreadable(location, "it has no format version")


def check_names_cluster(found: int, location: str, *, named: bool) -> None:
    """Raise for an inventory in the format for another cluster that names none. Its objects could be anywhere."""
    if found == REMOTE_FORMAT and not named:
        cause = f"it has format {found} and names no cluster, which this release never writes"
        raise Failure(Reason.INVENTORY_UNREADABLE, f"{cause}. Upgrade Trimtab. Nothing is deleted.", subject=location)


def unreadable(location: str, cause: str) -> Failure:
    advice = "Restore it from a backup, or remove it (and its finalizer) to have it rebuilt from the objects' labels."
    return Failure(Reason.INVENTORY_UNREADABLE, f"{cause}. Nothing is deleted. {advice}", subject=location)


@cache
def _adapter(type_: type) -> TypeAdapter[Any]:
    return TypeAdapter(type_)
