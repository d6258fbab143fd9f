"""One list-and-watch loop, which outlives outages, expired versions and silent connections."""

import asyncio
import contextlib
import logging
import time
from typing import NamedTuple, Protocol

from trimtab.kube.client import METADATA, Client, resource_version_of, with_type_meta
from trimtab.kube.discovery import ApiResource
from trimtab.kube.errors import ApiError
from trimtab.kube.transport import JSON
from trimtab.kube.watches.recent_versions import RecentVersions
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.model.runtime.backoff import backoff
from trimtab.model.runtime.fair_slots import for_all_tenants

log = logging.getLogger(__name__)


class WatchScope(NamedTuple):
    """Which objects a watch covers, and whether it gets them whole."""

    kind: GroupKind
    namespace: str = ""
    selector: str = ""
    full: bool = False


class WatchHandler(Protocol):
    """Receives what a watch lists and sees."""

    wants_list: bool
    """False for a handler that cares only about changes from now on."""

    def update(self, obj: Obj, *, deleted: bool) -> None: ...

    def listed(self, present: set[Ref], version: int) -> None:
        """Take in that only these objects exist as of `version`. Events may have been missed."""

    def closed(self) -> None:
        """Take in that the watch has ended, so that what it told is out of date from now on."""
        return


class Watch:
    """Lists and watches one scope in a task of its own, until it is stopped."""

    def __init__(self, client: Client, scope: WatchScope, handler: WatchHandler) -> None:
        self.scope = scope
        self.handler = handler
        self.error: ApiError | None = None
        """Why the last list failed."""
        self._client = client
        self._version = ""
        self._recent = RecentVersions()
        self._attempted = asyncio.Event()
        self._retry_now = asyncio.Event()
        self._last_activity_at = time.monotonic()
        self._task = self._start()

    @property
    def has_synced(self) -> bool:
        return bool(self._version)

    @property
    def stuck(self) -> bool:
        return self._task.done() or time.monotonic() - self._last_activity_at > self._client.transport.stuck_seconds

    async def wait_for_sync(self) -> bool:
        """Wait for the list, and tell whether it worked. A refusal is not asked about again before its time."""
        if not self.has_synced and not (self.error and self.error.status in (403, 405)):
            if self.error:
                self._attempted.clear()
                self._retry_now.set()
            await self._attempted.wait()
        return self.has_synced

    def relist(self) -> None:
        """Begin again with a list. The handler keeps what it knows, and so sees only what has changed."""
        self._task.cancel()
        self._version, self.error = "", None
        self._attempted.clear()
        self._task = self._start()

    def stop(self) -> None:
        self._task.cancel()
        self.handler.closed()
        self._attempted.set()

    def _start(self) -> asyncio.Task[None]:
        with for_all_tenants():
            return asyncio.create_task(self._run(), name=f"watch {self.scope.kind}")

    async def _run(self) -> None:
        failures = 0
        while True:
            self._last_activity_at = time.monotonic()
            try:
                resource = await self._client.discovery.resource(self.scope.kind)
                if not self.has_synced:
                    await self._list(resource)
                await self._watch(resource)
                failures = 0
            except ApiError as error:
                failures += 1
                await self._recover(error, failures)
            except Exception as error:
                log.exception("the watch of %s failed", self.scope.kind)
                self._version, failures = "", failures + 1
                await self._recover(ApiError(0, str(error)), failures)

    async def _recover(self, error: ApiError, failures: int) -> None:
        log.debug("watch of %s: %s", self.scope.kind, error)
        if error.status == 410 or error.is_future_version:
            self._version, self.error = "", None
            self._attempted.clear()
            await asyncio.sleep(0 if failures == 1 else 1)
            return
        refused = error.status in (403, 404, 405)
        if refused or not self.has_synced:
            self._version, self.error = "", error
            self._attempted.set()
        if error.status == 404:
            with contextlib.suppress(ApiError):
                await self._client.discovery.capabilities(max_age=1)
        self._retry_now.clear()
        with contextlib.suppress(TimeoutError):
            delay = backoff(failures, first=0.2, longest=60 if error.status in (403, 405) else 5)
            async with asyncio.timeout(delay):
                await self._retry_now.wait()

    async def _list(self, resource: ApiResource) -> None:
        params = {"labelSelector": self.scope.selector} | ({} if self.handler.wants_list else {"limit": "1"})
        present = set()
        async for page in self._client.pages(resource, self.scope.namespace, params, full=self.scope.full):
            self._last_activity_at = time.monotonic()
            if not self.handler.wants_list:
                break
            for item in page["items"]:
                ref, version = Ref.of(item), resource_version_of(item)
                if self._recent.has_gone_back(ref, version):
                    self._client.transport.on_history_lost(str(ref))
                self._recent.record(ref, version)
                present.add(ref)
                self.handler.update(item, deleted=False)
        if self._recent.is_list_older(resource_version_of(page)):
            self._client.transport.on_history_lost(f"the list of {self.scope.kind}")
        self._version, self.error = page["metadata"].get("resourceVersion") or "0", None
        self.handler.listed(present, resource_version_of(page))
        self._attempted.set()

    async def _watch(self, resource: ApiResource) -> None:
        params = {"labelSelector": self.scope.selector, "resourceVersion": self._version}
        path, accept = resource.path(self.scope.namespace), JSON if self.scope.full else METADATA
        started, task = time.monotonic(), self._task
        try:
            async for event in self._client.transport.stream(path, params, accept):
                self._take(event, resource)
        finally:
            if not task.cancelling():
                self._client.transport.on_watch_end(time.monotonic() - started)
        if time.monotonic() - started < 0.9:
            raise ApiError(0, "the server closed the watch at once")

    def _take(self, event: Obj, resource: ApiResource) -> None:
        obj = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(obj.get("code", 500), obj.get("message", ""))
        self._version = obj["metadata"]["resourceVersion"]
        if event["type"] != "BOOKMARK":
            self._recent.record(Ref.of(with_type_meta(obj, resource)), resource_version_of(obj))
            self.handler.update(obj, deleted=event["type"] == "DELETED")
