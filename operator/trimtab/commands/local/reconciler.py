"""A set or an Instance in this process: the operator's Reconciler, with its status kept in its inventory."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from trimtab.commands.local.record import LocalRecord
from trimtab.commands.local.runnable import UNOBSERVED, Runnable
from trimtab.engine.engine import Engine
from trimtab.kube.errors import ApiError
from trimtab.model import names
from trimtab.model.api.instance import Instance
from trimtab.model.api.status import Status
from trimtab.model.errors import Failure, Failures, Reason
from trimtab.model.identity import Obj, Ref
from trimtab.model.runtime.backoff import backoff
from trimtab.model.runtime.clock import timestamp
from trimtab.store.interface import StaleInventory
from trimtab.sync.report import Report


class LocalReconciler(Runnable):
    """Reconciles one set or Instance in this process."""

    def __init__(self, engine: Engine, record: LocalRecord, instance: Instance, enqueue: Callable[[Ref], None]) -> None:
        super().__init__(record.stored.obj, enqueue)
        self.record = record
        self.report = Report()
        """Of the last pass."""
        self.store_failure: Failure | None = None
        """Why its state cannot be read or written."""
        self._reconciler = engine.open(instance.owner, record.stored.status, self._write_status, self.wake)
        self.state = self._reconciler.state
        self._retry_annotations = _hook_retry_annotations(record.stored.status)
        self._opened = self._observed = False
        self._store_failures = 0
        self.instance = self._prepared(instance)
        if instance.owner.is_set:
            self.state.render_task.force_render()  # Whoever can forge a stored revision can forge this status too.

    @property
    def status(self) -> Status:
        return self._reconciler.status

    @property
    def observed(self) -> bool:
        """Whether this run has looked at its present spec."""
        return self._observed

    @property
    def api_object(self) -> Obj:
        """The Instance as an API server would give it. It has no status until this run has looked at it."""
        metadata = self.declaration["metadata"] | {"generation": self.instance.generation}
        if self.instance.deleted_at:
            metadata["deletionTimestamp"] = self.instance.deleted_at
        status = self.status.dump() if self._observed and not self.store_failure else UNOBSERVED
        return self.declaration | {"metadata": metadata, "status": status}

    @property
    def problems(self) -> list[Failure]:
        if self.store_failure:
            return [self.store_failure]
        problems = Failures(self.report.problems).each if self.report.problems else self._problems_from_status()
        mask = self.state.mask
        return [each.with_message(mask(each.message)) for each in problems]

    def declare(self, declaration: Obj) -> None:
        self.declaration = declaration
        self.wake()

    def update(self, record: LocalRecord, instance: Instance) -> None:
        self._observed &= record.generation == self.record.generation
        self.record = record
        self.instance = self._prepared(instance)

    def delete(self) -> None:
        if not self.instance.deleted_at:
            self.instance, self._observed = replace(self.instance, deleted_at=timestamp()), False
            self.wake()

    def orphan(self) -> None:
        """Take its holder's labels off it."""
        self.record = self.record.without_owner()

    def record_transitions(self, transitions: dict[str, list[str]]) -> None:
        """Keep since when each object has been Ready or not, for the status files of the next run."""
        self.record = replace(self.record, transitions=transitions)

    def mark_dirty(self, ref: Ref) -> None:
        """Have the next pass look at one of its objects, whose change no watch shows."""
        self.state.live_cache.mark_dirty([ref])
        self.wake()

    def retry(self) -> None:
        for ref, object_failure in self.state.rollout.sync_state.failures.items():
            if object_failure.failure.retry:
                self.state.rollout.sync_state.retry_now(ref)
        self.wake()

    async def save(self) -> None:
        """Store whatever the last pass had put off."""
        if not self.gone:
            await self._store(self.status)

    def close(self) -> None:
        self._reconciler.close()

    def _prepared(self, instance: Instance) -> Instance:
        """The Instance as the engine is given it.

        It has no UID, which is how the engine knows that no operator keeps it.
        """
        annotations = {**instance.annotations, **self._retry_annotations}
        return replace(instance, uid="", generation=self.record.generation, annotations=annotations)

    def _problems_from_status(self) -> list[Failure]:
        ready = self.status.condition("Ready")
        if not self._observed or ready is None or self.instance.deleted_at:
            return [Failure(Reason.PROGRESSING, "has not been looked at to the end")]
        reason = Reason.SUSPENDED if self.instance.spec.suspend else Reason.PROGRESSING
        return [] if ready.status == "True" else [Failure(reason, ready.message)]

    async def reconcile(self) -> float | None:
        instance = self.instance
        try:
            await self._open(instance)
            self.report = await self._reconciler.reconcile(instance)
        except StaleInventory:
            message = "another run, or an operator, has written its inventory. Let that end, then try again."
            raise Failure(Reason.APPLY_FAILED, message, subject=self.ref) from None
        except (Failure, ApiError) as error:
            self.store_failure = error.to_failure(Reason.APPLY_FAILED) if isinstance(error, ApiError) else error
            self.report, self._store_failures = Report(), self._store_failures + 1
            return time.monotonic() + backoff(self._store_failures, longest=10) if self.store_failure.retry else None
        self.store_failure, self._store_failures, self.gone = None, 0, self.report.removed
        self._observed |= instance.generation == self.instance.generation and not self.report.undecided
        return self.report.wake_at

    async def _open(self, instance: Instance) -> None:
        """Load the inventory once.

        Raises StaleInventory if someone else has written it, since the status is then old too.
        """
        state = self.state
        if self._opened and not state.inventory_writer.current:
            raise StaleInventory
        if not self._opened:
            await state.load_inventory(instance)
            local = state.inventory_writer.local
            if local and LocalRecord.load(instance.owner, local).stored.status != self.status:
                state.inventory_writer.invalidate()
                raise StaleInventory
            self._opened = True

    async def _write_status(self, status: Status) -> None:
        """Store the status, unless it only says that a Ready holder is looking at its nested Instances again."""
        stored = self.record.stored.status
        if (stored.phase, status.phase) != ("Ready", "Reconciling") or stored.history != status.history:
            await self._store(status)

    async def _store(self, status: Status) -> None:
        if not self.state.inventory_writer.loaded:
            return  # An inventory that cannot be read is left untouched.
        inventory_writer, self.record = self.state.inventory_writer, self.record.with_status(status)
        inventory_writer.set_local(self.record.dump())
        await inventory_writer.save()


def _hook_retry_annotations(status: Status) -> dict[str, str]:
    """The annotation that has a failed hook run again, which each new run asks for."""
    ready = status.condition("Ready")
    return {names.RECONCILE_AT: uuid.uuid4().hex} if ready and ready.reason == Reason.HOOK_FAILED else {}
