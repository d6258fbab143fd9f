"""Reads the files and finds what is wrong with them, all at once and before anything is written."""

from collections.abc import Iterator, Sequence

from trimtab.commands.diff.cluster_differ import ClusterDiffer, PlannedInstance
from trimtab.commands.expansion.expand import ExpansionNode, expand
from trimtab.commands.expansion.instance_tree import LOCAL_KINDS, TRIMTAB_KINDS
from trimtab.commands.expansion.reader import kinds_defined_in
from trimtab.commands.expansion.rules import desired_object_of, notifier_faults, raise_masked
from trimtab.commands.local.expected_tree import ExpectedTree
from trimtab.commands.local.request import ApplyObserver, ApplyRequest
from trimtab.commands.records import InstanceRecords
from trimtab.kube.errors import ApiError, UnknownKind
from trimtab.model import kinds
from trimtab.model.errors import Failure, Reason
from trimtab.model.graph import GraphWalk
from trimtab.model.identity import GroupKind, Obj, Owner, Ref
from trimtab.model.masking import Masker
from trimtab.model.unstructured import nested_get
from trimtab.reconcile.services import Services
from trimtab.store.interface import StoreProvider
from trimtab.sync.backends import driver
from trimtab.sync.desired.order import plan_order

_TEMPORARY_REASONS = (Reason.DEPENDENCY_NOT_READY, Reason.FORBIDDEN, Reason.CLUSTER_UNREACHABLE)


async def run_preflight(
    services: Services, request: ApplyRequest, given: Sequence[Obj], masker: Masker
) -> ExpectedTree:
    """Expand and check the files, and return the tree that the run should come to.

    Raises one `Failures` with every fault that applying something else first would not cure.
    """
    nodes = await _expand(services, given, masker)
    faults = [*_check_objects(services, given), *(fault for node in nodes for fault in _permanent_failures(node))]
    if not services.destination.offline and not any(node.failure for node in nodes):
        faults += await _check_kinds(services, given, [obj for node in nodes for obj in node.rendered.values()])
    faults += notifier_faults([*given, *(obj for node in nodes for obj in node.rendered.values())])
    raise_masked(faults, masker)
    return ExpectedTree(
        declarations={node.ref: node.declaration for node in nodes},
        parents={node.ref: node.parent or request.owner.ref for node in nodes},
        unrendered_providers=await _stored_providers(services.stores, [node.ref for node in nodes if node.failure]),
        given=set(map(Ref.of, given)),
        rendered={ref for node in nodes for ref in node.rendered},
    )


async def _expand(services: Services, given: Sequence[Obj], masker: Masker) -> list[ExpansionNode[PlannedInstance]]:
    """Expand the Instances among the files, as `diff` does.

    One whose inputs have not changed is not rendered for this.

    One whose inputs have not changed is not rendered for this.
    """
    if not any(GroupKind.of(obj) in TRIMTAB_KINDS for obj in given):
        return []
    records = InstanceRecords(services.cluster.client, services.stores)
    with ClusterDiffer(services, records, masker, ApplyObserver().warn, local=True) as differ:
        return await expand(given, await services.destination.capabilities(), differ, services.sources)


def _permanent_failures(node: ExpansionNode[PlannedInstance]) -> Iterator[Failure]:
    """The node's failures that applying other objects first cannot cure."""
    waits = node.reader.empty_queries or any(
        nested_get(node.declaration, "spec", key) for key in ("dependsOn", "lookups")
    )
    for fault in () if node.is_refused else node.failures:
        if fault.reason is Reason.OWNERSHIP_CONFLICT:
            message = (
                "exists in the cluster, so it is an operator's. Change it with kubectl, or take it out of the files."
            )
            yield fault.with_message(message)
        elif fault.reason is Reason.INVALID_SPEC or not (waits or fault.reason in _TEMPORARY_REASONS):
            yield fault


def _check_objects(services: Services, given: Sequence[Obj]) -> Iterator[Failure]:
    """What the set's own render would refuse."""
    described, driven = [], services.destination.scheme.kinds
    for obj in given:
        try:
            described.append(desired_object_of(obj))
            if GroupKind.of(obj) in driven:
                driver.parse_driver_manifest(services.destination.scheme, obj)
        except Failure as fault:
            yield fault
    try:
        if len(described) == len(given):
            plan_order([desired for desired in described if not desired.hook])
    except Failure as fault:
        yield fault


async def _check_kinds(services: Services, given: Sequence[Obj], rendered: Sequence[Obj]) -> list[Failure]:
    """A failure for each kind that the cluster lacks, unless this run may bring it."""
    coming = {(each.api_version, each.kind) for each in kinds_defined_in([*given, *rendered])}
    # An object in a later wave, or one that names what it needs, may have its kind from a controller that starts first.
    patient = {Ref.of(obj) for obj in given if _waits(obj)}
    examples = {(obj["apiVersion"], obj["kind"]): obj for obj in reversed(given) if Ref.of(obj) not in patient}
    faults = []
    for (api_version, _), obj in sorted(each for each in examples.items() if each[0] not in coming):
        try:
            if GroupKind.of(obj) not in (*LOCAL_KINDS, *services.destination.scheme.kinds):
                await services.cluster.discovery.resource(GroupKind.of(obj), api_version)
        except ApiError as error:
            if isinstance(error, UnknownKind):
                faults.append(error.to_failure(Reason.INVALID_SPEC, Ref.of(obj), "`trimtab kinds` lists the drivers."))
    return faults


def _waits(obj: Obj) -> bool:
    try:
        desired = desired_object_of(obj)
    except Failure:
        return False
    return desired.wave > 0 or bool(desired.depends_on)


async def _stored_providers(stores: StoreProvider, start: Sequence[Ref]) -> set[Ref]:
    """The providers that these Instances, and those nested in them, held after the last run."""
    walk = GraphWalk(start)
    for ref in walk:
        if ref.group_kind == kinds.INSTANCE and (inventory := await stores.peek(Owner(ref.namespace, ref.name))):
            here = () if inventory.cluster else inventory.entries
            walk.add(each for each in here if each.group_kind in TRIMTAB_KINDS)
    return {ref for ref in walk.found - set(start) if ref.group_kind == kinds.INPUT_PROVIDER}
