"""Does for the Instances and providers of a run what an API server would: admits them, and knows whose each is."""

import contextlib
from collections.abc import Callable, Iterable

from trimtab.commands.local.expected_tree import ExpectedTree
from trimtab.commands.local.manager import LocalManager
from trimtab.commands.local.provider import LocalProvider
from trimtab.commands.local.reconciler import LocalReconciler
from trimtab.commands.local.record import LocalRecord
from trimtab.commands.local.request import ApplyRequest
from trimtab.commands.records import InstanceRecords
from trimtab.engine.engine import Engine
from trimtab.model import kinds
from trimtab.model.api.instance import Instance
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Owner, Ref


class LocalAPI:
    """Admits the Instances and providers of one run, and knows which set or Instance holds each."""

    def __init__(
        self,
        make_engine: Callable[["LocalAPI"], Engine],
        request: ApplyRequest,
        expected: ExpectedTree,
        manager: LocalManager,
    ) -> None:
        """`make_engine` is handed this object, since the engine applies nested Instances through it."""
        self.expected, self.manager = expected, manager
        self.read_from_cluster: set[Ref] = set()
        """The Instances and providers of the cluster that this run has read."""
        self.engine = make_engine(self)
        self._services, self._request = self.engine.services, request
        self._claims: dict[Ref, Owner] = {}
        self._declared: set[tuple[Owner, Ref]] = set()
        self._stored: dict[Ref, LocalRecord | None] = {}
        self._in_cluster: dict[Ref, bool] = {}

    async def start(self, set_: Instance) -> None:
        """Start the set and every provider.

        Providers start at once: a selector that missed one would prune what was made from its inputs.
        """
        record = LocalRecord.of(set_, str(set_.owner), await self.record(set_.owner))
        self.manager.add(LocalReconciler(self.engine, record, set_, self.manager.enqueue))
        for ref, declaration in self.expected.declarations.items():
            if ref.group_kind == kinds.INPUT_PROVIDER:
                self.manager.add(LocalProvider(self._services, declaration, self.manager.enqueue))

    async def record(self, owner: Owner) -> LocalRecord | None:
        if reconciler := self.manager.reconciler(owner.ref):
            return reconciler.record
        if owner.ref not in self._stored:
            inventory = await self._services.stores.peek(owner)
            self._stored[owner.ref] = (
                LocalRecord.load(owner, inventory.local) if inventory and inventory.local else None
            )
        return None if owner.ref in self.manager.removed else self._stored[owner.ref]

    def record_read_from_cluster(self, refs: Iterable[Ref]) -> None:
        self.read_from_cluster.update(refs)

    def was_declared_by(self, parent: Owner, ref: Ref) -> bool:
        return (parent, ref) in self._declared

    async def declare(self, parent: Owner, declaration: Obj) -> None:
        """Admit an Instance or provider that `parent` applies.

        A file's copy of what an Instance renders counts for nothing.
        """
        ref = Ref.of(declaration)
        if not (parent.is_set and self._belongs_elsewhere(parent, ref)):
            if ref.group_kind == kinds.INSTANCE:
                await self._admit_instance(parent, declaration)
            else:
                self._admit_provider(parent, declaration)
        self._declared.add((parent, ref))

    async def is_owned_by(self, parent: Owner, ref: Ref) -> bool:
        """Whether it is this one's to delete. It is not if it has moved, or if an operator has carried it on."""
        if self._belongs_elsewhere(parent, ref) or ref in self.manager.removed:
            return False
        if ref.group_kind == kinds.INPUT_PROVIDER:
            return True
        record = await self.record(owner_of(ref))
        return bool(record and record.parent == parent.as_in_labels and not await self._exists_in_cluster(ref))

    async def remove(self, owner: Owner) -> None:
        """Begin its clean-up, which needs only its inventory."""
        if (record := await self.record(owner)) and owner.ref not in self.manager.runnables:
            self.manager.add(LocalReconciler(self.engine, record, record.stored.instance(), self.manager.enqueue))
        if reconciler := self.manager.reconciler(owner.ref):
            reconciler.delete()

    async def orphan(self, owner: Owner) -> None:
        """Release an Instance from its holder. It stays as it is, for any set to take."""
        self._claims.pop(owner.ref, None)
        if reconciler := self.manager.reconciler(owner.ref):
            reconciler.orphan()
            return
        with contextlib.closing(self._services.stores.open(owner, lambda: None)) as store:
            if (inventory := await store.load(expected=True)) and inventory.local:
                record = self._stored[owner.ref] = LocalRecord.load(owner, inventory.local).without_owner()
                inventory.local = record.dump()
                await store.save(inventory)

    def _belongs_elsewhere(self, parent: Owner, ref: Ref) -> bool:
        claimant = self._claims.get(ref)
        return (claimant.ref if claimant else self.expected.parents.get(ref, parent.ref)) != parent.ref

    def _claim(self, parent: Owner, ref: Ref) -> None:
        other = self._claims.get(ref, parent)
        if other != parent and not other.is_set:
            raise _conflict(ref, other)
        self._claims[ref] = parent

    def _admit_provider(self, parent: Owner, declaration: Obj) -> None:
        ref = Ref.of(declaration)
        self._claim(parent, ref)
        if ref in self.manager.runnables:
            self.manager.runnables[ref].declare(declaration)
            self.manager.notify_if_changed(ref)
        else:
            self.manager.add(LocalProvider(self._services, declaration, self.manager.enqueue))

    async def _admit_instance(self, parent: Owner, declaration: Obj) -> None:
        instance, root = self._request.instance_of(declaration), str(self._request.owner)
        ref = instance.owner.ref
        await self._refuse_if_taken(instance.owner)
        record = LocalRecord.of(instance, root, await self.record(instance.owner))
        if ref != parent.ref:
            self._claim(parent, ref)
        reconciler = self.manager.reconciler(ref) or LocalReconciler(
            self.engine, record, instance, self.manager.enqueue
        )
        reconciler.update(record, instance)
        reconciler.declare(declaration)
        if ref in self.manager.runnables:
            self.manager.notify_if_changed(ref)
        else:
            self.manager.add(reconciler)

    async def _refuse_if_taken(self, owner: Owner) -> None:
        if await self._exists_in_cluster(owner.ref):
            raise Failure(Reason.OWNERSHIP_CONFLICT, "exists in the cluster, so it is an operator's", subject=owner)
        record, reconciler = await self.record(owner), self.manager.reconciler(owner.ref)
        if record and record.parent and record.root != str(self._request.owner):
            raise _conflict(owner.ref, record.parent)
        if reconciler and reconciler.instance.deleted_at:
            raise Failure(Reason.PROGRESSING, "is still being deleted", subject=owner, retry=True)

    async def _exists_in_cluster(self, ref: Ref) -> bool:
        if ref not in self._in_cluster:
            records = InstanceRecords(self._services.cluster.client, self._services.stores)
            served = kinds.INSTANCE in (await self._services.destination.capabilities()).namespaced
            self._in_cluster[ref] = served and await records.get_from_cluster(owner_of(ref)) is not None
        return self._in_cluster[ref]


def owner_of(ref: Ref) -> Owner:
    return Owner(ref.namespace, ref.name)


def _conflict(ref: Ref, other: Owner) -> Failure:
    return Failure(Reason.OWNERSHIP_CONFLICT, f"belongs to {other}. Remove it from one of the two.", subject=ref)
