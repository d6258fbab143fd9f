"""Builds the objects that an import writes, and checks them against Trimtab's API."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ValidationError

from trimtab.importing.fields import Fields
from trimtab.model.api.notifier import NotifierSpec
from trimtab.model.api.provider import ProviderSpec
from trimtab.model.api.schema import Schema
from trimtab.model.api.spec import InstanceSpec
from trimtab.model.identity import Obj
from trimtab.model.names import API_VERSION
from trimtab.model.unstructured import nested_get

EVALUATED_FIELDS = ("values", "substitute", "patches")
_MODELS: dict[str, type[Schema]] = {"Instance": InstanceSpec, "InputProvider": ProviderSpec, "Notifier": NotifierSpec}
_SET_BY_THE_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


def new_object(kind: str, metadata: Obj, spec: Obj) -> Obj:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def read_metadata(obj: Fields) -> Obj:
    """The metadata that carries over. This reads all of an object but its spec."""
    obj.copy("apiVersion", "kind")
    obj.needless("is written by the server", "status")
    metadata = obj.sub("metadata")
    metadata.needless("is written by the server", *_SET_BY_THE_SERVER)
    metadata.needless("Trimtab has its own, and deletionPolicy says what it does", "finalizers")
    if not metadata.text("name"):
        raise metadata.refuse("name", "is missing")
    for key in ("labels", "annotations"):
        metadata.mapping(key)
    return {"name": metadata.text("name")} | metadata.copy("namespace", "labels", "annotations")


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy in which each string, keys too, has been changed."""
    if isinstance(value, dict):
        return {change(key): map_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def escape_expressions(spec: Obj) -> Obj:
    """Keep `${{` as text where Trimtab would evaluate it. Unlike `$${{`, this form survives a parent's variables."""

    def escape(text: str) -> str:
        return text.replace("${{", "${{ '${{' }}")

    return {key: map_text(value, escape) if key in EVALUATED_FIELDS else value for key, value in spec.items()}


def merge(base: Any, patch: Any, *, null_deletes: bool = False) -> Any:
    """Mappings merge key by key, and all else replaces."""
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) and patch.get("$patch") != "replace" else {}
    merged = base | {key: merge(base.get(key), each, null_deletes=null_deletes) for key, each in patch.items()}
    gone = {
        key for key, each in patch.items() if each is None or key == "$patch" or nested_get(each, "$patch") == "delete"
    }
    return {key: each for key, each in merged.items() if not (null_deletes and key in gone)}


def faults_of(obj: Obj) -> Iterator[str]:
    """What the API would refuse. A value with a variable or an expression in it is not known yet, and passes."""
    if (model := _MODELS.get(obj["kind"])) is None:
        return
    spec = obj["spec"]
    if "git" in spec:
        spec = spec | {"git": {"url": "inherited"} | spec["git"]}
    try:
        model.model_validate(spec, by_name=False)
    except ValidationError as error:
        for fault in error.errors():
            is_unknown = isinstance(fault["input"], str) and re.search(r"\$\{", fault["input"])
            if not is_unknown:
                yield f"{obj['kind']} spec.{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    for nested in spec.get("resources") or []:
        yield from faults_of(nested)
