"""The latest answer of each server to each question, shared by all who would get the same one."""

import math
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from cachetools import TTLCache

from trimtab.model.errors import Failure
from trimtab.sources.cache.single_flight import SingleFlight
from trimtab.sources.fetch_counts import FetchCounts
from trimtab.sources.resolved import SourceResolver

T = TypeVar("T")

FAILURE_SECONDS = 1.0
_IDLE_SECONDS = 3600.0


@dataclass(frozen=True)
class PollResult(Generic[T]):
    """A server's answer, and its age."""

    value: T
    at: float
    """When the poll began: what happened earlier is in the answer."""


@dataclass
class _PollEntry:
    """The last answer to one question, and any failure since."""

    result: PollResult[Any] | None = None
    failure: PollResult[Failure] | None = None
    outdated: bool = False


@dataclass
class _SubscribedSource:
    """A source, and those who are told when it moves."""

    source: SourceResolver
    listeners: dict[object, Callable[[], None]] = field(default_factory=dict)

    def last_polled_version(self) -> object:
        try:
            return self.source.last_polled_version()
        except Failure:
            return None


class PollCache:
    """Shares polls between callers, and tells subscribers when one finds their source at another version."""

    def __init__(self, fetches: FetchCounts | None = None) -> None:
        self._fetches = fetches or FetchCounts()
        self._entries: TTLCache[tuple[Hashable, Hashable], _PollEntry] = TTLCache(math.inf, _IDLE_SECONDS)
        self._subscribed: dict[Hashable, dict[Hashable, _SubscribedSource]] = {}
        self._flights = SingleFlight()

    async def get(
        self,
        poll_key: Hashable,
        query: Hashable,
        poll: Callable[[], Awaitable[T]],
        max_age: float,
        *,
        kind: str | None = None,
    ) -> PollResult[T]:
        """An answer no older than `max_age`. A poll that began too early is waited for, and followed by another.

        The metrics count each poll under `kind`.
        """
        with self._entries.timer:
            entry = self._entries[poll_key, query] = self._known(poll_key, query) or _PollEntry()
        oldest = time.monotonic() - max_age
        while entry.result is None or entry.outdated or entry.result.at < oldest:
            failure = entry.failure
            if failure and failure.at > max(oldest, time.monotonic() - FAILURE_SECONDS):
                raise failure.value.with_traceback(None)
            await self._flights.join((poll_key, query), partial(self._poll, poll_key, entry, poll, kind))
        return entry.result

    def latest(self, poll_key: Hashable, query: Hashable) -> Any:
        """The last answer's value however old it is, or None."""
        entry = self._known(poll_key, query)
        return entry.result.value if entry and entry.result else None

    def expire(self, poll_key: Hashable, query: Hashable) -> None:
        """Have the next caller look again, because a fetch found the answer to be out of date."""
        if entry := self._known(poll_key, query):
            entry.outdated = True

    def subscribe(self, source: SourceResolver, name: Hashable, on_change: Callable[[], None]) -> Callable[[], None]:
        """Call `on_change` when the source moves, until the result is called. Equal keys and names are one source."""
        sources = self._subscribed.setdefault(source.poll_key, {})
        listeners, ticket = sources.setdefault(name, _SubscribedSource(source)).listeners, object()
        listeners[ticket] = on_change

        def unsubscribe() -> None:
            if listeners.pop(ticket, None) and not listeners:
                del sources[name]
                if not sources:
                    del self._subscribed[source.poll_key]

        return unsubscribe

    async def close(self) -> None:
        await self._flights.close()

    def _known(self, poll_key: Hashable, query: Hashable) -> _PollEntry | None:
        """The entry for a question. One that has not been asked for long is forgotten, unless it has subscribers."""
        with self._entries.timer:  # Holds the clock, so that nothing more expires meanwhile.
            self._entries.update([each for each in self._entries.expire() if each[0][0] in self._subscribed])
            return self._entries.get((poll_key, query))

    async def _poll(
        self, poll_key: Hashable, entry: _PollEntry, poll: Callable[[], Awaitable[Any]], kind: str | None
    ) -> None:
        began = time.monotonic()
        try:
            with self._fetches.counting(kind):
                result = PollResult(await poll(), began)
        except Failure as failure:
            entry.failure = PollResult(failure, time.monotonic())
            raise
        changed = entry.result is not None and entry.result.value != result.value
        before = (
            [(each, each.last_polled_version()) for each in self._subscribed.get(poll_key, {}).values()]
            if changed
            else []
        )
        entry.result, entry.failure, entry.outdated = result, None, False
        for followed, version in before:
            if followed.last_polled_version() != version:
                for listener in list(followed.listeners.values()):
                    listener()
