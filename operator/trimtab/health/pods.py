"""Why a workload is not healthy, as its Pods and Events tell it."""

import re
from collections.abc import Iterator, Sequence

from trimtab.health.conditions import check_generation, check_terminating, find_condition
from trimtab.health.verdict import Health, in_progress
from trimtab.model.api.selector import LabelSelector
from trimtab.model.identity import GroupKind, Obj, Ref, labels_of
from trimtab.model.kinds import JOB
from trimtab.model.unstructured import nested_map

_REPLICATION_CONTROLLER = GroupKind("", "ReplicationController")

WORKLOADS = frozenset(
    {GroupKind("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")}
    | {_REPLICATION_CONTROLLER, JOB}
)

_STARTING = frozenset({"", "ContainerCreating", "PodInitializing"})
# The most telling first. Other reasons follow them.
_ORDER = (
    *("InvalidImageName", "ErrImageNeverPull", "ImagePullBackOff", "ErrImagePull", "CreateContainerConfigError"),
    *("OOMKilled", "CrashLoopBackOff", "CreateContainerError", "RunContainerError", "Error", "Unschedulable"),
)
_MAX_DETAIL_LENGTH = 500
_NEW_REPLICA_SET = re.compile(r'(?:ReplicaSet|replica set) "[^"]*-([^"-]+)"')


def pod_selector(workload: Obj) -> str | None:
    """The label selector of a workload's Pods. None for other kinds, and where the selector would match every Pod."""
    kind, selector = GroupKind.of(workload), nested_map(workload, "spec", "selector")
    if kind not in WORKLOADS:
        return None
    try:
        parsed = LabelSelector.model_validate(
            {"matchLabels": selector} if kind == _REPLICATION_CONTROLLER else selector
        )
    except ValueError:
        return None
    return str(parsed) or None


def diagnose_pods(pods: Sequence[Obj]) -> Health | None:
    """The most telling cause, from the newest Pod that has it. Always in progress: the workload may yet recover."""
    staying = [pod for pod in pods if not pod["metadata"].get("deletionTimestamp")]
    staying.sort(key=lambda pod: (pod["metadata"].get("creationTimestamp") or "", _name(pod)), reverse=True)
    causes = (cause for pod in staying for cause in _causes(pod))
    return min(causes, key=lambda cause: (*_ORDER, cause.reason).index(cause.reason), default=None)


def workload_cause(workload: Obj, pods: Sequence[Obj]) -> Health | None:
    """Why a workload is not healthy.

    A Pod of an earlier revision is never blamed for a fault that the template may no longer have.
    """
    if workload["kind"] == JOB.kind:
        return diagnose_pods(pods)
    if check_generation(workload, nested_map(workload, "status").get("observedGeneration")):
        return None
    old = [pod for pod in pods if _is_old(workload, pod)]
    current = [pod for pod in pods if not _is_old(workload, pod)]
    return diagnose_pods(current) or _blocker(workload, old) or _unready(current) or _lingering(pods)


def diagnose_events(events: Sequence[Obj]) -> Health | None:
    """Why Pods could not be created at all: a quota, or admission."""
    refusals = (each for each in events if each.get("type") == "Warning" and each.get("reason") == "FailedCreate")
    newest = max(refusals, key=_last_seen, default=None)
    return in_progress("FailedCreate", _detail(newest.get("message")) or "cannot create its Pods") if newest else None


def _is_old(workload: Obj, pod: Obj) -> bool:
    if workload["kind"] == "StatefulSet":
        partition = nested_map(workload, "spec", "updateStrategy", "rollingUpdate").get("partition") or 0
        first = nested_map(workload, "spec", "ordinals").get("start") or 0
        ordinal = pod["metadata"].get("name", "").rpartition("-")[2]
        is_due = ordinal.isdecimal() and int(ordinal) >= first + partition
        wanted, label = is_due and nested_map(workload, "status").get("updateRevision"), "controller-revision-hash"
    elif workload["kind"] == "DaemonSet":
        wanted = nested_map(workload, "metadata", "annotations").get("deprecated.daemonset.template.generation")
        label = "pod-template-generation"
    else:
        # Only the words of this condition name a Deployment's new ReplicaSet, and they save listing those.
        named = _NEW_REPLICA_SET.search(find_condition(workload, "Progressing").message)
        wanted, label = named and named[1], "pod-template-hash"
    return bool(wanted) and labels_of(pod).get(label, wanted) != wanted


