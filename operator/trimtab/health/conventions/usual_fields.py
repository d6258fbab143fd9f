"""What the fields of a status other than its conditions say, by the usual meaning of their names."""

import re
from collections.abc import Iterator

from trimtab.health.conditions import text_of
from trimtab.health.conventions.vocabulary import StatusMeaning, meaning, word_set, words_of
from trimtab.health.verdict import Health, failed, in_progress
from trimtab.model.identity import Obj
from trimtab.model.unstructured import mappings_in, nested_map

_STATES = ("phase", "state", "health", "status")
_FLAGS = ("ready", "readyToUse", "healthy", "available", "synced", "applied", "accepted", "valid", "reconciled")
_ERRORS = ("error", "errors", "errorMessage", "failureMessage", "failureReason", "validationErrors")
_DETAILS = ("message", *_ERRORS, "reason", "description", "details")
# A state with one of these in its name is not how the object stands now.
_IGNORED_FIELDS = word_set("last previous prev old desired target requested expected next backup history events")
_AT_REST = word_set("paused suspended stopped hibernated hibernating completed succeeded finished")
_FRACTION = re.compile(r"(\d{1,9}) ?/ ?(\d{1,9})")
_MAX_DEPTH = 3


def reports_success(status: Obj) -> bool:
    """Whether the phase, state or health is a good one."""
    return status.get("ready") is True or any(meaning(word) is StatusMeaning.GOOD for _, word, _ in _states(status))


def assess_whole(obj: Obj) -> Iterator[Health]:
    status = nested_map(obj, "status")
    for field, word, holder in _states(status):
        if (said := meaning(word)) in (StatusMeaning.FAILED, StatusMeaning.UNFINISHED):
            message = _stated(field, word, holder)
            yield failed("Failed", message) if said is StatusMeaning.FAILED else in_progress("NotReady", message)
    if any(_AT_REST.intersection(words_of(word)) for _, word, _ in _states(status)):
        return  # It was told to run nothing.
    for field in _FLAGS:
        value = status.get(field)
        counts = _FRACTION.fullmatch(value) if isinstance(value, str) else None
        if value is False or value in ("false", "False") or (counts and int(counts[1]) < int(counts[2])):
            yield in_progress("NotReady", _stated(field, str(value).lower(), status))
    yield from _replicas(nested_map(obj, "spec"), status)


def assess_parts(status: Obj) -> Iterator[Health]:
    """The verdict of fields about a part of the object.

    Fields such as `clusterState`, `proxy.phase` and `error`. Never a failure: nothing tells how much they matter.
    """
    for key, value in status.items():
        name = words_of(key)
        is_state = bool(name) and name[-1] in (*_STATES, "result")
        if (is_state or isinstance(value, dict)) and key not in _STATES and not _IGNORED_FIELDS & set(name):
            for field, word, holder in _within(key, value, status):
                if meaning(word) in (StatusMeaning.FAILED, StatusMeaning.UNFINISHED) and word.lower() != "unknown":
                    yield in_progress("NotReady", _stated(field, word, holder))
    for key in _ERRORS:
        if error := _detail(status.get(key)):
            yield in_progress("NotReady", f"status.{key} says: {error}")


def parts(status: Obj) -> list[Obj]:
    """The maps in a status, and those in its lists, such as `listeners`."""
    keys = [key for key in status if key != "conditions" and not _IGNORED_FIELDS.intersection(words_of(key))]
    return [part for key in keys for part in mappings_in(status, key) or [nested_map(status, key)]]


def _states(status: Obj) -> Iterator[tuple[str, str, Obj]]:
    for key in _STATES:
        yield from _within(key, status.get(key, status.get(key.capitalize())), status)


def _within(field: str, value: object, holder: Obj) -> Iterator[tuple[str, str, Obj]]:
    """Each word at or below this field, as in `health.status`, with its path and the map that holds it."""
    if isinstance(value, str):
        yield field, value, holder
    elif isinstance(value, dict) and field.count(".") < _MAX_DEPTH:
        for key in (*_STATES, "code"):
            yield from _within(f"{field}.{key}", value.get(key), value)


def _stated(field: str, word: str, holder: Obj) -> str:
    detail = next(filter(None, (_detail(holder.get(key)) for key in _DETAILS)), "")
    return f"status.{field} is {text_of(word)}" + (f": {detail}" if detail else "")


def _detail(value: object) -> str:
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, dict):
        value = value.get("message")
    return text_of(value).strip() if isinstance(value, str) else ""


def _replicas(spec: Obj, status: Obj) -> Iterator[Health]:
    wanted = _count(status, "desiredReplicas", "desiredNumberScheduled")
    wanted = _count(spec, "replicas", "instances") if wanted is None else wanted
    wanted = _count(status, "replicas") if wanted is None else wanted
    ready = _count(status, "readyReplicas", "availableReplicas", "numberReady", "replicasReady", "readyInstances")
    # A count of zero is often left out, but so is one that the kind does not have.
    if ready is None and (_count(status, "replicas") == 0 or _count(status, "unavailableReplicas")):
        ready = 0
    if wanted is None:
        return
    updated = _count(status, "updatedReplicas", "upToDateReplicas", "updatedNumberScheduled")
    is_staged = re.search("partition|OnDelete", str([spec.get("updateStrategy"), spec.get("strategy")]))
    if ready is not None and ready < wanted:
        yield in_progress("RollingOut", f"{ready}/{wanted} replicas ready")
    elif updated is not None and updated < wanted and not is_staged:
        yield in_progress("RollingOut", f"{updated}/{wanted} replicas updated")


def _count(holder: Obj, *keys: str) -> int | None:
    return next((holder[key] for key in keys if type(holder.get(key)) is int), None)
