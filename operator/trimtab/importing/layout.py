"""Works out which objects a directory comes to, in which namespaces, and what each patch does to them.

This is not Kustomize. It follows only what an import has to know, and keeps the document that each object came from.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jsonpatch
import jsonpointer

from trimtab.importing.instances import merge
from trimtab.importing.repository.document import RepositoryDocument, listed, name_of, type_of
from trimtab.importing.repository.files import RepositoryFiles, split_documents
from trimtab.model.api.selector import matches_selector
from trimtab.model.errors import Failure
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

PATCH_FIELDS = ("patchesStrategicMerge", "patches", "patchesJson6902")
_FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_GENERATORS = ("configMapGenerator", "secretGenerator", "generators", "helmCharts")


@dataclass(frozen=True)
class BuiltObject:
    """An object part of the way through a build."""

    document: RepositoryDocument
    obj: Obj
    """With the patches so far, but with the name and namespace of its document."""
    namespace: str = ""
    prefix: str = ""
    suffix: str = ""
    is_loose: bool = False
    """No kustomization names its file, which was found in a plain directory."""


Build = Sequence[BuiltObject]


def join(directory: str, path: object) -> str:
    return posixpath.normpath(posixpath.join(directory, str(path)))


def clean_path(path: str) -> str:
    """A path from the root of a repository, without a leading `/` or `./`."""
    return posixpath.normpath(path.lstrip("/") or ".")


def in_namespace(build: Build, namespace: object) -> Build:
    return [replace(each, namespace=str(namespace)) for each in build] if namespace else build


def selector_of(target: Any, body: Any) -> Obj:
    """A patch's target, or else the one that a strategic merge implies."""
    if isinstance(target, dict):
        return target
    group, kind = type_of(body)
    return {"group": group, "kind": kind, "name": name_of(body), "namespace": nested_get(body, "metadata", "namespace")}


def fits(pattern: object, *texts: str) -> bool:
    """Whether one of the texts matches a part of a target, which is a regular expression."""
    try:
        return not pattern or any(pattern == text or re.fullmatch(str(pattern), text) for text in texts)
    except re.error:
        return False


def selects(selector: Obj, built: BuiltObject) -> bool:
    group, kind = type_of(built.obj)
    name, metadata = name_of(built.obj), built.obj.get("metadata")
    try:
        return (
            fits(selector.get("group"), group)
            and fits(selector.get("kind"), kind)
            and fits(selector.get("name"), name, built.prefix + name + built.suffix)
            and (
                not built.namespace
                or fits(selector.get("namespace"), built.namespace, str(nested_get(metadata, "namespace")))
            )
            and all(
                matches_selector(str(selector[key]), nested_get(metadata, field) or {})
                for key, field in (("labelSelector", "labels"), ("annotationSelector", "annotations"))
                if selector.get(key)
            )
        )
    except Failure:
        return False


