"""What an Action is handed in one pass over one Instance."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace

from trimtab.kube.client import Client
from trimtab.model.api.instance import Instance
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.model.runtime.backoff import backoff
from trimtab.model.runtime.clock import duration_seconds, parse_timestamp
from trimtab.reconcile.result import Result, Results, Stage
from trimtab.reconcile.services import Services
from trimtab.reconcile.state.instance import InstanceState
from trimtab.sync.context import SyncContext
from trimtab.sync.desired.target import TargetRevision
from trimtab.sync.handover import NoPeers, Peers
from trimtab.sync.report import Report
from trimtab.sync.state import SyncState

_CONFIRM_SECONDS = 0.5


@dataclass
class Request:
    """One pass over one Instance. Plug-ins may rely on what docs/contributing/plugins.md lists."""

    instance: Instance
    client: Client
    """The client for the Instance's objects, in its destination. It impersonates the Instance's account."""
    control_client: Client
    """The client for its inputs and dependencies, in the control cluster. It impersonates the account too."""
    state: InstanceState
    services: Services
    write_status_ahead: Callable[[], Awaitable[None]]
    """Writes the status now, if it does not name the target yet."""
    report: Report = field(default_factory=Report)
    results: Results = field(default_factory=Results)
    _context: SyncContext | None = None
    _peers: Peers = field(default_factory=NoPeers)

    def set_peers(self, peers: Peers) -> None:
        """Let objects be handed over between this Instance and these others."""
        self._peers, self._context = peers, None

    def use_destination(self) -> None:
        """Turn `client` to the destination that the state has been attached to."""
        target = self.state.destination.client_for(self.instance)
        self.client = replace(self.client, transport=target.transport, discovery=target.discovery, user=target.user)
        self._context = None

    def use_recorded_cluster(self) -> None:
        """Give `instance` the ID that marks its objects in the cluster that the state has recorded."""
        cluster = self.state.cluster
        self.instance = replace(self.instance, control_cluster=cluster.control_cluster if cluster else "")
        self._context = None

    async def objects(self) -> AsyncIterator[Obj]:
        """The manifests of the target revision, hooks aside."""
        target = self.state.rollout.target
        for desired in target.objects.values():
            yield await target.manifest(desired)

    @property
    def applied(self) -> bool:
        """Whether the whole target is applied, and its hooks have run."""
        return self.state.applied

    def wait(self, message: str, seconds: float | None = None) -> None:
        """Say that the Instance is not Ready yet. Nothing is pruned. An event, or `seconds`, brings the next pass."""
        self.record(Result.waiting(Failure(Reason.PROGRESSING, message)))
        if seconds is not None:
            self.report.wake_in(seconds)

    def fail(self, failure: Failure) -> None:
        """Report a failure and let the pass go on. Nothing is pruned."""
        self.record(Result.failed(failure))

    def record(self, result: Result) -> None:
        """Add a result of the running Action to the results and the report."""
        self.results.add(result)
        self.report.problems.extend(result.problems)
        self.report.undecided |= result.undecided
        if result.retry:
            self.report.wake_in(backoff(self.state.failed_passes + 1))

    def check_timeout(self) -> bool:
        """Whether `timeout` has run out. If not, a pass is set for when it does.

        It counts from the start of the rollout or its last paced step, or from when the Instance ceased to be Ready if
        that is later. The time in which its cluster could not be reached does not count, and neither does a silence
        that has not been noticed yet: the watches would not have told of what became healthy. Nor does the time in
        which it waits only for the window of a nested Instance.
        """
        if self.state.rollout.waits_for_window:
            return False
        rollout, ready = self.state.inventory_writer.rollout, self.state.status.condition("Ready")
        since = parse_timestamp(ready.last_transition_time) + 1 if ready and ready.status != "True" else time.time()
        since = max(since, self.state.cluster_link.connected_at, self.state.rollout.window_opened_at)
        ends_at = max(since, rollout.advanced if rollout else 0) + duration_seconds(self.instance.spec.timeout)
        left = ends_at - time.time()
        if left <= 0 and self.state.cluster_link.confirm_answers_since(ends_at):
            return True
        self.report.wake_in(left if left > 0 else _CONFIRM_SECONDS)
        return False

    @property
    def context(self) -> SyncContext:
        """The context for syncing the target's objects. The Actions of a pass share it, and so its deadline."""
        rollout = self.state.rollout
        if self._context is None or self._context.sync_state is not rollout.sync_state:
            self._context = self.context_for(rollout.target, rollout.sync_state)
        return self._context

    def context_for(self, target: TargetRevision, sync_state: SyncState) -> SyncContext:
        """A new context, for looking at what any revision would do."""
        state = self.state
        return SyncContext(
            instance=self.instance,
            client=self.client,
            own_client=state.destination.cluster.client,
            target=target,
            labels=state.rollout.labels,
            health_rules=state.health_rules,
            inventory_writer=state.inventory_writer,
            live_cache=state.live_cache,
            sync_state=sync_state,
            report=self.report,
            backends=state.destination.backend,
            mask=state.mask,
            spec_rendered=self.results.is_done(Stage.REVISION),
            peers=self._peers,
        )
