"""The repository in deploy/gitops does what docs/guides/gitops.md says."""

import json
import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.cli.invoke import invoke
from tests.support.cluster.client import wait_for
from tests.support.cluster.operator import Operator
from tests.support.repository import GITOPS_EXAMPLE, ROOT
from tests.support.servers.git import GitServer
from tests.support.servers.web import write_files

PLACEHOLDER = "https://git.example.com/platform/cluster.git"
OVERLAY = "apps/web/production/kustomization.yaml"
POLICY = "infrastructure/network-policy.yaml"
IN_ORDER = (
    ("namespaces/shop", "limitranges/defaults", "networkpolicies/same-namespace-only"),
    ("deployments/cache", "services/cache"),
    ("deployments/web", "services/web"),
)


@pytest.fixture
def server():
    """It serves the example under its own URL. `files` is what it was first given."""
    with GitServer() as server:
        paths = [path for path in GITOPS_EXAMPLE.rglob("*") if path.is_file()]
        server.files = {
            str(path.relative_to(GITOPS_EXAMPLE)): path.read_text().replace(PLACEHOLDER, server.url) for path in paths
        }
        server.first = server.commit(server.files)
        yield server


def scaled(server):
    return {OVERLAY: server.files[OVERLAY].replace("count: 2", "count: 3")}


def wait_for_tree(cluster, commit):
    def at_the_commit():
        statuses = {each["metadata"]["name"]: each["status"] for each in cluster.list("Instance", "default")}
        states = {name: (status["phase"], status["source"]["digest"]) for name, status in statuses.items()}
        assert states == dict.fromkeys(("root", "infrastructure", "cache", "web"), ("Ready", commit)), statuses
        return True

    wait_for(at_the_commit, "every Instance to be Ready at the commit")


def writes_in_shop(cluster, mark, user):
    """In order, as `resource/name`. The audit log counts a Namespace as being in itself."""
    writes = cluster.audit(mark, user=user, writes=True)
    refs = [entry.get("objectRef", {}) for entry in writes if entry["responseStatus"]["code"] != 409]
    return [f"{ref['resource']}/{ref.get('name')}" for ref in refs if ref.get("namespace") == "shop"]


def test_one_apply_brings_it_up_in_order_and_a_commit_writes_only_its_change(own_cluster, server):
    cluster = own_cluster
    with Operator(cluster) as operator:
        cluster.kubectl("apply", "--server-side", "--filename=-", stdin=server.files["cluster/root.yaml"])
        wait_for_tree(cluster, server.first)
        first = writes_in_shop(cluster, 0, operator.user).index
        for earlier, later in pairwise(IN_ORDER):
            assert max(map(first, earlier)) < min(map(first, later))

        mark, second = cluster.audit_mark(), server.commit(scaled(server) | {POLICY: None})
        cluster.kubectl("annotate", "instance/root", "trimtab.dev/reconcile-at=now")
        wait_for_tree(cluster, second)
        # It goes once the other Instances have been rendered, since one of them might take it over.
        wait_for(lambda: not cluster.list("NetworkPolicy", "shop"), "the policy to go")
        wait_for(lambda: len(writes_in_shop(cluster, mark, operator.user)) >= 2, "its deletion to be logged")
        written = writes_in_shop(cluster, mark, operator.user)
    assert sorted(written) == ["deployments/web", "networkpolicies/same-namespace-only"]
    assert cluster.get("Deployment", "web", "shop")["status"]["availableReplicas"] == 3


def test_build_prints_exactly_what_the_operator_creates_and_diff_finds_nothing(
    own_cluster, server, tmp_path, monkeypatch
):
    cluster, copy = own_cluster, write_files(tmp_path / "copy", server.files)
    root, login = copy / "cluster/root.yaml", ("--kubeconfig", own_cluster.kubeconfig)
    with Operator(cluster) as operator:
        cluster.kubectl("apply", "--server-side", "--filename", root)
        wait_for_tree(cluster, server.first)
        applied = {
            entry["requestURI"].partition("?")[0]
            for entry in cluster.audit(user=operator.user, writes=True)
            if "force=true" in entry["requestURI"] and "subresource" not in entry["objectRef"]
        }
    monkeypatch.setenv("TRIMTAB_CACHE_HOME", str(tmp_path / "cache"))
    built = json.loads(invoke("build", root, "-o", "json").stdout)["items"]
    assert applied == {cluster.path(obj["kind"], *identity(obj)) for obj in built}
    for obj in built:
        live = cluster.get(obj["kind"], *identity(obj))
        obj["metadata"].setdefault("labels", {}).update(tracking_labels(live))
        # As Trimtab's own manager, a field too few would go and one too many would come.
        again = cluster.apply(obj, "trimtab", dry_run=True)
        assert comparable(again) == comparable(live)

    assert invoke("diff", root, *login).stdout == ""
    write_files(copy, scaled(server))
    changed = invoke("diff", root, *login, "--source", f"{server.url}={copy}", code=1).stdout
    assert changed == "# Instance/default/web\n~ Deployment/shop/web  update\n    spec.replicas\n-     2\n+     3\n\n"


def comparable(obj):
    """Kubernetes 1.29 can renew a field manager's time in an apply that changes nothing."""
    managers = [entry | {"time": None} for entry in obj["metadata"]["managedFields"]]
    return obj | {"status": None, "metadata": obj["metadata"] | {"managedFields": managers}}


def identity(obj):
    return obj["metadata"]["name"], obj["metadata"].get("namespace")


def tracking_labels(obj):
    return {key: value for key, value in obj["metadata"]["labels"].items() if key.startswith("trimtab.dev/")}


def test_the_recipe_for_pull_requests_shows_the_change_and_fails_on_a_broken_branch(tools, server, tmp_path):
    (recipe,) = re.findall(r"```sh\n(url=.*?)```", (ROOT / "docs/guides/pull-requests.md").read_text(), re.DOTALL)
    clone, path = tmp_path / "clone", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["git", "clone", "--quiet", server.directory / "repo.git", clone], check=True)

    def review(files):
        command = ["sh", "-c", recipe.replace(PLACEHOLDER, server.url)]
        env = os.environ | {"PATH": path, "TMPDIR": str(tmp_path)}
        return subprocess.run(command, cwd=write_files(clone, files), env=env, capture_output=True, text=True)

    done = review(scaled(server))
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("~ Deployment/shop/web  update\n    spec.replicas\n-     2\n+     3\n\n")
    broken = review({POLICY: "kind: NetworkPolicy\n"})
    assert broken.returncode == 2
    assert "network-policy.yaml" in broken.stderr
    assert server.request_count == 0
