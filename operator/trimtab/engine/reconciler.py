"""Runs one pass of the chain for one Instance, and stores what came of it."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from trimtab.engine.chain import Chain
from trimtab.engine.connecting import connect, leave_objects, load_inventory
from trimtab.engine.events import events_of
from trimtab.engine.status import status_of
from trimtab.engine.status_pacing import StatusPacer
from trimtab.kube.errors import ApiError
from trimtab.model.api.instance import Instance
from trimtab.model.api.status import Status
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Owner
from trimtab.model.kinds import INSTANCE
from trimtab.reconcile.operations.peers import IndexedPeers
from trimtab.reconcile.operations.rendering import follow_while_held
from trimtab.reconcile.request import Request
from trimtab.reconcile.result import Result, Stage
from trimtab.reconcile.services import Services
from trimtab.reconcile.state.instance import InstanceState
from trimtab.store.interface import StaleInventory
from trimtab.store.revision import UntrustedRevision
from trimtab.sync.clusters.remote import ConnectionEnded
from trimtab.sync.desired.target import KindScopeChanged
from trimtab.sync.handover import OwnedByOtherInstance
from trimtab.sync.live.cache import Wake
from trimtab.sync.report import Report

T = TypeVar("T")
WriteStatus = Callable[[Status], Awaitable[None]]


class Reconciler:
    """Reconciles one Instance, pass after pass. Its passes must not overlap."""

    def __init__(
        self, services: Services, chain: Chain, owner: Owner, status: Status, write_status: WriteStatus, wake: Wake
    ) -> None:
        self.state = InstanceState(owner, status, services, wake)
        self._services, self._chain, self._owner, self._write_status = services, chain, owner, write_status
        self._written, self._pacer = status, StatusPacer()
        self._trimmed_for: object = None

    @property
    def status(self) -> Status:
        return self.state.status

    def observe_status(self, status: Status) -> None:
        """Note the status that someone else has written, so that the next pass puts the right one back."""
        self._written = status

    async def reconcile(self, instance: Instance, invalid: Failure | None = None) -> Report:
        """Make one pass. It raises only what writing the status raises.

        `invalid` is why the real spec could not be read.
        """
        state, request, before = self.state, self._request(instance), self._written
        report = request.report
        if instance.deleted_at or not (invalid or instance.spec.suspend):
            await self._connect_and_run_chain(request)
        elif invalid:
            state.render_task.stop()
            report.problems.append(invalid)
        else:
            await self._reporting_errors(request, self._follow_while_suspended(request))
        if not self._waits_for_peers(request):
            self._leave_peer_index()
        state.set_status(status_of(instance, report, state))
        if not report.removed:
            await self._write_status_when_due(report)
            await self._reporting_errors(request, self._drop_unused())
        report.warnings += state.server_warnings.take(state.history.target_revision)
        report.warnings = [state.mask(warning) for warning in report.warnings]
        # A failure is announced when it is written, so that one which flaps makes few events too.
        for event in events_of(instance, report, before, self.status if report.removed else self._written):
            await self._services.events.publish(event)
        return report

    def close(self) -> None:
        self.state.close()
        self._leave_peer_index()
        self._services.wait_graph.remove(self._owner.ref)
        if self._services.dependents:
            self._services.dependents.leave(self._owner)

    def _waits_for_peers(self, request: Request) -> bool:
        """Whether a change of another Instance could free an object to take, or one to remove."""
        sync_state, report = self.state.rollout.sync_state, request.report
        failures = [*report.problems, *(each.failure for each in sync_state.failures.values())]
        removing = sync_state.stale or report.plan or request.instance.deleted_at
        return bool(removing) or any(isinstance(each, OwnedByOtherInstance) for each in failures)

    def _leave_peer_index(self) -> None:
        if self._services.peer_index:
            self._services.peer_index.leave(self._owner)

    def _request(self, instance: Instance) -> Request:
        services, account = self._services, self._services.account(instance.spec.service_account_name)
        if account != instance.spec.service_account_name:
            instance = replace(instance, spec=instance.spec.model_copy(update={"service_account_name": account}))
        on_warning = self.state.server_warnings.add
        client = replace(services.destination.client_for(instance), on_warning=on_warning)
        control_client = replace(services.control_client(instance.owner.namespace, account), on_warning=on_warning)
        return Request(instance, client, control_client, self.state, services, partial(self._write_ahead, instance))

    async def _connect_and_run_chain(self, request: Request) -> None:
        started = time.monotonic()
        if not await self._reporting_errors(request, self._connect(request)):
            self.state.count_pass(failed=request.results.retry)
            return
        if index := self._services.peer_index:
            request.set_peers(IndexedPeers(index, request.instance, self.state))
        with self.state.live_cache.during_pass():
            await self._reporting_errors(request, self._run_chain(request))
            await self._reporting_errors(request, self._save_inventory(request))
            self._schedule_retries(request, started)

    async def _connect(self, request: Request) -> bool:
        """Whether the chain can run. Without its cluster, an Instance can only say why, or go."""
        try:
            if not (connected := await connect(request)):
                request.record(Result(done=False, undecided=True))
        except Failure as failure:
            self.state.requests.acknowledge_reconcile(request.instance)
            if not (request.instance.deleted_at and await leave_objects(request, failure)):
                raise
            request.report.removed, connected = True, False
        return connected

    async def _follow_while_suspended(self, request: Request) -> None:
        connected = False
        with suppress(Failure):  # Its status stays as it was, whatever becomes of its cluster.
            connected = await connect(request)
        if connected:
            async with self.state.cluster_link.during_pass():
                await follow_while_held(request)

    async def _run_chain(self, request: Request) -> None:
        async with self.state.cluster_link.during_pass():
            is_new_installation = await load_inventory(request)
            if is_new_installation:
                # The status goes first, so that no restart finds the new inventory beside the old revisions.
                await self._write_progress(request.instance, "installing anew")
            if request.instance.deleted_at:
                request.report.removed = await self._chain.cleanup(request)
            else:
                await self._chain.run(request)
                request.report.rolled_out = request.applied and request.results.is_done(Stage.REVISION, Stage.APPLY)

    async def _reporting_errors(self, request: Request, step: Awaitable[T]) -> T | None:
        try:
            return await step
        except Failure as failure:
            request.fail(failure)
        except ApiError as error:
            request.fail(error.to_failure(Reason.APPLY_FAILED))
        except (StaleInventory, UntrustedRevision, KindScopeChanged, ConnectionEnded) as error:
            self._start_over(request, error)
        return None

    def _start_over(self, request: Request, cause: Exception) -> None:
        """Drop what the pass went by and proved wrong, so that the next pass reads it again."""
        if isinstance(cause, UntrustedRevision):
            request.report.warnings.append("a stored revision is missing or has been altered, so it is not applied")
            self.state.mark_revision_lost(cause.digest)
        elif isinstance(cause, KindScopeChanged | ConnectionEnded):
            self.state.unload_target()
        else:
            self.state.inventory_writer.invalidate()
        request.record(Result(done=False, undecided=True))
        request.report.wake_in(0)

    async def _save_inventory(self, request: Request) -> None:
        """Store the inventory, unless a long rollout goes on at once. What was written ahead covers that."""
        state, report = self.state, request.report
        continuing = report.wake_at is not None and report.wake_at <= time.monotonic() and not request.applied
        if state.inventory_writer.loaded and not continuing and not request.instance.deleted_at:
            await state.inventory_writer.save()
        if not state.rollout.sync_state.unapplied:
            state.rollout.target.manifests.release()

    def _schedule_retries(self, request: Request, started: float) -> None:
        self.state.count_pass(failed=request.results.retry)
        for object_failure in self.state.rollout.sync_state.failures.values():
            # One that was due and not tried waits for another object, whose event will bring a pass.
            request.report.wake_by(object_failure.retry_at if (object_failure.retry_at or 0) > started else None)

    async def _write_ahead(self, instance: Instance) -> None:
        """Write the status if it does not name the target yet. A stored revision is trusted only by that digest."""
        state, target = self.state, self.state.rollout.entry
        written = next((each for each in self._written.history if target and each.revision == target.revision), None)
        trusted = target and written and written.digest == target.digest and written.outcome != "AwaitingApproval"
        if state.rollout.target.hands_down_commit and target and written and written.commit != target.commit:
            trusted = False  # Nested Instances trust the commit that they are handed by the status too.
        if target and not trusted and not self._needs_no_record(instance):
            await self._write_progress(instance, f"applying revision {target.revision}")

    def _needs_no_record(self, instance: Instance) -> bool:
        """Whether the target is a first revision that a restart would simply render again.

        The status at the end of the pass is then soon enough, unless something else goes by it meanwhile.
        """
        target = self.state.rollout.target
        is_first = not self._written.history and self.state.inventory_writer.rollout is None
        others_need_it = target.hooks or INSTANCE in target.kinds or instance.spec.cluster
        return is_first and target.repeatable and not others_need_it

    async def _write_progress(self, instance: Instance, message: str) -> None:
        report = Report(problems=[Failure(Reason.PROGRESSING, message)])
        self.state.set_status(status_of(instance, report, self.state))
        await self._write_status_now()

    async def _write_status_when_due(self, report: Report) -> None:
        if self.status == self._written:
            self._written = self.status  # One copy is enough.
            return
        due_at = self._pacer.due_at(self._written, self.status)
        if time.monotonic() < due_at:
            report.wake_by(due_at)
        else:
            await self._write_status_now()

    async def _write_status_now(self) -> None:
        started = time.monotonic()
        await self._write_status(self.status)
        self._pacer.record_write(self._written, self.status, time.monotonic() - started)
        self._written = self.status

    async def _drop_unused(self) -> None:
        """Remove the revisions that the written status no longer names, and the watches of kinds that have gone."""
        state, inventory_writer = self.state, self.state.inventory_writer
        digests = {each.digest for each in (*self._written.history, *state.history.entries)}
        if (
            inventory_writer.loaded
            and state.history.entries
            and self._trimmed_for != (key := (digests, inventory_writer.version))
        ):
            await inventory_writer.store.keep_revisions(digests)
            state.live_cache.keep_kinds(inventory_writer.kinds | state.rollout.target.kinds)
            self._trimmed_for = key
