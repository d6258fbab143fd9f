"""The health of the built-in kinds that run Pods."""

from trimtab.health.conditions import NOT_TO_WAIT, find_condition, not_observed
from trimtab.health.pods import diagnose_pods
from trimtab.health.verdict import HEALTHY, Health, HealthState, failed, in_progress
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_map

_NO_DEADLINE = 2**31 - 1
_COUNTS = {
    "replicas": "created",
    "currentNumberScheduled": "created",
    "updatedReplicas": "updated",
    "updatedNumberScheduled": "updated",
    "currentReplicas": "current",
    "fullyLabeledReplicas": "labelled",
    "readyReplicas": "ready",
    "numberReady": "ready",
    "availableReplicas": "available",
    "numberAvailable": "available",
}


def deployment(obj: Obj) -> Health:
    progressing = find_condition(obj, "Progressing")
    lag = _too_few_pods(obj, "replicas", "updatedReplicas") or _old_pods(obj) or _too_many_pods(obj)
    lag = _replica_failure(obj) or lag or _too_few_pods(obj, "availableReplicas", "readyReplicas")
    if lag and nested_map(obj, "spec").get("paused") and _too_few_pods(obj, "updatedReplicas"):
        return in_progress("Paused", f"is paused, with {lag.message}. Resume it, or {NOT_TO_WAIT}")
    if progressing.reason == "ProgressDeadlineExceeded":
        return failed(progressing.reason, "made no progress within its deadline" + (f": {lag.message}" if lag else ""))
    if lag:
        return lag
    # Without a deadline, the controller never writes the Progressing condition.
    timed = nested_map(obj, "spec").get("progressDeadlineSeconds", _NO_DEADLINE) != _NO_DEADLINE
    if timed and progressing.reason not in ("NewReplicaSetAvailable", "DeploymentPaused"):
        return in_progress("RollingOut", "the new ReplicaSet is not available yet")
    available = find_condition(obj, "Available")
    return (
        HEALTHY
        if available.is_true
        else available.to_health(HealthState.IN_PROGRESS, "Unavailable", "is not available yet")
    )


def stateful_set(obj: Obj) -> Health:
    strategy, status = nested_map(obj, "spec", "updateStrategy"), nested_map(obj, "status")
    if strategy.get("type") == "OnDelete":
        return HEALTHY
    if lag := _too_few_pods(obj, "replicas", "readyReplicas") or _too_many_pods(obj):
        return lag
    partition = nested_map(strategy, "rollingUpdate").get("partition")
    if partition is not None:
        return _too_few_pods(obj, "updatedReplicas", wanted=_replicas(obj) - partition) or HEALTHY
    if status.get("currentRevision") != status.get("updateRevision"):
        return _too_few_pods(obj, "updatedReplicas") or in_progress("RollingOut", "the new revision is not current yet")
    return _too_few_pods(obj, "currentReplicas") or HEALTHY


def daemon_set(obj: Obj) -> Health:
    status = nested_map(obj, "status")
    if "observedGeneration" not in status:
        return not_observed(obj)
    counts = ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady")
    wanted = status.get("desiredNumberScheduled", 0)
    outdated = _too_few_pods(obj, "updatedNumberScheduled", wanted=wanted)
    if outdated and nested_map(obj, "spec", "updateStrategy").get("type") == "OnDelete":
        advice = f"with the strategy OnDelete, no Pod is replaced by itself. Delete the old Pods, or {NOT_TO_WAIT}"
        return _too_few_pods(obj, counts[0], wanted=wanted) or in_progress("OnDelete", f"{outdated.message}: {advice}")
    return _too_few_pods(obj, *counts, wanted=wanted) or HEALTHY


def replica_set(obj: Obj) -> Health:
    lag = _replica_failure(obj) or _too_few_pods(obj, "fullyLabeledReplicas", "availableReplicas", "readyReplicas")
    return lag or _too_many_pods(obj) or HEALTHY


def job(obj: Obj) -> Health:
    if find_condition(obj, "Complete").is_true:
        return HEALTHY
    if (failure := find_condition(obj, "Failed")).is_true:
        return failure.to_health(HealthState.FAILED, "Failed", "has failed")
    if nested_map(obj, "spec").get("suspend"):
        return in_progress("Suspended", f"is suspended. Resume it, or {NOT_TO_WAIT}")
    if nested_map(obj, "spec").get("parallelism") == 0:
        return in_progress("Suspended", f"runs no Pod, as its parallelism is 0. Raise that, or {NOT_TO_WAIT}")
    active, succeeded, failures = (nested_map(obj, "status").get(key, 0) for key in ("active", "succeeded", "failed"))
    return in_progress("Incomplete", f"is not complete: {active} Pods active, {succeeded} succeeded, {failures} failed")


def pod(obj: Obj) -> Health:
    phase = nested_map(obj, "status").get("phase")
    if phase == "Succeeded" or (phase == "Running" and find_condition(obj, "Ready").is_true):
        return HEALTHY
    cause = diagnose_pods([obj])
    if phase == "Failed":
        return failed(cause.reason, cause.message) if cause else failed("Failed", "has failed")
    if cause and cause.reason == "CrashLoopBackOff":
        return failed(cause.reason, cause.message)
    return cause or in_progress("NotReady", f"is {phase or 'Pending'} and not ready")


def _replicas(obj: Obj) -> int:
    return int(nested_map(obj, "spec").get("replicas", 1))


def _too_few_pods(obj: Obj, *counts: str, wanted: int | None = None) -> Health | None:
    """The first of these counts in the status that is too low."""
    status, wanted = nested_map(obj, "status"), _replicas(obj) if wanted is None else wanted
    for count in counts:
        if status.get(count, 0) < wanted:
            return in_progress("RollingOut", f"{status.get(count, 0)}/{wanted} Pods {_COUNTS[count]}")
    return None


def _old_pods(obj: Obj) -> Health | None:
    """The verdict while a workload still has old Pods.

    A rolling update keeps old Pods until the new ones are available, so it is the new ones that it waits for.
    """
    status = nested_map(obj, "status")
    total, updated = status.get("replicas", 0), status.get("updatedReplicas", 0)
    if total > updated and status.get("availableReplicas", 0) < total:
        return in_progress("RollingOut", "its new Pods are not all available, so old ones keep running")
    return None


def _too_many_pods(obj: Obj) -> Health | None:
    extra = nested_map(obj, "status").get("replicas", 0) - _replicas(obj)
    return in_progress("RollingOut", f"old Pods have yet to stop: {extra}") if extra > 0 else None


def _replica_failure(obj: Obj) -> Health | None:
    failure = find_condition(obj, "ReplicaFailure")
    return (
        failure.to_health(HealthState.IN_PROGRESS, "ReplicaFailure", "cannot create its Pods")
        if failure.is_true
        else None
    )
