"""Values and variables from ConfigMaps and Secrets, and Helm's way of merging values."""

import asyncio
import base64
import re

from trimtab.model.api.input_spec import SubstituteFrom, ValuesFrom
from trimtab.model.api.instance import Instance
from trimtab.model.encoding.yaml_reader import decode_text, load_documents_with_lines
from trimtab.model.errors import Failure, MissingField, MissingObject, Reason
from trimtab.model.identity import Obj, Ref
from trimtab.model.limits import YAML_DEPTH
from trimtab.model.masking import MASK, Masker
from trimtab.model.reader import Reader
from trimtab.model.unstructured import nested_get
from trimtab.render.manifest import render_failure


def merge_values(base: Obj, over: Obj) -> Obj:
    """Merge as Helm merges `-f` files: maps key by key, while all else replaces. A null stays, to delete a default."""
    merged = dict(base)
    for key, value in over.items():
        both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge_values(merged[key], value) if both_maps else value
    return merged


async def read_values_from(instance: Instance, reader: Reader, masker: Masker) -> Obj:
    values: Obj = {}
    for entry in instance.spec.values_from:
        subject = Ref("", entry.kind, instance.owner.namespace, entry.name)
        data = await _read_data(entry, instance.owner.namespace, reader, "valuesFrom")
        if entry.key not in data:
            if entry.optional:
                continue
            message = f"has no key {entry.key}, which valuesFrom names. Add it, or set optional."
            raise MissingField(message, subject, "valuesFrom", subject=subject)
        layer = await asyncio.to_thread(_parse_values, entry, data[entry.key], f"{subject} {entry.key}")
        if entry.kind == "Secret":
            masker.add(layer)
        values = merge_values(values, layer)
    return values


async def read_substitute_from(instance: Instance, reader: Reader, masker: Masker) -> dict[str, str]:
    variables: dict[str, str] = {}
    for entry in instance.spec.substitute_from:
        subject = f"{entry.kind}/{instance.owner.namespace}/{entry.name}"
        data = await _read_data(entry, instance.owner.namespace, reader, "substituteFrom")
        texts = {key: decode_text(value, f"{subject} {key}") for key, value in data.items()}
        if entry.kind == "Secret":
            masker.add(texts)
        variables |= texts
    return variables


async def _read_data(
    entry: ValuesFrom | SubstituteFrom, namespace: str, reader: Reader, field: str
) -> dict[str, bytes]:
    subject = f"{entry.kind}/{namespace}/{entry.name}"
    obj = await reader.get("v1", entry.kind, namespace, entry.name)
    if obj is None:
        if entry.optional:
            return {}
        raise MissingObject(
            Reason.DEPENDENCY_NOT_READY, Ref("", entry.kind, namespace, entry.name), field, "set optional"
        )
    encoded, plain = ("data", "stringData") if entry.kind == "Secret" else ("binaryData", "data")
    try:
        decoded = {key: base64.b64decode(value or "") for key, value in (nested_get(obj, encoded) or {}).items()}
        return decoded | {
            key: ("" if value is None else value).encode() for key, value in (obj.get(plain) or {}).items()
        }
    except (AttributeError, TypeError, ValueError):
        raise render_failure(subject, f"{plain} must map keys to strings, and {encoded} to base64") from None


def _parse_values(entry: ValuesFrom, data: bytes, name: str) -> Obj:
    if entry.target_path:
        return _nest_at_path(entry.target_path, decode_text(data, name))
    if data == MASK.encode():
        return {}  # It is encrypted, and a preview has no key.
    return parse_values(data, name, " To set one value, give targetPath.")


def parse_values(data: bytes, name: str, advice: str = "") -> Obj:
    """The values of a file, whose documents are merged in order."""
    layer: Obj = {}
    for document in load_documents_with_lines(data, name):
        if not isinstance(document.value, dict):
            raise render_failure(f"{name}:{document.line}", f"values must be a mapping.{advice}")
        layer = merge_values(layer, document.value)
    return layer


def _nest_at_path(path: str, text: str) -> Obj:
    first, *rest = [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", path)]
    if not all([first, *rest]) or len(rest) >= YAML_DEPTH or re.search(r"\[[0-9]+\]", path):
        message = f"{path!r} is no dotted path of keys, such as auth.password. A dot within a key is written \\."
        raise Failure(Reason.INVALID_SPEC, message, subject="spec.valuesFrom.targetPath")
    value: object = text
    for key in reversed(rest):
        value = {key: value}
    return {first: value}
