"""Reads a status without trusting its shape: a custom resource's controller may write anything there."""

from typing import NamedTuple

from trimtab.health.verdict import Health, HealthState, in_progress
from trimtab.model import names
from trimtab.model.identity import Obj
from trimtab.model.unstructured import mappings_in, nested_map

NO_STATUS = "NoStatus"
NOT_TO_WAIT = f"annotate the object with {names.WAIT}: disabled"
_MAX_MESSAGE_LENGTH = 2000

NOT_OBSERVED = "NotObserved"


class LiveCondition(NamedTuple):
    """One condition of a live object. Its parts are empty where they are absent."""

    type: str
    status: str = ""
    """Empty where the object has no such condition."""
    reason: str = ""
    message: str = ""
    generation: object = None
    time: str = ""

    @property
    def is_true(self) -> bool:
        return self.status == "True"

    def to_health(self, state: HealthState, reason: str, message: str) -> Health:
        """A verdict in this condition's words, where it has any."""
        return Health(state, self.reason or reason, self.message or message)


def find_condition(obj: Obj, kind: str) -> LiveCondition:
    found = (each for each in mappings_in(obj, "status", "conditions") if each.get("type") == kind)
    return next(map(_condition, found), LiveCondition(kind))


def conditions_in(holder: Obj) -> list[LiveCondition]:
    """The conditions in a list, or in a map by type. Of several with one type, as in a log, the latest counts."""
    keyed = [{"type": key} | each for key, each in nested_map(holder, "conditions").items() if isinstance(each, dict)]
    latest: dict[str, LiveCondition] = {}
    for each in map(_condition, mappings_in(holder, "conditions") or keyed):
        if each.time >= latest.get(each.type, each).time:
            latest.pop(each.type, None)
            latest[each.type] = each
    return list(latest.values())


def _condition(entry: Obj) -> LiveCondition:
    kind, status, reason, message = (text_of(entry.get(key)) for key in ("type", "status", "reason", "message"))
    time = text_of(entry.get("lastTransitionTime") or entry.get("lastUpdateTime"))
    return LiveCondition(kind, status.capitalize(), reason, message, entry.get("observedGeneration"), time)


def check_status_current(obj: Obj) -> Health | None:
    """Why the status says nothing yet about the object as it is now."""
    return check_terminating(obj) or check_generation(obj, nested_map(obj, "status").get("observedGeneration"))


def check_terminating(obj: Obj) -> Health | None:
    meta = nested_map(obj, "metadata")
    if not meta.get("deletionTimestamp"):
        return None
    listed = meta.get("finalizers")
    finalizers = ", ".join(map(str, listed)) if isinstance(listed, list) else ""
    return in_progress("Terminating", "is being deleted" + (f", and waits for {finalizers}" if finalizers else ""))


def check_generation(obj: Obj, observed: object) -> Health | None:
    generation, seen = generation_in(nested_map(obj, "metadata").get("generation")), generation_in(observed)
    if generation is None or seen in (None, generation):
        return None
    # Some CRDs default it to -1, which is a status that no controller wrote.
    return no_status()._replace(reason="NotObserved") if seen == -1 else not_observed(obj)


def older(obj: Obj, observed: object) -> Health | None:
    """A verdict if a condition describes an earlier generation of the object.

    Zero is a field left unset, and a later generation is copied from another object.
    """
    generation, seen = generation_in(nested_map(obj, "metadata").get("generation")), generation_in(observed)
    return not_observed(obj) if generation and seen and seen < generation else None


def generation_in(value: object) -> int | None:
    """An `observedGeneration` as a number.

    Some controllers write it as text, and some write a hash in its place, which proves nothing.
    """
    if isinstance(value, str) and value.isdecimal() and len(value) < 8:
        return int(value)
    return value if type(value) is int else None


def not_observed(obj: Obj) -> Health:
    generation = nested_map(obj, "metadata").get("generation", 1)
    return in_progress(NOT_OBSERVED, f"its controller has not yet seen generation {generation}")


def no_status() -> Health:
    return in_progress(
        NO_STATUS, f"has no status yet, so its controller may not be running. Start that, or {NOT_TO_WAIT}"
    )


def text_of(value: object) -> str:
    return "" if value is None else str(value)[:_MAX_MESSAGE_LENGTH]
