"""Parses the YAML in a patch's text before its expressions are evaluated, so that no result adds structure."""

from collections.abc import Callable
from functools import partial
from typing import Any

from trimtab.expr.cel import ExpressionError
from trimtab.expr.syntax import find_closing_braces
from trimtab.expr.template import OPENER, PostProcessed, SegmentedText, TemplateError, mark_computed
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.encoding.yaml_writer import dump_documents
from trimtab.model.errors import Failure
from trimtab.model.unstructured import nested_get
from trimtab.render.manifest import render_failure
from trimtab.render.template.escaper import is_instance

ToPlainData = Callable[[Any], Any]


def parse_patch_template(patch: Any, location: str, to_plain_data: ToPlainData) -> Any:
    """One entry of `patches`, ready for a Template. `to_plain_data` makes plain data of its rendered documents."""
    text = nested_get(patch, "patch")
    if not isinstance(text, str) or OPENER not in text:
        return patch
    location = f"{location}.patch"
    documents = _parse(text, location)
    content = documents[0] if len(documents) == 1 else documents
    return patch | {"patch": PostProcessed(content, partial(_dump_patch, location, to_plain_data, len(documents) == 1))}


def parse_nested_patch_templates(resource: Any, location: str, to_plain_data: ToPlainData) -> Any:
    """A resource in which the patches of each Instance, at any depth, are ready for a Template."""
    if not isinstance(resource, dict):
        return resource
    spec = resource.get("spec")
    if is_instance(resource) and isinstance(spec, dict):
        spec = _parse_each(spec, "patches", f"{location}.spec", to_plain_data, parse_patch_template)
        return resource | {
            "spec": _parse_each(spec, "resources", f"{location}.spec", to_plain_data, parse_nested_patch_templates)
        }
    is_list = str(resource.get("kind")).endswith("List")
    return (
        _parse_each(resource, "items", location, to_plain_data, parse_nested_patch_templates) if is_list else resource
    )


def _parse_each(
    parent: Any,
    field: str,
    location: str,
    to_plain_data: ToPlainData,
    parse_one: Callable[[Any, str, ToPlainData], Any],
) -> Any:
    if not isinstance(parent.get(field), list):
        return parent
    return parent | {
        field: [parse_one(each, f"{location}.{field}[{n}]", to_plain_data) for n, each in enumerate(parent[field])]
    }


def _parse(text: str, location: str) -> list[Any]:
    bare = text.strip()
    if bare.startswith(OPENER) and find_closing_braces(bare, len(OPENER)) == len(bare) - 2:
        return [bare]
    try:
        return load_documents(text, location)
    except Failure as failure:
        hint = "A patch is read as YAML before it is evaluated, so an expression may need quotes around it."
        raise render_failure(failure.subject, f"{failure.message}. {hint}") from None


def _dump_patch(location: str, to_plain_data: ToPlainData, single: bool, content: Any) -> str:
    documents = [content] if single else content
    if isinstance(content, SegmentedText) or (isinstance(content, str) and OPENER not in content):
        documents = mark_computed(
            load_documents(str(content), location)
        )  # The whole patch is one result, given as text.
    try:
        return dump_documents(to_plain_data(documents))
    except ExpressionError as error:
        raise TemplateError(location, error) from None
