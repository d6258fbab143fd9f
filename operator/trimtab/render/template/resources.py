"""Renders `resources` once for each input, and collapses what comes out the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from trimtab.expr.cel import ExpressionError
from trimtab.expr.syntax import FieldPath
from trimtab.expr.template import Template, TemplateError, field_location
from trimtab.model import names
from trimtab.model.encoding.digest import canonical_json
from trimtab.model.hooks import hook_events
from trimtab.model.identity import Obj, Ref
from trimtab.model.unstructured import mappings_in, nested_get
from trimtab.render.inputs.input_lists import ResourceInput
from trimtab.render.manifest import Manifest, manifests_of, map_collecting_failures, render_failure
from trimtab.render.template.escaper import ExpressionEscaper
from trimtab.render.template.evaluator import OPENER_BYTES, TemplateEvaluator
from trimtab.render.template.patch_text import parse_nested_patch_templates

_INCLUDE = ("metadata", "annotations", names.INCLUDE)


@dataclass(frozen=True)
class _ResourceTemplate:
    """One entry of `resources`, compiled."""

    location: str
    body: Template
    include: Template
    secret_reads: frozenset[FieldPath]
    """What the data of its Secrets reads. A message may show an input before the masker has seen any Secret."""

    @property
    def is_per_input(self) -> bool:
        return any(expression.mentions("input") for expression in self.body.expressions)


class ResourceExpander:
    """Renders `resources` for each input."""

    def __init__(self, evaluator: TemplateEvaluator, escaper: ExpressionEscaper) -> None:
        self._evaluator, self._escaper = evaluator, escaper
        self._budget = evaluator.budget
        self._expanded: dict[bytes, str] = {}
        """Encoded until the end, so that a render which is refused has cost little memory."""
        self._locations: dict[Ref, str] = {}

    def expand(self, resources: Sequence[Obj], inputs: Sequence[ResourceInput] | None) -> list[Manifest]:
        """Render what mentions no input, and then the rest input by input. The objects share nothing."""
        variables = self._evaluator.variables + (() if inputs is None else ("input",))
        compiled = map_collecting_failures(enumerate(resources), lambda each: self._compile(*each, variables))
        per_input = [resource for resource in compiled if resource.is_per_input]
        map_collecting_failures((each for each in compiled if not each.is_per_input), lambda each: self._add(each, ""))
        reads = {path for resource in per_input for path in resource.secret_reads}
        for each in (inputs or ()) if per_input else ():
            self._evaluator.bind("input", each.value)
            secret_keys = {key for key in each.value if ("input",) in reads or ("input", key) in reads}
            note = f" (input: {each.describe(self._budget.masker, secret_keys)})"
            for resource in per_input:
                self._add(resource, note)
        return [Manifest(orjson.loads(encoded), location) for encoded, location in self._expanded.items()]

    def _compile(self, index: int, resource: Obj, variables: tuple[str, ...]) -> _ResourceTemplate:
        location = f"spec.resources[{index}]"
        self._evaluator.check_time()
        try:
            body = Template(parse_nested_patch_templates(resource, location, self._escaper.escape), variables, location)
            include = Template(nested_get(resource, *_INCLUDE), variables, _include_location(location))
            in_secrets = (
                Template(list(_secret_data(resource)), variables, location).expressions if body.expressions else ()
            )
            return _ResourceTemplate(
                location, body, include, frozenset(path[:2] for each in in_secrets for path in each.reads)
            )
        except TemplateError as error:
            raise render_failure(error.location, str(error)) from None

    def _add(self, resource: _ResourceTemplate, note: str) -> None:
        try:
            for manifest in self._render(resource):
                self._keep(manifest.obj, manifest.location + note)
        except TemplateError as error:
            raise render_failure(error.location, f"{error}{note}") from None
        except ExpressionError as error:
            raise render_failure(resource.location, f"{error}{note}") from None

    def _render(self, resource: _ResourceTemplate) -> Iterator[Manifest]:
        # The condition comes first: the other expressions may have no answer where it is false.
        if resource.include.expressions and not _is_true(self._evaluator.render(resource.include), resource.location):
            return
        for obj, location in manifests_of(self._evaluator.render(resource.body), resource.location):
            annotations = nested_get(obj, "metadata", "annotations")
            if not isinstance(annotations, dict) or names.INCLUDE not in annotations:
                yield Manifest(obj, location)
            elif _is_true(annotations[names.INCLUDE], location):
                yield Manifest(_without_include(obj), location)

    def _keep(self, obj: Obj, location: str) -> None:
        encoded = orjson.dumps(obj, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
        if OPENER_BYTES in encoded:
            encoded = canonical_json(self._escaper.finish_resource(obj))
        if encoded in self._expanded:
            return
        self._budget.spend_bytes(len(encoded))
        self._budget.check_object_count(len(self._expanded) + 1)
        self._expanded[bytes(memoryview(encoded))] = location  # The copy drops orjson's spare buffer.
        if ref := _identity(obj):
            if earlier := self._locations.get(ref):
                raise render_failure(ref, f"is declared twice with different content: in {earlier} and in {location}")
            self._locations[ref] = location


def _secret_data(resource: Obj) -> Iterator[Any]:
    if resource.get("kind") == "Secret":
        yield [resource.get("data"), resource.get("stringData")]
    for nested in mappings_in(nested_get(resource, "spec", "resources")) + mappings_in(resource.get("items")):
        yield from _secret_data(nested)


def _include_location(location: str) -> str:
    return field_location(f"{location}.metadata.annotations", names.INCLUDE)


def _is_true(condition: Any, location: str) -> bool:
    if not isinstance(condition, bool) and condition not in ("true", "false"):
        raise TemplateError(_include_location(location), "must come to true or false")
    return condition in (True, "true")


def _without_include(obj: Obj) -> Obj:
    metadata = dict(obj["metadata"])
    others = {key: value for key, value in metadata.pop("annotations").items() if key != names.INCLUDE}
    return obj | {"metadata": metadata | ({"annotations": others} if others else {})}


def _identity(obj: Obj) -> Ref | None:
    """The object's Ref. None for a hook, which may share its name, and for what is refused later as no object."""
    namespace = nested_get(obj, "metadata", "namespace") or ""
    parts = (obj.get("apiVersion"), obj.get("kind"), nested_get(obj, "metadata", "name"), namespace)
    return Ref.of(obj) if all(isinstance(part, str) for part in parts) and not hook_events(obj) else None
