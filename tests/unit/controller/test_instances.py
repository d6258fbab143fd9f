"""Which Instances a plug-in's watch queues. The queue is never started, so no pass runs."""

import pytest

from tests.support.chain import app
from trimtab import Action
from trimtab.controller.instances import InstanceController
from trimtab.controller.observability.metrics import Metrics
from trimtab.engine.engine import Engine
from trimtab.model.identity import Owner

__all__ = ["app"]

SHORT, LONG = Owner("default", "short"), Owner("default", "long-" * 20 + "name")


class WatchesConfigMaps(Action):
    def configure(self, builder):
        builder.watch("v1", "ConfigMap")


@pytest.fixture
async def queued_by(app, monkeypatch):
    """A function that gives the watch an event, and returns the Instances that are queued then."""
    subscriptions = []

    async def subscribe(subscription):
        subscriptions.append(subscription)

    monkeypatch.setattr(app.services.cluster.subscriptions, "subscribe", subscribe)
    engine = Engine(app.services, [WatchesConfigMaps()])
    controller = InstanceController(engine, Metrics(), workers=1)
    await engine.start_watches(controller.wake, controller.wake_all)
    for owner in (SHORT, LONG):
        metadata = {"namespace": owner.namespace, "name": owner.name, "uid": owner.name, "resourceVersion": "1"}
        controller.on_event("ADDED", app.body | {"metadata": metadata | {"generation": 1}})
        controller.queue.drop(owner)

    def notify(obj):
        subscriptions[0].notify(obj)
        return [owner for owner in (SHORT, LONG) if controller.queue.is_busy_with(owner)]

    return notify


@pytest.mark.parametrize("owner", [SHORT, LONG], ids=["short", "long"])
async def test_an_event_queues_the_instance_that_the_labels_name(queued_by, owner):
    assert queued_by({"metadata": {"namespace": "default", "name": "any", "labels": owner.labels}}) == [owner]


async def test_a_new_list_queues_every_instance(queued_by):
    assert queued_by(None) == [SHORT, LONG]
