"""Which events about an InputProvider or a Notifier start a pass, and which end its tracking."""

from dataclasses import dataclass

import pytest

from trimtab.controller.resource_controller import ResourceController, TrackedResource
from trimtab.model import kinds, names


@dataclass
class Tracked(TrackedResource):
    calls: list

    def close(self):
        self.calls.append(f"close {self.resource.uid}")


class Controller(ResourceController):
    def __init__(self):
        super().__init__(None, kinds.NOTIFIER, workers=1)
        self.calls = []

    def _track(self, key, resource):
        self.calls.append(f"track {resource.uid}")
        return Tracked(resource, self.calls)

    def _on_edit(self, key):
        self.calls.append("edit")
        super()._on_edit(key)

    async def _process(self, key):
        raise AssertionError("the queue was never started")


def notifier(uid="a", generation=1, version="2"):
    metadata = {"namespace": "apps", "name": "tell", "uid": uid, "generation": generation, "resourceVersion": version}
    return {"apiVersion": names.API_VERSION, "kind": "Notifier", "metadata": metadata}


@pytest.mark.parametrize(
    ("event", "body", "calls", "queued"),
    [
        ("MODIFIED", notifier(version="3"), [], 1),
        ("MODIFIED", notifier(generation=2, version="3"), ["edit"], 1),
        ("MODIFIED", notifier(generation=2, version="1"), [], 1),
        (None, notifier("b", version="3"), ["close a", "track b"], 1),
        ("DELETED", notifier(version="3"), ["close a"], 0),
    ],
)
def test_an_event_about_a_tracked_object(event, body, calls, queued):
    controller = Controller()
    controller.on_event("ADDED", notifier())
    controller.on_event(event, body)
    assert (controller.calls, controller.queue.depth) == (["track a", *calls], queued)
