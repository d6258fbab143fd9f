"""Reading and steering Instances that an operator keeps."""

import re
import socket

import pytest

from tests.support.cli.invoke import RANDOM_PASSWORD, config_map, deployment, instance, invoke, manifest, write_chart
from tests.support.cli.pseudo_terminal import in_terminal, plain
from tests.support.cli.workspace import CliWorkspace, workspace_with_operator
from tests.support.cluster.client import wait_for


@pytest.fixture(scope="module")
def workspace(cluster, tmp_path_factory):
    with workspace_with_operator(cluster, tmp_path_factory.mktemp("desk")) as workspace:
        yield workspace


def versioned(name, value, **spec):
    return instance(name, config_map(name, value=value), versionLabel=value, **spec)


def value(workspace, name):
    return workspace.get("ConfigMap", name)["data"]["value"]


def test_list_and_bundles(workspace):
    workspace.install(versioned("bundled", "v1", labels={"trimtab.dev/bundle": "shop"}))
    workspace.install(versioned("loose", "v1"))
    assert [line.split() for line in workspace.run("list", "--bundle", "shop").stdout.splitlines()] == [
        ["NAME", "KIND", "PHASE", "OBJECTS", "BUNDLE", "VERSION"],
        ["bundled", "Instance", "Ready", "1/1", "shop", "v1"],
    ]
    assert {"bundled", "loose"} <= {each["metadata"]["name"] for each in workspace.data("list")}
    assert re.search(rf"^{workspace.namespace} +loose ", workspace.run("list", "-A").stdout, re.MULTILINE)
    assert "there is no Instance or set of this name" in workspace.run("status", "none", code=2).stderr


def test_status_and_tree_lead_to_the_cause_within_80_columns(workspace):
    broken = deployment("api", pod_annotations={"sandbox.trimtab.dev/fail": "ImagePullBackOff"})
    workspace.install(instance("site", config_map("site"), instance("backend", broken)), "Progressing")
    wait_for(lambda: workspace.get("Instance", "backend"), "the nested Instance")
    wait_for(lambda: "ImagePullBackOff" in str(workspace.get("Instance", "backend")["status"]), "the Pods' cause")
    assert "ImagePullBackOff" in workspace.run("status", "backend", code=1).stdout
    lines = workspace.run("tree", "site", code=1).stdout.replace(f"/{workspace.namespace}/", "/").splitlines()
    assert lines[:4] == [
        "… Instance/site  Reconciling",
        "├─ ✓ ConfigMap/site",
        "└─ … Instance/backend  Reconciling",
        "   └─ … Deployment/api  ImagePullBackOff",
    ]
    assert workspace.data("tree", "site", code=1)["children"][0]["health"] == "Current"
    for command in ("status", "tree"):
        screen = plain(in_terminal(command, "backend", *workspace.login))
        assert "ImagePullBackOff" in screen
        assert max(map(len, screen.splitlines())) <= 80


def test_a_tree_names_an_object_that_is_someone_elses(workspace):
    workspace.put(config_map("taken"))
    workspace.install(instance("late", config_map("taken")), "OwnershipConflict")
    (child,) = workspace.data("tree", "late", code=1)["children"]
    assert (child["health"], child["reason"]) == ("Failed", "OwnershipConflict")


def test_reconcile_waits_and_only_render_makes_a_new_password(workspace):
    write_chart(workspace.directory / "db", RANDOM_PASSWORD)
    workspace.install(instance("db", chart={"name": "db"}))
    first = workspace.get("Secret", "login")["data"]
    assert "Ready" in workspace.run("reconcile", "db").stdout
    seen = workspace.get("Instance", "db")
    assert seen["status"]["lastHandledReconcileAt"] == seen["metadata"]["annotations"]["trimtab.dev/reconcile-at"]
    assert workspace.get("Secret", "login")["data"] == first
    workspace.run("reconcile", "db", "--render")
    assert workspace.get("Secret", "login")["data"] != first


def test_suspend_and_resume(workspace):
    workspace.install(versioned("paused", "v1"))
    assert "Suspended" in workspace.run("suspend", "paused").stdout
    workspace.install(versioned("paused", "v2"), "Progressing")
    assert "trimtab resume" in workspace.run("reconcile", "paused", code=2).stderr
    assert value(workspace, "paused") == "v1"
    workspace.run("resume", "paused")
    assert value(workspace, "paused") == "v2"


