"""Turns Kustomize's `patches` into an Instance's, whose targets have globs in place of regular expressions."""

import re

from trimtab.importing.converter import Converter
from trimtab.importing.fields import Fields
from trimtab.importing.layout import Build
from trimtab.importing.overlays.kustomizations import finding_in_patch, inline_entry
from trimtab.importing.overlays.patches import TargetedPatch, translate_patch
from trimtab.model.identity import Obj


def instance_patches(converter: Converter, entries: list[Fields], build: Build) -> list[Obj]:
    """The patches, given the objects that they are applied to, as far as those are known."""
    result: list[Obj] = []
    for entry in entries:
        target = entry.mapping("target") or None
        bodies = converter.layout.patch_documents(".", {"patch": entry.text("patch")})
        if not bodies:
            entry.skip("patch", "is not a patch in YAML")
        for body in bodies:
            translation = translate_patch(converter, TargetedPatch(target, body.value), [build])
            build = converter.layout.apply(build, target, body.value)
            entry.tracker.findings += [
                finding_in_patch(each, entry.document, entry.path) for each in translation.findings
            ]
            for patch in translation.patches:
                targets: list[Obj | None] = [*object_selectors(entry, patch.target)] if patch.target else [None]
                result += [inline_entry(TargetedPatch(each, patch.body), body) for each in targets]
    return result


def object_selectors(entry: Fields, target: Obj) -> list[Obj]:
    """The selectors that together select what a Kustomize target does. None do, if that cannot be said."""
    selectors: list[Obj] = [{}]
    for key, value in target.items():
        if key == "version" or not value:
            continue
        choices = [str(value)] if key == "labelSelector" else _globs(str(value))
        if key not in ("group", "kind", "name", "namespace", "labelSelector") or (
            key != "name" and "*" in str(choices)
        ):
            choices = []
        if str(value) == ".*":
            continue
        if not choices:
            entry.skip("target", f"selects by {key}: {value}, which a target cannot. The entry is left out")
        selectors = [each | {key: choice} for each in selectors for choice in choices]
    return selectors


def _globs(pattern: str) -> list[str]:
    """The globs that match what a regular expression does, if it has only alternatives and `.*`."""
    pattern = pattern.removeprefix("^").removesuffix("$")
    if group := re.fullmatch(r"([^()|]*)\((?:\?:)?([^()]*)\)([^()|]*)", pattern):
        choices = [group[1] + each + group[3] for each in group[2].split("|")]
    else:
        choices = pattern.split("|")
    is_simple = all(re.fullmatch(r"(\.\*|\\\.|\$\{\w+\}|[-\w.:])+", each) for each in choices)
    return [each.replace(".*", "*").replace("\\.", ".") for each in choices] if is_simple else []
