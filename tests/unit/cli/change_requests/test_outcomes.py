"""When a command stops waiting for the operator, and what keeps a parent from passing its commit on."""

import pytest

from trimtab.cli.change_requests.parent_source import _obstacle
from trimtab.cli.change_requests.submit import _is_settled
from trimtab.commands.change_requests import ChangeRequest
from trimtab.commands.records import InstanceRecord


def record(phase, reason, observed=2, spec=None, **status):
    ready = {"type": "Ready", "status": str(phase == "Ready"), "reason": reason, "message": "why"}
    status |= {"phase": phase, "observedGeneration": observed, "conditions": [ready | {"lastTransitionTime": ""}]}
    metadata = {"namespace": "apps", "name": "web", "generation": 2}
    return InstanceRecord.from_cluster({"metadata": metadata, "spec": spec or {}, "status": status})


@pytest.mark.parametrize(
    ("instance", "is_settled"),
    [
        (record("Ready", "Reconciled"), True),
        (record("Ready", "Reconciled", observed=1), False),
        (record("Error", "RenderFailed"), True),
        (record("Reconciling", "Progressing"), False),
        (record("Reconciling", "Progressing", spec={"suspend": True}), True),
        (record("Reconciling", "ApprovalRequired"), True),
        (record("Reconciling", "WindowClosed"), True),
    ],
)
def test_waiting_ends_when_the_operator_has_acted_and_can_do_no_more(instance, is_settled):
    assert _is_settled(instance, ChangeRequest()) is is_settled
    assert not _is_settled(instance, ChangeRequest(acknowledged=lambda _: False))


@pytest.mark.parametrize(
    ("parent", "blocks"),
    [
        (record("Error", "SourceFailed"), True),
        (record("Error", "SourceFailed", observed=1), False),
        (record("Degraded", "Unhealthy"), False),
        (record("Reconciling", "ApprovalRequired"), True),
        (record("Reconciling", "WindowClosed", plan={"digest": "d"}), True),
        (record("Reconciling", "WindowClosed"), False),
    ],
)
def test_only_a_parent_without_a_new_revision_holds_the_commit_back(parent, blocks):
    assert _obstacle(parent) == ("Instance/apps/web: why" if blocks else None)
