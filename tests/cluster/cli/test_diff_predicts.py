"""Over random trees and commits, what `diff` predicts is what the operator does, object by object.

TRIMTAB_DIFF_SEEDS names the seeds, as `7` or `1-40`, and TRIMTAB_DIFF_COMMITS how many commits each tree gets.
"""

import os
import random
import shutil

import pytest

from tests.support.cli.invoke import write
from tests.support.cli.workspace import CliWorkspace
from tests.support.cluster.random_tree import RandomTree
from tests.support.objects.instances import Instance, ready_condition
from tests.support.seeds import seeds_from
from tests.support.servers.git import GitServer
from tests.support.servers.web import write_files
from tests.support.waiting import wait_for

SEEDS = seeds_from("TRIMTAB_DIFF_SEEDS", "1-2")
COMMITS = int(os.environ.get("TRIMTAB_DIFF_COMMITS", "3"))
KINDS = ("ConfigMap", "Secret", "PersistentVolumeClaim", "Deployment", "ServiceAccount", "Instance")
OWNER = "trimtab.dev/instance"


class Trial:
    """One tree in one namespace, with the working copy that `diff` reads and the server that the operator reads."""

    def __init__(self, cluster, server, directory, seed):
        self.cluster, self.server, self.rng = cluster, server, random.Random(seed)
        self.workspace = CliWorkspace(cluster, directory)
        self.namespace, self.copy = self.workspace.namespace, directory / "copy"
        self.tree, self.files = RandomTree(self.rng, server.url, self.namespace), {}
        self.drifted, self.deleted = set(), set()
        self.root = write(directory / "root.yaml", self.tree.declaration(self.tree.root))

    def predict(self):
        """What `diff` says of each object, by `Kind/name`."""
        shutil.rmtree(self.copy, ignore_errors=True)
        write_files(self.copy, self.tree.files())
        owners = self.workspace.data("diff", self.root, "--source", f"{self.server.url}={self.copy}", code=(0, 1))
        changes = [each for owner in owners for each in owner["changes"]]
        return {each["object"].replace(f"/{self.namespace}/", "/"): each for each in changes}

    def commit(self):
        """Push the tree, and wait until every Instance has done all that it will. Returns what needed an approval."""
        files = self.tree.files()
        commit = self.server.commit(dict.fromkeys(self.files) | files | {"serial": str(self.rng.random())})
        self.files = files
        self.workspace.put(self.tree.declaration(self.tree.root))
        Instance(self.cluster, self.namespace, "root").reconcile()
        held = set()
        wait_for(lambda: self._has_settled(commit, held), "the tree to settle", 120)
        return held

    def drift(self):
        """Edit or delete a ConfigMap whose Instance does not repair it. A change of policy may yet bring that."""
        lax = {
            each["metadata"]["name"]
            for each in self.cluster.list("Instance", self.namespace)
            if each["spec"].get("driftPolicy", "Repair") != "Repair"
        }
        maps = [each for each in self.cluster.list("ConfigMap", self.namespace) if owner_of(each) in lax]
        maps = [each for each in maps if not (is_hook(each) or each.get("immutable"))]
        for obj in self.rng.sample(maps, min(len(maps), 1)):
            name = obj["metadata"]["name"]
            if self.rng.random() < 0.3:
                self.cluster.delete("ConfigMap", name, self.namespace)
                self.deleted.add(name)
            else:
                self.cluster.patch("ConfigMap", name, self.namespace, {"data": dict.fromkeys(obj["data"], "drifted")})
            self.drifted.add(name)

    def change(self):
        """Change the tree. Drift that is only reported keeps it from being Ready, so the commit repairs that."""
        steps = self.tree.change()
        for node, _ in self.tree.root.walk():
            reported = self.drifted & node.objects.keys() and node.policies.get("driftPolicy") == "Report"
            if reported or self.deleted & node.objects.keys():
                node.policies["driftPolicy"] = "Repair"
        return steps

    def snapshot(self):
        found = {f"{k}/{obj['metadata']['name']}": obj for k in KINDS for obj in self.cluster.list(k, self.namespace)}
        return {name: obj for name, obj in found.items() if name.split("/")[1].startswith(("object", "hook", "app"))}

    def _has_settled(self, commit, held):
        """Whether the whole tree is Ready at the commit. Deletions that are held are noted in `held`, and approved."""
        live = {each["metadata"]["name"]: each for each in self.cluster.list("Instance", self.namespace)}
        for name, obj in live.items():
            if ready_condition(obj)["reason"] == "PruneHeld":
                plan = obj["status"]["plan"]
                held |= {each.replace(f"/{self.namespace}/", "/") for each in plan["delete"]}
                Instance(self.cluster, self.namespace, name).annotate("trimtab.dev/approve", plan["digest"])
        assert live["root"]["status"]["source"]["digest"] == commit
        assert not [name for name, each in live.items() if "deletionTimestamp" in each["metadata"]]
        for node, _ in reversed([*self.tree.root.walk()]):
            obj = live[node.name]
            assert obj["status"]["observedGeneration"] == obj["metadata"]["generation"], node.name
            assert ready_condition(obj)["reason"] == "Reconciled", (node.name, ready_condition(obj))
            # One whose garbage has waited long for the others to render is Ready before it has pruned.
            assert "pruneDeferred" not in obj["status"], (node.name, obj["status"]["pruneDeferred"])
        return True


