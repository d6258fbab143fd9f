"""Writes one object to Kubernetes: creates, updates, adopts or recreates it, and never touches another owner's."""

from trimtab.health.rules import needs_status
from trimtab.kube.errors import ApiError
from trimtab.model import names
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Owner, labels_of
from trimtab.store.inventory import InventoryEntry
from trimtab.sync.apply import replicas
from trimtab.sync.apply.adoption import prepare_adoption
from trimtab.sync.apply.body import ONLY_IF_ABSENT, build_apply_body, with_precondition
from trimtab.sync.apply.conflicts import raise_unless_given_up
from trimtab.sync.apply.job_ttl import was_removed_by_ttl
from trimtab.sync.apply.recreation import delete_for_recreation, is_validation_error, raise_unless_recreatable
from trimtab.sync.apply.stateful_sets import delete_orphans
from trimtab.sync.context import SyncContext
from trimtab.sync.desired.objects import DesiredObject
from trimtab.sync.live.observed import ObservedObject
from trimtab.sync.managed_fields import field_managers
from trimtab.sync.managed_fields.field_sets import FieldSetPath, fingerprint
from trimtab.sync.managed_fields.lost_fields import LostField, find_lost_fields
from trimtab.sync.managed_fields.manifest_fields import format_path, value_at
from trimtab.sync.report import Verb
from trimtab.sync.ssa import dropped_versions, ownership, shared_fields
from trimtab.sync.ssa.duplicates import has_duplicates
from trimtab.sync.ssa.ownership import Ownership
from trimtab.sync.ssa.server_side_apply import apply_body, needs_live, patch_entries

_CONFLICT_RETRIES = 3