def test_suspend_warns_of_a_parent_that_declares_otherwise(workspace):
    children = instance("declared", config_map("declared"), suspend=False), instance("silent", config_map("silent"))
    workspace.install(instance("strict", *children))
    assert "strict declares spec.suspend" in workspace.run("suspend", "declared", "--no-wait").stderr
    assert "declares" not in workspace.run("suspend", "silent").stderr


def test_rollback_history_and_unpin(workspace):
    workspace.install(versioned("rolled", "v1"))
    assert "no earlier revision" in workspace.run("rollback", "rolled", code=2).stderr
    workspace.install(versioned("rolled", "v2"))
    assert "Stored: 2, 1" in workspace.run("rollback", "rolled", 9, code=2).stderr
    workspace.run("rollback", "rolled")
    assert value(workspace, "rolled") == "v1"
    assert [line.split()[:2] for line in workspace.run("history", "rolled").stdout.splitlines()[1:]] == [
        ["2", "v2"],
        ["1", "*"],
    ]
    workspace.run("rollback", "rolled", "--unpin")
    assert value(workspace, "rolled") == "v2"


def test_approve_shows_the_revision_first(workspace):
    workspace.install(versioned("gated", "v1"))
    assert "nothing waits" in workspace.run("approve", "gated", code=2).stderr
    workspace.install(versioned("gated", "v2", approval="Manual"), "ApprovalRequired")
    assert "trimtab approve" in workspace.run("status", "gated", code=1).stdout
    assert "the plan has changed" in workspace.run("approve", "gated", "--digest", "sha256:0", code=2).stderr
    assert "no revision 2" in workspace.run("rollback", "gated", 2, code=2).stderr
    assert "Aborted" in in_terminal("approve", "gated", *workspace.login, typed="n\n")
    assert value(workspace, "gated") == "v1"
    assert "    data.value\n-     v1\n+     v2\n" in workspace.run("approve", "gated").stdout
    assert value(workspace, "gated") == "v2"


def test_approve_shows_held_deletions_first(workspace):
    workspace.install(instance("held", config_map("held")))
    workspace.install(instance("held"), "PruneHeld")
    assert f"ConfigMap/{workspace.namespace}/held  delete" in workspace.run("approve", "held").stdout
    assert workspace.get("ConfigMap", "held") is None


def test_an_account_that_may_not_read_secrets_still_sees_instances(workspace):
    rule = {"apiGroups": ["trimtab.dev"], "resources": ["instances"], "verbs": ["get", "list"]}
    workspace.put(manifest("Role", "viewer", "rbac.authorization.k8s.io/v1", rules=[rule]))
    workspace.cluster.kubectl(
        "create", "rolebinding", "viewer", "--role=viewer", "--user=viewer", "-n", workspace.namespace
    )
    workspace.install(versioned("seen", "v1"))
    login = ("--kubeconfig", workspace.cluster.kubeconfig_for("viewer"), "-n", workspace.namespace)
    assert "Ready" in invoke("status", "seen", *login).stdout
    assert "sets are left out" in invoke("list", *login).stderr
    assert invoke("suspend", "seen", *login, code=2).stderr.startswith("Forbidden: ")


def test_with_no_operator_it_gives_up_and_says_so(cluster, tmp_path):
    alone = CliWorkspace(cluster, tmp_path)
    alone.put(versioned("alone", "v1"))
    assert "Is the operator running?" in alone.run("reconcile", "alone", "--timeout", "100ms", code=1).stderr
    assert "No operator has looked" in alone.run("status", "alone", code=1).stdout
    cluster.delete("Instance", "alone", alone.namespace)


def test_the_servers_version_and_a_server_that_is_down(workspace, tmp_path):
    assert workspace.data("version")["crds"] == "trimtab.dev/v1alpha1"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        (tmp_path / "config").write_text(workspace.cluster.kubeconfig.read_text().replace(workspace.cluster.url, url))
        (line,) = invoke("list", "--kubeconfig", tmp_path / "config", code=2).stderr.splitlines()
    assert line.startswith(f"ClusterUnreachable: cannot reach the API server at {url}")


def test_approve_waits_for_a_child_that_the_approval_sets_free(workspace):
    def child(name, **port):
        return instance(name, manifest("Service", name, spec={"type": "NodePort", "ports": [{"port": 80, **port}]}))

    workspace.install(instance("parent", child("before")))
    taken = workspace.get("Service", "before")["spec"]["ports"][0]["nodePort"]
    workspace.install(instance("parent", child("after", nodePort=taken), timeout="1s"), "Unhealthy")
    wait_for(lambda: workspace.get("Instance", "parent")["status"]["plan"]["delete"], "a deletion to approve")

    assert "Ready" in workspace.run("approve", "parent").stdout
