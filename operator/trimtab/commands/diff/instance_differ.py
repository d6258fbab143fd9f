"""What a pass would do to one owner's objects: the real writer decides, and the server answers a dry run."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from trimtab.commands.diff.additions import additions_to
from trimtab.commands.diff.changes import DiffAction, InstanceDiff, ObjectDiff, creation_diff
from trimtab.commands.diff.fields import FieldDiff, diff_fields
from trimtab.commands.diff.hooks import diff_rollout_hooks
from trimtab.commands.diff.removals import diff_pruning
from trimtab.commands.dry_run.session import DryRunSession
from trimtab.commands.expansion.instance_tree import LOCAL_KINDS
from trimtab.kube.errors import ApiError, UnknownKind
from trimtab.model import kinds
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.model.masking import Masker
from trimtab.sync.backend import DriftFinding
from trimtab.sync.backends.kubernetes import KubernetesBackend
from trimtab.sync.desired.mutations import inherit_account
from trimtab.sync.desired.objects import DesiredObject
from trimtab.sync.report import Verb


@dataclass(frozen=True)
class PendingChanges:
    """What the whole tree brings, which the server does not know of in a dry run."""

    masker: Masker
    namespaces: Collection[str] = ()
    kinds: Collection[GroupKind] = ()
    local: bool = False
    """Instances and providers are kept by `apply`, not in the cluster."""


class InstanceDiffer:
    """Finds what a pass would do for one Instance or set, whose dry run has chosen its target."""

    def __init__(self, dry_run: DryRunSession, pending: PendingChanges) -> None:
        self._dry_run, self._pending = dry_run, pending
        self._context, self._client, self._spec = dry_run.context, dry_run.client, dry_run.instance.spec
        self._result = InstanceDiff(dry_run.instance.owner.ref)
        self._earlier: dict[Ref, Obj] = {}

    async def diff(self) -> InstanceDiff:
        """The hooks, writes and removals, in the order in which they would happen."""
        if earlier := await self._dry_run.previous_target():
            self._pending.masker.merge(earlier.masker)
            self._pending.masker.merge(earlier.manifests.masker)
            self._earlier = await self._dry_run.manifests(earlier)
        before, after = await diff_rollout_hooks(self._dry_run)
        self._result.differences = [*before, *await self._namespace(), *await self._diff_objects(), *after]
        pruned = await diff_pruning(self._dry_run, local=self._pending.local)
        self._result.differences += pruned.differences
        self._result.failures = sorted([*self._result.failures, *pruned.failures], key=str)
        return self._result

    async def _diff_objects(self) -> list[ObjectDiff]:
        target, found = self._context.target, list[ObjectDiff]()

        async def try_one(desired: DesiredObject) -> None:
            found.extend(filter(None, [await self._diff_object(desired)]))

        # The live Secrets come first, so that their values are known wherever else they stand.
        for secrets in (True, False):
            items = [desired for ref, desired in target.objects.items() if (ref.group_kind == kinds.SECRET) == secrets]
            await self._context.run_concurrently(items, try_one)
        return sorted(found, key=lambda each: (target.steps[each.ref].order, each.ref))

    async def _diff_object(self, desired: DesiredObject) -> ObjectDiff | None:
        entry = self._context.inventory_writer.entries[desired.ref]
        try:
            desired.raise_if_refused()
            if self._is_local(desired.ref):
                difference = await self._diff_by_manifests(desired, exists=desired.ref in self._earlier)
                return difference or self._diff_by_plan(desired.ref)
            if not isinstance(self._context.backend(entry), KubernetesBackend):
                return await self._diff_by_driver(desired)
            difference = await self._diff_by_dry_run(desired)
            if difference is None or difference.action in (DiffAction.UPDATE, DiffAction.MOVE):
                await self._note_additions(desired)
            return difference
        except ApiError as error:
            if error.status in (0, 401):
                raise
            curable = not (
                error.invalid or error.denied_by_admission or error.denied_by_rbac or isinstance(error, UnknownKind)
            )
            return await self._diff_after_failure(
                desired, error.to_failure(Reason.APPLY_FAILED, desired.ref), curable=curable
            )
        except Failure as failure:
            curable = failure.reason is Reason.APPLY_FAILED and self._awaits_namespace(desired)
            return await self._diff_after_failure(desired, failure, curable=curable)

    async def _diff_by_dry_run(self, desired: DesiredObject) -> ObjectDiff | None:
        context, entry, finding = self._context, self._context.inventory_writer.entries[desired.ref], None
        if context.sync_state.is_applied(desired.ref, context.target.steps[desired.ref].rank):
            finding = await self._drift(desired)
            if finding is None:
                return None
        verb = await context.backend(entry).apply(desired, entry, finding)
        return await self._diff_from_response(desired, verb, finding) if verb else None

    async def _note_additions(self, desired: DesiredObject) -> None:
        if added := await additions_to(self._context, desired, self._pending.masker):
            fields = ", ".join(f"{each.path} ({each.manager})" for each in added)
            self._result.notes.append(f"{desired.ref} has fields that were added by hand and are left alone: {fields}")

    async def _diff_from_response(
        self, desired: DesiredObject, verb: Verb, finding: DriftFinding | None
    ) -> ObjectDiff | None:
        before, after = self._client.before.get(desired.ref), self._client.after[desired.ref]
        if before is None:
            return await self._diff_by_manifests(desired, exists=False, note="someone deleted it" if finding else "")
        if desired.ref.group_kind == kinds.SECRET:
            self._pending.masker.add_secret(before)
        if verb is Verb.RECREATED:
            planned = await self._diff_by_manifests(desired, exists=True)
            return ObjectDiff(DiffAction.RECREATE, desired.ref, planned.fields if planned else ())
        if verb is Verb.MOVED:
            return ObjectDiff(DiffAction.MOVE, desired.ref, self._fields(before, after))
        if verb is Verb.ADOPTED:
            return ObjectDiff(DiffAction.ADOPT, desired.ref, self._fields(before, after))
        fields, note = (
            self._fields(before, after),
            f"drift by {finding.manager or 'someone unknown'}" if finding else "",
        )
        return ObjectDiff(DiffAction.UPDATE, desired.ref, fields, note=note) if fields else None

    async def _diff_by_driver(self, desired: DesiredObject) -> ObjectDiff | None:
        """Compare an object that a driver keeps. A driver has no dry run, so it is only asked what differs."""
        entry = self._context.inventory_writer.entries[desired.ref]
        if entry.content == desired.offset.content:
            finding = await self._drift(desired)
        else:
            finding = await self._context.backend(entry).detect_drift(desired, entry, thorough=True)
        if difference := await self._diff_by_manifests(desired, exists=not (finding and finding.missing)):
            return difference
        if finding or not entry.uid:
            note = f"differs in {', '.join(finding.fields)}" if finding else "exists already"
            return ObjectDiff(DiffAction.UPDATE if entry.uid else DiffAction.ADOPT, desired.ref, note=note)
        return None

    async def _diff_by_manifests(self, desired: DesiredObject, *, exists: bool, note: str = "") -> ObjectDiff | None:
        manifest, masker = await self._manifest(desired), self._pending.masker
        if not exists:
            return creation_diff(manifest, masker, note)
        live = self._client.before.get(desired.ref)
        before = self._earlier.get(desired.ref) or _restrict_to_manifest(manifest, live or manifest)
        inherit_account(before, self._spec.service_account_name)
        fields = self._fields(before, manifest)
        return ObjectDiff(DiffAction.UPDATE, desired.ref, fields, note=note) if fields else None

    def _diff_by_plan(self, ref: Ref) -> ObjectDiff | None:
        """The change to a member whose wave awaits approval. Its parent has the revision, so no manifests differ."""
        status = self._dry_run.status
        if status.plan is None or self._dry_run.state.history.target_revision != status.revision:
            return None
        planned = {DiffAction.CREATE: status.plan.create, DiffAction.UPDATE: status.plan.update}
        action = next((action for action, objects in planned.items() if str(ref) in objects), None)
        return ObjectDiff(action, ref, note="its wave awaits approval") if action and self._spec.rollout else None

    def _fields(self, before: Obj, after: Obj) -> list[FieldDiff]:
        """The fields that differ. A nested Instance that is handed a working copy's commit has not changed."""
        fields, sources = diff_fields(before, after, self._pending.masker), self._dry_run.request.services.sources
        if any(each.path == "spec.git.ref" and sources.is_stand_in_commit(each.after) for each in fields):
            return [each for each in fields if each.path not in ("spec.git.ref", "spec.git.verify.tagObject")]
        return fields

    async def _drift(self, desired: DesiredObject) -> DriftFinding | None:
        """The object's drift, if the policy would have it repaired."""
        entry, policy = self._context.inventory_writer.entries[desired.ref], self._spec.drift_policy
        finding = (
            None
            if policy == "Ignore"
            else await self._context.backend(entry).detect_drift(desired, entry, thorough=False)
        )
        if finding and finding.is_drift and policy == "Report":
            self._result.notes.append(f"{desired.ref} has drifted, which driftPolicy Report leaves as it is.")
        return finding if policy == "Repair" else None

    async def _diff_after_failure(
        self, desired: DesiredObject, failure: Failure, *, curable: bool
    ) -> ObjectDiff | None:
        """The diff of an object whose dry run failed. It is no refusal if what is yet to be written may cure it."""
        message, conflict = self._pending.masker.mask(failure.message), failure.reason is Reason.OWNERSHIP_CONFLICT
        if not conflict and (curable or self._awaits_crd(desired)):
            cause = "its CRD comes first" if self._awaits_crd(desired) else message.partition(". ")[0]
            exists = bool(self._client.before.get(desired.ref))
            return await self._diff_by_manifests(desired, exists=exists, note=f"no dry run: {cause}")
        self._result.failures.append(Failure(failure.reason, message, subject=desired.ref))
        return ObjectDiff(DiffAction.CONFLICT if conflict else DiffAction.REFUSED, desired.ref, note=message)

    def _awaits_crd(self, desired: DesiredObject) -> bool:
        return desired.ref.group_kind in self._pending.kinds

    def _awaits_namespace(self, desired: DesiredObject) -> bool:
        absent = desired.ref in self._client.before and self._client.before[desired.ref] is None
        return absent and desired.ref.namespace in self._pending.namespaces

    async def _namespace(self) -> list[ObjectDiff]:
        ref = Ref(*kinds.NAMESPACE, "", self._dry_run.instance.target_namespace)
        if not self._spec.create_namespace or ref in self._context.target.objects or await self._client.get(ref):
            return []
        return [ObjectDiff(DiffAction.CREATE, ref, note="by createNamespace")]

    async def _manifest(self, desired: DesiredObject) -> Obj:
        manifest = await self._context.target.manifest(desired)
        inherit_account(manifest, self._spec.service_account_name)
        return manifest

    def _is_local(self, ref: Ref) -> bool:
        return self._pending.local and not self._dry_run.state.cluster and ref.group_kind in LOCAL_KINDS


def _restrict_to_manifest(manifest: Any, live: Any) -> Any:
    """The part of `live` that the manifest speaks of, where the server cannot say what it would default."""
    if isinstance(manifest, dict) and isinstance(live, dict):
        return {key: _restrict_to_manifest(manifest[key], value) for key, value in live.items() if key in manifest}
    if isinstance(manifest, list) and isinstance(live, list) and len(manifest) == len(live):
        return list(map(_restrict_to_manifest, manifest, live))
    return live
