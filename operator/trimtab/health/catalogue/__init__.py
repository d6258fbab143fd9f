"""Health rules as data: a file for each API group in this directory, and the files of `--health-rules`, which win."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from trimtab.expr.cel import Expression, ExpressionError
from trimtab.health.cel_rule import CelHealthRule, CelRuleSet, group_patterns
from trimtab.health.conditions import find_condition, no_status, older
from trimtab.health.conventions import by_convention
from trimtab.health.verdict import HEALTHY, Health, HealthState, in_progress
from trimtab.model.api.spec import HealthCheck
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj
from trimtab.model.unstructured import nested_map

_REQUIRED_CONDITION = re.compile(r"""(?<!!)self\.status\.isTrue\(['"]([^'"]+)['"]\)""")
_SUFFIXES = (".yaml", ".yml", ".json")

_added = CelRuleSet(())


def use_files(paths: Iterable[Path]) -> None:
    """Set the added rules of this process. A directory stands for its files, and a later file wins."""
    global _added
    files = [file for path in paths for file in files_at(path)]
    _added = CelRuleSet(rule for file in reversed(files) for rule in _read(file, str(file), trusted=False))
    rule_for.cache_clear()


@lru_cache(maxsize=4096)
def rule_for(kind: GroupKind) -> CelHealthRule | None:
    """The rule for a kind, if there is one. Only the files that could name this kind are read and compiled."""
    shipped = (rule for group in group_patterns(kind.group) if group in files() for rule in shipped_rules(group))
    return _added.find(kind) or CelRuleSet(shipped).find(kind)


@cache
def files() -> dict[str, Path]:
    """The shipped files by group. In a file's name, `_` stands for the `*` of a family."""
    return {path.stem.replace("_", "*"): path for path in Path(__file__).parent.glob("*.yaml")}


@cache
def shipped_rules(group: str) -> tuple[CelHealthRule, ...]:
    return tuple(_read(files()[group], f"catalogue/{files()[group].name}", trusted=True))


def assess(rule: CelHealthRule, obj: Obj) -> Health:
    """Judge an object by a rule from a file. A part that reads a field which is not there does not hold."""
    if "status" in obj and not nested_map(obj, "status"):
        obj = {key: value for key, value in obj.items() if key != "status"}
    required = _REQUIRED_CONDITION.findall(rule.current.text)
    for kind in required:
        if old := older(obj, find_condition(obj, kind).generation):
            return old
    try:
        if _holds(rule.in_progress, obj):
            state = HealthState.IN_PROGRESS
        elif _holds(rule.failed, obj):
            state = HealthState.FAILED
        elif _holds(rule.current, obj):
            return HEALTHY
        elif "status" not in obj:
            return no_status()
        else:
            state = HealthState.IN_PROGRESS
    except ExpressionError as error:
        return in_progress("RuleError", f"its health rule, {rule.origin}, has no answer yet: {error}")
    usual = _explain(obj, state, required)
    return usual._replace(message=rule.message_for(obj) or usual.message)


def _explain(obj: Obj, state: HealthState, required: list[str]) -> Health:
    reason, words = ("Failed", "has failed") if state is HealthState.FAILED else ("NotReady", "is not ready")
    for kind in required:
        if not (unmet := find_condition(obj, kind)).is_true:
            return unmet.to_health(state, reason, f"its condition {kind} is {unmet.status or 'not set yet'}")
    usual = by_convention.assess(obj)
    return Health(state, reason, words) if usual.healthy else usual._replace(state=state)


def _holds(expression: Expression | None, obj: Obj) -> bool:
    try:
        return expression is not None and expression.is_true({"self": obj})
    except ExpressionError as error:
        if error.is_missing_key:
            return False
        raise


def files_at(path: Path) -> list[Path]:
    """The file, or the YAML and JSON files below the directory. Hidden ones, which a mounted ConfigMap has, are not."""
    if not path.is_dir():
        return [path]
    found = (each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES and not each.is_dir())
    return sorted(each for each in found if not any(part.startswith(".") for part in each.relative_to(path).parts))


def _read(path: Path, name: str, *, trusted: bool) -> Iterator[CelHealthRule]:
    try:
        documents = load_documents(path.read_bytes(), name)
    except OSError as error:
        raise Failure(Reason.INVALID_SPEC, f"cannot be read: {error.strerror}", subject=name) from None
    for index, entry in enumerate(entry for document in documents for entry in _entries(document)):
        location = f"{name}[{index}]"
        yield CelHealthRule.of(HealthCheck.parse(entry, within=location), location, trusted=trusted)


def _entries(document: object) -> list[object]:
    """The rules in a file: a list, the same under `healthChecks`, or one rule."""
    if isinstance(document, dict) and document.keys() == {"healthChecks"}:
        document = document["healthChecks"]
    return document if isinstance(document, list) else [document]
