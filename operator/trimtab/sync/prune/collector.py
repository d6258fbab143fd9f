"""Carries out the verdicts of garbage collection."""

from collections.abc import Callable, Collection
from itertools import groupby

from trimtab.model import kinds
from trimtab.model.api.spec import PrunePolicy
from trimtab.model.errors import Reason
from trimtab.model.identity import Ref, annotations_of
from trimtab.store.interface import StoreProvider
from trimtab.store.inventory import InventoryEntry
from trimtab.sync.backend import PruneCandidate
from trimtab.sync.context import SyncContext
from trimtab.sync.desired.objects import has_keep_annotation
from trimtab.sync.handover import NO_CLAIMS
from trimtab.sync.prune.cascade import CascadeGuard
from trimtab.sync.prune.shared_objects import SharedObjectUsage, containers_of
from trimtab.sync.prune.verdict import ForeseenRemoval, PruneConditions, PruneVerdict, final_verdict, prune_verdict
from trimtab.sync.report import Verb


class GarbageCollector:
    """Deletes, retains or hands over the objects in `sync_state.stale`, for one pass."""

    def __init__(
        self, context: SyncContext, stores: StoreProvider, policy: PrunePolicy, wanted: Collection[Ref] | None = None
    ) -> None:
        """`wanted` is what stays: by default, the target's objects."""
        self.candidates: dict[Ref, PruneCandidate] = {}
        self.verdicts: dict[Ref, PruneVerdict] = {}
        self.claims = NO_CLAIMS
        """Which other Instances want the candidates."""
        self.terminating: set[Ref] = set()
        """Deleted, and not gone yet."""
        self._context = context
        self._policy = policy
        self._wanted = context.target.objects if wanted is None else wanted
        self._usage = SharedObjectUsage(context, stores, self._wanted)
        self._cascade = CascadeGuard(context)
        self._going: set[Ref] = set()

    @property
    def complete(self) -> bool:
        """Whether every stale entry has been looked at. Until then, no count or plan can be trusted."""
        return self.candidates.keys() >= self._context.sync_state.stale

    def with_final_verdict(self, verdict: PruneVerdict) -> list[Ref]:
        """The candidates that will come to this once nothing stands in the way. Those that move are not among them."""
        staying = ((ref, each) for ref, each in self.candidates.items() if ref not in self.claims.heirs)
        return sorted(ref for ref, candidate in staying if final_verdict(candidate, self._policy) is verdict)

    def unapproved_deletions(self) -> list[Ref]:
        """What is to be deleted, less what has been approved."""
        entries = self._context.inventory_writer.entries
        return [ref for ref in self.with_final_verdict(PruneVerdict.DELETE) if not entries[ref].deletion_approved]

    async def foresee(self, conditions: Callable[[InventoryEntry], PruneConditions]) -> list[ForeseenRemoval]:
        """What `collect` would do with each candidate, in its order. It writes nothing."""
        entries, foreseen = self._context.inventory_writer.entries, []
        for ref in sorted(self.candidates, key=lambda ref: (entries[ref].order, ref), reverse=True):
            candidate, entry = self.candidates[ref], entries[ref]
            if final_verdict(candidate, self._policy) is PruneVerdict.FORGET or ref in self.claims.heirs:
                continue
            if final_verdict(candidate, self._policy) is PruneVerdict.DELETE and await self._is_shared(ref):
                candidate = candidate._replace(shared=True)
            goes = final_verdict(candidate, self._policy) is PruneVerdict.DELETE
            volume_claims = await self._lost_volume_claims(entry) if goes else []
            foreseen.append(ForeseenRemoval(ref, candidate, self._policy, conditions(entry), volume_claims))
        return foreseen

    async def find_candidates(self) -> None:
        """Look at the stale objects, and ask whether other Instances want them. It writes nothing."""
        context = self._context
        due = [
            ref
            for ref in context.sync_state.stale
            if not context.sync_state.is_backing_off(ref) or self._is_observed(ref)
        ]
        await context.run_concurrently(due, self._try_load_candidate, ignore_deadline=True)
        if ours := [ref for ref, each in self.candidates.items() if each.ours and not self._is_terminating(ref)]:
            self.claims = await context.peers.claims(ours)
        for ref in self._containers_of_kept() & self.candidates.keys():
            self.candidates[ref] = self.candidates[ref]._replace(protected=True, prune_enabled=False)

    def add_candidate(self, ref: Ref, candidate: PruneCandidate) -> None:
        """Take the facts about an object that `find_candidates` cannot look at."""
        self.candidates[ref] = candidate

    async def collect(self, conditions: Callable[[InventoryEntry], PruneConditions]) -> None:
        """Carry out the verdicts, in reverse order of applying. Each step waits until the one before has gone."""
        context, entries = self._context, self._context.inventory_writer.entries
        await self._protect_containers()
        self.verdicts = {
            ref: prune_verdict(candidate, self._policy, self._with_claims(ref, conditions(entries[ref])))
            for ref, candidate in self.candidates.items()
        }
        self._warn_of_copies()
        self.abandon(self._with_verdict(PruneVerdict.FORGET))
        self._going = set(self.with_final_verdict(PruneVerdict.DELETE))
        context.renew_deadline()  # Each pass looks at all, so one that then removed little would be quadratic.
        due = sorted(
            self._with_verdict(PruneVerdict.DELETE, PruneVerdict.RETAIN),
            key=lambda ref: entries[ref].order,
            reverse=True,
        )
        for step in [list(refs) for _, refs in groupby(due, key=lambda ref: entries[ref].order)]:
            ready = [ref for ref in step if not context.sync_state.is_backing_off(ref)]
            await context.run_concurrently(
                ready, lambda ref: context.try_for_object(ref, self._remove(ref), Reason.PRUNE_FAILED)
            )
            if context.is_past_deadline() and self._has_work_left(due):
                context.report.wake_in(0)
                break
            if any(self._blocks(ref) for ref in step):
                break

    def abandon(self, refs: Collection[Ref]) -> None:
        """Drop these objects from the inventory, and leave them as they are."""
        for ref in refs:
            self._forget(ref)

    def _with_claims(self, ref: Ref, conditions: PruneConditions) -> PruneConditions:
        """The conditions, with who else wants the object. A deleted Instance leaves it to its heir at once."""
        heir = self.claims.heirs.get(ref)
        if heir and self._context.instance.deleted_at:
            heir = heir._replace(takes_it=False)
        return conditions._replace(heir=heir, tree_rendered=not self.claims.unrendered or self._is_terminating(ref))

    async def _lost_volume_claims(self, entry: InventoryEntry) -> list[Ref]:
        """The volume claims that Kubernetes deletes along with the object, because nothing detaches them."""
        claims = await self._cascade.owned_claims(entry.ref, entry.uid) if entry.uid and not entry.driver else []
        unkept = (Ref.of(each) for each in claims if not has_keep_annotation(annotations_of(each)))
        return sorted(ref for ref in unkept if ref not in self._context.inventory_writer.entries)

    def _warn_of_copies(self) -> None:
        """Warn of objects that are left because they have our labels, and nothing else to prove them ours."""
        context = self._context
        for ref in self._with_verdict(PruneVerdict.FORGET):
            observed = context.live_cache.owned.present.get(ref)
            if (
                observed
                and not observed.fingerprint
                and not observed.deleting
                and context.inventory_writer.entries[ref].uid
            ):
                context.report.warnings.append(
                    f"{ref} is left in place: it was replaced, as by a restore from a backup."
                )

    def _containers_of_kept(self) -> set[Ref]:
        """The Namespaces and CRDs on their way out that would take with them an object that is kept or moves."""
        kept = [ref for ref, candidate in self.candidates.items() if candidate.ours and candidate.protected]
        kept += self.claims.heirs
        found = {each for ref in kept for each in containers_of(ref, self._context.client.discovery)}
        found -= self.claims.heirs.keys()
        return {ref for ref in found if ref in self._context.inventory_writer.entries and ref not in self._wanted}

    async def _protect_containers(self) -> None:
        """Record that the containers of kept objects stay, before those objects leave the inventory."""
        inventory_writer = self._context.inventory_writer
        if unprotected := [
            ref for ref in self._containers_of_kept() if inventory_writer.entries[ref].prune is not False
        ]:
            await inventory_writer.commit_protection(unprotected)

    def _with_verdict(self, *verdicts: PruneVerdict) -> list[Ref]:
        return [ref for ref, verdict in self.verdicts.items() if verdict in verdicts]

    def _has_work_left(self, due: list[Ref]) -> bool:
        return any(ref in self._context.inventory_writer.entries and ref not in self.terminating for ref in due)

    def _blocks(self, ref: Ref) -> bool:
        # A claim stays until its Pods have gone, and they may belong to a later step.
        waits_for_others = ref in self.terminating and ref.group_kind in kinds.HOLDS_DATA
        return (
            ref in self._context.inventory_writer.entries
            and self.verdicts[ref] is PruneVerdict.DELETE
            and not waits_for_others
        )

    def _is_observed(self, ref: Ref) -> bool:
        return ref in self._context.live_cache.owned.present

    async def _try_load_candidate(self, ref: Ref) -> None:
        # Only a delete that works ends the run of failures that the back-off counts.
        object_failure = self._context.sync_state.failures.get(ref)
        if (
            await self._context.try_for_object(ref, self._load_candidate(ref), Reason.PRUNE_FAILED)
            and object_failure
            and self._is_observed(ref)
        ):
            self._context.sync_state.restore_failure(ref, object_failure)

    async def _load_candidate(self, ref: Ref) -> None:
        context, entry = self._context, self._context.inventory_writer.entries[ref]
        is_hook = ref in context.target.hooks
        self.candidates[ref] = PruneCandidate() if is_hook else await context.backend(entry).prune_candidate(entry)

    async def _remove(self, ref: Ref) -> None:
        context, entry = self._context, self._context.inventory_writer.entries[ref]
        kept = self.verdicts[ref] is PruneVerdict.RETAIN or await self._is_shared(ref)
        if await context.backend(entry).prune_candidate(entry) != self.candidates[ref]:
            context.report.wake_in(0)  # It has changed since its verdict.
        elif kept:
            await self._detach(ref)
            heir = self.claims.heirs.get(ref)
            await context.backend(entry).retain(entry, heir.owner if heir else None)
            context.record_change(Verb.RELEASED if heir else Verb.RETAINED, ref)
            self._forget(ref)
        else:
            await self._delete(entry)

    async def _detach(self, ref: Ref) -> None:
        """Detach an object that is retained from its owners that are deleted, which would take it along."""
        present = self._context.live_cache.owned.present
        if (observed := present.get(ref)) and observed.owners:
            await self._cascade.detach(ref, {present[each].uid for each in self._going if each in present})
            if live := await self._context.client.get(ref):
                await self._context.live_cache.record(live)

    async def _is_shared(self, ref: Ref) -> bool:
        """Whether others use this Namespace or CRD. That costs a read of every inventory, so it is asked last."""
        if ref.group_kind not in kinds.SHAREABLE or self._is_terminating(ref):
            return False
        candidate = self.candidates[ref]._replace(shared=await self._usage.is_used(ref))
        return final_verdict(candidate, self._policy) is PruneVerdict.RETAIN

    async def _delete(self, entry: InventoryEntry) -> None:
        verb = None if self._is_terminating(entry.ref) else Verb.DELETED
        if verb and (observed := self._context.live_cache.owned.present.get(entry.ref)):
            await self._cascade.detach_kept_dependents(entry.ref, observed.uid, self._going)
        gone = await self._context.backend(entry).delete(entry)
        self._context.record_change(verb, entry.ref)
        if gone:
            self._forget(entry.ref)
        else:
            self.terminating.add(entry.ref)

    def _is_terminating(self, ref: Ref) -> bool:
        observed = self._context.live_cache.owned.present.get(ref)
        return bool(observed and observed.deleting)

    def _forget(self, ref: Ref) -> None:
        context = self._context
        context.inventory_writer.forget(ref)
        context.sync_state.forget_stale(ref)
        context.live_cache.unsubscribe(ref)
        self.candidates.pop(ref, None)