class ObjectWriter:
    """Brings one live object to its manifest, and records the result in its inventory entry.

    A write holds only for the version whose owner was judged. All Instances apply as one field manager, so a late
    write would otherwise take the object from a new owner, and its old owner might then delete it.
    """

    def __init__(self, context: SyncContext, desired: DesiredObject, entry: InventoryEntry) -> None:
        self._context, self._desired, self._entry = context, desired, entry
        self._client, self._discovery, self._ref = context.client, context.client.discovery, desired.ref
        self._keeps_changing = False

    async def write(self, live: Obj | None = None) -> Verb | None:
        """Write the object, and return what was done. `live` is the object, if it has just been read."""
        try:
            return await self._write(live)
        except ApiError as error:
            if not (dropped_versions.names_dropped_version(error) and (live := await self._read())):
                raise
            return await self._write(
                await self._patch(live, await dropped_versions.renaming_patch(self._discovery, live))
            )

    async def _write(self, live: Obj | None) -> Verb | None:
        if live is None and (verb := await self._write_without_reading()):
            return verb
        for _ in range(_CONFLICT_RETRIES):
            try:
                return await self._write_over(live or await self._read())
            except ApiError as error:
                if error.status != 409:
                    raise
                live = None
        self._keeps_changing = True
        return await self._write_over(await self._read())

    async def _write_without_reading(self) -> Verb | None:
        """Create or update the object in one request. Returns None if it has to be read first."""
        body = await build_apply_body(self._context, self._desired)
        if (precondition := await self._precondition_from_watch(body)) is None:
            return None
        try:
            await self._apply(body, precondition)
        except ApiError as error:
            if error.status not in (409, 422):
                raise
            return None
        return Verb.CREATED if precondition is ONLY_IF_ABSENT else Verb.UPDATED

    async def _precondition_from_watch(self, body: Obj) -> Obj | None:
        observed, desired, entry = await self._context.live_cache.get_watched(self._ref), self._desired, self._entry
        if observed is None:
            unknown = not (entry.uid or entry.borrowed or self._context.live_cache.is_subscribed(self._ref))
            return ONLY_IF_ABSENT if unknown else None
        untouched = (observed.uid, observed.fingerprint) == (entry.uid, entry.fingerprint)
        if self._context.is_paused(observed):
            return None
        if not untouched or desired.ignore or desired.create_once or observed.shared or has_duplicates(body):
            return None
        changed = entry.applying or entry.content != desired.offset.content
        if not observed.version or (changed and (needs_live(body) or replicas.may_drop(desired, body))):
            return None
        return {"uid": observed.uid, "resourceVersion": str(observed.version)}

    async def _write_over(self, live: Obj | None) -> Verb | None:
        context, desired, entry = self._context, self._desired, self._entry
        if live is None:
            return None if was_removed_by_ttl(context, desired, entry) else await self._create()
        if context.is_paused(ObservedObject.of(live)):
            entry.record_skipped()
            return None
        owner, takeover = context.instance.labelled_owner, context.instance.spec.takeover
        claim = ownership.decide_ownership(
            live, owner, known_uid=entry.uid, takeover=takeover, create_once=desired.create_once
        )
        if claim is Ownership.CONFLICT:
            await context.live_cache.record(live)
            await raise_unless_given_up(context, live)
            return await self._take(live)
        if claim is Ownership.BORROW:
            await self._borrow(live)
            return None
        if desired.create_once:
            return await self._relabel(live)
        if claim is Ownership.OURS:
            return await self._update(live)
        verb = await self._update(await self._patch(live, await prepare_adoption(context, entry, live, claim)))
        return verb if verb is Verb.RECREATED else Verb.ADOPTED

    async def _create(self, body: Obj | None = None) -> Verb:
        context, desired, entry = self._context, self._desired, self._entry
        body = body or await build_apply_body(context, desired)
        if entry.orphans:
            await delete_orphans(self._client, self._ref, entry.orphans)
        undeclared = (
            None if entry.replicas is None else await replicas.carry_over(context, desired, body, entry.replicas)
        )
        await self._apply(body, ONLY_IF_ABSENT, undeclared=undeclared)
        return Verb.CREATED

    async def _update(self, live: Obj) -> Verb:
        body = await build_apply_body(self._context, self._desired, live)
        edited = fingerprint(live) != self._entry.fingerprint
        lost = [each for each in find_lost_fields(body, live, self._desired.ignore) if each.changed] if edited else []
        # In a new manifest, an element that we do not own may be new, and what stands in its place no edit.
        if self._entry.content == self._desired.offset.content:
            live = await self._patch(live, field_managers.take_replacements_patch(live, lost))
        undeclared = await replicas.keep_live_count(self._context, self._desired, body, live)
        live = await self._patch(live, shared_fields.dropped_patch(live, body))
        remarks = list(shared_fields.kept_by_others(live, body))
        if undeclared:
            count = value_at(live, undeclared)
            remarks.append(f"{format_path(undeclared)} is no longer declared, and stays at {count} until scaled")
        verb = await self._apply_or_recreate(body, live, lost, undeclared)
        self._context.report.warnings.extend(f"{self._ref}: {each}." for each in remarks)
        return verb

    async def _apply_or_recreate(
        self, body: Obj, live: Obj, lost: list[LostField], undeclared: FieldSetPath | None, *, cleared: bool = False
    ) -> Verb:
        try:
            await self._apply(body, self._precondition_from(live, undeclared), live, undeclared)
        except ApiError as error:
            if is_validation_error(error) and not cleared:
                patch = field_managers.take_conflicting_fields_patch(live, lost)
                patch = patch or field_managers.take_forbidden_field_patch(body, live, error.message)
                if patch:
                    return await self._apply_or_recreate(
                        body, await self._patch(live, patch), lost, undeclared, cleared=True
                    )
            await raise_unless_recreatable(self._context, self._desired, body, live, error)
            return await self._recreate(body, live)
        return Verb.UPDATED

    def _precondition_from(self, live: Obj, undeclared: FieldSetPath | None) -> Obj:
        """The version that was read, or only the UID for an object of ours that changes faster than we can write.

        Ignored values and an `undeclared` number of replicas are copied from the object, so they need its version.
        """
        ours = Owner.from_labels(labels_of(live)) == self._context.instance.labelled_owner.as_in_labels
        any_version = self._keeps_changing and ours and not (self._desired.ignore or undeclared)
        keys = ("uid",) if any_version else ("uid", "resourceVersion")
        return {key: live["metadata"][key] for key in keys if key in live["metadata"]}

    async def _recreate(self, body: Obj, live: Obj) -> Verb:
        if not await delete_for_recreation(self._context, self._desired, self._entry, body, live):
            raise Failure(Reason.PROGRESSING, "waits for the old object to go, to create it again", subject=self._ref)
        await self._create(body)
        return Verb.RECREATED

    async def _take(self, live: Obj) -> Verb:
        """Take the object from the Instance that has given it up. Both apply as one field manager."""
        rollout = self._context.inventory_writer.rollout
        if rollout and rollout.event == "install" and self._context.target.hooks:
            await self._context.inventory_writer.commit_takeover()  # No install hook may run over what is there.
        verb = await self._update(live)
        return verb if verb is Verb.RECREATED else Verb.MOVED

    async def _borrow(self, live: Obj) -> None:
        await self._context.live_cache.record(live)
        if not self._entry.borrowed and not self._desired.create_once:
            self._context.report.warnings.append(f"{self._ref} exists already and is not ours. It is used as it is.")
        self._entry.record_borrowed()

    async def _relabel(self, live: Obj) -> Verb | None:
        """Give an object that is never updated our labels, so that the watch shows it."""
        wanted = {
            key: self._context.labels.get(key) for key in (*self._context.instance.owner.labels, names.INSTANCE_SHARD)
        }
        if all(labels_of(live).get(key) == value for key, value in wanted.items()):
            await self._record_result(live)
            return None
        marks = dict.fromkeys((names.RETAINED_FROM, names.RETAINED_FOR))
        metadata = {"labels": wanted | dict(self._context.labels), "annotations": marks}
        guard = {"resourceVersion": live["metadata"]["resourceVersion"]}
        await self._record_result(await self._patch(live, {"metadata": metadata | guard}))
        return Verb.ADOPTED

    async def _read(self) -> Obj | None:
        return await self._client.get(self._ref, self._desired.api_version)

    async def _patch(self, live: Obj, patch: object) -> Obj:
        return await self._client.patch(self._ref, patch, self._desired.api_version) if patch else live

    async def _apply(
        self, body: Obj, precondition: Obj, live: Obj | None = None, undeclared: FieldSetPath | None = None
    ) -> None:
        """Apply the body. `undeclared` is a field that the manifest lacks, and that we give up once it is written."""
        full = needs_status(self._ref.group_kind) or bool(undeclared)
        written = await apply_body(self._client, with_precondition(body, precondition), live, full=full)
        if undeclared:
            written = await patch_entries(self._client, written, lambda now: replicas.release_patch(now, undeclared))
        await self._record_result(written)

    async def _record_result(self, live: Obj) -> None:
        live_cache, entry = self._context.live_cache, self._entry
        observed = await live_cache.record(live)
        entry.record_written(observed.uid, observed.fingerprint, observed.generation, deleting=observed.deleting)
        latest = live_cache.owned.present.get(self._ref)
        if latest and (latest.uid, latest.version) == (observed.uid, observed.version):
            live_cache.mark_clean(self._ref)  # Our own write is no news.
