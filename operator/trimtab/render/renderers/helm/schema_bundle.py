"""Copies the files that a `values.schema.json` refers to into it, as Helm would look for them outside the chart."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson

from trimtab.model.encoding.yaml_reader import decode_text
from trimtab.model.unstructured import mappings_in
from trimtab.render.manifest import render_failure

_EMBEDDED = "x-trimtab-files"
# What these hold is data, in which `$ref` means nothing.
_LITERALS = ("const", "default", "enum", "examples")
_BY_NAME = ("properties", "patternProperties", "definitions", "$defs")


def parse_schema(data: bytes, name: str) -> Any:
    try:
        return orjson.loads(decode_text(data, name).strip() or "{}")
    except orjson.JSONDecodeError as error:
        raise render_failure(f"{name}:{error.lineno}", f"not valid JSON: {error.msg}") from None


def refers_to_files(schema: Any) -> bool:
    """Whether any `$ref` is a relative path."""
    return any(_file_in(holder["$ref"]) for holder in _reference_holders(schema))


def bundle_schema(name: str, files: Mapping[str, bytes], prefix: str) -> bytes:
    """The schema of this name with all that it refers to. Messages put `prefix` before the names of `files`."""
    chart = posixpath.dirname(name)
    root = parse_schema(files[name], prefix + name)
    pointers, pending = {name: "#"}, [(name, root)]
    embedded: dict[str, Any] = {}
    while pending:
        own, schema = pending.pop()
        for holder in _reference_holders(schema):
            reference = holder["$ref"]
            if not (file := _file_in(reference)) and not reference.startswith("#"):
                continue
            target = posixpath.normpath(posixpath.join(posixpath.dirname(own), file)) if file else own
            if target not in files or not target.startswith(f"{chart}/" if chart else ""):
                raise render_failure(prefix + own, f"$ref {reference!r} names no JSON file of its chart")
            if target not in pointers:
                key = f"file{len(embedded)}"
                pointers[target] = f"#/{_EMBEDDED}/{key}"
                embedded[key] = _without_identity(parse_schema(files[target], prefix + target))
                pending.append((target, embedded[key]))
            fragment = reference.partition("#")[2]
            is_anchor = fragment and not fragment.startswith("/")
            holder["$ref"] = f"#{fragment}" if is_anchor else pointers[target] + fragment
    return orjson.dumps(root | {_EMBEDDED: embedded})


def _file_in(reference: str) -> str:
    """The relative path that a reference starts with, or the empty string."""
    path = reference.partition("#")[0]
    try:
        return "" if path.startswith("/") or urlsplit(path).scheme else unquote(path)
    except ValueError:
        return ""


def _without_identity(schema: Any) -> Any:
    """The schema without its `$id`, with which a part would resolve its pointers against itself."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: value for key, value in schema.items() if not (key in ("$id", "id", "$schema") and isinstance(value, str))
    }


def _reference_holders(schema: Any) -> Iterator[dict[str, Any]]:
    pending = [schema] if isinstance(schema, dict) else []
    while pending:
        value = pending.pop()
        if isinstance(value.get("$ref"), str):
            yield value
        for key, item in value.items():
            if key in _BY_NAME and isinstance(item, dict):
                pending += mappings_in(list(item.values()))
            elif key not in _LITERALS:
                pending += mappings_in(item if isinstance(item, list) else [item])
