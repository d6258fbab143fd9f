"""Replaces `${VAR}` in a directory's objects. It works on parsed data, so a value never adds structure."""

from collections.abc import Mapping
from typing import Any

import orjson

from trimtab.expr.template import OPENER, TextSegment, escape, field_location
from trimtab.model import kinds, names
from trimtab.model.encoding import yaml_scalars
from trimtab.model.identity import GroupKind, Ref
from trimtab.model.unstructured import nested_get
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import Manifest, map_collecting_failures, render_failure
from trimtab.render.transform.variables import VariableError, Variables, expand_variables

_SWITCHES = (names.SUBSTITUTE, "kustomize.toolkit.fluxcd.io/substitute")
_ESCAPE_ADVICE = f"For literal text write $${{…}}, or annotate the object with {names.SUBSTITUTE}: disabled."

# Where Kubernetes takes only text, `8080` stays text: in these fields, and in the items of these maps and lists.
_TEXT_FIELDS = frozenset({"name", "namespace", "image", "version", "ref", "releaseName", "versionLabel"})
_TEXT_ITEMS = frozenset({"labels", "annotations", "matchLabels", "nodeSelector", "args", "command"})
_TEXT_ITEMS_BY_KIND: dict[GroupKind, list[tuple[str, ...]]] = {
    GroupKind("", "ConfigMap"): [("data",), ("binaryData",)],
    GroupKind("", "Service"): [("spec", "selector")],
    kinds.SECRET: [("data",), ("stringData",)],
    kinds.INSTANCE: [("spec", "substitute")],
}
# A value must not become an expression of a nested Instance.
_EVALUATED = frozenset(("spec", field) for field in ("resources", "values", "substitute", "patches"))

_Path = tuple[str | int, ...]


def substitute(
    budget: RenderBudget, manifests: list[Manifest], values: Mapping[str, str], *, as_flux: bool = False
) -> list[Manifest]:
    """The objects with their variables replaced. `as_flux` takes Flux's rules for `$$` and undefined variables."""
    undefined: dict[str, None] = {}
    # As in Flux, and it spares a Secret that was made from a file its last line break.
    stripped = {name: value.rstrip("\r\n") for name, value in values.items()}
    variables = Variables(stripped, undefined.setdefault if as_flux else None)
    manifests = map_collecting_failures(
        manifests, lambda each: _Substitution(budget, each, variables).result() if _needs_substitution(each) else each
    )
    if undefined:
        budget.warn(f"these variables are not defined, and are empty as in Flux: {', '.join(undefined)}")
    return manifests


def _needs_substitution(manifest: Manifest) -> bool:
    metadata = manifest.obj.get("metadata")
    switches = (nested_get(metadata, field, key) for field in ("annotations", "labels") for key in _SWITCHES)
    return "disabled" not in switches and b"$" in orjson.dumps(manifest.obj)


class _Substitution:
    """Replaces the variables of one object."""

    def __init__(self, budget: RenderBudget, manifest: Manifest, variables: Variables) -> None:
        self._budget, self._manifest, self._variables = budget, manifest, variables
        self._kind = GroupKind.of(manifest.obj)

    def result(self) -> Manifest:
        return self._manifest._replace(obj=self._walk(self._manifest.obj, ()))

    def _walk(self, value: Any, path: _Path) -> Any:
        if isinstance(value, list):
            return [self._walk(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, dict):
            result = {self._text(key, (*path, key)): self._walk(item, (*path, key)) for key, item in value.items()}
            if len(result) < len(value):
                raise self._failure(path, "two keys become the same.")
            return result
        if not isinstance(value, str):
            return value
        text = self._text(value, path)
        if "${" not in value:
            return text
        only_text = self._takes_only_text(path)
        if not text and self._variables.on_undefined and not only_text:
            return None  # Flux replaces text in YAML, where nothing is null.
        return _parse_scalar(text, only_text=only_text)

    def _text(self, text: str, path: _Path) -> str:
        if "$" not in text:
            return text
        segments: list[TextSegment] = []
        try:
            for segment in expand_variables(text, self._variables):
                self._budget.spend_bytes(len(segment.text) if segment.computed else 0)
                segments.append(segment)
        except VariableError as error:
            raise self._failure(path, f"{error}. {_ESCAPE_ADVICE}") from None
        joined = "".join(segment.text for segment in segments)
        if joined.count(OPENER) > text.count(OPENER) and self._kind == kinds.INSTANCE and path[:2] in _EVALUATED:
            return "".join(escape(segment.text) if segment.computed else segment.text for segment in segments)
        return joined

    def _takes_only_text(self, path: _Path) -> bool:
        is_env_value = path[-1] == "value" and path[-3:-2] == ("env",)
        in_text_items = not _TEXT_ITEMS.isdisjoint(path[-2:-1]) or path[:-1] in _TEXT_ITEMS_BY_KIND.get(self._kind, ())
        return path[-1] in _TEXT_FIELDS or is_env_value or in_text_items

    def _failure(self, path: _Path, message: str) -> Exception:
        location = ""
        for part in path:
            location = f"{location}[{part}]" if isinstance(part, int) else field_location(location, part)
        return render_failure(
            self._manifest.location, f"{Ref.of(self._manifest.obj)}: {location.lstrip('.')}: {message}"
        )


def _parse_scalar(text: str, *, only_text: bool) -> yaml_scalars.Scalar:
    """A number or boolean as Flux would read it. Quotes around one keep it text, which is Flux's idiom."""
    if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'" and not isinstance(_plain(text[1:-1]), str):
        return text[1:-1]
    value = text if only_text or not text else _plain(text)
    # 1.10 and 007 would not be what they were.
    return text if type(value) in (int, float) and str(value) != text else value


def _plain(text: str) -> yaml_scalars.Scalar:
    try:
        return yaml_scalars.parse_plain(text)
    except ValueError:
        return text
