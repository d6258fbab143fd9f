"""Judges objects that were saved to files. Nothing is rendered, and two may have one name."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trimtab.health import rules
from trimtab.health.catalogue import files_at
from trimtab.health.checks import HealthRules, validate_ready_rule
from trimtab.health.conditions import NO_STATUS
from trimtab.health.promised_status import revise_by_crd
from trimtab.health.verdict import HEALTHY, Health
from trimtab.model import kinds, names
from trimtab.model.encoding.yaml_reader import load_documents_with_lines
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.model.unstructured import nested_map


class ObjectAssessment(NamedTuple):
    """The verdict on one object, and the rule that gave it."""

    ref: Ref
    health: Health
    rule: str
    """What decided."""

    def dump(self) -> Obj:
        state, reason, message = self.health
        return {"object": str(self.ref), "state": state.value, "reason": reason, "message": message, "rule": self.rule}


def read_objects(paths: Sequence[str]) -> list[Obj]:
    """The objects in the files.

    In the order given. A path with no object is an error, or a failed command before a pipe would pass.
    """
    objects: list[Obj] = []
    for path in paths:
        found = [
            obj
            for name, data in _contents(path)
            for document in load_documents_with_lines(data, name)
            for obj in _objects_in(document.value, f"{name}:{document.line}")
        ]
        if not found:
            raise Failure(Reason.RENDER_FAILED, "holds no object", subject="<stdin>" if path == "-" else path)
        objects += found
    return objects


def assess_all(objects: Sequence[Obj]) -> list[ObjectAssessment]:
    definitions = {
        GroupKind(str(nested_map(obj, "spec").get("group")), str(nested_map(obj, "spec", "names").get("kind"))): obj
        for obj in objects
        if GroupKind.of(obj) == kinds.CRD
    }
    return [ObjectAssessment(Ref.of(obj), *_assess(obj, definitions.get(GroupKind.of(obj)))) for obj in objects]


def _assess(obj: Obj, definition: Obj | None) -> tuple[Health, str]:
    notes, kind = nested_map(obj, "metadata", "annotations"), GroupKind.of(obj)
    if str(notes.get(names.WAIT)).strip().lower() == "disabled":
        return HEALTHY, names.WAIT
    if ready := str(notes.get(names.READY) or ""):
        validate_ready_rule(ready, f"the annotation {names.READY}", Ref.of(obj))
        return HealthRules(()).assess(obj, ready), names.READY
    if kind == kinds.CRD and not nested_map(obj, "status", "acceptedNames").get("kind") and not _has_conditions(obj):
        return HEALTHY, "definition"  # It is a manifest, given for what it says of its kind.
    health, rule = rules.assess(obj), rules.rule_name(obj)
    if health.reason == NO_STATUS and health.healthy:
        rule = "no status"
    return revise_by_crd(health, kind, obj["apiVersion"], definition), rule


def _has_conditions(obj: Obj) -> bool:
    return bool(nested_map(obj, "status").get("conditions"))


def _contents(path: str) -> Iterator[tuple[str, bytes]]:
    if path == "-":
        yield "<stdin>", sys.stdin.buffer.read()
        return
    if not path:
        raise Failure(Reason.RENDER_FAILED, "an empty path names nothing. Write . for the current directory.")
    try:
        for file in files_at(Path(path)):
            yield str(file), file.read_bytes()
    except OSError as error:
        raise Failure(Reason.RENDER_FAILED, f"cannot be read: {error.strerror}", subject=error.filename) from None


def _objects_in(value: object, location: str) -> Iterator[Obj]:
    match value:
        case list(items):
            for item in items:
                yield from _objects_in(item, location)
        case {"kind": str(kind), "items": list(items)} if kind.endswith("List"):
            yield from _objects_in(items, location)
        case {"apiVersion": str(), "kind": str()} if isinstance(value, dict):
            yield value | {"metadata": nested_map(value, "metadata")}
        case _:
            raise Failure(Reason.RENDER_FAILED, "is no object: it needs an apiVersion and a kind", subject=location)
