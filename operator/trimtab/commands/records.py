"""What is on record of an Instance or set: an object in the cluster, or what `apply` keeps with the inventory."""

from dataclasses import dataclass, replace

from pydantic import ValidationError

from trimtab.kube.client import Client
from trimtab.kube.errors import UnknownKind
from trimtab.model import names
from trimtab.model.api.instance import Instance
from trimtab.model.api.status import Status
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Owner
from trimtab.store.interface import StoreProvider


@dataclass(frozen=True)
class InstanceRecord:
    """The declaration and status of an Instance or set, wherever it is kept."""

    owner: Owner
    obj: Obj
    """The Instance, or what `apply` keeps in its place."""
    status: Status
    in_cluster: bool
    """It is an object in the cluster, and so an operator's."""

    @classmethod
    def of(cls, owner: Owner, obj: Obj, status: Obj | None, *, in_cluster: bool) -> "InstanceRecord":
        try:
            return cls(owner, obj, Status.model_validate(status or {}), in_cluster)
        except ValidationError:
            message = "its status is not one that this release can read. Upgrade Trimtab."
            raise Failure(Reason.INVENTORY_UNREADABLE, message, subject=owner) from None

    @classmethod
    def from_cluster(cls, obj: Obj) -> "InstanceRecord":
        """The record of an Instance as the API server has it."""
        owner = Owner(obj["metadata"]["namespace"], obj["metadata"]["name"])
        return cls.of(owner, obj, obj.get("status"), in_cluster=True)

    @property
    def spec(self) -> Obj:
        return self.obj.get("spec") or {}

    @property
    def is_observed(self) -> bool:
        """Whether its status describes its present spec."""
        return not self.in_cluster or self.status.observed_generation >= self.obj["metadata"].get("generation", 1)

    @property
    def ready(self) -> bool:
        return self.is_observed and self.status.phase == "Ready"

    def instance(self) -> Instance:
        """The Instance that the record declares.

        Of one that `apply` keeps, only the policy is known, so it can do no more than follow a stored revision.
        """
        spec = self.spec if self.in_cluster else {"resources": []} | self.spec
        return replace(Instance.parse(self.obj | {"spec": spec}), owner=self.owner)

    def dump(self) -> Obj:
        metadata = {key: value for key, value in self.obj["metadata"].items() if key != "managedFields"}
        metadata.pop("annotations", None)  # kubectl keeps a copy of the spec there, and values may be secret.
        identity = {"apiVersion": names.API_VERSION, "kind": self.owner.ref.kind, "metadata": metadata}
        return identity | {"status": self.status.dump()}


@dataclass(frozen=True)
class InstanceRecords:
    """Finds records in the cluster and in inventories."""

    client: Client | None
    """None where state is kept in files, which no Instance in the cluster has anything to do with."""
    stores: StoreProvider

    async def get(self, owner: Owner) -> InstanceRecord | None:
        return await self.get_from_cluster(owner) or await self.get_local(owner)

    async def get_from_cluster(self, owner: Owner) -> InstanceRecord | None:
        try:
            obj = await self.client.get(owner.ref) if self.client and not owner.is_set else None
        except UnknownKind:
            return None  # `apply` needs no CRD.
        return InstanceRecord.from_cluster(obj) if obj else None

    async def get_local(self, owner: Owner) -> InstanceRecord | None:
        inventory = await self.stores.peek(owner)
        if not (inventory and inventory.local):
            return None
        return InstanceRecord.of(owner, inventory.local["object"], inventory.local.get("status"), in_cluster=False)
