"""A keyed work queue: a key is queued once, however often it is asked for, and never worked on twice at once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from enum import IntEnum
from functools import partial
from typing import Generic, TypeVar

from trimtab.model.runtime.fair_share import FairQueue, FairShare, Tenant, current_tenant, give_back_worker

log = logging.getLogger(__name__)

K = TypeVar("K")

_URGENT_WORKERS = 4
_STUCK_SECONDS = 900


class Priority(IntEnum):
    """How soon a key is worked on. A lower value goes first."""

    URGENT = 0
    """Repairs and edits."""
    NORMAL = 1
    BACKLOG = 2
    """What was there at the start."""


class WorkQueue(Generic[K]):
    """Calls `work` for each key that is added, with the workers shared out by tenant.

    One tenant gets all of `workers`, and a few more for urgent keys. As many again are in reserve for other tenants.
    """

    def __init__(
        self,
        work: Callable[[K], Awaitable[None]],
        workers: int,
        tenant_of: Callable[[K], Tenant] = lambda _: Tenant(),
    ) -> None:
        self._work, self._tenant_of = work, tenant_of
        self._share = FairShare(workers, reserve=workers)
        self._by_priority = [FairQueue[K](self._share) for _ in Priority]
        self._wanted: dict[K, tuple[Priority, Tenant]] = {}
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._running: dict[K, tuple[asyncio.Task[None], float]] = {}
        self._workers: dict[asyncio.Task[None], Tenant] = {}
        self._open = False

    @property
    def depth(self) -> int:
        return len(self._wanted)

    @property
    def stuck(self) -> list[K]:
        return [key for key, (_, since) in self._running.items() if time.monotonic() - since > _STUCK_SECONDS]

    def is_busy_with(self, key: K) -> bool:
        """Whether work on the key is under way, is queued, or is due by its timer."""
        timer = self._timers.get(key)
        return key in self._running or key in self._wanted or bool(timer and timer.when() <= time.monotonic())

    def add(self, key: K, priority: Priority = Priority.NORMAL) -> None:
        queued = self._wanted.get(key)
        if queued is not None and queued[0] <= priority:
            return
        self._remove(key)
        self._wanted[key] = priority, self._tenant_of(key)
        if key not in self._running:
            self._enqueue(key)
            self._dispatch()

    def add_at(self, key: K, when: float | None) -> None:
        """Add the key at a time by `time.monotonic`, in place of its earlier timer."""
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if when is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(when - time.monotonic(), self._fire, key)

    def drop(self, key: K) -> None:
        """Forget the key, and interrupt the work on it."""
        self.add_at(key, None)
        self._remove(key)
        if key in self._running and self._running[key][0] is not asyncio.current_task():
            self._running[key][0].cancel()

    def start(self) -> None:
        self._open = True
        self._dispatch()

    async def stop(self, grace_seconds: float = 0) -> None:
        """Start no more work. What has not ended after `grace_seconds` is cancelled, and queued for the next start."""
        self._open = False
        for timeout in (grace_seconds, None):
            if keys := {task: key for key, (task, _) in self._running.items()}:
                for task in (await asyncio.wait(keys, timeout=timeout))[1]:
                    task.cancel()
                    self.add(keys[task])

    def _fire(self, key: K) -> None:
        del self._timers[key]
        self.add(key)

    def _enqueue(self, key: K) -> None:
        priority, tenant = self._wanted[key]
        self._by_priority[priority].add(tenant, key)

    def _remove(self, key: K) -> None:
        if key in self._wanted:
            priority, tenant = self._wanted.pop(key)
            self._by_priority[priority].discard(tenant, key)

    def _dispatch(self) -> None:
        for priority, queue in zip(Priority, self._by_priority, strict=True):
            while self._open and (admitted := queue.admit_next(_URGENT_WORKERS if priority is Priority.URGENT else 0)):
                tenant, key = admitted
                del self._wanted[key]
                task = asyncio.create_task(self._run(tenant, key))
                task.add_done_callback(partial(self._finish, key))
                self._workers[task] = tenant
                self._running[key] = task, time.monotonic()

    async def _run(self, tenant: Tenant, key: K) -> None:
        current_tenant.set(tenant)
        give_back_worker.set(partial(self._give_back, self._running[key][0]))
        try:
            await self._work(key)
        except Exception:
            log.exception("%s: the pass failed unexpectedly", key)
            self.add_at(key, time.monotonic() + 10)

    def _finish(self, key: K, task: asyncio.Task[None]) -> None:
        del self._running[key]
        if key in self._wanted:
            self._enqueue(key)
        self._give_back(task)

    def _give_back(self, task: asyncio.Task[None]) -> None:
        if task in self._workers:
            self._share.release(self._workers.pop(task))
        self._dispatch()
