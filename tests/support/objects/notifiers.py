"""Notifiers as tests use them, and the summaries of Instances for tests with no cluster."""

import base64

from tests.support.objects.instances import ready_condition, resource
from tests.support.waiting import wait_for
from trimtab.model.identity import Owner
from trimtab.notifications.summary import NotifiedInstance, ReportedState

BEFORE, CREATED, AFTER = (f"2026-01-0{day}T00:00:00Z" for day in (1, 2, 3))
COMMIT = "c" * 40
_REASONS = {"ready": "Reconciled", "failing": "Unhealthy", "waiting": "Progressing"}


def notifier(name="tell", namespace=None, kind="webhook", options=None, **spec):
    """A Notifier whose Secret has its own name."""
    spec[kind] = {"secretRef": {"name": name}, **(options or {})}
    return resource("trimtab.dev/v1alpha1", "Notifier", name, None, namespace, spec=spec)


def receiver_secret(name="tell", namespace="apps", **data):
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return resource("v1", "Secret", name, None, namespace, data=encoded)


def notifier_message(cluster, namespace, reason="Reconciled", name="tell"):
    """The Ready condition's message, once it has this reason."""

    def look():
        ready = ready_condition(cluster.get("Notifier", name, namespace))
        assert ready["reason"] == reason, ready
        return ready["message"]

    return wait_for(look, f"the Notifier to be {reason}")


def summary(readiness, name="web", git_url="https://git.example.com/acme/shop.git", **fields):
    usual = {"reason": _REASONS[readiness], "message": "why", "since": AFTER, "revision": 1, "rendered_at": AFTER}
    state = ReportedState(readiness, **usual | {"commit": COMMIT} | fields)
    return NotifiedInstance(name, Owner("apps", name), {}, git_url, state)
