"""Turns the `{{ }}` of an ApplicationSet's template into expressions."""

import re
from collections.abc import Callable
from typing import Any

from trimtab.importing.argocd.application import THIS_CLUSTER
from trimtab.importing.argocd.generators import InputGenerator, quoted
from trimtab.importing.argocd.secrets import ArgoSecrets
from trimtab.importing.argocd.sources import typed_as_by_helm
from trimtab.importing.fields import Fields
from trimtab.importing.instances import map_text
from trimtab.importing.repository.document import listed
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

_ACTION = re.compile(r"\{\{-?\s*((?:(?!\}\}).)*?)\s*-?\}\}", re.DOTALL)
_UNQUOTED_VALUE = re.compile(rf"(?m)((?::|^ *-) +){_ACTION.pattern}(?= *\r?$| +#)", re.DOTALL)
_WORD = re.compile(r'"[^"\\]*"|[^\s"|]+|\||\S')
# Each takes its subject last, as a pipeline passes it. The key has the number of further arguments.
_FUNCTIONS = {
    ("normalize", 0): "slug({0})",
    ("lower", 0): "{0}.lowerAscii()",
    ("upper", 0): "{0}.upperAscii()",
    ("toString", 0): "string({0})",
    ("trim", 0): "{0}.trim()",
    ("replace", 2): "{0}.replace({1}, {2})",
    ("trimPrefix", 1): "({0}.startsWith({1}) ? {0}.substring(size({1})) : {0})",
    ("trimSuffix", 1): "({0}.endsWith({1}) ? {0}.substring(0, size({0}) - size({1})) : {0})",
    ("trunc", 1): "(size({0}) > {1} ? {0}.substring(0, {1}) : {0})",
}
# It stands for a parameter while the template is converted, and is plain text to YAML, in a name and in a URL.
_PLACEHOLDER = re.compile(r"(?:parameter://)?0parameter(\d+)x")


