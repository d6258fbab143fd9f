"""What is on record of InputProviders and Notifiers, which are read from the cluster alone."""

import asyncio
import contextlib
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import ValidationError

from trimtab.commands.object_watcher import ObjectWatcher
from trimtab.kube.client import Client
from trimtab.kube.cluster import Cluster
from trimtab.kube.errors import ApiError, UnknownKind
from trimtab.model import kinds, names
from trimtab.model.api.status import Condition, ConditionedStatus
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj, Ref

RESOURCE_KINDS = (kinds.INPUT_PROVIDER, kinds.NOTIFIER)


@dataclass(frozen=True)
class ResourceRecord:
    """An InputProvider or a Notifier, with its status."""

    obj: Obj

    @property
    def ref(self) -> Ref:
        return Ref.of(self.obj)

    @property
    def status(self) -> Obj:
        return self.obj.get("status") or {}

    @property
    def condition(self) -> Condition | None:
        """The Ready condition, if it describes the present spec. The operator replaces a status that is unreadable."""
        try:
            status = ConditionedStatus.model_validate(self.status)
        except ValidationError:
            return None
        return status.condition("Ready") if status.observed_generation >= self.obj["metadata"]["generation"] else None

    @property
    def ready(self) -> bool:
        return self.condition is not None and self.condition.status == "True"

    def dump(self) -> Obj:
        metadata = {
            key: each for key, each in self.obj["metadata"].items() if key not in ("managedFields", "annotations")
        }
        status = {key: value for key, value in self.status.items() if key != "delivered"}
        return {"apiVersion": names.API_VERSION, "kind": self.ref.kind, "metadata": metadata, "status": status}


async def get_resource(client: Client, ref: Ref) -> ResourceRecord | None:
    try:
        return ResourceRecord(obj) if (obj := await client.get(ref)) else None
    except UnknownKind:
        return None


async def list_resources(client: Client, kind: GroupKind, namespace: str | None) -> list[ResourceRecord]:
    """All of a kind. A cluster that lacks the CRD has none."""
    try:
        return [ResourceRecord(obj) for obj in await client.list(kind, namespace)]
    except UnknownKind:
        return []
    except ApiError as error:
        if error.status != 403:
            raise
        raise Failure(Reason.FORBIDDEN, f"{kind.kind}s are left out, since this account may not list them") from None


async def reconcile_resource(cluster: Cluster, ref: Ref, manager: str, timeout: float) -> ResourceRecord | None:
    """Ask the operator for a pass, and return the record after it. None means that none came in time."""
    asked = datetime.now(UTC).isoformat()
    before = await cluster.client.patch(
        ref, {"metadata": {"annotations": {names.RECONCILE_AT: asked}}}, manager=manager
    )
    earlier = (None, ResourceRecord(before).status.get("lastHandledReconcileAt"))
    with contextlib.closing(ObjectWatcher(cluster)) as watcher, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while True:
                record = ResourceRecord(await watcher.get_existing(ref))
                if record.status.get("lastHandledReconcileAt") not in earlier:
                    return record
                await watcher.wait_for_change()
    return None
