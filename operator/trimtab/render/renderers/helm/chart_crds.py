"""What `helm install` makes of a chart's `crds/`: it applies them as they are, before it renders anything."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from trimtab.model import kinds, names
from trimtab.model.encoding.yaml_reader import iter_documents_with_lines
from trimtab.model.errors import Failure
from trimtab.model.identity import GroupKind, Obj
from trimtab.model.reader import Capabilities
from trimtab.model.unstructured import mappings_in, nested_get
from trimtab.render.manifest import Manifest, manifests_of
from trimtab.render.renderers.helm.chart_files import File

_RENDERED = re.compile(r"[^/]+/(charts/[^/]+/)*crds/")
_FILE = re.compile(r"(charts/[^/]+/([^/]+/)?)*+crds/.*\.(yaml|yml|json)", re.IGNORECASE)
_API_VERSION = re.compile(r"[\w.-]+/[\w.-]+/[\w-]+")


def as_installed(manifests: Sequence[Manifest], *, last_wins: bool) -> list[Manifest]:
    """The objects of `crds/` as Helm installs them.

    Nothing in `crds/` is a hook. Helm applies a chart's CRDs and then its sub-charts', so one copy prevails.
    """
    own = sorted(
        (each for each in manifests if _RENDERED.match(each.location)),
        key=lambda each: (each.location.count("/charts/"), each.location),
    )
    for obj, _ in own:
        if isinstance(notes := nested_get(obj, "metadata", "annotations"), dict):
            notes.pop(names.HOOK, None)
            notes.pop(names.OWN_HOOK, None)
    crds = [each for each in (own if last_wins else reversed(own)) if _is_crd(each.obj)]
    winners = {_name(each.obj): each for each in crds}
    losers = {id(each) for each in crds if winners[_name(each.obj)] is not each}
    return [each for each in manifests if id(each) not in losers]


def rendered(manifests: Sequence[Manifest]) -> Iterator[Obj]:
    """The CRDs of the chart and of its enabled sub-charts."""
    return (obj for obj, location in manifests if _RENDERED.match(location) and _is_crd(obj))


def in_files(files: Iterable[File]) -> Iterator[Obj]:
    """The CRDs of the chart and of all its sub-charts, for when Helm could not say which are enabled."""
    for name, data in files:
        if _FILE.fullmatch(name):
            with suppress(Failure):  # The render reports it, if the file is used.
                for document in iter_documents_with_lines(data, name):
                    yield from (obj for obj, _ in manifests_of(document.value, name) if _is_crd(obj))


def pending(crds: Iterable[Obj], cluster: Capabilities) -> list[Obj]:
    """The CRDs that bring a kind or a version that the cluster lacks."""
    return [crd for crd in crds if not _served_by(crd) <= cluster.api_versions]


def capabilities_with(cluster: Capabilities, crds: Sequence[Obj]) -> Capabilities:
    served = cluster.api_versions.union(*map(_served_by, crds))
    scopes = {_kind(crd): nested_get(crd, "spec", "scope") != "Cluster" for crd in crds}
    return replace(cluster, api_versions=served, namespaced={**scopes, **cluster.namespaced})


def _served_by(crd: Obj) -> set[str]:
    group, kind = _kind(crd)
    versions = [
        each.get("name") for each in mappings_in(nested_get(crd, "spec", "versions")) if each.get("served") is True
    ]
    valid = [version for version in versions if _API_VERSION.fullmatch(f"{group}/{version}/{kind}")]
    return {name for version in valid for name in (f"{group}/{version}", f"{group}/{version}/{kind}")}


def _kind(crd: Obj) -> GroupKind:
    return GroupKind(str(nested_get(crd, "spec", "group")), str(nested_get(crd, "spec", "names", "kind")))


def _is_crd(obj: Obj) -> bool:
    return obj.get("kind") == kinds.CRD.kind and isinstance(nested_get(obj, "metadata", "name"), str)


def _name(crd: Obj) -> str:
    return str(crd["metadata"]["name"])