class TemplateParameters:
    """Takes the `{{ }}` out of a template, and later puts expressions in their places.

    Argo CD pastes text, and Helm may then read it as a number or a boolean. An expression has to give that type itself.
    """

    def __init__(
        self, secrets: ArgoSecrets, spec: Fields, generators: list[tuple[InputGenerator, str]], is_matrix: bool
    ) -> None:
        self._secrets, self._spec, self._is_matrix = secrets, spec, is_matrix
        # A file's content may have any key, so its generator is asked last.
        self._generators = sorted(generators, key=lambda each: each[0].kind == "gitFiles")
        self._placeholders: list[tuple[str, Callable[[str], str]]] = []
        """The action of each, and what makes its expression."""

    def to_placeholders(self, template: Obj) -> Obj:
        template = map_text(template, str)
        for source in [nested_get(template, "spec", "source"), *listed(nested_get(template, "spec", "sources"))]:
            if nested_get(source, "chart") and (found := _ACTION.fullmatch(str(source.get("repoURL")))):
                source["repoURL"] = "parameter://" + self._placeholder(found[1], self._chart_repository)
            if isinstance(helm := nested_get(source, "helm"), dict):
                self._mark_typed_values(helm)
        return dict(map_text(template, self._mark_text))

    def to_expressions(self, text: str) -> str:
        def expression(found: re.Match[str]) -> str:
            action, make = self._placeholders[int(found[1])]
            return f"${{{{ {make(action)} }}}}"

        return _PLACEHOLDER.sub(expression, text)

    def clusters(self, template: Obj) -> dict[str, str]:
        """The Secret for a destination that is a parameter, if that can be told."""
        key = "server" if nested_get(template, "spec", "destination", "server") else "name"
        if not (found := _PLACEHOLDER.fullmatch(str(nested_get(template, "spec", "destination", key)))):
            return {}
        action = self._placeholders[int(found[1])][0]
        for generator, variable in self._generators:
            if generator.kind == "clusters" and action.removeprefix(".") in ("server", "name"):
                return {found[0]: self._placeholder(f"{variable}.name", str)}
        given = [str(each) for each in self._known_values(action)]
        if given and all(each.rstrip("/") in THIS_CLUSTER for each in given):
            return {found[0]: ""}
        expression, known = self._expression(action), {each: self._secrets.cluster(key, each) for each in given}
        if given and all(known.values()):
            return {found[0]: self._placeholder(f"{known}[{expression}]", str)}
        self._spec.skip("template", "has a parameter for its cluster. Make cluster.secretRef name each one's Secret")
        return {found[0]: self._placeholder(f"slug({expression})", str)}

    def _placeholder(self, action: str, make: Callable[[str], str]) -> str:
        self._placeholders.append((action, make))
        return f"0parameter{len(self._placeholders) - 1}x"

    def _mark_text(self, text: str) -> str:
        make = self._as_text if _ACTION.fullmatch(text) else self._expression
        return _ACTION.sub(lambda found: self._placeholder(found[1], make), text)

    def _mark_typed_values(self, helm: Obj) -> None:
        for parameter in listed(helm.get("parameters")):
            if (found := _ACTION.fullmatch(str(nested_get(parameter, "value")))) and not parameter.get("forceString"):
                parameter["value"] = self._placeholder(found[1], self._as_typed)
        if isinstance(text := helm.get("values"), str):
            helm["values"] = _UNQUOTED_VALUE.sub(lambda hit: hit[1] + self._placeholder(hit[2], self._as_typed), text)
        if not self._spec.data.get("goTemplate"):
            helm |= {key: map_text(helm[key], self._mark_foreign) for key in ("values", "valuesObject") if key in helm}

    def _mark_foreign(self, text: str) -> str:
        """Put placeholders in a template that is not Go's.

        Without `goTemplate`, what is no parameter stays, such as a template for `tpl` or for an alert.
        """

        def mark(found: re.Match[str]) -> str:
            is_name = re.fullmatch(r"\w[-\w./\[\]]*", found[1]) and self._parameter(found[1])
            return self._placeholder(found[1], self._expression) if is_name else self._placeholder(found[0], quoted)

        return _ACTION.sub(mark, text)

    def _known_values(self, action: str) -> list[Any]:
        """What the elements of lists have for a plain parameter."""
        name = action.removeprefix(".")
        elements = (each for generator, _ in self._generators for each in generator.elements)
        values = (
            next((v for v in (nested_get(e, name), nested_get(e, *name.split("."))) if v is not None), None)
            for e in elements
        )
        return [each for each in values if each is not None]

    def _as_text(self, action: str) -> str:
        expression = self._expression(action)
        is_from_file = bool(re.fullmatch(r"input\S*?\.data[.\[][^()]*", expression))
        has_other_types = any(not isinstance(each, str) for each in self._known_values(action))
        return f"string({expression})" if is_from_file or has_other_types else expression

    def _as_typed(self, action: str) -> str:
        expression, values = self._expression(action), self._known_values(action)
        types = {type(typed_as_by_helm(each)) for each in values if isinstance(each, str)}
        if types == {int} and not any(isinstance(each, bool | float) for each in values):
            return f"int({expression})"
        if types == {bool}:
            return f"string({expression}).lowerAscii() == 'true'"
        if types - {str}:
            self._spec.skip("template", f"passes {{{{ {action} }}}} to Helm. Write its values with their types")
        return expression

    def _chart_repository(self, action: str) -> str:
        """CEL for a chart's repository, with the `oci://` that Argo CD leaves out."""
        expression, values = self._expression(action), self._known_values(action)
        if values and all("://" in str(each) for each in values):
            return expression
        return f"({expression}.contains('://') ? '' : 'oci://') + {expression}"

    def _expression(self, action: str) -> str:
        stages: list[list[str]] = [[]]
        for word in _WORD.findall(action):
            stages.append([]) if word == "|" else stages[-1].append(word)
        subject, *calls = stages
        if len(subject) > 1 and subject[0] == "index":
            subject = [".".join([subject[1].rstrip("."), *(each.strip('"') for each in subject[2:])])]
        elif len(subject) > 1:
            subject, calls = subject[-1:], [subject[:-1], *calls]
        is_name = subject and re.fullmatch(r"[-\w./\[\]]+", subject[0])
        expression = self._parameter(subject[0].removeprefix(".")) if is_name else None
        for call in calls:
            expression = expression and _call(expression, *call or [""])
        if not expression:
            raise self._spec.refuse("template", f"has {{{{ {action} }}}}, for which there is no expression")
        return expression

    def _parameter(self, name: str) -> str | None:
        found = []
        for generator, variable in self._generators:
            expression = generator.parameter(name)
            found.append(expression and expression.replace("@", variable))
            is_cluster_name = generator.kind == "clusters" and name in ("name", "nameNormalized")
            if is_cluster_name and not self._secrets.are_named_as_their_clusters():
                self._spec.skip("template", "uses a cluster's name, and gets its Secret's. Check that they are equal")
        if self._is_matrix:
            return next(filter(None, found), None)
        return found[0] if len(set(found)) == 1 else None


def _call(subject: str, function: str, *words: str) -> str | None:
    """CEL for a function of Go's templates, if its other arguments are literals."""
    if not all(re.fullmatch(r"\d+" if function == "trunc" else r'".*"', each, re.DOTALL) for each in words):
        return None
    arguments = [each if each.isdecimal() else quoted(each[1:-1]) for each in words]
    if (function, len(words)) == ("default", 1) and re.fullmatch(r"input(\.\w+)+", subject):
        value = f"{subject.replace('.', '.?')}.orValue('')"
        return f"({value} == '' ? {arguments[0]} : {subject})"
    form = _FUNCTIONS.get((function, len(words)))
    return form and form.format(subject, *arguments)
