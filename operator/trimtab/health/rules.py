"""The health of any object: kstatus's rules, but where kstatus calls healthy what users do not, or the reverse."""

from collections.abc import Callable

from trimtab.health import catalogue, workloads
from trimtab.health.conditions import (
    check_generation,
    check_status_current,
    check_terminating,
    find_condition,
    not_observed,
)
from trimtab.health.conventions import by_convention
from trimtab.health.verdict import HEALTHY, Health, HealthState, failed, in_progress
from trimtab.model import kinds
from trimtab.model.errors import Reason
from trimtab.model.identity import GroupKind, Obj, annotations_of
from trimtab.model.unstructured import nested_map

_SELECTED_NODE = "volume.kubernetes.io/selected-node"


def assess(obj: Obj) -> Health:
    kind = GroupKind.of(obj)
    if not needs_status(kind):
        return check_terminating(obj) or HEALTHY
    if rule := catalogue.rule_for(kind):
        return check_status_current(obj) or catalogue.assess(rule, obj)
    return check_status_current(obj) or (_built_in(kind, obj) if kind in _RULES else by_convention.assess(obj))


def rule_name(obj: Obj) -> str:
    """What `assess` goes by."""
    kind = GroupKind.of(obj)
    if rule := catalogue.rule_for(kind):
        return rule.origin
    return "built-in" if kind in _RULES or not kinds.is_custom(kind.group) else "conventions"


def needs_status(kind: GroupKind) -> bool:
    """Whether `assess` reads more of an object of this kind than its metadata."""
    return kind in _RULES or kinds.is_custom(kind.group) or catalogue.rule_for(kind) is not None


def awaits_consumer(claim: Obj, storage_class: Obj | None) -> bool:
    """Whether a claim is unbound only because no Pod uses it yet. Such a claim counts as healthy."""
    return (
        (storage_class or {}).get("volumeBindingMode") == "WaitForFirstConsumer"
        and nested_map(claim, "status").get("phase", "Pending") == "Pending"
        and not nested_map(claim, "spec").get("volumeName")
        and _SELECTED_NODE not in annotations_of(claim)
    )


def _built_in(kind: GroupKind, obj: Obj) -> Health:
    """Judge an object of a built-in kind.

    These rules rely on the types that the API server enforces, which an object from a file may not have.
    """
    try:
        return _RULES[kind](obj)
    except (AttributeError, TypeError, ValueError):
        return in_progress("Malformed", f"has a field of a type that no {kind.kind} has")


def _trimtab_resource(obj: Obj) -> Health:
    """Judge an Instance or InputProvider by its Ready condition, so that a cause rolls up to its parent."""
    ready = find_condition(obj, "Ready")
    if not ready.status or check_generation(obj, ready.generation):
        return not_observed(obj)
    if ready.is_true:
        return HEALTHY
    state = HealthState.FAILED if find_condition(obj, "Stalled").is_true else HealthState.IN_PROGRESS
    return ready.to_health(state, "NotReady", "is not ready")


def _notifier(obj: Obj) -> Health:
    """Judge a Notifier by its Ready condition, except that a receiver which is down holds up no rollout."""
    ready = find_condition(obj, "Ready")
    undelivered = ready.reason == Reason.DELIVERY_FAILED and not check_generation(obj, ready.generation)
    return HEALTHY if undelivered else _trimtab_resource(obj)


def _crd(obj: Obj) -> Health:
    if (accepted := find_condition(obj, "NamesAccepted")).status == "False":
        return accepted.to_health(HealthState.FAILED, "NamesNotAccepted", "its names are not accepted")
    established = find_condition(obj, "Established")
    if established.status == "False" and established.reason != "Installing":
        return established.to_health(HealthState.FAILED, "NotEstablished", "cannot be established")
    return HEALTHY if established.is_true else in_progress("Installing", "is not established yet")


def _api_service(obj: Obj) -> Health:
    available = find_condition(obj, "Available")
    return (
        HEALTHY
        if available.is_true
        else available.to_health(HealthState.IN_PROGRESS, "Unavailable", "is not available yet")
    )


def _volume_claim(obj: Obj) -> Health:
    phase = nested_map(obj, "status").get("phase")
    if phase == "Lost":
        return failed("Lost", "has lost its volume")
    return HEALTHY if phase == "Bound" else in_progress("Unbound", "is not bound to a volume yet")


# A Service has no row. kstatus asks only for its cluster IP, which the API server assigns as it creates the Service.
_RULES: dict[GroupKind, Callable[[Obj], Health]] = {
    GroupKind("apps", "Deployment"): workloads.deployment,
    GroupKind("apps", "StatefulSet"): workloads.stateful_set,
    GroupKind("apps", "DaemonSet"): workloads.daemon_set,
    GroupKind("apps", "ReplicaSet"): workloads.replica_set,
    GroupKind("", "ReplicationController"): workloads.replica_set,
    kinds.JOB: workloads.job,
    kinds.POD: workloads.pod,
    GroupKind("", "PersistentVolumeClaim"): _volume_claim,
    GroupKind("policy", "PodDisruptionBudget"): lambda _: HEALTHY,  # Once its generation is observed.
    GroupKind("apiregistration.k8s.io", "APIService"): _api_service,
    kinds.CRD: _crd,
    kinds.INSTANCE: _trimtab_resource,
    kinds.INPUT_PROVIDER: _trimtab_resource,
    kinds.NOTIFIER: _notifier,
}
