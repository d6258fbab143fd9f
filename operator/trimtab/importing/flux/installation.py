"""Keeps Flux's own installation out of the copy. An Instance would adopt the controllers, and keep them running."""

import posixpath
import re

from trimtab.importing.fields import Finding
from trimtab.importing.layout import PATCH_FIELDS, OverlayLayout, join, patch_entries, selector_of
from trimtab.importing.repository.document import RepositoryDocument, listed, name_of, type_of
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

_CHARTS = ("flux-operator", "flux-instance", "flux2")
_ARTIFACT = re.compile(r"/(flux-manifests|flux-operator-manifests)$")
_REMOTE_BASE = re.compile(r"github\.com/fluxcd/flux2/+(manifests|releases)/")
INSTALLS_FLUX = "seems to install Flux itself. Remove it before you push"


def installs_flux(name: str, spec: Obj) -> bool:
    """Whether an Instance of this name and spec would install Flux."""
    names = (name, nested_get(spec, "chart", "name")) if "chart" in spec else ()
    return any(each in _CHARTS for each in names) or bool(_ARTIFACT.search(str(nested_get(spec, "oci", "url"))))


def leave_out_controllers(layout: OverlayLayout) -> list[Finding]:
    """Take the file of Flux's controllers out of its kustomization, and report what else installs them."""
    findings = [
        Finding(document, ("resources", number), INSTALLS_FLUX)
        for document in layout.kustomizations.values()
        for number, each in enumerate(listed(document.value.get("resources")))
        if _REMOTE_BASE.search(str(each))
    ]
    for file in layout.files.documents:
        controllers = layout.files.read(file)
        if not controllers or file in layout.patch_files or not _holds_controllers(file, controllers):
            continue
        users = [each for each in layout.kustomizations.values() if file in _resources(each, each.value)]
        if not users:
            findings.append(Finding(controllers[0], (), "installs Flux itself. Remove the file before you push"))
        for document in users:
            findings += _leave_out(layout, document, controllers)
    return findings


def _holds_controllers(file: str, documents: list[RepositoryDocument]) -> bool:
    return posixpath.basename(file) == "gotk-components.yaml" or any(
        type_of(each.value) == ("apps", "Deployment")
        and name_of(each.value) == "kustomize-controller"
        and nested_get(each.value, "metadata", "labels", "app.kubernetes.io/part-of") == "flux"
        for each in documents
    )


def _resources(document: RepositoryDocument, kustomization: Obj) -> list[str]:
    return [join(document.directory, each) for each in listed(kustomization.get("resources"))]


def _leave_out(
    layout: OverlayLayout, document: RepositoryDocument, controllers: list[RepositoryDocument]
) -> list[Finding]:
    new = dict((document.replacement or [document.value])[0])
    new["resources"] = [each for each in new["resources"] if join(document.directory, each) != controllers[0].file]
    findings = [Finding(document, ("resources",), "Flux's controllers are left out", needs_hand=False)]
    own = [(type_of(each.value)[1], name_of(each.value)) for each in controllers]
    for field in PATCH_FIELDS:
        # Kustomize refuses a patch with no target whose object is missing.
        for original, entry in zip(list(listed(new.get(field))), patch_entries(new, field), strict=True):
            bodies = [] if "target" in entry else layout.patch_documents(document.directory, entry)
            named = [selector_of(None, each.value) for each in bodies]
            if any((each["kind"], each["name"]) in own for each in named):
                new[field] = [each for each in new[field] if each != original]
                findings.append(Finding(document, (field,), "patches Flux's controllers, which are left out"))
    document.replace([new])
    return findings
