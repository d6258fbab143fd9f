"""Translates a patch of the other tool's objects into patches of what they have become.

An object is converted before and after the patch, and the new patch is the difference. So a patch needs no rules of its
own, and one of a source reaches the Instances that have absorbed it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from trimtab.importing.converter import Conversion, Converter
from trimtab.importing.fields import Finding, present
from trimtab.importing.instances import merge
from trimtab.importing.layout import Build, BuiltObject, fits, patched, selector_of, selects
from trimtab.importing.repository.document import RepositoryDocument, describe, listed, name_of, type_of
from trimtab.model.identity import Obj
from trimtab.model.names import API_VERSION, GROUP
from trimtab.model.unstructured import nested_get

_SAME_IN_BOTH = re.compile(r"/(spec/values|metadata/labels|metadata/annotations)(/|$)")


class TargetedPatch(NamedTuple):
    """A patch's body, and its target if it has one."""

    target: Obj | None
    body: Any


@dataclass
class PatchTranslation:
    """The patches that replace one, and what was found in it. The findings' paths are those of the patched object."""

    patches: list[TargetedPatch] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


class _PatchEffect(NamedTuple):
    """What a patch does to one converted object."""

    built: BuiltObject
    converted: Obj
    change: Any


def translate_patch(converter: Converter, patch: TargetedPatch, builds: Sequence[Build]) -> PatchTranslation:
    """Translate a patch, given each build that it is applied to."""
    selector, result = selector_of(*patch), PatchTranslation()
    hits = [[each for each in build if converter.is_foreign(each.obj) and selects(selector, each)] for build in builds]
    if not any(hits):
        if (stand_in := _stand_in(converter, selector, patch.body)) is None:
            return PatchTranslation([patch])
        builds = hits = [[stand_in]]
    effects: list[_PatchEffect] = []
    left = False
    for build, matched in zip(builds, hits, strict=True):
        found = list(_effects(converter, patch.body, build, matched, result.findings))
        left |= any(_is_left(converter, each, found) for each in matched)
        effects += found
    if not selector.get("kind"):
        # It reaches the new objects as it is, and perhaps others beside them.
        if all(each.change == patch.body for each in effects) or _changes_only_metadata(patch.body):
            return PatchTranslation([patch], result.findings)
        others = [each for build in builds for each in build if not converter.is_foreign(each.obj)]
        if other := next((each for each in others if each.obj and selects(selector, each)), None):
            why = f"has no kind in its target, and no longer reaches {describe(other.obj)}"
            result.findings.append(Finding(other.document, (), why))
    if left:
        result.patches.append(patch)
    if not any(each.change for each in effects):
        return result
    if _fits_one_patch(converter, selector, effects, builds):
        result.patches.append(_retargeted(converter, patch, effects[0]))
    else:
        result.patches += _one_for_each(patch, effects, result.findings)
    return result


def _changes_only_metadata(body: Any) -> bool:
    return isinstance(body, dict) and "spec" not in body


def _is_left(converter: Converter, built: BuiltObject, effects: Sequence[_PatchEffect]) -> bool:
    if type_of(built.obj) in converter.kinds:
        return not any(each.built is built for each in effects)
    return built.document not in converter.absorbed_by


def _stand_in(converter: Converter, selector: Obj, body: Any) -> BuiltObject | None:
    for group, kind in converter.kinds:
        if selector.get("kind") == kind and fits(selector.get("group"), group):
            obj = converter.stand_in(kind, str(selector.get("name") or name_of(body) or "unnamed"))
            return BuiltObject(RepositoryDocument("", 0, "", ""), obj)
    return None


def _effects(
    converter: Converter, body: Any, build: Build, matched: Build, findings: list[Finding]
) -> Iterator[_PatchEffect]:
    before = {each.document: each.obj for each in build}
    after, deletes = dict(before), nested_get(body, "$patch") == "delete"
    for each in matched:
        if not deletes and (changed := patched(each.obj, body)):
            after[each.document] = changed
        elif not deletes and isinstance(body, list) and each.document.file:
            findings.append(Finding(each.document, (), f"does not apply to {describe(each.obj)}"))
        elif not deletes and not _means_the_same(body):
            findings.append(Finding(each.document, (), "patches an object that is not in this repository"))
        for user in converter.absorbed_by.get(each.document, {}).keys() - before.keys():
            why = f"does not reach {describe(user.value)}, which is built elsewhere and has absorbed the source"
            findings.append(Finding(each.document, (), why))
    users = {user for each in matched if not deletes for user in converter.absorbed_by.get(each.document, ())}
    for each in build:
        if type_of(each.obj) not in converter.kinds or not (each in matched or each.document in users):
            continue
        if not (old := converter.convert(each.document, each.obj, before)).objects:
            continue
        new = converter.convert(each.document, after[each.document] if each in matched else each.obj, after)
        findings += [found for found in new.findings if found not in old.findings]
        if new.objects and old.objects[1:] != new.objects[1:]:
            findings.append(Finding(each.document, (), "changes a generator. Patch the InputProvider that it became"))
        change = {"$patch": "delete"} if deletes else _change(body, old, new, each in matched)
        yield _PatchEffect(each, old.objects[0], change)


