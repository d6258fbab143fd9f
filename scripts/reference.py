"""A CRD as a page of the manual: a table of the fields of spec and of status, and one for each field with parts."""

import json
from collections.abc import Iterator

from trimtab.model.identity import Obj
from trimtab.model.runtime.clock import DURATION_PATTERN

_HEADER = "<!-- Written by `make generate` from operator/trimtab/model. Do not edit. -->"


def reference_page(crd: Obj) -> str:
    names, (version,) = crd["spec"]["names"], crd["spec"]["versions"]
    schema = version["schema"]["openAPIV3Schema"]
    facts = [f"`{crd['spec']['group']}/{version['name']}`", crd["spec"]["scope"].lower()]
    facts += [f"short name `{name}`" for name in names.get("shortNames", [])]
    blocks = [
        f"{_HEADER}\n# {names['kind']}",
        f"{schema['description']} It is {', '.join(facts)}.",
        f"`kubectl explain {names['singular']}.spec` gives the same text. "
        "[Concepts](../concepts/overview.md) defines the words on this page.",
        *_sections("spec", schema["properties"]["spec"], written=True),
        *_sections("status", schema["properties"]["status"], written=False),
    ]
    return "\n\n".join(blocks) + "\n"


def _sections(root: str, schema: Obj, *, written: bool) -> Iterator[str]:
    """`written` says that users write these fields, and so need their defaults and their parts at every depth."""
    yield f"## {root}"
    yield _sentences(schema) + ("" if written else " `kubectl explain` also shows the fields that are nested deeper.")
    nested = {name: field for name, field in schema["properties"].items() if _parts(field)}
    labels = {name: f"[`{name}`](#{root}{name.lower()})" for name in nested}
    yield _table([(labels.get(name, f"`{name}`"), name, schema) for name in schema["properties"]], written)
    listed: dict[str, str] = {}
    for name, field in nested.items():
        yield f"### {root}.{name}"
        direct = [(f"`{part}`", part, _element(field)) for part in _parts(field)]
        yield _table(list(_flattened(field, f"{root}.{name}", listed)) if written else direct, written)


def _flattened(schema: Obj, section: str, listed: dict[str, str], prefix: str = "") -> Iterator[tuple[str, str, Obj]]:
    """Every field at any depth: its label, its name and the object that holds it.

    A field whose parts the page has listed already gets a link to them. `listed` holds the link for each set of parts.
    """
    for name, field in _parts(schema).items():
        label, parts = f"`{prefix}{name}`", json.dumps(_parts(field))
        if parts in listed:
            yield f"{label}, as in {listed[parts]}", name, _element(schema)
            continue
        if _parts(field):
            listed[parts] = f"[`{section}`](#{section.replace('.', '').lower()})"
        yield label, name, _element(schema)
        yield from _flattened(field, section, listed, f"{prefix}{name}{'[]' if 'items' in field else ''}.")


def _table(fields: list[tuple[str, str, Obj]], written: bool) -> str:
    rows = [["Field", "Type", "Default", "Meaning"], ["---"] * 4]
    for label, name, holder in fields:
        field = holder["properties"][name]
        default = "required" if name in holder.get("required", []) else _default(field)
        rows.append([label, _type(field), default, _sentences(field)])
    kept = rows if written else [[label, type_, meaning] for label, type_, _, meaning in rows]
    return "\n".join(f"| {' | '.join(_escaped(cell) for cell in row)} |" for row in kept)


def _type(field: Obj) -> str:
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if "items" in field:
        return f"list of {_type(field['items'])}"
    if "additionalProperties" in field:
        return f"map of {_type(field['additionalProperties'])}"
    if field.get("pattern") == DURATION_PATTERN:
        return "duration (`90s`, `1h30m`)"
    if field.get("x-kubernetes-int-or-string"):
        return "integer or string"
    if "minimum" in field:
        return f"{field['type']} from {field['minimum']}" + (f" to {field['maximum']}" if "maximum" in field else "")
    return str(field.get("type", "any"))


def _default(field: Obj) -> str:
    if (default := field.get("default")) is None:
        return ""
    return f"`{default if default and isinstance(default, str) else json.dumps(default)}`"


def _sentences(field: Obj) -> str:
    """Its description, and the rules that the API server enforces on it."""
    messages = [rule["message"] for rule in _element(field).get("x-kubernetes-validations", [])]
    return " ".join([field["description"], *(f"{text[0].upper()}{text[1:]}." for text in messages)])


def _element(field: Obj) -> Obj:
    return dict(field.get("items", field))


def _parts(field: Obj) -> Obj:
    return dict(_element(field).get("properties", {}))


def _escaped(cell: str) -> str:
    return cell.replace("|", r"\|")
