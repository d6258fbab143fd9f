"""Expands Instances and providers, each against all that the others give, until nothing changes any more.

`build` and `diff` share this. They differ in the `Expander` that turns one declaration into objects.
"""

import asyncio
import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from trimtab.commands.expansion.instance_tree import InstanceTree, by_ref
from trimtab.commands.expansion.reader import RecordingReader
from trimtab.model import kinds
from trimtab.model.api.openapi.crd import crds
from trimtab.model.errors import Failure, Failures, Reason
from trimtab.model.file_reader import FileReader
from trimtab.model.identity import Obj, Ref
from trimtab.model.reader import Capabilities
from trimtab.model.runtime.clock import timestamp
from trimtab.model.unstructured import nested_get
from trimtab.sources.git.working_copy import WorkingCopy
from trimtab.sources.manager import SourceManager
from trimtab.sync.ssa import nulls

_MAX_ROUNDS = 100
_CONCURRENCY = 8


class ExpansionResult(Protocol):
    """What an `Expander` makes of an Instance."""

    @property
    def objects(self) -> Sequence[Obj]: ...


R = TypeVar("R", bound=ExpansionResult)
R_co = TypeVar("R_co", bound=ExpansionResult, covariant=True)


class Expander(Protocol[R_co]):
    """Turns one Instance into objects, or one provider into inputs. Both methods raise Failure."""

    async def expand_instance(self, declaration: Obj, reader: RecordingReader) -> R_co: ...

    async def expand_provider(self, declaration: Obj, reader: RecordingReader) -> list[Obj]: ...


@dataclass
class ExpansionNode(Generic[R]):
    """One Instance or provider."""

    ref: Ref
    declaration: Obj
    """As its parent, or else a file, has it."""
    reader: RecordingReader
    parent: Ref | None = None
    result: R | None = None
    inputs: list[Obj] | None = None
    failure: Failure | None = None
    rendered: dict[Ref, Obj] = field(default_factory=dict)

    @property
    def is_refused(self) -> bool:
        """Whether it is nested and its spec is invalid. Its parent then reports it, and its siblings go on."""
        nested = self.parent not in (None, self.ref)
        return nested and self.failure is not None and self.failure.reason is Reason.INVALID_SPEC

    @property
    def failures(self) -> list[Failure]:
        """The node's failures, each with the Instance or provider as its subject."""
        return [each.within(self.ref) for each in Failures([self.failure]).each] if self.failure else []


async def expand(
    given: Sequence[Obj], cluster: Capabilities, expander: Expander[R], sources: SourceManager
) -> list[ExpansionNode[R]]:
    """Every Instance and provider of the tree, each after its parent. A failure stays with its node.

    Only the tree tells which ref a working copy stands for, so it is expanded again if the first guess was wrong.
    """
    nodes = await _TreeExpansion(given, cluster, expander).run()
    if _follow_roots(nodes, sources):
        return await _TreeExpansion(given, cluster, expander).run()
    return nodes


def _follow_roots(nodes: Sequence[ExpansionNode[R]], sources: SourceManager) -> bool:
    """Tell each working copy the refs of the highest Instances that read it. Returns whether that changes a source."""
    above: dict[Ref | None, set[WorkingCopy]] = {None: set()}
    of_roots, of_nested = (
        defaultdict[WorkingCopy, list[str | None]](list),
        defaultdict[WorkingCopy, list[str | None]](list),
    )
    for node in nodes:
        url, ref = (nested_get(node.declaration, "spec", "git", key) for key in ("url", "ref"))
        working_copy = sources.working_copy(url) if isinstance(url, str) and isinstance(ref, str | None) else None
        above[node.ref] = above[node.parent] | ({working_copy} if working_copy else set())
        if working_copy and working_copy not in above[node.parent]:
            (of_nested if node.parent else of_roots)[working_copy].append(ref)
    changes = [
        working_copy.follow(refs, of_roots=working_copy in of_roots)
        for working_copy, refs in (of_nested | of_roots).items()
    ]
    return any(changes)


