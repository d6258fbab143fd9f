"""The Dependencies Action."""

from dataclasses import replace

from trimtab.health.checks import HealthRules, validate_ready_rule
from trimtab.health.conditions import find_condition
from trimtab.health.verdict import Health
from trimtab.kube.errors import ApiError
from trimtab.model import kinds, names
from trimtab.model.api.spec import Dependency, InstanceSpec
from trimtab.model.api.status import ReadFiles
from trimtab.model.derived.dependencies import declared_dependencies, dependency_ref
from trimtab.model.derived.git_refs import normalise_ref, normalise_url
from trimtab.model.derived.holds import hold_reason
from trimtab.model.derived.nested_reads import has_children, latest_entry
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj, Owner, Ref, annotations_of, group_of, labels_of
from trimtab.model.runtime.threads import run_in_thread_if
from trimtab.model.unstructured import nested_map
from trimtab.reconcile.action import Action
from trimtab.reconcile.request import Request
from trimtab.reconcile.result import DONE, Result
from trimtab.revisions.gates import ClosedGate, Gate, HeldCommitGate, SameCommitGate
from trimtab.sync.live.promised_status import with_promised_status

_MAX_VISITED = 100
# The steps of a dependency that is on its way. Naming each would cost every dependent a status write.
_UNDER_WAY = ("", Reason.DEPENDENCY_NOT_READY, Reason.PROGRESSING)


class Dependencies(Action):
    """Reads the objects in `dependsOn`, and holds back new revisions while one is not healthy."""

    async def run(self, request: Request) -> Result:
        reader, dependencies = request.state.dependency_reader, request.instance.spec.depends_on
        reader.begin(request.control_client)
        try:
            rules = await _compile_rules(request.instance.spec)
            gates = [await _check(request, dependency, rules) for dependency in dependencies]
            request.services.wait_graph.remove(request.instance.owner.ref)
            result = Result(gates=list(filter(None, gates)))
        except Failure as failure:
            # A dependency that is only unhealthy is no problem until a new revision has to wait for it.
            is_error = failure.retry or failure.reason is not Reason.DEPENDENCY_NOT_READY
            result = replace(Result.failed(failure) if is_error else DONE, gates=[ClosedGate(failure)])
        reader.end()
        return result


async def _compile_rules(spec: InstanceSpec) -> HealthRules:
    """The rules that dependencies are judged by. Raises Failure if one does not compile."""

    def compile_all() -> HealthRules:
        for index, dependency in enumerate(spec.depends_on):
            if dependency.ready:
                validate_ready_rule(dependency.ready, f"spec.dependsOn[{index}].ready", "")
        return HealthRules(spec.health_checks if spec.depends_on else ())

    return await run_in_thread_if(any(each.ready or spec.health_checks for each in spec.depends_on), compile_all)


async def _check(request: Request, dependency: Dependency, rules: HealthRules) -> Gate | None:
    """Raise unless the dependency is healthy. One that follows the same Git ref gives a gate for its commit."""
    ref = await _ref_of(request, dependency)
    obj = await request.state.dependency_reader.get_by_ref(ref, dependency.api_version)
    if obj is None:
        _record_wait(request, None)
        raise Failure(Reason.DEPENDENCY_NOT_READY, "does not exist yet", subject=ref)
    ref = Ref.of(obj)
    health = await rules.assess_off_loop(obj, dependency.ready)
    health = await _with_promised_status(request, obj, health)
    if health.healthy:
        same = ref.group_kind == kinds.INSTANCE and _follows_same_ref(request, obj)
        return _commit_gate(request, obj) if same else None
    _record_wait(request, ref if ref.group_kind == kinds.INSTANCE and _is_waiting(obj) else None)
    if ref.group_kind != kinds.INSTANCE:
        raise Failure(Reason.DEPENDENCY_NOT_READY, f"is not healthy yet: {health.message}", subject=ref)
    suspected = request.services.wait_graph.may_be_in_cycle(request.instance.owner.ref)
    if suspected and (cycle := await _find_cycle(request, obj, set())):
        path = " -> ".join(map(str, [request.instance.owner.ref, *cycle]))
        raise Failure(Reason.DEPENDENCY_NOT_READY, f"spec.dependsOn makes a cycle: {path}")
    # Its message is left out: each link of a chain would repeat all those before it.
    held = f", and is held: it is {reason.lower()}" if (reason := hold_reason(obj)) else ""
    why = "" if find_condition(obj, "Ready").reason in _UNDER_WAY else f" ({health.reason})"
    raise Failure(Reason.DEPENDENCY_NOT_READY, f"is not Ready yet{why}{held}", subject=ref)


