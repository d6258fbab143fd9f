"""The status that the stand-in node gives a Pod."""

import pytest

from trimtab.sandbox.node.pod_status import FAIL, next_status

NOW, LATER = "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"


def pod(fault=None, images=("app",), **spec):
    containers = [{"name": f"c{number}", "image": image} for number, image in enumerate(images)]
    return {"metadata": {"annotations": {FAIL: fault} if fault else {}}, "spec": {"containers": containers, **spec}}


def states(status):
    return [
        detail.get("reason", name) for each in status["containerStatuses"] for name, detail in each["state"].items()
    ]


@pytest.mark.parametrize(
    ("given", "phase", "containers", "is_ready"),
    [
        (pod(), "Running", ["running"], True),
        (pod(restartPolicy="Never"), "Succeeded", ["Completed"], False),
        (pod("Hang", restartPolicy="Never"), "Running", ["running"], False),
        (pod("Error", restartPolicy="Never"), "Failed", ["Error"], False),
        (pod("Error"), "Running", ["CrashLoopBackOff"], False),
        (pod(images=["app", "a.invalid:5000/b"]), "Pending", ["ContainerCreating", "ImagePullBackOff"], False),
        (pod("Unschedulable"), "Pending", [], False),
        (pod("Typo"), "Pending", [], False),
    ],
)
def test_a_pod_gets_its_status_once(given, phase, containers, is_ready):
    status = next_status(given, NOW)
    assert (status["phase"], states(status)) == (phase, containers)
    assert any((each["type"], each["status"]) == ("Ready", "True") for each in status["conditions"]) is is_ready
    assert next_status(given | {"status": status}, LATER) is None


def test_a_pod_that_is_gated_or_has_completed_is_left_alone():
    assert next_status(pod(schedulingGates=[{"name": "wait"}]), NOW) is None
    completed = next_status(pod(restartPolicy="Never"), NOW)
    assert next_status(pod("Error", restartPolicy="Never") | {"status": completed}, LATER) is None
