"""Polls sources at their intervals for Instances at rest, so that a poll which finds nothing new costs no pass."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from trimtab.model.errors import Failure
from trimtab.model.runtime.fair_share import current_tenant
from trimtab.sources.resolved import ResolvedSource

Resolve = Callable[[float], Awaitable[ResolvedSource]]
"""Gives the source by a poll that is at most this many seconds old."""

_SHORTEST_PAUSE_SECONDS = 0.1
# The subscribers take over a poll that is slower than this, so that their status can say if it stalls.
_SLOW_SECONDS = 5


@dataclass
class _Schedule:
    """The task that polls one source, and the version that each subscriber has."""

    task: asyncio.Task[None] = field(init=False)
    subscribers: dict[object, tuple[object, Callable[[], None]]] = field(default_factory=dict)


class RepeatedPolls:
    """Keeps one timer for each source, interval and tenant, however many Instances follow it."""

    def __init__(self) -> None:
        self._schedules: dict[Hashable, _Schedule] = {}

    def subscribe(
        self, name: Hashable, resolve: Resolve, interval: float, seen: ResolvedSource, on_change: Callable[[], None]
    ) -> Callable[[], None]:
        """Call `on_change` once, when a poll fails, is slow, or finds something other than `seen`.

        Equal names are one source. Calling the result ends the subscription.
        """
        key, ticket = (name, interval, current_tenant.get()), object()
        if key not in self._schedules:
            schedule = self._schedules[key] = _Schedule()
            schedule.task = asyncio.create_task(self._repeat(key, resolve, interval, seen.checked_at))
        self._schedules[key].subscribers[ticket] = _version_of(seen), on_change
        return partial(self._unsubscribe, key, ticket)

    async def close(self) -> None:
        tasks = [each.task for each in self._schedules.values()]
        self._schedules.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _unsubscribe(self, key: Hashable, ticket: object) -> None:
        schedule = self._schedules.get(key)
        if schedule and schedule.subscribers.pop(ticket, None) and not schedule.subscribers:
            self._schedules.pop(key).task.cancel()

    async def _repeat(self, key: Hashable, resolve: Resolve, interval: float, checked_at: float) -> None:
        """Poll until the last subscriber has gone, which cancels this."""
        while True:
            await asyncio.sleep(max(checked_at + interval - time.monotonic(), _SHORTEST_PAUSE_SECONDS))
            version = None
            try:
                async with asyncio.timeout(_SLOW_SECONDS):
                    resolved = await resolve(interval)
                version, checked_at = _version_of(resolved), resolved.checked_at
            except (Failure, TimeoutError):
                pass  # Each subscriber looks for itself, and reports what it finds.
            finally:
                self._tell(key, version)

    def _tell(self, key: Hashable, version: object) -> None:
        schedule = self._schedules.get(key)
        if schedule and schedule.task is asyncio.current_task():
            for ticket, (seen, on_change) in list(schedule.subscribers.items()):
                if seen != version:
                    self._unsubscribe(key, ticket)
                    on_change()


def _version_of(resolved: ResolvedSource) -> object:
    return resolved.digest, resolved.version, resolved.tag_object
