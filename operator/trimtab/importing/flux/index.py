"""Finds out how the Flux objects of a repository relate: their namespaces, their parents and their sources."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any

from trimtab.importing.layout import Build, OverlayLayout, in_namespace, join
from trimtab.importing.repository.document import RepositoryDocument, listed, name_of, type_of
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

BOOTSTRAP_NAME = "flux-system"
SYNC_FILE = f"{BOOTSTRAP_NAME}/gotk-sync.yaml"


def artifact_origin(generator: Obj, name: str) -> tuple[Obj, str] | None:
    """The source and the directory of it that an ArtifactGenerator's artifact mirrors, if it does no more."""
    origins = set()
    for artifact in listed(nested_get(generator, "spec", "artifacts")):
        for copy in listed(nested_get(artifact, "copy")) if nested_get(artifact, "name") == name else []:
            source = re.fullmatch(r"@([^/]+)/((?:[^*?\[{]*/)?)\*\*", str(nested_get(copy, "from")))
            target = re.fullmatch(r"@artifact/((?:.*/)?)", str(nested_get(copy, "to")))
            if not (source and target and len(copy) == 2 and f"/{source[2]}".endswith(f"/{target[1]}")):
                return None
            origins.add((source[1], source[2].removesuffix(target[1])))
    if len(origins) != 1:
        return None
    alias, directory = origins.pop()
    sources = listed(nested_get(generator, "spec", "sources"))
    return next(((each, directory) for each in sources if nested_get(each, "alias") == alias), None)


