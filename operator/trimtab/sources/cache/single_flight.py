"""Work that concurrent callers share, and that ends when the last of them has gone."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any

from trimtab.model.runtime.fair_slots import SharedWork


@dataclass
class _SharedTask:
    """A running task, and who waits for it."""

    task: asyncio.Task[None]
    tenants: SharedWork
    waiters: int = 0


class SingleFlight:
    """Runs one task for each key, however many callers ask for it."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _SharedTask] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def join(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Wait for the work that is running under this key, or start it."""
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            tenants = SharedWork()
            flight = self._flights[key] = _SharedTask(asyncio.create_task(work(), context=tenants.context()), tenants)
            self._tasks.add(flight.task)
            flight.task.add_done_callback(self._tasks.discard)
        flight.waiters += 1
        flight.tenants.join()
        try:
            await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                await self._abandon(key, flight)

    async def close(self) -> None:
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _abandon(self, key: Hashable, flight: _SharedTask) -> None:
        if self._flights.get(key) is flight:
            del self._flights[key]
        if flight.task.cancel():
            await asyncio.wait([flight.task])
