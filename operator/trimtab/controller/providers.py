"""Keeps each InputProvider's status current."""

import logging
import time
from dataclasses import dataclass
from functools import partial

from trimtab.controller.cached_resource import CachedResource, ResourceGone, status_in
from trimtab.controller.resource_controller import ResourceController, TrackedResource
from trimtab.engine.provider import ProviderReconciler
from trimtab.githosts.repositories import PushedRepositories, polled_urls
from trimtab.kube.errors import ApiError
from trimtab.model.api.provider import ProviderStatus
from trimtab.model.identity import Ref
from trimtab.model.kinds import INPUT_PROVIDER
from trimtab.model.runtime.backoff import backoff
from trimtab.reconcile.events import Event
from trimtab.reconcile.services import Services

log = logging.getLogger(__name__)

# A worker mostly waits for a server, and one that hangs must not hold up the rest.
_WORKERS = 256


@dataclass
class _TrackedProvider(TrackedResource):
    """What the controller keeps of one InputProvider."""

    reconciler: ProviderReconciler
    status: ProviderStatus | None = None
    """The status as it was last written."""
    failed_writes: int = 0

    def close(self) -> None:
        self.reconciler.close()


class ProviderController(ResourceController[_TrackedProvider]):
    """Turns events about InputProviders into passes, and writes their status."""

    def __init__(self, services: Services) -> None:
        super().__init__(services.cluster.client, INPUT_PROVIDER, _WORKERS)
        self._services = services

    def on_push(self, namespace: str, pushed: PushedRepositories, pushed_at: float) -> None:
        """Have the providers of a namespace that follow one of these repositories poll it."""
        for key, tracked in self._tracked.items():
            if key.namespace == namespace and pushed.includes_any(polled_urls(tracked.resource.body)):
                tracked.reconciler.poll_since(pushed_at)

    def _track(self, key: Ref, resource: CachedResource) -> _TrackedProvider:
        return _TrackedProvider(resource, ProviderReconciler(self._services, partial(self.queue.add, key), polls=True))

    def _on_edit(self, key: Ref) -> None:
        self.queue.drop(key)  # A poll of the old spec may be hanging.
        self.queue.add(key)

    async def _process(self, key: Ref) -> None:
        if (tracked := self._tracked.get(key)) is None:
            return
        before = tracked.status or status_in(tracked.resource.body, ProviderStatus)
        status, _, pause = await tracked.reconciler.reconcile(tracked.resource.body, before)
        try:
            await self._write_status(tracked, before, status)
            tracked.failed_writes = 0
        except ResourceGone:
            self._drop(key)
            return
        except ApiError as error:
            log.warning("%s: %s", tracked.resource.ref, error)
            tracked.failed_writes += 1
            pause = backoff(tracked.failed_writes, longest=30)
        self.queue.add_at(key, None if pause is None else time.monotonic() + max(pause, 0.1))

    async def _write_status(self, tracked: _TrackedProvider, before: ProviderStatus, status: ProviderStatus) -> None:
        if status != before:
            await tracked.resource.write_status(status.dump())
            await self._publish_failure(tracked.resource, before, status)
        tracked.status = status

    async def _publish_failure(self, resource: CachedResource, before: ProviderStatus, after: ProviderStatus) -> None:
        ready, earlier = after.condition("Ready"), before.condition("Ready")
        if ready and ready.status != "True" and not (earlier and earlier.message == ready.message):
            event = Event(resource.ref, resource.uid, ready.reason, ready.message, warning=True)
            await self._services.events.publish(event)
