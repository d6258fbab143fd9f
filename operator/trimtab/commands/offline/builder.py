"""The objects that a tree of files comes to, with no cluster."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.commands.expansion.expand import ExpansionNode, expand
from trimtab.commands.expansion.instance_tree import LOCAL_KINDS, by_ref
from trimtab.commands.expansion.reader import describe_query, kinds_defined_by, kinds_defined_in, with_kinds
from trimtab.commands.expansion.rules import desired_object_of, notifier_faults, raise_masked
from trimtab.commands.offline.built_in_kinds import find_unserved
from trimtab.commands.offline.expander import BuiltInstance, OfflineExpander, RenderCache
from trimtab.commands.offline.missing import Skipped
from trimtab.model import kinds
from trimtab.model.api.openapi.crd import crds
from trimtab.model.encoding.digest import canonical_json
from trimtab.model.errors import Failure, Failures, Reason
from trimtab.model.identity import GroupKind, Obj, Ref, group_of
from trimtab.model.limits import Limits
from trimtab.model.masking import Masker
from trimtab.model.reader import Capabilities
from trimtab.model.runtime.programs import RegisteredPrograms
from trimtab.model.unstructured import nested_get
from trimtab.render.decryption.keyring import DecryptionSettings
from trimtab.render.manifest import map_collecting_failures
from trimtab.render.pipeline import RenderPipeline
from trimtab.sources.manager import SourceManager
from trimtab.sync.desired.order import plan_order
from trimtab.sync.ssa import nulls


@dataclass(frozen=True)
class ObjectGroup:
    """The objects of one Instance, or those that the files hold themselves."""

    owner: Ref | None
    """None for the files' own objects."""
    objects: list[Obj]
    """In the order of applying, and then hooks."""
    secrets_read: Masker = field(default_factory=Masker)
    """What it and its ancestors read from Secrets."""


@dataclass(frozen=True)
class BuildResult:
    """All that a build has rendered."""

    groups: list[ObjectGroup]
    secrets: Masker
    """All that was read from a Secret, or stands in one."""
    declarations: dict[Ref, Obj]
    parents: dict[Ref, Ref | None]
    skipped: set[Ref]
    """The Instances and providers that `--allow-missing` has left out."""


@dataclass(frozen=True)
class OfflineBuilder:
    """Renders a tree of files with no cluster.

    Its `renders` may be shared between builds, so that equal inputs give equal random values.
    """

    sources: SourceManager
    limits: Limits
    cluster: Capabilities
    namespace: str
    warn: Callable[[str], None]
    renders: RenderCache = field(default_factory=dict)
    allow_missing: bool = False
    programs: RegisteredPrograms = field(default_factory=dict)
    decryption: DecryptionSettings | None = None

    async def build(self, paths: Sequence[str | Path], *, baseline: bool = False) -> BuildResult:
        """Render the files.

        All that is wrong is one `Failures`. A `baseline` may have wrong kinds, for a change may mend them.
        """
        renderer = RenderPipeline(self.sources, self.limits, programs=self.programs, decryption=self.decryption)
        secrets = Masker()
        given = await renderer.read_paths(
            paths, self.cluster, secrets, namespace=self.namespace, warn=self.warn, keep_status=True
        )
        expander = OfflineExpander(
            renderer, self.sources, self.cluster, by_ref(given), secrets, self.renders, self.allow_missing
        )
        nodes = await expand(given, self.cluster, expander, self.sources)
        skipped = _skipped(nodes)
        raise_masked([fault for node in nodes if node.ref not in skipped for fault in node.failures], secrets)
        groups = list(_groups(given, nodes))
        finish = _AsApplied([obj for group in groups for obj in group.objects], self.cluster)
        if not baseline:
            self._check_kinds(groups, finish.cluster, secrets)
            raise_masked(
                list(notifier_faults([*given, *(obj for node in nodes for obj in node.rendered.values())])), secrets
            )
        groups = map_collecting_failures(
            groups, lambda group: ObjectGroup(group.owner, finish(group), group.secrets_read)
        )
        warnings = [each for node in nodes if node.ref not in skipped for each in self._warnings(node)]
        warnings += [f"{ref} is skipped, with all that it would render: {cause}" for ref, cause in skipped.items()]
        for warning in (*warnings, *_ownership_warnings(groups)):
            self.warn(secrets.mask(warning))
        declarations, parents = (
            {node.ref: node.declaration for node in nodes},
            {node.ref: node.parent for node in nodes},
        )
        return BuildResult(groups, secrets, declarations, parents, set(skipped))

    def _check_kinds(self, groups: Sequence[ObjectGroup], cluster: Capabilities, secrets: Masker) -> None:
        faults = []
        for group in groups:
            for failure, certain in find_unserved(group.objects, cluster):
                fault = Failure(failure.reason, str(failure), subject=group.owner) if group.owner else failure
                if certain:
                    faults.append(fault)
                else:
                    self.warn(secrets.mask(str(fault)))
        raise_masked(faults, secrets)

    def _warnings(self, node: ExpansionNode[BuiltInstance]) -> Iterator[str]:
        accounted_for = node.result.accounted_for if node.result else ()
        for query in node.reader.empty_queries:
            if Ref(group_of(query.api_version), query.kind, query.namespace or "", query.name) in accounted_for:
                continue
            missing = describe_query(query, node.reader.capabilities(self.cluster))
            yield f"{node.ref}: found no {missing}. If the cluster has that, add its file as another PATH."
        if node.result:
            yield from (f"{node.ref}: {warning}" for warning in node.result.warnings)
            if not node.result.objects:
                yield f"{node.ref}: renders no objects"


