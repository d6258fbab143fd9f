"""What every object must be, for Trimtab to name, label and address it. The rest is the API server's to judge."""

import re

from trimtab.model import kinds
from trimtab.model.hooks import hook_events
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.model.unstructured import nested_get
from trimtab.render.manifest import Manifest, render_failure

_API_VERSION = re.compile(r"([A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*", re.ASCII)
_KIND = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_SEGMENT = re.compile(r"(?!\.\.?\Z)[^/%\x00-\x1f\x7f]+")
_ARGO_HOOK = "argocd.argoproj.io/hook"
_UNNAMED = "only a hook may use generateName; give metadata.name"


def validate_named(manifest: Manifest) -> None:
    """Raise unless the object has a name or is a hook, now that its dialect has been applied."""
    if not (manifest.obj["metadata"].get("name") or hook_events(manifest.obj)):
        advice = f"For {_ARGO_HOOK} to count, set spec.dialect: ArgoCD."
        raise render_failure(manifest.location, f"{manifest.obj['kind']}: {_UNNAMED}. {advice}")


def validate_identity(manifest: Manifest) -> None:
    if problem := _type_problem(manifest.obj):
        raise render_failure(manifest.location, problem)
    if problem := _name_problem(manifest.obj):
        raise render_failure(manifest.location, f"{manifest.obj['kind']}: {problem}")


def validate_manifest(manifest: Manifest) -> None:
    validate_identity(manifest)
    obj = manifest.obj
    maps = {f"metadata.{field}": obj["metadata"].get(field) for field in ("labels", "annotations")}
    if GroupKind.of(obj) == kinds.SECRET:
        maps |= {field: obj.get(field) for field in ("data", "stringData")}
    for field, texts in maps.items():
        if problem := _string_map_problem(field, texts):
            raise render_failure(manifest.location, f"{Ref.of(obj)}: {problem}")


def _type_problem(obj: Obj) -> str | None:
    for field, shape, example in (("apiVersion", _API_VERSION, "apps/v1"), ("kind", _KIND, "Deployment")):
        value = obj.get(field)
        if value in (None, ""):
            return f"the object has no {field}"
        if not isinstance(value, str) or not shape.fullmatch(value):
            return f"{field} must be a name such as {example}, not {str(value)[:60]!a}"
    return None


def _name_problem(obj: Obj) -> str | None:
    for field in ("name", "generateName", "namespace"):
        value = nested_get(obj, "metadata", field)
        if value is not None and not isinstance(value, str):
            return f"metadata.{field} must be a string; quote it"
        if value and not _SEGMENT.fullmatch(value):
            return f"metadata.{field} {value[:253]!r} may not be . or .., nor hold /, % or a control character"
    if nested_get(obj, "metadata", "name"):
        return None
    if not nested_get(obj, "metadata", "generateName"):
        return "metadata.name is missing"
    # Whether Argo CD's annotation makes it a hook depends on the dialect.
    may_be_hook = hook_events(obj) or nested_get(obj, "metadata", "annotations", _ARGO_HOOK)
    return None if may_be_hook else _UNNAMED


def _string_map_problem(field: str, texts: object) -> str | None:
    if texts is None:
        return None
    if not isinstance(texts, dict):
        return f"{field} must be a mapping"
    wrong = next((key for key, value in texts.items() if not isinstance(value, str | None)), None)
    return None if wrong is None else f"{field}.{wrong} must be a string; quote it"
