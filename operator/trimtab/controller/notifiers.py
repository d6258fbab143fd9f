"""Keeps a reconciler for each Notifier, on a queue of their own, so that no receiver delays a pass of an Instance."""

import logging
import time
from dataclasses import dataclass
from functools import partial

from trimtab.controller.cached_resource import CachedResource, ResourceGone, status_in
from trimtab.controller.resource_controller import ResourceController, TrackedResource
from trimtab.engine.notifier import NotifierReconciler
from trimtab.kube.errors import ApiError
from trimtab.model.api.notifier import NotifierStatus
from trimtab.model.identity import Ref
from trimtab.model.kinds import NOTIFIER
from trimtab.model.runtime.backoff import backoff
from trimtab.notifications.allow_list import NotifyAllowList
from trimtab.notifications.coverage import CoverageIndex
from trimtab.notifications.receivers.factory import ReceiverFactory
from trimtab.reconcile.events import Event
from trimtab.reconcile.services import Services

log = logging.getLogger(__name__)

# A worker mostly waits for a receiver, and one that hangs must not hold up the rest.
_WORKERS = 64
# Changes that come within this time share a pass, so that a storm is known as one from its start.
_GATHER_SECONDS = 1.0


@dataclass
class _TrackedNotifier(TrackedResource):
    """What the controller keeps of one Notifier."""

    reconciler: NotifierReconciler | None = None
    woken_at: float | None = None
    """When the first change came that no pass has seen."""
    failed_writes: int = 0
    last_problem: str = ""

    def close(self) -> None:
        if self.reconciler:
            self.reconciler.close()


class NotifierController(ResourceController[_TrackedNotifier]):
    """Turns events about Notifiers, and changes of the Instances that they cover, into passes."""

    def __init__(self, services: Services, allowed: NotifyAllowList, namespaces: tuple[str, ...]) -> None:
        super().__init__(services.cluster.client, NOTIFIER, _WORKERS)
        self._services = services
        self._index = CoverageIndex(services.cluster, namespaces)
        self._factory = ReceiverFactory(services.sources.remote, allowed)

    async def close(self) -> None:
        await self._factory.close()

    def _track(self, key: Ref, resource: CachedResource) -> _TrackedNotifier:
        return _TrackedNotifier(resource)

    def _wake(self, key: Ref) -> None:
        if (tracked := self._tracked.get(key)) and tracked.woken_at is None:
            tracked.woken_at = time.monotonic()
            self.queue.add_at(key, tracked.woken_at + _GATHER_SECONDS)

    async def _process(self, key: Ref) -> None:
        if (tracked := self._tracked.get(key)) is None:
            return
        tracked.woken_at, tracked.reconciler = None, tracked.reconciler or self._open(key, tracked)
        try:
            due_at = await tracked.reconciler.reconcile(tracked.resource.body)
            tracked.failed_writes = 0
        except ResourceGone:
            self._drop(key)
            return
        except ApiError as error:
            log.warning("%s: %s", key, error)
            tracked.failed_writes += 1
            due_at = time.monotonic() + backoff(tracked.failed_writes, longest=30)
        self._schedule(key, tracked, due_at)

    def _schedule(self, key: Ref, tracked: _TrackedNotifier, due_at: float | None) -> None:
        woken = None if tracked.woken_at is None else tracked.woken_at + _GATHER_SECONDS
        due = None if due_at is None else max(due_at, time.monotonic() + _GATHER_SECONDS)
        self.queue.add_at(key, min(filter(None, [woken, due]), default=None))

    def _open(self, key: Ref, tracked: _TrackedNotifier) -> NotifierReconciler:
        status = status_in(tracked.resource.body, NotifierStatus)
        write, wake = partial(self._write_status, tracked), partial(self._wake, key)
        return NotifierReconciler(self._services, self._index, self._factory, status, write, wake)

    async def _write_status(self, tracked: _TrackedNotifier, status: NotifierStatus) -> None:
        """Write the status, and publish a problem that is new."""
        resource, ready, earlier = tracked.resource, status.condition("Ready"), tracked.last_problem
        await resource.write_status(status.dump())
        tracked.last_problem = ready.message if ready and ready.status != "True" else ""
        if ready and tracked.last_problem not in ("", earlier):
            event = Event(resource.ref, resource.uid, ready.reason, ready.message, warning=True)
            await self._services.events.publish(event)
