"""Which of this process's Instances wait for which, so that ruling out a cycle costs no request."""

from collections.abc import Set
from typing import NamedTuple

from trimtab.model.graph import reachable
from trimtab.model.identity import Ref


class _WaitingInstance(NamedTuple):
    """An Instance that waits for a dependency."""

    dependencies: Set[Ref]
    waiting_blocker: Ref | None
    """The dependency that holds it up, if that one's status says that it waits too."""


class WaitGraph:
    """The dependencies of the Instances that wait for one. It knows nothing of other shards' Instances."""

    def __init__(self) -> None:
        self._waiters: dict[Ref, _WaitingInstance] = {}

    def add(self, instance: Ref, dependencies: Set[Ref], waiting_blocker: Ref | None) -> None:
        self._waiters[instance] = _WaitingInstance(dependencies, waiting_blocker)

    def remove(self, instance: Ref) -> None:
        self._waiters.pop(instance, None)

    def may_be_in_cycle(self, instance: Ref) -> bool:
        """Whether what the Instance waits for leads back to it, or to a waiting Instance that is not known here."""
        upstream = (self._waiters[ref] for ref in reachable(instance, self._dependencies_of) if ref in self._waiters)
        return any(
            instance in each.dependencies or (each.waiting_blocker and each.waiting_blocker not in self._waiters)
            for each in upstream
        )

    def _dependencies_of(self, instance: Ref) -> Set[Ref]:
        return self._waiters[instance].dependencies if instance in self._waiters else frozenset()