def _commit_gate(request: Request, dependency: Obj) -> Gate:
    """The gate of a healthy Instance that follows the same Git ref."""
    ref, latest = Ref.of(dependency), latest_entry(dependency)
    if not (reason := hold_reason(dependency)):
        return SameCommitGate(ref, nested_map(dependency, "status", "source").get("digest"))
    compare = latest.get("reads") and names.INHERITED not in annotations_of(dependency) and not has_children(dependency)
    reads = ReadFiles.model_validate(latest["reads"]) if compare else None
    commit = nested_map(latest, "source").get("digest")
    return HeldCommitGate(ref, reason, commit, reads, request.state.render_task.same_files)


def _record_wait(request: Request, waiting_blocker: Ref | None) -> None:
    owner, dependencies = request.instance.owner, request.instance.spec.depends_on
    instances = {dependency_ref(each, owner.namespace) for each in dependencies if each.is_instance}
    request.services.wait_graph.add(owner.ref, instances, waiting_blocker)


def _is_waiting(instance: Obj) -> bool:
    return find_condition(instance, "Ready").reason == Reason.DEPENDENCY_NOT_READY


async def _with_promised_status(request: Request, obj: Obj, health: Health) -> Health:
    if request.services.destination.offline:
        return health
    try:
        return await with_promised_status(health, request.services.cluster.client, GroupKind.of(obj), obj["apiVersion"])
    except ApiError as error:
        raise error.to_failure(Reason.DEPENDENCY_NOT_READY, Ref.of(obj)) from None


async def _ref_of(request: Request, dependency: Dependency) -> Ref:
    kind = None if dependency.is_instance else await _kind_of(request, dependency)
    return dependency_ref(dependency, request.instance.owner.namespace, kind)


async def _kind_of(request: Request, dependency: Dependency) -> GroupKind:
    if dependency.api_version:
        return GroupKind(group_of(dependency.api_version), dependency.kind)
    found = [
        kind for kind in (await request.services.destination.capabilities()).namespaced if kind.kind == dependency.kind
    ]
    found = [kind for kind in found if not kinds.is_custom(kind.group)][:1] or found
    if len(found) > 1:
        message = f"spec.dependsOn: {dependency.kind} may be {' or '.join(map(str, sorted(found)))}. Give apiVersion."
        raise Failure(Reason.INVALID_SPEC, message)
    if not found:
        message = f"spec.dependsOn: the cluster has no kind {dependency.kind} yet"
        raise Failure(Reason.DEPENDENCY_NOT_READY, message, retry=True)
    return found[0]


async def _find_cycle(request: Request, obj: Obj, visited: set[Ref]) -> list[Ref] | None:
    """The Instances from this one to the Instance in hand, if each waits for the next and the account may read all."""
    ref = Ref.of(obj)
    if ref == request.instance.owner.ref:
        return [ref]
    if not _is_waiting(obj) or ref in visited or len(visited) >= _MAX_VISITED:
        return None
    visited.add(ref)
    for following in sorted(declared_dependencies(obj)):
        try:
            found = await request.state.dependency_reader.get_by_ref(following)
        except Failure:
            continue  # What the account may not read is none of its business.
        if found and (rest := await _find_cycle(request, found, visited)):
            return [ref, *rest]
    return None


def _follows_same_ref(request: Request, other: Obj) -> bool:
    own, theirs = request.instance.spec.git, nested_map(other, "spec", "git")
    if own is None or normalise_url(own.url) != normalise_url(theirs.get("url", "")):
        return False
    # Children are pinned to their parent's commit, and get a new one at slightly different times.
    inherited = names.INHERITED in request.instance.annotations and names.INHERITED in annotations_of(other)
    siblings = Owner.from_labels(request.instance.labels) == Owner.from_labels(labels_of(other))
    return normalise_ref(own.ref) == normalise_ref(theirs.get("ref")) or (inherited and siblings)
