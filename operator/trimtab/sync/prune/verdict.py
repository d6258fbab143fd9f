"""The verdict of garbage collection. It is pure."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from trimtab.model.api.spec import PrunePolicy
from trimtab.model.identity import Ref
from trimtab.sync.backend import PruneCandidate
from trimtab.sync.handover import Heir

_MASS_DELETION_THRESHOLD = 10


class PruneVerdict(Enum):
    """What becomes of a stale object in this pass."""

    FORGET = auto()
    """Drop it from the inventory, and leave the object alone."""
    RETAIN = auto()
    WAIT = auto()
    DEFER = auto()
    """It waits for another Instance, which takes it or may yet declare it."""
    HOLD = auto()
    """Only an approval releases it."""
    DELETE = auto()


class PruneConditions(NamedTuple):
    """How the rollout stands, for one candidate."""

    settled: bool = True
    """The whole target is applied, and no input is failing."""
    successors_healthy: bool = True
    """What was created or changed since the candidate was last wanted is healthy."""
    mass_deletion: bool = False
    approved: bool = False
    heir: Heir | None = None
    tree_rendered: bool = True
    """It is known what every other Instance under the same root declares."""


class ForeseenRemoval(NamedTuple):
    """A stale object, with all that its verdict follows from."""

    ref: Ref
    candidate: PruneCandidate
    policy: PrunePolicy
    conditions: PruneConditions
    lost_volume_claims: Sequence[Ref] = ()
    """The volume claims that Kubernetes would delete along with it."""


def prune_verdict(candidate: PruneCandidate, policy: PrunePolicy, conditions: PruneConditions) -> PruneVerdict:
    """What becomes of a stale object now, under this policy and these conditions."""
    if not candidate.ours:
        return PruneVerdict.FORGET
    if conditions.heir:
        return PruneVerdict.RETAIN if conditions.settled and not conditions.heir.takes_it else PruneVerdict.DEFER
    kept = candidate.protected or candidate.shared or (candidate.holds_data and not candidate.prune_enabled)
    if not conditions.approved:
        if not conditions.settled:
            return PruneVerdict.WAIT
        if not conditions.tree_rendered:
            return PruneVerdict.DEFER
        if policy == "Guarded" and conditions.mass_deletion:
            return PruneVerdict.HOLD
        # What is kept goes on serving, and its successor may be a nested Instance that waits to adopt it.
        if policy == "Guarded" and not (conditions.successors_healthy or kept):
            return PruneVerdict.WAIT
    return PruneVerdict.RETAIN if policy == "Never" or kept else PruneVerdict.DELETE


def final_verdict(candidate: PruneCandidate, policy: PrunePolicy) -> PruneVerdict:
    """What becomes of it once nothing stands in the way."""
    return prune_verdict(candidate, policy, PruneConditions())


def is_mass_deletion(deletions: int, inventory: int, wanted: int) -> bool:
    """Whether so much would be deleted, or the render is so empty, that it needs an approval."""
    return deletions > 0 and (wanted == 0 or (deletions > _MASS_DELETION_THRESHOLD and 2 * deletions > inventory))
