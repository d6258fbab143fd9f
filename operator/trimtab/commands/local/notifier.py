"""The backend for Notifiers among the objects of `apply`. Only an operator sends notifications."""

from trimtab.commands.expansion.expand import without_dropped_nulls
from trimtab.commands.local.backend import verb_by_content
from trimtab.health.verdict import HEALTHY, Health
from trimtab.model.api.notifier import NotifierSpec
from trimtab.model.identity import Owner
from trimtab.store.inventory import InventoryEntry
from trimtab.sync.backend import DriftFinding, PruneCandidate
from trimtab.sync.context import SyncContext
from trimtab.sync.desired.objects import DesiredObject
from trimtab.sync.report import Verb


class LocalNotifierBackend:
    """Checks a Notifier's spec, and writes nothing.

    Its entries get no UID, so an operator that carries the inventory on finds them yet to be created.
    """

    def __init__(self, context: SyncContext) -> None:
        self._context = context

    async def dry_run(self, desired: DesiredObject, entry: InventoryEntry) -> None:
        manifest = without_dropped_nulls(await self._context.target.manifest(desired))
        NotifierSpec.parse(manifest.get("spec") or {}, desired.ref)

    async def apply(
        self, desired: DesiredObject, entry: InventoryEntry, finding: DriftFinding | None = None
    ) -> Verb | None:
        await self.dry_run(desired, entry)
        return verb_by_content(desired, entry)

    async def detect_drift(
        self, desired: DesiredObject, entry: InventoryEntry, *, thorough: bool
    ) -> DriftFinding | None:
        return None

    async def health(self, desired: DesiredObject, entry: InventoryEntry) -> Health:
        return HEALTHY

    async def prune_candidate(self, entry: InventoryEntry) -> PruneCandidate:
        return PruneCandidate(ours=True, protected=entry.prune is False)

    async def delete(self, entry: InventoryEntry) -> bool:
        return True

    async def retain(self, entry: InventoryEntry, heir: Owner | None = None) -> None:
        """Do nothing, since nothing was written."""