class FluxIndex:
    """The relations of a repository's Flux objects."""

    def __init__(self, layout: OverlayLayout, documents: Sequence[RepositoryDocument]) -> None:
        self._layout = layout
        self._by_kind: dict[str, list[RepositoryDocument]] = defaultdict(list)
        for document in documents:
            self._by_kind[type_of(document.value)[1]].append(document)
        self._namespaces: dict[RepositoryDocument, set[str]] = defaultdict(set)
        self._builds: dict[RepositoryDocument, set[int]] = defaultdict(set)
        self.parents: dict[RepositoryDocument, list[RepositoryDocument]] = defaultdict(list)
        """The Kustomizations that render each object."""
        self.affixed: set[RepositoryDocument] = set()
        """The objects whose names an overlay changes."""
        self.loose_files: set[str] = set()
        """The files that a Kustomization finds in a directory with no kustomization."""
        self._follow_builds()
        self.renamed = {
            name_of(each.value)
            for each in self.of_kind("Kustomization")
            for release in self.of_kind("HelmRelease")
            if name_of(each.value) == name_of(release.value) and self.share_namespace(each, release)
        }
        """The names of the Kustomizations that have to give way to a HelmRelease."""

    def of_kind(self, kind: str) -> list[RepositoryDocument]:
        return self._by_kind[kind]

    def namespaces(self, document: RepositoryDocument) -> set[str]:
        """Where an object ends up. Empty if that is not known."""
        own = nested_get(document.value, "metadata", "namespace")
        return self._namespaces[document] or ({str(own)} if own else set())

    def share_namespace(self, one: RepositoryDocument, other: RepositoryDocument) -> bool:
        return _may_overlap(self.namespaces(one), self.namespaces(other))

    def find(self, user: RepositoryDocument, kind: str, name: str, namespace: str) -> list[RepositoryDocument]:
        """The nearest objects that a reference can mean, one for each different spec."""
        wanted = {namespace} if namespace else self.namespaces(user)
        named = [each for each in self.of_kind(kind) if name_of(each.value) == name]
        nearest = self._nearest(user, (each for each in named if _may_overlap(wanted, self.namespaces(each))))
        return list({str(each.value.get("spec")): each for each in reversed(nearest)}.values())[::-1]

    def generator_of(self, user: RepositoryDocument, artifact: str) -> RepositoryDocument | None:
        makers = (
            each
            for each in self.of_kind("ArtifactGenerator")
            if any(nested_get(made, "name") == artifact for made in listed(nested_get(each.value, "spec", "artifacts")))
        )
        return next(iter(self._nearest(user, makers)), None)

    def inherits_source(self, user: RepositoryDocument, name: str, namespace: str) -> bool:
        """Whether this GitRepository is the one that the object is itself rendered from."""
        parents, wanted = self.parents[user], {namespace} if namespace else self.namespaces(user)
        if user in parents:
            return False
        if parents:
            return all(self._follows(each, name, wanted) for each in parents)
        is_declared = any(name_of(each.value) == name for each in self.of_kind("GitRepository"))
        return name == BOOTSTRAP_NAME and (not is_declared or self._awaits_bootstrap(user))

    def applied_path(self, root: RepositoryDocument) -> str:
        """What to apply for a root: its directory if a kustomization there changes it, or else its file."""
        built = self._layout.build(root.directory) if root.directory in self._layout.kustomizations else []
        own = nested_get(root.value, "metadata", "namespace")
        sources = [each for each in built if type_of(each.obj)[1] in ("GitRepository", "OCIRepository")]
        is_changed = any(each.obj != each.document.value for each in sources) or any(
            each.document is root and (each.obj, each.namespace or None) != (root.value, own) for each in built
        )
        return root.directory if is_changed else root.file

    def rendered_by(self, document: RepositoryDocument, kustomization: Obj) -> Build:
        """The objects of a Kustomization before its patches, if its path is in this repository."""
        source, directory = self._origin(document, kustomization)
        is_bootstrap = nested_get(source, "name") == BOOTSTRAP_NAME
        if directory not in self._layout.files.directories or (directory == "." and not is_bootstrap):
            return []
        build = self._layout.build(directory)
        for component in listed(nested_get(kustomization, "spec", "components")):
            build = self._layout.extend(build, join(directory, component))
        return in_namespace(build, nested_get(kustomization, "spec", "targetNamespace"))

    def _awaits_bootstrap(self, user: RepositoryDocument) -> bool:
        """Whether the object is in the directory of a cluster whose root `flux bootstrap` has yet to write."""
        files = self._layout.files
        roots = (join(str(each), SYNC_FILE) for each in PurePosixPath(user.file).parents)
        return any(each in files.documents and not files.read(each) for each in roots)

    def _follows(self, kustomization: RepositoryDocument, name: str, namespaces: set[str]) -> bool:
        """Whether a Kustomization is rendered from the GitRepository of this name, in one of these namespaces."""
        source = self._origin(kustomization, kustomization.value)[0]
        own = {str(source["namespace"])} if nested_get(source, "namespace") else self.namespaces(kustomization)
        return (nested_get(source, "kind"), nested_get(source, "name")) == ("GitRepository", name) and _may_overlap(
            own, namespaces
        )

    def _origin(self, document: RepositoryDocument, kustomization: Obj) -> tuple[Any, str]:
        source, directory = nested_get(kustomization, "spec", "sourceRef"), "."
        if nested_get(source, "kind") == "ExternalArtifact":
            generator = self.generator_of(document, str(nested_get(source, "name")))
            source, directory = (generator and artifact_origin(generator.value, source["name"])) or (None, "..")
        return source, join(directory or ".", str(nested_get(kustomization, "spec", "path") or ".").lstrip("/"))

    def _follow_builds(self) -> None:
        builds = [self._layout.build(each) for each in self._layout.outermost_directories()]
        # An overlay may give a Kustomization another path, so each form of it counts.
        forms = [(each, each.value) for each in self.of_kind("Kustomization")]
        forms += [
            (each.document, each.obj)
            for build in builds
            for each in build
            if each.document in self.of_kind("Kustomization") and each.obj != each.document.value
        ]
        rendered = [(document, self.rendered_by(document, obj)) for document, obj in forms]
        for parent, build in rendered:
            for each in build:
                self.parents[each.document].append(parent)
            self.loose_files.update(each.document.file for each in build if each.is_loose)
        unclaimed = [[each for each in build if not self.parents[each.document]] for build in builds]
        for number, build in enumerate([*(build for _, build in rendered), *unclaimed]):
            for each in build:
                self._builds[each.document].add(number)
                self._namespaces[each.document] |= {each.namespace} - {""}
                if each.prefix or each.suffix:
                    self.affixed.add(each.document)

    def _nearest(self, user: RepositoryDocument, candidates: Iterable[RepositoryDocument]) -> list[RepositoryDocument]:
        def nearness(other: RepositoryDocument) -> tuple[bool, int]:
            common = posixpath.commonpath([user.file, other.file])
            return bool(self._builds[user] & self._builds[other]), len(common)

        ranked = [(nearness(each), each) for each in candidates]
        return [each for rank, each in ranked if rank == max(rank for rank, _ in ranked)]


def _may_overlap(one: set[str], other: set[str]) -> bool:
    return not one or not other or bool(one & other) or any("${" in each for each in one | other)
