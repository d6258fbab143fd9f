"""In a tree of Instances, a commit reaches all of them and changes only those whose files it touches."""

import os

import pytest

from tests.support.cli.invoke import config_map, instance
from tests.support.cli.workspace import CliWorkspace
from tests.support.cluster.operator import Operator
from tests.support.objects.instances import Instance
from tests.support.servers.git import GitServer
from trimtab.model.encoding.yaml_writer import dump_documents

NAMES = ("root", "team", "a", "b")


def settings(name, version):
    return {f"{name}/all.yaml": dump_documents([config_map(name, version=version)])}


def declared(**children):
    return {f"{path.replace('_', '/')}.yaml": dump_documents([child]) for path, child in children.items()}


FILES = declared(
    root_team=instance("team", git={"path": "team"}),
    team_a=instance("a", git={"path": "a"}),
    team_b=instance("b", git={"path": "b"}, dependsOn=[{"name": "a"}]),
) | {**settings("a", "1"), **settings("b", "1"), "a/README.md": "one", "a/kustomization.yaml": "resources: [all.yaml]"}


@pytest.fixture
def server():
    with GitServer() as server:
        server.commit(FILES)
        yield server


@pytest.fixture
def desk(managed, tmp_path):
    return CliWorkspace(managed, tmp_path)


def statuses(desk):
    return {name: desk.get("Instance", name)["status"] for name in NAMES}


def revisions(desk):
    return {name: [each["revision"] for each in status["history"]] for name, status in statuses(desk).items()}


def version(desk, name):
    return desk.get("ConfigMap", name)["data"]["version"]


def test_a_commit_makes_revisions_only_on_the_way_to_what_it_changes(cluster, server, tmp_path):
    desk = CliWorkspace(cluster, tmp_path)
    with Operator(cluster, "--watch-namespace", desk.namespace) as operator:
        desk.install(instance("root", git={"url": server.url, "path": "root"}))
        operator.stop()
        events, commit = cluster.list("Event", desk.namespace), server.commit({"a/README.md": "two", "new/file": ""})
        (tmp_path / "kustomize").write_text("#!/bin/sh\nexit 1\n")  # From here on, any render of `a` fails.
        (tmp_path / "kustomize").chmod(0o755)
        operator.env["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        operator.start()
        desk.run("reconcile", "root")
        assert {each["source"]["digest"] for each in statuses(desk).values()} == {commit}
        assert revisions(desk) == {name: [1] for name in NAMES}
        assert cluster.list("Event", desk.namespace) == events

        server.commit(settings("b", "2"))
        desk.run("reconcile", "b")
        assert version(desk, "b") == "2"
        assert revisions(desk) == {"root": [2, 1], "team": [2, 1], "a": [1], "b": [2, 1]}
        assert desk.run("history", "root").stdout.splitlines()[1].endswith("change")

        desk.run("rollback", "root")
        assert version(desk, "b") == "1"
        assert "is pinned" in desk.run("reconcile", "b", code=1).stderr
        desk.run("rollback", "root", "--unpin")

        # It was looked for, and was absent.
        server.commit({".trimtabignore": "all.yaml"})
        desk.run("reconcile", "b", code=1)
        Instance(cluster, desk.namespace, "b").reason("RenderFailed", "holds no manifest")


def test_a_parents_approval_covers_its_childrens_files_and_no_others(desk, server):
    desk.install(instance("root", git={"url": server.url, "path": "root"}))
    root = Instance(desk.cluster, desk.namespace, "root").patch(approval="Manual")
    server.commit({"README.md": ""})
    desk.run("reconcile", "root")
    server.commit(settings("a", "2"))
    assert "approval" in desk.run("reconcile", "a", code=1).stderr
    assert root.get()["status"]["plan"]["update"] == [f"Instance/{desk.namespace}/team"] and version(desk, "a") == "1"
    desk.run("approve", "root")
    assert version(desk, "a") == "2"


@pytest.mark.parametrize("hold", [{"suspend": True}, {"pinRevision": 1}])
def test_a_held_dependency_blocks_only_a_commit_that_would_change_it(desk, server, hold):
    desk.install(instance("root", git={"url": server.url, "path": "root"}))
    a = Instance(desk.cluster, desk.namespace, "a").patch(**hold)
    server.commit(settings("b", "2"))
    desk.run("reconcile", "b")
    assert version(desk, "b") == "2" and not a.ready()["sync"].get("behind")

    server.commit(settings("a", "3") | settings("b", "3"))
    desk.run("reconcile", "root", "--no-wait")
    Instance(desk.cluster, desk.namespace, "b").reason("DependencyNotReady", "is held")
    a.until(lambda status: status["sync"].get("behind"), "the missed commit")
    assert (version(desk, "a"), version(desk, "b")) == ("1", "2")


@pytest.mark.parametrize("refs", [({}, {"ref": "HEAD"}), ({"ref": "main"}, {"ref": "refs/heads/main"})])
def test_a_held_dependency_that_follows_the_branch_itself_is_compared_by_its_dependent(desk, server, refs):
    desk.install(instance("a", git={"url": server.url, "path": "a", **refs[0]}))
    desk.install(instance("b", git={"url": server.url, "path": "b", **refs[1]}, dependsOn=[{"name": "a"}]))
    desk.run("suspend", "a")
    server.commit(settings("b", "2"))
    desk.run("reconcile", "b")
    server.commit(settings("a", "3") | settings("b", "3"))
    desk.run("reconcile", "b", "--no-wait")
    Instance(desk.cluster, desk.namespace, "b").reason("DependencyNotReady", "is held")
    assert version(desk, "b") == "2"


def test_a_rolled_back_tree_takes_a_fix_in_a_file_that_only_the_failed_commit_had(desk, server):
    def push(files):
        commit = server.commit(files)
        root.annotate("trimtab.dev/reconcile-at", commit)
        return commit

    check = {"kind": "ConfigMap", "current": "self.data.version != 'bad'", "failed": "self.data.version == 'bad'"}
    server.commit(declared(top_a=instance("a", git={"path": "a"}, healthChecks=[check])))
    desk.install(instance("root", git={"url": server.url, "path": "top"}, rollbackOnFailure=True))
    root = Instance(desk.cluster, desk.namespace, "root")
    push(
        {"a/kustomization.yaml": "resources: [all.yaml, ../c]", "c/kustomization.yaml": "resources: [all.yaml]"}
        | settings("c", "bad")
    )
    root.reason("RolledBack", "revision 2 failed")
    commit = push({"README.md": ""})
    status = root.until(lambda status: status["history"][0]["source"]["digest"] == commit, "the commit")
    assert status["history"][0]["revision"] == 2
    push(settings("c", "2"))
    root.until(lambda status: (status["phase"], status["revision"]) == ("Ready", 3), "the fix")
    assert version(desk, "c") == "2"
