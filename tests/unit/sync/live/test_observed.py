"""What is kept in memory of a live object."""

import pytest

from trimtab.model import names
from trimtab.sync.live.observed import ObservedObject


def observed(kind="ConfigMap", api_version="v1", status=None, **metadata):
    metadata |= {"name": "web", "namespace": "apps", "uid": "1", "resourceVersion": "7"}
    obj = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": {}, "status": status or {}}
    return ObservedObject.of(obj)


@pytest.mark.parametrize(
    ("annotations", "prune"),
    [
        ({}, None),
        ({names.PRUNE: "enabled"}, True),
        ({names.PRUNE: "disabled"}, False),
        ({"helm.sh/resource-policy": "keep"}, False),
    ],
)
def test_the_annotations_say_whether_it_may_be_pruned(annotations, prune):
    assert observed(annotations=annotations).prune is prune


@pytest.mark.parametrize(
    ("kind", "api_version", "status", "finished"),
    [
        ("Pod", "v1", {"phase": "Running"}, False),
        ("Pod", "v1", {"phase": "Succeeded"}, True),
        ("Pod", "v1", {"phase": "Failed"}, True),
        ("Job", "batch/v1", {"active": 1}, False),
        ("Job", "batch/v1", {"conditions": [{"type": "Complete", "status": "True"}]}, True),
        ("Job", "batch/v1", {"conditions": [{"type": "Failed", "status": "True"}]}, True),
        ("ConfigMap", "v1", {}, False),
    ],
)
def test_only_a_pod_or_job_that_has_ended_is_finished(kind, api_version, status, finished):
    assert observed(kind, api_version, status).finished is finished


def test_an_object_that_is_being_deleted_keeps_its_health():
    status = {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}
    assert not observed("Thing", "example.com/v1", status, generation=2).health.healthy
    going = observed("Thing", "example.com/v1", status, generation=2, deletionTimestamp="2026-01-01T00:00:00Z")
    assert going.deleting and going.health.healthy


def test_an_object_that_only_inherits_the_labels_was_not_applied():
    copy = observed(labels={names.INSTANCE: "shop", names.INSTANCE_NAMESPACE: "apps"})
    assert copy.owner.name == "shop" and not copy.applied