def _means_the_same(body: Any) -> bool:
    paths = (str(each[key]) for each in listed(body) for key in ("path", "from") if nested_get(each, key))
    return isinstance(body, list) and all(_SAME_IN_BOTH.match(path) for path in paths)


def _change(body: Any, old: Conversion, new: Conversion, is_target: bool) -> Any:
    if not new.objects:
        return None
    if isinstance(body, list):
        if is_target and _means_the_same(body):
            return body
        return list(_operations(old.objects[0], new.objects[0], ""))
    change = _difference(old.objects[0], new.objects[0])
    # What the patch says stays in it, even where the object says so already.
    said = {key: body[key] for key in ("metadata", "spec") if is_target and isinstance(body.get(key), dict)}
    repeated = _shared(said, new.objects[0])
    repeated["metadata"] = present(**{key: nested_get(repeated, "metadata", key) for key in ("labels", "annotations")})
    return present(**merge(repeated, change))


def _shared(said: Obj, result: Obj) -> Obj:
    shared = {}
    for key, value in said.items():
        if key in result and value == result[key]:
            shared[key] = value
        elif isinstance(value, dict) and isinstance(result.get(key), dict) and (inner := _shared(value, result[key])):
            shared[key] = inner
    return shared


def _difference(old: Obj, new: Obj) -> Obj:
    change: Obj = {key: None for key in old if key not in new}
    for key, value in new.items():
        if key not in old or old[key] != value:
            both = isinstance(value, dict) and isinstance(old.get(key), dict)
            change[key] = _difference(old[key], value) if both else value
    return change


def _operations(old: Obj, new: Obj, path: str) -> Iterator[Obj]:
    for key in _difference(old, new):
        pointer = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
        before, after = old.get(key), new.get(key)
        if key not in new:
            yield {"op": "remove", "path": pointer}
        elif isinstance(before, dict) and isinstance(after, dict):
            yield from _operations(before, after, pointer)
        elif isinstance(before, list) and isinstance(after, list) and after[: len(before)] == before:
            yield from ({"op": "add", "path": f"{pointer}/-", "value": each} for each in after[len(before) :])
        else:
            yield {"op": "add", "path": pointer, "value": after}


def _new_selector(converter: Converter, selector: Obj, kind: str) -> Obj:
    name = selector.get("name") and converter.new_name(str(selector.get("kind")), str(selector["name"]))
    changes = {"group": GROUP, "version": API_VERSION.partition("/")[2], "name": name}
    return {key: changes.get(key, value) for key, value in selector.items()} | {"kind": kind}


def _fits_one_patch(
    converter: Converter, selector: Obj, effects: Sequence[_PatchEffect], builds: Sequence[Build]
) -> bool:
    """Whether one change serves all, and the old target with the new kind selects just these objects."""
    first = effects[0]
    if any(each.change != first.change or type_of(each.built.obj)[1] != selector.get("kind") for each in effects):
        return False
    if not first.built.document.file:
        return True
    wanted, reached = _new_selector(converter, selector, first.converted["kind"]), set()
    for each in (each for build in builds for each in build if type_of(each.obj) in converter.kinds):
        name = converter.new_name(each.obj["kind"], name_of(each.obj))
        identity = {"apiVersion": API_VERSION, "kind": converter.kinds[type_of(each.obj)], "metadata": {"name": name}}
        if selects(wanted, replace(each, obj=merge(each.obj, identity))):
            reached.add(each.document)
    return reached == {each.built.document for each in effects}


def _retargeted(converter: Converter, patch: TargetedPatch, effect: _PatchEffect) -> TargetedPatch:
    kind = effect.converted["kind"]
    name = converter.new_name(effect.built.obj["kind"], name_of(patch.body)) or name_of(effect.converted)
    identity = present(name=name, namespace=nested_get(patch.body, "metadata", "namespace"))
    return TargetedPatch(patch.target and _new_selector(converter, patch.target, kind), _body(effect, identity))


def _one_for_each(
    patch: TargetedPatch, effects: Sequence[_PatchEffect], findings: list[Finding]
) -> list[TargetedPatch]:
    patches: dict[str, TargetedPatch] = {}
    for effect in effects:
        name = name_of(effect.converted)
        namesakes = {each.built.namespace for each in effects if name_of(each.converted) == name}
        namespace = effect.built.namespace if len(namesakes) > 1 else nested_get(selector_of(*patch), "namespace")
        target = present(kind=effect.converted["kind"], name=name, namespace=namespace)
        if not effect.change:
            continue
        new = TargetedPatch(target, _body(effect, {"name": name}))
        if patches.setdefault(str(target), new) != new:
            why = f"comes to different patches of {name} in the overlays that use it. The first is written"
            findings.append(Finding(effect.built.document, (), why))
    return list(patches.values())


def _body(effect: _PatchEffect, identity: Obj) -> Any:
    if isinstance(effect.change, list):
        return effect.change
    return merge({"apiVersion": API_VERSION, "kind": effect.converted["kind"], "metadata": identity}, effect.change)
