"""The health of a custom resource that has no rule, by what controllers usually write. The unfamiliar is healthy."""

from trimtab.health.conditions import NO_STATUS, LiveCondition, conditions_in, generation_in, not_observed, older
from trimtab.health.conventions import usual_conditions, usual_fields
from trimtab.health.conventions.usual_conditions import SUMMARIES, name_of
from trimtab.health.verdict import HEALTHY, Health, HealthState
from trimtab.model.identity import Obj
from trimtab.model.unstructured import mappings_in, nested_map

# Healthy, unless the CRD turns out to promise a status.
_WITHOUT_STATUS = Health(HealthState.CURRENT, NO_STATUS)
_OBSERVED = ("lastObservedGeneration", "reconciledGeneration", "lastReconciledGeneration")


def assess(obj: Obj) -> Health:
    status = nested_map(obj, "status")
    if not any(value not in (None, "", [], {}) for value in status.values()):
        return _WITHOUT_STATUS
    conditions = conditions_in(status)
    return _by_kstatus(obj, conditions) or _outdated(obj, conditions) or _by_usage(obj, conditions)


def _by_kstatus(obj: Obj, conditions: list[LiveCondition]) -> Health | None:
    """The verdict of `Stalled`, `Reconciling` and `Ready`.

    `Ready` sums up all else, so where it is there nothing else is read.
    """
    named = {each.type.lower(): each for each in conditions}
    if (stalled := named.get("stalled")) and stalled.is_true:
        return older(obj, stalled.generation) or stalled.to_health(HealthState.FAILED, "Stalled", "is stalled")
    if (reconciling := named.get("reconciling")) and reconciling.is_true:
        return reconciling.to_health(HealthState.IN_PROGRESS, "Reconciling", "is being reconciled")
    ready = named.get("ready", LiveCondition("Ready"))
    if ready.status in ("False", "Unknown"):
        return ready.to_health(HealthState.IN_PROGRESS, "NotReady", "is not ready")
    return (older(obj, ready.generation) or HEALTHY) if ready.is_true else None


def _outdated(obj: Obj, conditions: list[LiveCondition]) -> Health | None:
    """A verdict if the conditions describe an earlier generation.

    A condition such as `Initialized` is written once, so beside the summaries only the newest counts.
    """
    observed = [generation_in(each.generation) for each in conditions if name_of(each) in SUMMARIES]
    observed.append(max((generation_in(each.generation) or 0 for each in conditions), default=0))
    observed += [generation_in(nested_map(obj, "status").get(key)) for key in _OBSERVED]
    return older(obj, min(filter(None, observed), default=None))


def _by_usage(obj: Obj, conditions: list[LiveCondition]) -> Health:
    status = nested_map(obj, "status")
    if nested_map(obj, "spec").get("replicas") == 0:
        conditions = [each for each in conditions if not name_of(each).endswith("available")]
    found = [*usual_conditions.assess_whole(conditions), *usual_fields.assess_whole(obj)]
    # The Gateway API's routes and policies have conditions for each object that they attach to.
    found += _about_members(obj, [*mappings_in(status, "parents"), *mappings_in(status, "ancestors")])
    if not (usual_conditions.reports_success(conditions) or usual_fields.reports_success(status)):
        found += [*usual_conditions.assess_parts(conditions), *usual_fields.assess_parts(status)]
        found += (
            each._replace(state=HealthState.IN_PROGRESS) for each in _about_members(obj, usual_fields.parts(status))
        )
    return min(found, key=lambda each: each.state is not HealthState.FAILED, default=HEALTHY)


def _about_members(obj: Obj, members: list[Obj]) -> list[Health]:
    """The verdict on the members of a list, such as a route's parents.

    By their own conditions. A member that is outdated while others are not is one that nobody has removed.
    """
    lists = [conditions for conditions in map(conditions_in, members) if conditions]
    current = [conditions for conditions in lists if not _outdated(obj, conditions)]
    if lists and not current:
        return [not_observed(obj)]
    return [health for conditions in current for health in usual_conditions.assess_whole(conditions)]