class _TreeExpansion(Generic[R]):
    """Renders round after round whatever is new, or has read something that has changed since."""

    def __init__(self, given: Sequence[Obj], cluster: Capabilities, expander: Expander[R]) -> None:
        self._given = by_ref(given)
        self._cluster = cluster
        self._expander = expander
        self._nodes: dict[Ref, ExpansionNode[R]] = {}
        self._semaphore = asyncio.Semaphore(_CONCURRENCY)

    async def run(self) -> list[ExpansionNode[R]]:
        for _ in range(_MAX_ROUNDS):
            tree = InstanceTree.of(self._given, {ref: node.rendered for ref, node in self._nodes.items()})
            dropped = self._nodes.keys() - tree.declared.keys()
            self._nodes = {ref: self._nodes[ref] for ref in tree.declared if ref in self._nodes}
            due = await self._outdated(tree)
            if not due and not dropped:
                for ref, node in self._nodes.items():
                    node.parent = tree.parents.get(ref)
                return list(self._nodes.values())
            await asyncio.gather(*map(self._evaluate, due))
        message = f"still changes after {_MAX_ROUNDS} rounds. Does it read, directly or not, what it renders?"
        raise Failure(Reason.RENDER_FAILED, message, subject=due[0].ref if due else min(dropped))

    async def _outdated(self, tree: InstanceTree) -> list[ExpansionNode[R]]:
        served = (self._with_status(ref, obj) for ref, obj in tree.objects().items())
        files, due = FileReader(served, namespaced=self._cluster.namespaced), []
        for ref, defined in tree.kinds_before().items():
            node, known = (
                ExpansionNode[R](ref, tree.declared[ref], RecordingReader(files, defined)),
                self._nodes.get(ref),
            )
            if (
                not known
                or known.declaration != node.declaration
                or not await known.reader.gives_same_results(node.reader)
            ):
                self._nodes[ref] = node
                due.append(node)
        return due

    def _with_status(self, ref: Ref, obj: Obj) -> Obj:
        """The object with the status that a file gives it, or that it has as a provider."""
        if ref.group_kind == kinds.INPUT_PROVIDER:
            return obj | {"status": _provider_status(self._nodes[ref].inputs if ref in self._nodes else None)}
        status = self._given.get(ref, {}).get("status")
        return obj | {"status": status} if status else obj

    async def _evaluate(self, node: ExpansionNode[R]) -> None:
        async with self._semaphore:
            try:
                if node.ref.group_kind == kinds.INPUT_PROVIDER:
                    node.inputs = await self._expander.expand_provider(
                        without_dropped_nulls(node.declaration), node.reader
                    )
                else:
                    node.result = await self._render(node)
                    node.rendered = _seen_by_others(node.declaration, node.result.objects)
            except Failure as failure:
                node.failure = failure

    async def _render(self, node: ExpansionNode[R]) -> R:
        """Render the node.

        An Instance that renders itself goes on as the copy says, also if that copy no longer renders it.
        """
        declaration = node.declaration
        for _ in range(_MAX_ROUNDS):
            result = await self._expander.expand_instance(without_dropped_nulls(declaration), node.reader)
            own = _seen_by_others(declaration, result.objects).get(node.ref, declaration)
            if (own.get("spec"), own["metadata"]) == (declaration.get("spec"), declaration["metadata"]):
                return result
            declaration = own
        raise Failure(Reason.RENDER_FAILED, f"renders another copy of itself each time, {_MAX_ROUNDS} times over")


def _seen_by_others(declaration: Obj, objects: Sequence[Obj]) -> dict[Ref, Obj]:
    """The objects that bear on other Instances. Those in another cluster are neither inputs nor nested Instances."""
    remote = nested_get(declaration, "spec", "cluster")
    return {ref: obj for ref, obj in by_ref(objects).items() if not remote or ref.group_kind == kinds.CRD}


def without_dropped_nulls(declaration: Obj) -> Obj:
    """An Instance or provider without the nulls that would never reach the cluster."""
    if nulls.has_null(declaration):
        crd = next(each for each in crds() if each["spec"]["names"]["kind"] == declaration["kind"])
        declaration = copy.deepcopy(declaration)
        nulls.drop_typed_nulls(declaration, nulls.schema_of(crd, declaration["apiVersion"]))
    return declaration


def _provider_status(inputs: list[Obj] | None) -> Obj:
    ready = {"type": "Ready", "status": str(inputs is not None), "reason": "Expanded", "message": "it has no inputs"}
    return {"conditions": [ready | {"lastTransitionTime": timestamp(0)}], "inputs": inputs or []}
