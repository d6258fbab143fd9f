"""A write that is under way while its object changes. It must not take the object back from a new owner."""

import itertools
import threading
from contextlib import contextmanager

import pytest

from tests.support.cluster.client import wait_for
from tests.support.cluster.operator import Operator
from tests.support.cluster.probes import admin_account
from tests.support.cluster.proxy import Proxy
from tests.support.objects.inputs import yaml_of
from tests.support.objects.instances import Instance, config_map, resource

pytestmark = pytest.mark.long


@pytest.fixture
def proxy(cluster):
    account = admin_account(cluster, cluster.new_namespace())
    with Proxy(cluster) as proxy, Operator(cluster, kubeconfig=proxy.kubeconfig(account)):
        yield proxy


def update(old):
    old.apply(resources=[config_map("moved", {"key": "updated"})])


def repair(old):
    old.cluster.patch("ConfigMap", "moved", old.namespace, {"data": {"key": "edited"}})


def write_to(namespace):
    return f"PATCH /api/v1/namespaces/{namespace}/configmaps/moved?"


@contextmanager
def delayed_write(proxy, write, start):
    """The operator's next such write, which `start` causes, reaches the server only after this block."""
    sent, released = threading.Event(), threading.Event()

    def hold_the_first():
        if not sent.is_set():
            sent.set()
            released.wait()

    proxy.before(write, hold_the_first)
    try:
        start()
        wait_for(sent.is_set, "the write to be sent")
        yield
    finally:
        released.set()


def take(cluster, namespace):
    new = Instance(cluster, namespace, "new").apply(resources=[config_map("moved", {"key": "new"})])
    new.ready()
    return new


@pytest.mark.parametrize("start", [update, repair])
def test_the_old_owners_late_write_changes_nothing(cluster, namespace, proxy, start):
    old = Instance(cluster, namespace, "old").apply(resources=[config_map("moved")])
    old.ready()
    with delayed_write(proxy, write_to(namespace), lambda: start(old)):
        old.delete(wait=False)
        taken = take(cluster, namespace).object("ConfigMap", "moved")
    wait_for(lambda: old.get() is None, "the old owner to go")
    assert old.object("ConfigMap", "moved") == taken


def test_of_two_who_take_an_object_at_once_the_late_one_does_not_get_it(cluster, namespace, proxy):
    old = Instance(cluster, namespace, "old").apply(resources=[config_map("moved")])
    old.ready()
    late = Instance(cluster, namespace, "late").apply(resources=[config_map("moved", {"key": "late"})])
    late.reason("OwnershipConflict")
    with delayed_write(proxy, write_to(namespace), lambda: old.apply(resources=[config_map("other")])):
        late.delete(wait=False)
        taken = take(cluster, namespace).object("ConfigMap", "moved")
    wait_for(lambda: late.get() is None, "the late one to go")
    assert late.object("ConfigMap", "moved") == taken


def test_a_move_that_is_reverted_half_way_loses_nothing(cluster, namespace, proxy):
    """The root's revision then has the digest of the last one that it applied whole, but its children do not."""

    def child(name, *objects, **spec):
        return resource("trimtab.dev/v1alpha1", "Instance", name, spec={"resources": list(objects), **spec})

    def publish(*objects):
        cluster.apply(config_map("files", {"all.yaml": yaml_of(*objects)}, namespace=namespace))

    root, old = Instance(cluster, namespace, "root"), Instance(cluster, namespace, "old")
    before = [child("old", config_map("kept"), config_map("moved"))]
    publish(*before)
    root.apply(configMap={"name": "files"}).ready()
    uid = root.object("ConfigMap", "moved")["metadata"]["uid"]
    new, last = child("new", config_map("moved"), dependsOn=[{"name": "absent"}]), config_map("last")
    last["metadata"]["annotations"] = {"trimtab.dev/wave": "1"}
    publish(child("old", config_map("kept")), new, last)
    old.until(lambda status: "dependencies" in status.get("pruneDeferred", ""), "the wait for the new owner")

    write = f"PATCH /apis/trimtab.dev/v1alpha1/namespaces/{namespace}/instances/old?fieldManager=trimtab&force"
    with delayed_write(proxy, write, lambda: publish(*before)):
        old.until(lambda status: "its parent" in status.get("pruneDeferred", ""), "the wait for the change")
        assert root.get()["status"]["sync"]["outOfSync"]
    assert not root.ready()["sync"]["outOfSync"]
    assert root.object("ConfigMap", "moved")["metadata"]["uid"] == uid


def test_an_object_that_changes_under_every_attempt_is_still_updated(cluster, namespace, proxy):
    app = Instance(cluster, namespace).apply(resources=[config_map("moved")])
    app.ready()
    count = itertools.count()

    def touch():
        cluster.patch("ConfigMap", "moved", namespace, {"metadata": {"annotations": {"beat": str(next(count))}}})

    proxy.before(write_to(namespace), touch)
    update(app)
    app.ready()
    assert app.object("ConfigMap", "moved")["data"] == {"key": "updated"}
    assert next(count) > 1