def owner_of(obj):
    return obj["metadata"].get("labels", {}).get(OWNER)


def is_hook(obj):
    return obj["metadata"]["name"].startswith("hook")


def content(obj):
    """What a manifest decides, less the bookkeeping of Trimtab and Kubernetes and an inherited commit."""
    body = {key: obj.get(key) or {} for key in ("data", "spec")}
    for key in ("labels", "annotations"):
        body[key] = {
            name: value
            for name, value in obj["metadata"].get(key, {}).items()
            if name == "trimtab.dev/prune" or not ("trimtab.dev/" in name or "kubernetes.io/" in name)
        }
    if "git" in body["spec"]:
        body["spec"] = body["spec"] | {"git": body["spec"]["git"] | {"ref": None}}
    body["spec"] = {key: value for key, value in body["spec"].items() if key != "volumeName"}
    return body


def observed_action(before, after):
    """What happened to one object, in the words of `diff`."""
    if after is None or "deletionTimestamp" in after["metadata"]:
        return "delete" if before and "deletionTimestamp" not in before["metadata"] else None
    same = before and before["metadata"]["uid"] == after["metadata"]["uid"]
    if is_hook(after):
        return None if same else "run"
    if not same:
        return "recreate" if before else "create"
    if owner_of(before) != owner_of(after):
        return "retain" if not owner_of(after) else "move" if owner_of(before) else "adopt"
    return "update" if content(before) != content(after) else None


def predicted_data(config_map, change):
    """A ConfigMap's data with the predicted fields put in."""
    data = dict(config_map.get("data", {}))
    for field in change["fields"]:
        if field["path"].startswith("data."):
            data[field["path"].removeprefix("data.")] = field.get("after")
    return {key: value for key, value in data.items() if value is not None}


@pytest.mark.parametrize("seed", SEEDS)
def test_diff_predicts_what_the_operator_does(managed, tmp_path, monkeypatch, seed):
    monkeypatch.setenv("TRIMTAB_CACHE_HOME", str(tmp_path / "cache"))
    with GitServer() as server:
        trial, steps = Trial(managed, server, tmp_path, seed), ["install"]
        for number in range(COMMITS + 1):
            before, predicted = trial.snapshot(), trial.predict()
            held = trial.commit()
            after = trial.snapshot()
            happened = {name: observed_action(before.get(name), after.get(name)) for name in before | after}
            happened |= {name: "hold" for name in held if happened.get(name) == "delete"}
            happened = {name: action for name, action in happened.items() if action}
            wrong = {
                name: (predicted.get(name), happened.get(name))
                for name in predicted | happened
                if predicted.get(name, {}).get("action") != happened.get(name)
            }
            assert not wrong, f"commit {number}, by {steps}: {wrong}"
            for name in (name for name in happened if name.startswith("ConfigMap/") and happened[name] == "update"):
                assert predicted_data(before[name], predicted[name]) == after[name].get("data", {}), predicted[name]
            print(f"seed {seed}, commit {number}: {' '.join(sorted(happened.values()))}")
            trial.drift()
            steps = trial.change()
        Instance(managed, trial.namespace, "root").delete(wait=False)
