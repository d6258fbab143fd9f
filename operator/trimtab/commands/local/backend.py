"""The backend for Instances and providers among the objects, which this process keeps in place of an operator."""

import asyncio

from trimtab.commands.expansion.expand import without_dropped_nulls
from trimtab.commands.local.api import LocalAPI, owner_of
from trimtab.health.verdict import HEALTHY, Health, in_progress
from trimtab.model import kinds, names
from trimtab.model.graph import reachable
from trimtab.model.identity import Obj, Owner
from trimtab.store.inventory import InventoryEntry
from trimtab.sync.backend import DriftFinding, PruneCandidate
from trimtab.sync.context import SyncContext
from trimtab.sync.desired.mutations import add_labels, inherit_account
from trimtab.sync.desired.objects import DesiredObject
from trimtab.sync.report import Verb


class LocalBackend:
    """Applies and deletes Instances and providers through the `LocalAPI`.

    Its entries get no UID, so an operator that carries the inventory on finds them yet to be created.
    """

    def __init__(self, local_api: LocalAPI, context: SyncContext) -> None:
        self._local_api, self._manager = local_api, local_api.manager
        self._context, self._owner = context, context.instance.owner
        self._needs: dict[object, dict[Owner, set[Owner]]] = {}
        self._reading = asyncio.Lock()

    async def dry_run(self, desired: DesiredObject, entry: InventoryEntry) -> None:
        """Do nothing, since a spec that cannot be read was refused before the run began."""

    async def apply(
        self, desired: DesiredObject, entry: InventoryEntry, finding: DriftFinding | None = None
    ) -> Verb | None:
        await self._declare(desired)
        return verb_by_content(desired, entry)

    async def detect_drift(
        self, desired: DesiredObject, entry: InventoryEntry, *, thorough: bool
    ) -> DriftFinding | None:
        """None, since nobody else can change it. Its objects are its own to repair."""
        return None

    async def health(self, desired: DesiredObject, entry: InventoryEntry) -> Health:
        """Its health. One that an earlier run applied is started for this."""
        if not self._local_api.was_declared_by(self._owner, desired.ref):
            await self._declare(desired)
        if not desired.wait or desired.ref == self._owner.ref:
            return HEALTHY
        runnable = self._manager.runnables.get(desired.ref)
        if runnable is None:
            return in_progress("Pending", f"waits for {self._local_api.expected.parents.get(desired.ref)} to render it")
        return self._context.health_rules.assess(runnable.api_object, desired.ready)

    async def prune_candidate(self, entry: InventoryEntry) -> PruneCandidate:
        return PruneCandidate(
            ours=await self._local_api.is_owned_by(self._owner, entry.ref), protected=entry.prune is False
        )

    async def delete(self, entry: InventoryEntry) -> bool:
        if entry.ref.group_kind == kinds.INPUT_PROVIDER:
            self._manager.drop(entry.ref)
            return True
        self._manager.subscribe(entry.ref, self._owner)
        if not await self._has_dependents(entry):
            await self._local_api.remove(owner_of(entry.ref))
        return False

    async def retain(self, entry: InventoryEntry, heir: Owner | None = None) -> None:
        if entry.ref.group_kind == kinds.INSTANCE:
            await self._local_api.orphan(owner_of(entry.ref))

    async def _declare(self, desired: DesiredObject) -> None:
        manifest = await self._context.target.manifest(desired)
        add_labels(manifest, self._tracking_labels() if desired.ref == self._owner.ref else self._context.labels)
        inherit_account(manifest, self._context.instance.spec.service_account_name)
        self._manager.subscribe(desired.ref, self._owner)
        await self._local_api.declare(self._owner, without_dropped_nulls(manifest))

    def _tracking_labels(self) -> Obj:
        """The labels that name its holder. An Instance that renders itself stays with whoever holds it."""
        return {key: value for key, value in self._context.instance.labels.items() if key in names.TRACKING_LABELS}

    async def _has_dependents(self, entry: InventoryEntry) -> bool:
        """Whether an Instance that goes in the same step needs it. Of those in a cycle, one has to go first."""
        async with self._reading:
            if entry.order not in self._needs:
                self._needs[entry.order] = await self._needs_within(entry.order)
        return bool(dependents_of(owner_of(entry.ref), self._needs[entry.order]))

    async def _needs_within(self, step: object) -> dict[Owner, set[Owner]]:
        entries, needs = self._context.inventory_writer.entries, dict[Owner, set[Owner]]()
        for ref in sorted(self._context.sync_state.stale):
            going = ref.group_kind == kinds.INSTANCE and ref in entries and entries[ref].prune is not False
            if going and entries[ref].order == step and await self._local_api.is_owned_by(self._owner, ref):
                record = await self._local_api.record(owner_of(ref))
                if record and record.needs:
                    needs[owner_of(ref)] = record.needs
        return needs


def verb_by_content(desired: DesiredObject, entry: InventoryEntry) -> Verb | None:
    """What applying has done to an object that no API server keeps, judged by the content that is on record."""
    if entry.content == desired.offset.content:
        return None
    return Verb.UPDATED if entry.content else Verb.CREATED


def dependents_of(owner: Owner, needs: dict[Owner, set[Owner]]) -> set[Owner]:
    """The owners that need this one, less those that it needs in turn."""
    upstream = reachable(owner, lambda each: needs.get(each, set()))
    return {each for each, needed in needs.items() if owner in needed} - upstream
