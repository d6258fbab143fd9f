"""Compares an Instance's state with what a receiver has been told, and gives what is left to tell. It is pure."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count

from trimtab.model.api.notifier import EventName
from trimtab.model.errors import Reason
from trimtab.model.runtime.clock import timestamp
from trimtab.notifications.summary import NotifiedInstance, ReportedState


class Aspect(IntEnum):
    """One respect in which an Instance changes. The values are positions in what the status stores."""

    FAILURE = 0
    DEPLOYMENT = 1
    APPROVAL = 2
    DRIFT = 3
    COMMIT = 4


Marks = tuple[str, ...]
"""For each Aspect, a short digest of what was last told. It is empty if nothing was."""

NO_MARKS: Marks = ("",) * len(Aspect)

_numbers = count()


@dataclass(frozen=True, eq=False)
class Notice:
    """One change of one Instance, with the mark that its delivery leaves."""

    instance: NotifiedInstance
    state: ReportedState
    aspect: Aspect
    mark: str
    event: EventName | None = None
    silent: bool = False
    """It is recorded and not sent."""
    time: str = field(default_factory=timestamp)
    number: int = field(default_factory=_numbers.__next__)
    """It rises with time."""

    @property
    def reason(self) -> str:
        return Reason.DRIFTED.value if self.event == "Drifted" else self.state.reason

    @property
    def message(self) -> str:
        return self.state.drift if self.event == "Drifted" else self.state.message

    def applied_to(self, marks: Marks) -> Marks:
        return (*marks[: self.aspect], self.mark, *marks[self.aspect + 1 :])


def event_notices(told: Marks, instance: NotifiedInstance, wanted: frozenset[EventName], since: str) -> list[Notice]:
    """The events that a receiver lacks. A deployment or a repair from before the time `since` is no news."""
    if (state := instance.state) is None:
        return []
    return [
        Notice(instance, state, aspect, mark, event, silent=event not in wanted)
        for aspect, mark, event in _present_marks(told, state, since)
        if mark != told[aspect]
    ]


def commit_notices(told: Marks, instance: NotifiedInstance) -> list[Notice]:
    """The status that an Instance's commit lacks. A commit that has had one does not go back to pending."""
    state = instance.state
    if not (state and state.commit and instance.git_url):
        return []
    commit = _short_digest(instance.git_url, state.commit)
    mark, earlier = commit + state.readiness[0], told[Aspect.COMMIT]
    known = mark == earlier or (state.readiness == "waiting" and earlier.startswith(commit))
    return [] if known else [Notice(instance, state, Aspect.COMMIT, mark)]


def _present_marks(told: Marks, state: ReportedState, since: str) -> Iterator[tuple[Aspect, str, EventName | None]]:
    """Each aspect that the state speaks of, with its mark and the event that a new mark is."""
    ready = state.readiness == "ready"
    if state.readiness == "failing":
        yield Aspect.FAILURE, _short_digest(state.reason, state.revision), "Failed"
    elif ready:
        yield Aspect.FAILURE, "", "Recovered"
    old = not told[Aspect.DEPLOYMENT] and state.rendered_at < since and (state.since < since or not ready)
    if state.revision and (ready or (old and state.was_healthy)):
        yield Aspect.DEPLOYMENT, str(state.revision), None if old else "Deployed"
    if state.plan:
        yield Aspect.APPROVAL, _short_digest(state.plan), "ApprovalRequired"
    elif ready:
        yield Aspect.APPROVAL, "", None
    if state.drift and (state.drifted_at >= since or state.reason == Reason.DRIFTED):
        yield Aspect.DRIFT, _short_digest(state.drift, state.drifted_at), "Drifted"


def _short_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:6]
