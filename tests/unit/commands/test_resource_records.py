"""What `list` and `status` make of the status of an InputProvider or a Notifier."""

import pytest

from trimtab.commands.resource_records import ResourceRecord

READY = {"type": "Ready", "status": "True", "reason": "Reconciled", "lastTransitionTime": "2026-01-01T00:00:00Z"}


@pytest.mark.parametrize(
    ("status", "is_ready"),
    [
        ({"observedGeneration": 2, "conditions": [READY]}, True),
        ({"observedGeneration": 1, "conditions": [READY]}, False),
        ({"observedGeneration": 2, "conditions": [{"type": "Ready"}]}, False),
        (None, False),
    ],
)
def test_a_status_that_is_old_or_unreadable_has_no_condition(status, is_ready):
    record = ResourceRecord({"metadata": {"generation": 2}, "status": status})
    assert (record.condition is not None, record.ready) == (is_ready, is_ready)