def _blocker(workload: Obj, old: Sequence[Obj]) -> Health | None:
    """The old Pod that holds up a StatefulSet's update, as a cause.

    An ordered StatefulSet replaces no Pod until all are ready, not even the one that never will be.
    """
    if workload["kind"] != "StatefulSet" or nested_map(workload, "spec").get("podManagementPolicy") == "Parallel":
        return None
    broken = next(filter(_is_unready, old), None)
    if broken is None:
        return None
    meta = broken["metadata"]
    proviso = "The" if diagnose_pods([broken]) else "If it stays so, the"  # It may only be starting.
    return in_progress(
        "StuckOnOldPod",
        f"{_name(broken)} is of an earlier revision, and is not replaced while it is not ready. "
        f"{proviso} Pod has to be deleted: kubectl delete pod -n {meta.get('namespace')} {meta.get('name')}",
    )


def _unready(pods: Sequence[Obj]) -> Health | None:
    """The cause for a Pod that is only not ready.

    A Pod with no fault of its own, such as one whose readiness probe fails. The workload's reason stands.
    """
    pod = min(filter(_is_unready, pods), key=_name, default=None)
    if pod is None:
        return None
    phase = nested_map(pod, "status").get("phase") or "Pending"
    detail = _detail(find_condition(pod, "Ready").message)
    return in_progress("", f"{_name(pod)} is {phase} and not ready" + (f": {detail}" if detail else ""))


def _lingering(pods: Sequence[Obj]) -> Health | None:
    """The old Pod that has yet to stop, as a cause.

    A StatefulSet, and a Deployment that recreates, start no new Pod until the old one has gone.
    """
    pod = min((each for each in pods if each["metadata"].get("deletionTimestamp")), key=_name, default=None)
    leaving = pod and check_terminating(pod)
    return in_progress("", f"{_name(pod)} {leaving.message}") if pod and leaving else None


def _is_unready(pod: Obj) -> bool:
    return not (pod["metadata"].get("deletionTimestamp") or find_condition(pod, "Ready").is_true)


def _causes(pod: Obj) -> Iterator[Health]:
    status = nested_map(pod, "status")
    if status.get("phase") == "Succeeded" or find_condition(pod, "Ready").is_true:
        return
    scheduled = find_condition(pod, "PodScheduled")
    if scheduled.status == "False":
        yield _cause(_name(pod), scheduled.reason or "Unschedulable", scheduled.message)
    if status.get("phase") == "Failed" and status.get("reason"):
        yield _cause(_name(pod), status["reason"], status.get("message"))
    for field, word in (("initContainerStatuses", "init container"), ("containerStatuses", "container")):
        for container in status.get(field) or ():
            yield from _container_causes(f"{_name(pod)}, {word} {container.get('name')}", container)


def _container_causes(subject: str, container: Obj) -> Iterator[Health]:
    held, ended = nested_map(container, "state", "waiting"), nested_map(container, "state", "terminated")
    last = nested_map(container, "lastState", "terminated")
    if held.get("reason") == "CrashLoopBackOff" and last:
        # The kubelet's own message only counts the seconds of the back-off.
        yield _cause(subject, "CrashLoopBackOff", last.get("reason"), _exit(last), last.get("message"))
    elif held.get("reason", "") not in _STARTING:
        yield _cause(subject, held["reason"], held.get("message"))
    elif ended.get("exitCode"):
        yield _cause(subject, ended.get("reason") or "Error", _exit(ended), ended.get("message"))


def _cause(subject: str, reason: str, *details: str | None) -> Health:
    return in_progress(reason, ": ".join(filter(None, (subject, reason, *map(_detail, details)))))


def _exit(terminated: Obj) -> str:
    return f"exit code {terminated.get('exitCode', 0)}"


def _detail(text: str | None) -> str:
    return " ".join((text or "").split())[:_MAX_DETAIL_LENGTH]


def _name(pod: Obj) -> str:
    """A Pod as messages write it. Items of a list come without `kind`."""
    return str(Ref("", "Pod", pod["metadata"].get("namespace", ""), pod["metadata"].get("name", "")))


def _last_seen(event: Obj) -> str:
    times = (nested_map(event, "series").get("lastObservedTime"), event.get("lastTimestamp"), event.get("eventTime"))
    return str(next(filter(None, times), nested_map(event, "metadata").get("creationTimestamp") or ""))
