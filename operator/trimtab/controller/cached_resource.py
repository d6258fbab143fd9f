"""The operator's copy of one Instance, InputProvider or Notifier, and its writes to it."""

import asyncio
import marshal
from collections.abc import Awaitable
from typing import TypeVar

from pydantic import ValidationError

from trimtab.kube.client import Client, resource_version_of
from trimtab.kube.errors import ApiError, UnknownKind
from trimtab.model import names
from trimtab.model.api.status import ConditionedStatus
from trimtab.model.derived.orphaning import claim_patch, is_orphaning
from trimtab.model.identity import Obj, Ref, annotations_of, labels_of

S = TypeVar("S", bound=ConditionedStatus)

# Not `trimtab`: an Instance may be among another's objects, whose field manager must own neither of these.
_MANAGER = "trimtab-status"
_ATTEMPTS = 8


class ResourceGone(Exception):
    """The object has been deleted or replaced, or belongs to another shard now."""


class StatusOverwritten(ApiError):
    """Another operator has written the status since this one last did."""

    def __init__(self) -> None:
        super().__init__(409, "another operator has written the status")


class CachedResource:
    """The newest known state of one Instance, InputProvider or Notifier, which writes its finalizer and its status."""

    def __init__(self, client: Client, body: Obj, *, exclusive: bool = False) -> None:
        """With `exclusive`, the status is never written over another operator's."""
        self.ref = Ref.of(body)
        self.metadata: Obj = {}
        self.edits = 0
        """How often anything but the status has changed."""
        self.orphaning = False
        """It was deleted with `--cascade=orphan`."""
        self._orphan_claim: list[Obj] = []
        self.writing = False
        """An event may be the echo of a write whose answer has not come yet."""
        self._client, self._exclusive = client, exclusive
        self._packed = b""
        """All but the metadata. Unpacked, it would be a quarter of what an Instance at rest weighs."""
        self._newest_metadata: Obj = {}
        """As of `version`, and whole."""
        self._status_time = ""
        """When an operator last wrote the status, by the server's clock and as of `version`."""
        self._accepted_time: str | None = None
        """The same, for the status that this process goes by. None while that is not known."""
        self.update(body)

    @property
    def body(self) -> Obj:
        return {**marshal.loads(self._packed), "metadata": self.metadata}

    @property
    def uid(self) -> str:
        return str(self.metadata["uid"])

    @property
    def has_finalizer(self) -> bool:
        return names.FINALIZER in self.metadata.get("finalizers", ())

    @property
    def would_miss_orphaning(self) -> bool:
        """Whether a `--cascade=orphan` would leave no trace. Setting the finalizer cures that."""
        return bool(self._orphan_claim)

    @property
    def version(self) -> int:
        """The newest resourceVersion that was seen or written."""
        return resource_version_of({"metadata": self._newest_metadata})

    @property
    def overwritten(self) -> bool:
        """Whether another operator has written the status since `accept_status`. Others' edits do not count."""
        known = self._accepted_time is not None and not self.writing
        return known and self._status_time not in ("", self._accepted_time)

    @property
    def _cached_version(self) -> int:
        return resource_version_of({"metadata": self.metadata})

    def update(self, body: Obj) -> bool:
        """Take in a newer state, and return whether anything but the status has changed."""
        if resource_version_of(body) < self._cached_version:
            return False
        before = self.metadata and (_signature(self.metadata), self.orphaning)
        self.orphaning |= is_orphaning(body["metadata"])
        self._orphan_claim = claim_patch(body["metadata"])
        annotations = {key: text for key, text in annotations_of(body).items() if key != names.LAST_APPLIED}
        self.metadata = _metadata_of(body) | {"annotations": annotations}
        self._packed = marshal.dumps(body | {"metadata": None})
        self._advance_to(body)
        changed = (_signature(self.metadata), self.orphaning) != before
        self.edits += changed
        return changed

    def accept_status(self) -> None:
        """Go by the newest status, whoever wrote it."""
        self._accepted_time = self._status_time

    async def refresh(self, shard: str | None) -> None:
        body = await self._client.get(self.ref)
        if body is None or body["metadata"]["uid"] != self.uid or (labels_of(body).get(names.SHARD) or None) != shard:
            raise ResourceGone
        self.update(body)

    async def set_finalizer(self, present: bool) -> None:
        """Add or remove the finalizer, on the version in hand. A conflict means that an event is on its way."""
        meta = self.metadata
        finalizers = [each for each in meta.get("finalizers", ()) if each != names.FINALIZER]
        finalizers += [names.FINALIZER] if present else []
        patch = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": meta["resourceVersion"]},
            {"op": "add", "path": "/metadata/finalizers", "value": finalizers},
            *(self._orphan_claim if present else ()),
        ]
        answer = await self._write(self._client.patch(self.ref, patch, manager=_MANAGER, full=False))
        self._orphan_claim = []
        if self._cached_version < resource_version_of(answer):
            self.metadata |= {
                "resourceVersion": answer["metadata"]["resourceVersion"],
                "finalizers": finalizers,
            }

    async def write_status(self, status: Obj) -> None:
        """Replace the status, unless it is `overwritten`. Of two operators that race, only one gets through."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            if self.overwritten:
                raise StatusOverwritten
            try:
                await self._replace_status(status)
                return
            except ApiError as error:
                if error.status != 409 or not attempts_left:
                    raise
            present = await self._client.get(self.ref, full=False)
            if present is None or present["metadata"]["uid"] != self.uid:
                raise ResourceGone
            self._advance_to(present)

    async def _replace_status(self, status: Obj) -> None:
        body = {"apiVersion": names.API_VERSION, "kind": self.ref.kind, "metadata": self._newest_metadata}
        try:
            answer = await self._write(self._client.replace_status(body | {"status": status}, _MANAGER))
        except (ApiError, asyncio.CancelledError) as error:
            if not (isinstance(error, ApiError) and 400 <= error.status < 500):
                self._accepted_time = None  # It may have been written all the same.
            raise
        self._accepted_time = _status_time_of(answer) if self._exclusive else None

    async def _write(self, request: Awaitable[Obj]) -> Obj:
        self.writing = True
        try:
            answer = await request
        except ApiError as error:
            # A server that has just started may not serve the kind yet.
            if error.status == 404 and not isinstance(error, UnknownKind):
                raise ResourceGone from None
            raise
        finally:
            self.writing = False
        self._advance_to(answer)
        return answer

    def _advance_to(self, obj: Obj) -> None:
        if resource_version_of(obj) >= self.version:
            self._newest_metadata, self._status_time = _metadata_of(obj), _status_time_of(obj)


def status_in(body: Obj, type_: type[S]) -> S:
    """The object's status. One that cannot be read counts as empty, so that the next pass replaces it."""
    try:
        return type_.model_validate(body.get("status") or {})
    except ValidationError:
        return type_()


def _status_time_of(obj: Obj) -> str:
    entries = obj["metadata"].get("managedFields") or ()
    ours = (each for each in entries if each.get("manager") == _MANAGER and each.get("subresource") == "status")
    return next((str(each.get("time", "")) for each in ours), "")


def _metadata_of(obj: Obj) -> Obj:
    return {key: value for key, value in obj["metadata"].items() if key != "managedFields"}


def _signature(meta: Obj) -> object:
    has_finalizer = names.FINALIZER in meta.get("finalizers", ())
    return meta["generation"], meta.get("labels"), meta["annotations"], meta.get("deletionTimestamp"), has_finalizer
