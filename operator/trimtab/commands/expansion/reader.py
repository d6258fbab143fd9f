"""What one Instance or provider sees while a tree is expanded: the given files and all that is rendered so far."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from trimtab.model import kinds
from trimtab.model.file_reader import FileReader
from trimtab.model.identity import GroupKind, Obj, Ref, group_of
from trimtab.model.reader import Capabilities, Reader
from trimtab.model.unstructured import mappings_in, nested_get


class ReadQuery(NamedTuple):
    """A read of one object if it has a name, and otherwise of a list."""

    api_version: str
    kind: str
    namespace: str | None
    name: str = ""
    selector: str = ""

    async def run(self, reader: Reader) -> list[Obj]:
        if not self.name:
            return await reader.list(self.api_version, self.kind, self.namespace, self.selector)
        found = await reader.get(self.api_version, self.kind, self.namespace or "", self.name)
        return [found] if found else []


class DefinedKind(NamedTuple):
    """A kind that a CRD adds to the cluster."""

    api_version: str
    kind: str
    namespaced: bool


class RecordingReader:
    """A `Reader` that notes what it was asked, so that only those whose answers change are rendered again."""

    def __init__(self, files: FileReader, defined: Collection[DefinedKind]) -> None:
        self.files = files
        self.defined_kinds = defined
        """The kinds that are sure to exist by the time the operator renders this."""
        self.results: dict[ReadQuery, list[Obj]] = {}

    @property
    def empty_queries(self) -> Sequence[ReadQuery]:
        return [query for query, result in self.results.items() if not result]

    def capabilities(self, cluster: Capabilities) -> Capabilities:
        return with_kinds(cluster, self.defined_kinds)

    async def gives_same_results(self, later: "RecordingReader") -> bool:
        for query, result in self.results.items():
            if await query.run(later.files) != result:
                return False
        return self.defined_kinds == later.defined_kinds

    async def get(self, api_version: str, kind: str, namespace: str, name: str) -> Obj | None:
        return next(iter(await self._record(ReadQuery(api_version, kind, namespace, name))), None)

    async def _record(self, query: ReadQuery) -> Sequence[Obj]:
        self.results[query] = await query.run(self.files)
        return self.results[query]

    async def list(self, api_version: str, kind: str, namespace: str | None, selector: str = "") -> list[Obj]:
        return [*await self._record(ReadQuery(api_version, kind, namespace, selector=selector))]


def kinds_defined_in(objects: Iterable[Obj]) -> list[DefinedKind]:
    """The kinds that the CRDs among the objects bring."""
    return [kind for obj in objects if GroupKind.of(obj) == kinds.CRD for kind in kinds_defined_by(obj)]


def kinds_defined_by(crd: Obj) -> frozenset[DefinedKind]:
    group, kind = nested_get(crd, "spec", "group"), nested_get(crd, "spec", "names", "kind")
    served = [each.get("name") for each in mappings_in(nested_get(crd, "spec", "versions")) if each.get("served")]
    namespaced = nested_get(crd, "spec", "scope") != "Cluster"
    # They become arguments of helm, so whatever the API server would refuse anyway is left out.
    return frozenset(
        DefinedKind(f"{group}/{version}", kind, namespaced)
        for version in served
        if all(_is_word(part) for part in (group, version, kind))
    )


def with_kinds(cluster: Capabilities, defined: Collection[DefinedKind]) -> Capabilities:
    served = {name for each in defined for name in (each.api_version, f"{each.api_version}/{each.kind}")}
    scopes = {GroupKind(group_of(each.api_version), each.kind): each.namespaced for each in sorted(defined)}
    return replace(cluster, api_versions=cluster.api_versions | served, namespaced={**cluster.namespaced, **scopes})


def describe_query(query: ReadQuery, cluster: Capabilities) -> str:
    kind = GroupKind(group_of(query.api_version), query.kind)
    namespace = (query.namespace or "") if cluster.namespaced.get(kind, True) else ""
    if query.name:
        return str(Ref(*kind, namespace, query.name))
    parts = (query.kind, namespace and f"in {namespace}", query.selector and f"with {query.selector}")
    return " ".join(filter(None, parts))


def _is_word(text: object) -> bool:
    return isinstance(text, str) and text.isascii() and text.replace(".", "").replace("-", "").isalnum()