def _skipped(nodes: Sequence[ExpansionNode[BuiltInstance]]) -> dict[Ref, str]:
    """Why each Instance or provider is left out: it lacks an input, or it reads a provider that does."""
    causes = {node.ref: node.failure.message for node in nodes if isinstance(node.failure, Skipped)}
    for node in nodes:
        awaited = [each.ref for each in Failures([node.failure]).each] if node.failure else []
        if awaited and all(ref and ref.group_kind == kinds.INPUT_PROVIDER and ref in causes for ref in awaited):
            causes[node.ref] = f"it takes its inputs from {awaited[0]}"
    return causes


def _groups(given: Sequence[Obj], nodes: Sequence[ExpansionNode[BuiltInstance]]) -> Iterator[ObjectGroup]:
    """The objects, by the Instance that renders them.

    A file's Instances, providers and Notifiers are declarations, which nobody creates unless an Instance renders them.
    """
    rendered = {ref for node in nodes for ref in node.rendered}
    own = [obj for obj in given if Ref.of(obj) not in rendered and GroupKind.of(obj) not in LOCAL_KINDS]
    if own:
        yield ObjectGroup(None, own)
    read: dict[Ref | None, Masker] = {None: Masker()}
    for node in nodes:
        if node.result:
            read[node.ref] = Masker()
            read[node.ref].merge(read[node.parent])
            read[node.ref].merge(node.result.secrets_read)
            yield ObjectGroup(node.ref, node.result.objects, read[node.ref])


class _AsApplied:
    """What is done to objects as they are applied, where that depends on the CRDs of the whole tree."""

    def __init__(self, everything: Sequence[Obj], cluster: Capabilities) -> None:
        self._crds = [obj for obj in everything if GroupKind.of(obj) == kinds.CRD]
        self.cluster = with_kinds(cluster, kinds_defined_in(self._crds))

    def __call__(self, group: ObjectGroup) -> list[Obj]:
        try:
            return _in_apply_order([self._as_applied(obj) for obj in group.objects])
        except Failure as failure:
            each = Failures([failure]).each
            raise Failures([Failure(one.reason, str(one), subject=group.owner or "") for one in each]) from None

    def _as_applied(self, obj: Obj) -> Obj:
        kind = GroupKind.of(obj)
        applied = {key: value for key, value in obj.items() if key != "status"}
        if not self.cluster.namespaced.get(kind, True):
            applied["metadata"] = {key: value for key, value in obj["metadata"].items() if key != "namespace"}
        if kinds.is_custom(kind.group) and nulls.has_null(applied) and (schema := self._schema(obj)):
            applied = copy.deepcopy(applied)
            nulls.drop_typed_nulls(applied, schema)
        return applied

    def _schema(self, obj: Obj) -> Obj | None:
        for crd in crds() if GroupKind.of(obj) in LOCAL_KINDS else self._crds:
            if any((each.api_version, each.kind) == (obj["apiVersion"], obj["kind"]) for each in kinds_defined_by(crd)):
                versions = [
                    each
                    for each in nested_get(crd, "spec", "versions")
                    if nested_get(each, "name") and nested_get(each, "schema")
                ]
                return nulls.schema_of({"spec": {"versions": versions}}, obj["apiVersion"])
        return None


def _in_apply_order(objects: Sequence[Obj]) -> list[Obj]:
    """The objects in the order of applying, and then hooks. It refuses what the operator's planner would."""
    described = map_collecting_failures(objects, lambda obj: (desired_object_of(obj), obj))
    steps = plan_order([item for item, _ in described if not item.hook])
    plain = sorted((each for each in described if not each[0].hook), key=lambda e: (steps[e[0].ref].order, e[0].ref))
    hooks = sorted(
        (each for each in described if each[0].hook), key=lambda each: (each[0].ref, canonical_json(each[1]))
    )
    return [obj for _, obj in (*plain, *hooks)]


def _ownership_warnings(groups: Sequence[ObjectGroup]) -> Iterator[str]:
    first: dict[Ref, Ref | None] = {}
    for group in groups:
        for ref in sorted(by_ref(group.objects).keys() - {group.owner}):
            if ref.group_kind not in kinds.SHAREABLE and first.setdefault(ref, group.owner) != group.owner:
                outcome = f"which is {Reason.OWNERSHIP_CONFLICT} in a cluster"
                yield f"{ref} is rendered by both {first[ref]} and {group.owner}, {outcome}"