def patched(obj: Obj, body: Any) -> Obj | None:
    """The object after a patch, or None if the patch does not apply. Custom resources have their lists replaced."""
    if isinstance(body, dict):
        identity = {key: obj["metadata"].get(key) for key in ("name", "namespace")}
        body = merge(body, {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": identity})
        return dict(merge(obj, body, null_deletes=True))
    try:
        for operation in body:
            # Kustomize's `replace` also sets a key that is missing.
            is_key = not re.search(r"/(\d+|-)$", operation["path"])
            lenient = operation | {"op": "add"} if operation["op"] == "replace" and is_key else operation
            obj = jsonpatch.apply_patch(obj, [lenient])
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, KeyError, TypeError):
        return None
    return obj if name_of(obj) else None


class OverlayLayout:
    """The builds of a repository's directories."""

    def __init__(self, files: RepositoryFiles, is_foreign: Callable[[Any], bool]) -> None:
        self.files, self._is_foreign = files, is_foreign
        self.kustomizations = {
            document.directory: document
            for document in files
            if posixpath.basename(document.file) in _FILE_NAMES
            and isinstance(document.value, dict)
            and not is_foreign(document.value)
        }
        self.patch_files = {
            join(directory, entry["path"])
            for directory, document in self.kustomizations.items()
            for field in PATCH_FIELDS
            for entry in patch_entries(document.value, field)
            if "path" in entry
        }
        self.inputs: dict[tuple[str, str, int, int], list[Build]] = defaultdict(list)
        """The builds that each patch was applied to, by its directory, field, entry and document."""
        self._built: dict[str, Build] = {}
        self._open: set[str] = set()
        self._included: set[str] = set()

    def outermost_directories(self) -> list[str]:
        """The directories with a kustomization that no other one includes."""
        overlays = [key for key, each in self.kustomizations.items() if each.value.get("kind") != "Component"]
        for directory in overlays:
            self.build(directory)
        return [directory for directory in overlays if directory not in self._included]

    def build(self, directory: str) -> Build:
        if directory not in self._built:
            is_overlay = directory in self.kustomizations
            self._built[directory] = self.extend([], directory) if is_overlay else list(self._plain(directory))
        return self._built[directory]

    def extend(self, build: Build, directory: str) -> Build:
        """Carry out a kustomization. For a component, `build` is what the one that names it has so far."""
        if directory in self._open or directory not in self.kustomizations:
            return build
        self._open.add(directory)
        document = self.kustomizations[directory]
        spec = document.value
        # The kustomization stands in for the objects that cannot be known here.
        unknown = [BuiltObject(document, {})]
        build = [*build, *(unknown if any(spec.get(key) for key in _GENERATORS) else [])]
        for path in (join(directory, each) for key in ("resources", "bases") for each in listed(spec.get(key))):
            self._included.add(path)
            if path in self.kustomizations:
                build += self.build(path)
            else:
                build += self._objects(path) if path in self.files.documents else unknown
        for component in listed(spec.get("components")):
            build = self.extend(build, join(directory, component))
        for field in PATCH_FIELDS:
            for number, entry in enumerate(patch_entries(spec, field)):
                for part, body in enumerate(self.patch_documents(directory, entry)):
                    self.inputs[directory, field, number, part].append(build)
                    build = self.apply(build, entry.get("target"), body.value)
        self._open.remove(directory)
        prefix, suffix = str(spec.get("namePrefix") or ""), str(spec.get("nameSuffix") or "")
        build = [replace(each, prefix=prefix + each.prefix, suffix=each.suffix + suffix) for each in build]
        return in_namespace(build, spec.get("namespace"))

    def patch_documents(self, directory: str, entry: Obj) -> list[RepositoryDocument]:
        if "path" in entry:
            return self.files.read(join(directory, entry["path"]))
        return [each for each in split_documents("", str(entry.get("patch") or "")) if each.value is not None]

    def apply(self, build: Build, target: Any, body: Any) -> Build:
        """The build after a patch. Only the other tool's objects are patched."""
        selector, result = selector_of(target, body), []
        for each in build:
            if not (self._is_foreign(each.obj) and selects(selector, each)):
                result.append(each)
            elif nested_get(body, "$patch") != "delete":
                result.append(replace(each, obj=patched(each.obj, body) or each.obj))
        return result

    def _objects(self, file: str) -> list[BuiltObject]:
        return [
            BuiltObject(each, each.value, str(nested_get(each.value, "metadata", "namespace") or ""))
            for each in self.files.read(file)
            if name_of(each.value)
        ]

    def _plain(self, directory: str) -> Iterator[BuiltObject]:
        for file in self.files.documents:
            if (posixpath.dirname(file) or ".") == directory and file not in self.patch_files:
                yield from (replace(each, is_loose=True) for each in self._objects(file))
        for child in sorted(self.files.directories - {"."}):
            is_component = child in self.kustomizations and self.kustomizations[child].value.get("kind") == "Component"
            if (posixpath.dirname(child) or ".") == directory and not is_component:
                self._included.add(child)
                yield from self.build(child)


def patch_entries(kustomization: Obj, field: str) -> list[Obj]:
    """The entries of one of a kustomization's lists of patches, each in the form of `patches`."""
    return [
        each if isinstance(each, dict) else {"patch" if "\n" in str(each) else "path": str(each)}
        for each in listed(kustomization.get(field))
    ]
