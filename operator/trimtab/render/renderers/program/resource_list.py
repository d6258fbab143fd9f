"""The KRM `ResourceList` that a registered program reads, and the one that it writes."""

from collections.abc import Sequence
from typing import Any

from trimtab.model import names
from trimtab.model.api.instance import Instance
from trimtab.model.api.spec import RenderSpec
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.errors import Failures
from trimtab.model.identity import Obj
from trimtab.model.unstructured import mappings_in, nested_get
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import Manifest, render_failure
from trimtab.render.template.spec_fields import instance_metadata

_KIND = "ResourceList"
# They change at each write to the object, and would make each a changed input.
_BOOKKEEPING = ("managedFields", "resourceVersion")
_LOCAL_CONFIG = "config.kubernetes.io/local-config"
_TOOL_ANNOTATIONS = (
    "config.kubernetes.io/index",
    "config.kubernetes.io/path",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/",
)
_MAX_RESULTS = 20
_MAX_MESSAGE_LENGTH = 2000


def input_for(instance: Instance, values: Obj, looked_up: Sequence[Obj]) -> Obj:
    """What the program reads. All of it is an input of the render, so the spec's policy fields are left out."""
    given = instance.spec.model_dump(
        mode="json", by_alias=True, include=set(RenderSpec.model_fields), exclude_defaults=True
    )
    spec = given | {"values": values, "releaseName": instance.release_name}
    config = {
        "apiVersion": names.API_VERSION,
        "kind": "Instance",
        "metadata": instance_metadata(instance),
        "spec": spec | {"targetNamespace": instance.target_namespace},
    }
    items = [
        each | {"metadata": {key: value for key, value in each["metadata"].items() if key not in _BOOKKEEPING}}
        for each in looked_up
    ]
    return {"apiVersion": "config.kubernetes.io/v1", "kind": _KIND, "items": items, "functionConfig": config}


def parse(output: bytes, subject: str) -> Obj:
    """What the program wrote. To mean that there are no objects, it has to say so."""
    documents = load_documents(output, f"{subject}: its output")
    if len(documents) != 1 or nested_get(documents[0], "kind") != _KIND:
        raise render_failure(subject, f"its output is not one {_KIND}")
    written: Obj = documents[0]
    if not isinstance(written.get("items", ""), list | None) and not _errors_in(written):
        raise render_failure(subject, f"its {_KIND} has no list of items")
    return written


def report_results(budget: RenderBudget, written: Obj, subject: str) -> None:
    """Raise the results of severity `error`, which is KRM's default, and pass on the warnings."""
    results = mappings_in(written.get("results"))
    for result in [each for each in results if each.get("severity") == "warning"][:_MAX_RESULTS]:
        budget.warn(f"{subject}: {_describe(budget, result)}")
    if errors := _errors_in(written):
        raise Failures([render_failure(subject, _describe(budget, each)) for each in errors[:_MAX_RESULTS]])


def manifests_in(budget: RenderBudget, written: Obj, given: Obj, subject: str) -> list[Manifest]:
    """The items to apply. KRM functions pass their input on, but an object that was only looked up is not ours."""
    passed_on = [_without_tool_annotations(each) for each in given["items"]]
    manifests: list[Manifest] = []
    for index, item in enumerate(map(_without_tool_annotations, written.get("items") or ())):
        if item not in passed_on and nested_get(item, "metadata", "annotations", _LOCAL_CONFIG) in (None, "false"):
            manifests += budget.collect_objects(item, f"{subject} items[{index}]")
    return manifests


def _errors_in(written: Obj) -> list[Obj]:
    return [each for each in mappings_in(written.get("results")) if each.get("severity") not in ("warning", "info")]


def _without_tool_annotations(item: Any) -> Any:
    annotations = nested_get(item, "metadata", "annotations")
    if not isinstance(annotations, dict):
        return item
    metadata = {key: value for key, value in item["metadata"].items() if key != "annotations"}
    kept = {key: value for key, value in annotations.items() if not key.startswith(_TOOL_ANNOTATIONS)}
    return item | {"metadata": metadata | ({"annotations": kept} if kept else {})}


def _describe(budget: RenderBudget, result: Obj) -> str:
    about = "/".join(str(part) for key in ("kind", "name") if (part := nested_get(result, "resourceRef", key)))
    parts = (nested_get(result, "file", "path"), about, nested_get(result, "field", "path"))
    text = ": ".join(str(part) for part in (*parts, result.get("message") or "a result with no message") if part)
    return " ".join(budget.masker.mask(text).split())[:_MAX_MESSAGE_LENGTH]
