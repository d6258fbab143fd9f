"""What came of each Action in a pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Self

from trimtab.model.errors import Failure
from trimtab.revisions.gates import Gate


class Stage(Enum):
    """The parts of the chain. A pass goes through the first four in this order."""

    REVISION = auto()
    """Render the inputs, and choose the target."""
    APPLY = auto()
    """Bring the objects to the target."""
    HEALTH = auto()
    """Say what is not healthy."""
    FINISH = auto()
    """Act on how the revision has fared: record that, roll back, or prune."""
    DELETION = auto()
    """Prepare a deletion, and run its hooks. These Actions have only a `cleanup`, and stand where that is due."""


@dataclass(frozen=True, slots=True)
class Result:
    """What came of one Action."""

    done: bool = True
    """Nothing is left of it that a later Action would have to wait for."""
    problems: Sequence[Failure] = ()
    """Why the Instance is not Ready."""
    retry: bool = False
    """It failed in a way that time may cure, so the pass is repeated with back-off."""
    undecided: bool = False
    """It cannot tell yet how things stand, so the conditions stay as they are."""
    rendering: bool = False
    """The render of the present inputs has yet to end."""
    gates: Sequence[Gate] = ()
    """What a new revision has to wait for."""
    revision_failure: Failure | None = None
    """Why the target revision counts as failed."""

    @classmethod
    def waiting(cls, *problems: Failure) -> Self:
        """The result of an Action that is not done. An event, or a timer that it has set, brings the next pass."""
        return cls(done=False, problems=problems)

    @classmethod
    def failed(cls, failure: Failure) -> Self:
        return cls(done=False, problems=[failure], retry=failure.retry)


DONE = Result()
NOT_DONE = Result(done=False)


class _Recorded(NamedTuple):
    """A result, with the Action that gave it."""

    action: type | None
    stage: Stage | None
    result: Result


class Results:
    """The results of the Actions that have run so far in one pass."""

    def __init__(self) -> None:
        self._action: type | None = None
        self._stage: Stage | None = None
        self._recorded: list[_Recorded] = []

    def begin(self, action: type, stage: Stage) -> None:
        """Attribute the results that follow to this Action."""
        self._action, self._stage = action, stage

    def add(self, result: Result) -> None:
        if result is not DONE:
            self._recorded.append(_Recorded(self._action, self._stage, result))

    def is_done(self, *parts: Stage | type) -> bool:
        """Whether nothing is left of these stages or Actions, as far as they have run."""
        return all(each.result.done for each in self._recorded if each.stage in parts or each.action in parts)

    def problems(self, *stages: Stage) -> list[Failure]:
        return [problem for each in self._recorded if each.stage in stages for problem in each.result.problems]

    @property
    def gates(self) -> list[Gate]:
        return [gate for each in self._recorded for gate in each.result.gates]

    @property
    def rendering(self) -> bool:
        return any(each.result.rendering for each in self._recorded)

    @property
    def retry(self) -> bool:
        return any(each.result.retry for each in self._recorded)

    @property
    def revision_failure(self) -> Failure | None:
        return next(filter(None, (each.result.revision_failure for each in self._recorded)), None)
