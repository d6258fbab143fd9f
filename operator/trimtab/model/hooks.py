"""Which objects are hooks, and for which events."""

from trimtab.model import names
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get, nested_map

SYNC = "sync"
POST_HEALTHY = "post-healthy"
ON_FAILURE = "on-failure"
TEST_EVENTS = frozenset({"test", "test-success"})
"""Helm's tests, under their present name and under that of Helm 2."""


def is_hook(obj: Obj) -> bool:
    annotations = nested_map(obj, "metadata", "annotations")
    return annotations.get(names.HOOK) is not None or annotations.get(names.OWN_HOOK) is not None


def hook_events(obj: Obj, keys: tuple[str, ...] = (names.HOOK, names.OWN_HOOK)) -> frozenset[str]:
    """The events that Helm's annotation and Trimtab's own name."""
    texts = (text for key in keys if isinstance(text := nested_get(obj, "metadata", "annotations", key), str))
    return frozenset(filter(None, (event.strip().lower() for text in texts for event in text.split(","))))


def is_unused_test(obj: Obj, *, run_tests: bool) -> bool:
    """Whether it is a hook only for tests that are not run. Those that expect a failure never are."""
    events = hook_events(obj)
    return bool(events) and events <= {"test-failure", *(() if run_tests else TEST_EVENTS)}
