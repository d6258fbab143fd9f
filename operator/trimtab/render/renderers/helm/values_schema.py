"""Checks that a `values.schema.json` refers to nothing outside itself, which Helm would fetch."""

import re
from collections.abc import Iterator
from typing import Any

from trimtab.model.unstructured import nested_get
from trimtab.render.manifest import render_failure

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_DRAFT = re.compile(r"https?://json-schema\.org/(draft-0[467]/|draft/(?P<modern>2019-09|2020-12)/)?schema#?")


def check_values_schema(schema: Any, name: str) -> None:
    """Refuse a schema that refers to anything but itself."""
    own = {"", *_bundled_ids(schema)}
    for key, target in _string_fields(schema):
        remote_draft = key == "$schema" and not _DRAFT.fullmatch(target)
        if remote_draft or (key in _REFERENCES and target.partition("#")[0] not in own):
            raise render_failure(
                name, f"{key} {target!r} is a remote reference, which is refused. Copy it into the chart."
            )


def _bundled_ids(schema: Any) -> list[str]:
    """The URLs that the schema holds itself, and which therefore are not fetched."""
    draft = _DRAFT.fullmatch(str(nested_get(schema, "$schema")))
    if not draft or not draft["modern"]:
        return []
    definitions = nested_get(schema, "$defs")
    parts = [schema, *(definitions.values() if isinstance(definitions, dict) else ())]
    identifiers = (nested_get(part, "$id") for part in parts if nested_get(part, "$schema") in (None, draft[0]))
    return [each for each in identifiers if isinstance(each, str) and each.startswith(("http://", "https://", "urn:"))]


def _string_fields(schema: Any) -> Iterator[tuple[str, str]]:
    pending = [schema]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
            yield from ((key, text) for key, text in value.items() if isinstance(text, str))
