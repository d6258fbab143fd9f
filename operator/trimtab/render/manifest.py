"""An object together with the place that declared it, and how documents become such objects."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from trimtab.model.errors import Failure, Failures, Reason
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

T = TypeVar("T")
R = TypeVar("R")

_MAX_FAILURES = 100


class Manifest(NamedTuple):
    """An object and the place that declared it."""

    obj: Obj
    location: str
    """For messages: `base/app.yaml:14`, a chart's template, or `spec.resources[2]`."""


def render_failure(subject: object, message: str) -> Failure:
    return Failure(Reason.RENDER_FAILED, message, subject=subject)


def map_collecting_failures(items: Iterable[T], work: Callable[[T], R]) -> list[R]:
    """Every result, or else the failures of all items at once."""
    results, failures = [], []
    for item in items:
        try:
            results.append(work(item))
        except Failure as failure:
            failures.append(failure)
            if len(failures) == _MAX_FAILURES:
                break
    if failures:
        raise Failures(failures)
    return results


def is_manifest(document: object) -> bool:
    return isinstance(document, dict) and (
        "apiVersion" in document or "kind" in document or _is_sops_encrypted(document)
    )


def manifests_of(document: object, location: str) -> Iterator[Manifest]:
    """The document's object, or the items of a List."""
    if not isinstance(document, dict):
        raise render_failure(location, "is not a Kubernetes object: a mapping with apiVersion and kind is expected")
    if _is_sops_encrypted(document):
        raise render_failure(location, "has the metadata of SOPS, but does not come from a whole file that sops wrote")
    if not _is_list(document):
        if document:
            yield Manifest(document, location)
        return
    for index, item in enumerate(document.get("items") or []):
        if isinstance(item, dict) and not is_manifest(item) and document["kind"] != "List":
            # The API server leaves the type out of a typed list's items.
            item.update(apiVersion=document.get("apiVersion"), kind=document["kind"].removesuffix("List"))
        yield from manifests_of(item, f"{location} items[{index}]")


def _is_list(document: Obj) -> bool:
    kind = document.get("kind")
    if not isinstance(kind, str) or not kind.endswith("List"):
        return False
    return isinstance(document.get("items"), list | None) and ("items" in document or kind == "List")


def _is_sops_encrypted(document: Obj) -> bool:
    return nested_get(document, "sops", "mac") is not None
