"""Lists in which the API takes two elements with one key, though server-side apply does not. It is pure."""

from collections.abc import Callable, Iterator
from typing import Any

from trimtab.model import kinds
from trimtab.model.encoding.digest import canonical_json
from trimtab.model.identity import Obj, group_of
from trimtab.sync.managed_fields.field_sets import FieldSetPath
from trimtab.sync.managed_fields.manifest_fields import value_at

_KeyFunction = Callable[[Obj], bytes]

_POD_SPECS = (
    ("f:spec",),
    ("f:template", "f:spec"),
    ("f:spec", "f:template", "f:spec"),
    ("f:spec", "f:jobTemplate", "f:spec", "f:template", "f:spec"),
)


def has_duplicates(body: Obj) -> bool:
    return any(_duplicated(body))


def drop_duplicates(body: Obj) -> None:
    """Keep only the first element with each key, in place."""
    for path, key in list(_duplicated(body)):
        elements, first = value_at(body, path), dict[bytes, Obj]()
        for each in elements:
            first.setdefault(key(each), each)
        elements[:] = first.values()


def restore_duplicates(planned: Obj, body: Obj) -> None:
    """Put the duplicates back into the answer for a body without them. The elements that others added stay."""
    for path, key in _duplicated(body):
        wanted, elements = value_at(body, path), value_at(planned, path)
        if isinstance(elements, list):
            ours = set(map(key, wanted))
            elements[:] = [*wanted, *(each for each in elements if key(each) not in ours)]


def _duplicated(body: Obj) -> Iterator[tuple[FieldSetPath, _KeyFunction]]:
    for path, key in _keyed_lists(body):
        elements = _mappings(value_at(body, path))
        if len(elements) > 1 and len(set(map(key, elements))) < len(elements):
            yield path, key


def _keyed_lists(body: Obj) -> Iterator[tuple[FieldSetPath, _KeyFunction]]:
    if kinds.is_custom(group_of(body["apiVersion"])):
        return
    if body["kind"] == "ServiceAccount":
        yield ("f:secrets",), _name
    for pod in (path for path in _POD_SPECS if value_at(body, (*path, "f:containers"))):
        yield (*pod, "f:imagePullSecrets"), _name
        yield (*pod, "f:hostAliases"), lambda alias: canonical_json(alias.get("ip"))
        for field in ("f:initContainers", "f:containers"):
            for container in _mappings(value_at(body, (*pod, field))):
                yield (*pod, field, f"k:{canonical_json({'name': container.get('name')}).decode()}", "f:ports"), _port


def _name(element: Obj) -> bytes:
    return canonical_json(element.get("name"))


def _port(port: Obj) -> bytes:
    return canonical_json([port.get("containerPort"), port.get("protocol") or "TCP"])


def _mappings(value: Any) -> list[Obj]:
    """The mappings in a list. Anything else is left for the server to refuse."""
    return value if isinstance(value, list) and all(isinstance(each, dict) for each in value) else []
