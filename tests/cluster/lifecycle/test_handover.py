"""Objects change their owner in place, under one root in Git and between neighbours."""

import json

import pytest

from tests.support.cluster.client import unique, wait_for
from tests.support.cluster.split import IS_SPLIT, one_cluster
from tests.support.objects.instances import Instance, config_map, deployment, resource
from tests.support.servers.git import GitServer

OWNER = "trimtab.dev/instance"


def nested(name, namespace=None, annotations=None, **spec):
    return resource("trimtab.dev/v1alpha1", "Instance", name, annotations, namespace, spec=spec)


def claim(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return resource("v1", "PersistentVolumeClaim", name, {"trimtab.dev/wait": "disabled"}, spec=spec)


def hook(name, event):
    return config_map(name, annotations={"helm.sh/hook": event})


class GitTree:
    """A root whose children each have a directory. `push` gives each child's objects, and any more of its spec."""

    def __init__(self, cluster, server):
        self.cluster, self.server, self.namespace = cluster, server, cluster.new_namespace()
        self.root, self.files = Instance(cluster, self.namespace, "root"), {}

    def push(self, specs=None, own=(), waves=None, **children):
        files = {f"{name}/{n}.json": obj for name, objects in children.items() for n, obj in enumerate(objects)}
        files |= {f"root/own-{n}.json": obj for n, obj in enumerate(own)}
        for name in children:
            spec = {"git": {"path": name}, "targetNamespace": self.namespace} | (specs or {}).get(name, {})
            spec |= self.cluster.destination_spec(spec.get("namespace", self.namespace))
            wave = {"trimtab.dev/wave": waves[name]} if waves else None
            files[f"root/{name}.json"] = nested(name, spec.pop("namespace", None), wave, **spec)
        files = {path: json.dumps(obj) for path, obj in files.items()}
        self.commit = self.server.commit(dict.fromkeys(self.files) | files)
        if not self.files:
            self.root.apply(git={"url": self.server.url, "ref": "main", "path": "root"})
        self.files = files
        self.root.annotate("trimtab.dev/reconcile-at", self.commit)
        return self

    def settle(self):
        self.root.until(lambda s: (s["phase"], s["source"]["digest"]) == ("Ready", self.commit), "the commit")
        return self

    def child(self, name):
        return Instance(self.cluster, self.namespace, name)

    def holder(self, kind, name):
        metadata = self.root.object(kind, name)["metadata"]
        return metadata.get("labels", {}).get(OWNER), metadata["uid"]

    def moves(self, kind, name, to, uid):
        def arrived():
            assert self.holder(kind, name) == (to, uid)
            return True

        wait_for(arrived, f"{name} to be {to}'s")

    def failures(self):
        events = self.cluster.list("Event", self.namespace)
        return [
            each["message"] for each in events if each["reason"] in ("OwnershipConflict", "PruneHeld", "RolledBack")
        ]


@pytest.fixture
def tree(managed):
    with GitServer() as server:
        yield GitTree(managed, server)


def test_one_object_goes_through_every_refactoring(tree):
    web, keep = deployment("web"), config_map("keep")

    def after(name):
        return {"dependsOn": [{"name": name}], "rollbackOnFailure": True}

    tree.push(a=[web, keep, config_map("garbage")], b=[config_map("b")]).settle()
    uid = tree.holder("Deployment", "web")[1]
    steps = [
        ("b", {"a": [keep], "b": [web]}),  # A move, beside a real deletion.
        ("c", {"a": [keep], "b": [config_map("b")], "c": [web], "specs": {"c": after("b")}}),
        ("d", {"a": [keep], "c": [config_map("b")], "d": [web], "specs": {"c": after("d")}}),
        ("a", {"a": [keep, web, config_map("b")]}),  # A merge.
    ]
    for to, commit in steps:
        tree.push(**commit).settle().moves("Deployment", "web", to, uid)
    if not IS_SPLIT:  # The root's own objects are in another cluster than its children's.
        tree.push(a=[keep], own=[web]).settle().moves("Deployment", "web", "root", uid)
        tree.push(a=[keep, web]).settle().moves("Deployment", "web", "a", uid)
        kept = tree.holder("ConfigMap", "keep")[1]
        tree.push(a=[web], own=[keep]).settle().moves("ConfigMap", "keep", "root", kept)
    assert tree.root.object("Deployment", "web")["metadata"]["generation"] == 1
    wait_for(lambda: tree.root.object("ConfigMap", "garbage") is None, "the garbage to go")
    assert tree.failures() == []


def test_an_object_moves_to_a_child_of_an_earlier_wave(tree):
    waves = {"early": "0", "late": "1"}
    tree.push(early=[config_map("a")], late=[config_map("b"), config_map("x")], waves=waves).settle()
    uid = tree.holder("ConfigMap", "x")[1]
    tree.push(early=[config_map("a"), config_map("x")], late=[config_map("b")], waves=waves).settle()
    assert tree.holder("ConfigMap", "x") == ("early", uid)


def test_a_rename_into_another_namespace_takes_data_along_and_runs_no_install_or_delete_hook(tree, managed):
    other, space = managed.new_namespace(), unique("moved")
    hooks = [hook("install", "pre-install"), hook("upgrade", "pre-upgrade"), hook("wipe", "pre-delete")]
    objects = [claim("data"), resource("v1", "Namespace", space), *(config_map(f"c{n}") for n in range(12)), *hooks]
    tree.push(old=objects).settle()
    uids = {key: tree.holder(*key)[1] for key in [("PersistentVolumeClaim", "data"), ("Namespace", space)]}
    installed = tree.holder("ConfigMap", "install")[1]

    tree.push(new=objects, specs={"new": {"namespace": other}}).settle()
    for key, uid in uids.items():
        tree.moves(*key, "new", uid)
    wait_for(lambda: tree.child("old").get() is None, "the old Instance to go")
    assert tree.holder("ConfigMap", "install")[1] == installed
    assert tree.holder("ConfigMap", "upgrade")[0] == "new"
    assert tree.root.object("ConfigMap", "wipe") is None
    assert tree.failures() == []


def test_a_suspended_sibling_defers_pruning_and_says_so(tree):
    x, garbage = config_map("x"), config_map("garbage")
    tree.push(a=[config_map("a"), x, garbage], b=[config_map("b")]).settle()
    uid = tree.holder("ConfigMap", "x")[1]
    tree.child("b").patch(suspend=True).until(lambda status: "Suspended" in str(status["conditions"]), "suspended")

    tree.push(a=[config_map("a")], b=[config_map("b"), x])
    status = tree.child("a").until(lambda status: "suspended" in status.get("pruneDeferred", ""), "the reason")
    assert status["phase"] == "Ready" and f"Instance/{tree.namespace}/b" in status["pruneDeferred"]
    assert len(status["plan"]["delete"]) == 2 and tree.holder("ConfigMap", "x") == ("a", uid)

    tree.child("b").patch(suspend=None)
    tree.moves("ConfigMap", "x", "b", uid)
    wait_for(lambda: tree.root.object("ConfigMap", "garbage") is None, "the garbage to go")


def test_an_object_that_is_to_come_back_waits_for_its_owner_to_get_that_change(tree):
    a, x, waves = config_map("a"), config_map("x"), {"a": "1", "b": "1"}
    uid = tree.push(waves=waves, a=[a, x]).settle().holder("ConfigMap", "x")[1]
    tree.push({"b": {"dependsOn": [{"name": "absent"}]}}, waves=waves, a=[a], b=[x])
    tree.child("a").until(lambda status: "dependencies" in status.get("pruneDeferred", ""), "the wait for b")

    # The move is taken back, and an earlier wave keeps that change from the old owner.
    gate = config_map("gate", annotations={"trimtab.dev/ready": "has(self.data.open)"})
    tree.push(waves=waves, own=[gate], a=[a, x])
    tree.child("a").until(lambda status: "its parent" in status.get("pruneDeferred", ""), "the wait for the change")
    tree.push(waves=waves, a=[a, x]).settle()
    assert tree.holder("ConfigMap", "x") == ("a", uid)


def test_a_waiting_neighbour_gets_the_object_and_a_stranger_with_a_forged_parent_does_not(managed):
    namespace, elsewhere = managed.new_namespace(), managed.new_namespace()
    near, far = config_map("near"), config_map("far", namespace=namespace)
    root = Instance(managed, namespace, "root")
    root.apply(resources=[nested("old", resources=[config_map("stays"), near, far])]).ready()
    uids = {name: root.object("ConfigMap", name)["metadata"]["uid"] for name in ("near", "far")}
    neighbour = Instance(managed, namespace, "neighbour").apply(resources=[near])
    forged = {OWNER: "root", "trimtab.dev/instance-namespace": namespace}
    stranger = Instance(managed, elsewhere, "stranger").apply(labels=forged, resources=[far])
    neighbour.reason("OwnershipConflict", "belongs to")
    stranger.reason("OwnershipConflict", "belongs to")

    root.apply(resources=[nested("old", resources=[config_map("stays")])])
    neighbour.ready()
    stranger.ready()
    assert root.object("ConfigMap", "near")["metadata"]["uid"] == uids["near"]
    assert root.object("ConfigMap", "far")["metadata"]["uid"] != uids["far"]


@one_cluster("an account without rights could not read the kubeconfig's Secret")
def test_a_new_owner_without_the_right_gains_nothing_and_nothing_is_lost(app):
    stays, x = config_map("stays"), config_map("x")
    app.apply(resources=[nested("old", resources=[stays, x])]).ready()
    uid = app.object("ConfigMap", "x")["metadata"]["uid"]
    app.apply(resources=[nested("old", resources=[stays]), nested("new", resources=[x], serviceAccountName="default")])
    Instance(app.cluster, app.namespace, "new").reason("Forbidden")
    Instance(app.cluster, app.namespace, "old").until(lambda s: "has taken it" in s.get("pruneDeferred", ""), "why")
    metadata = app.object("ConfigMap", "x")["metadata"]
    assert (metadata["labels"][OWNER], metadata["uid"]) == ("old", uid)


@one_cluster("it looks for the root's own object")
def test_a_child_that_the_server_refuses_fails_alone(tree):
    tree.push(a=[config_map("a")], b=[config_map("b")], own=[config_map("own")]).settle()
    before = tree.child("a").get()["spec"]
    tree.push(a=[config_map("a")], b=[config_map("b", {"key": "new"})], specs={"a": {"intervall": "5m"}})
    wait_for(lambda: tree.root.object("ConfigMap", "b")["data"]["key"] == "new", "the sibling to get the commit")
    tree.root.reason("ApplyFailed", f"Instance/{tree.namespace}/a")
    assert tree.child("a").get()["spec"] == before and tree.root.object("ConfigMap", "own")


def test_children_that_the_render_refuses_fail_alone(app):
    broken = [
        nested("no-url", git={"path": "a"}),
        nested("bad-wave", annotations={"trimtab.dev/wave": "soon"}, resources=[]),
        nested("bad-order", annotations={"trimtab.dev/depends-on": "Job/absent"}, resources=[]),
        nested("bad-annotation", annotations={"team": 1}, resources=[]),
    ]
    app.apply(resources=[*broken, nested("sound", resources=[config_map("x")])]).reason("RenderFailed")
    Instance(app.cluster, app.namespace, "sound").ready()
    refused = [each["object"] for each in app.get()["status"]["unready"] if each["reason"] == "RenderFailed"]
    assert len(refused) == 4
    assert {each["metadata"]["name"] for each in app.cluster.list("Instance", app.namespace)} == {"app", "sound"}


def test_a_gradual_rollout_lets_the_old_owner_through_out_of_turn(tree):
    waves, x, y = {"a": "0", "b": "0", "c": "1"}, config_map("x"), config_map("y")
    tree.push(waves=waves, a=[config_map("a")], b=[config_map("b"), x], c=[config_map("c"), y]).settle()
    uids = {name: tree.holder("ConfigMap", name)[1] for name in "xy"}
    tree.root.patch(rollout={"maxParallel": 1, "approveBefore": [1]})
    tree.push(waves=waves, a=[config_map("a"), x, y], b=[config_map("b")], c=[config_map("c")])
    tree.root.reason("ApprovalRequired", "ahead of its wave")
    plan = tree.root.get()["status"]["plan"]
    assert f"Instance/{tree.namespace}/c" in plan["update"] and tree.holder("ConfigMap", "y")[0] == "c"
    tree.root.annotate("trimtab.dev/approve", plan["digest"])
    tree.settle()
    assert all(tree.holder("ConfigMap", name) == ("a", uid) for name, uid in uids.items()) and not tree.failures()


def test_an_object_waits_for_a_suspended_instance_whose_values_file_has_changed(tree):
    def commit(name, *objects):
        tree.server.commit({"values.yaml": f"name: {name}"})
        from_values = {
            "resources": [config_map("${{ values.name }}")],
            "valuesFiles": [{"git": {"path": "values.yaml"}}],
        }
        from_values |= tree.cluster.destination_spec(tree.namespace)
        tree.push(own=[nested("b", **from_values)], a=[config_map("a"), *objects])

    commit("b", config_map("x"))
    uid = tree.settle().holder("ConfigMap", "x")[1]
    tree.child("b").patch(suspend=True)
    commit("x")
    tree.child("a").until(lambda status: "suspended" in status.get("pruneDeferred", ""), "the wait for b")
    tree.root.until(lambda status: status["held"][0]["behind"], "b to be behind")
    tree.child("b").patch(suspend=False)
    tree.settle().moves("ConfigMap", "x", "b", uid)


def test_a_rollback_of_the_new_owner_alone_keeps_what_it_took_and_deletes_what_it_made(tree):
    a, b, x = config_map("a"), config_map("b"), config_map("x")
    uid = tree.push(a=[a, x], b=[b]).settle().holder("ConfigMap", "x")[1]
    tree.push(a=[a], b=[b, x, config_map("new")]).settle()
    tree.child("b").patch(pinRevision=1).until(lambda s: (s["phase"], s["revision"]) == ("Ready", 1), "the rollback")
    tree.moves("ConfigMap", "x", None, uid)
    wait_for(lambda: not tree.root.object("ConfigMap", "new"), "what it made to go")
    tree.child("b").patch(pinRevision=None)
    tree.moves("ConfigMap", "x", "b", uid)
