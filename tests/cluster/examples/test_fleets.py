"""Everything in examples/ runs as its comments say. An example that has no check here fails."""

import base64
import shlex
import subprocess
import sys
from functools import partial

import pytest
from apprise import Apprise

from tests.support.cli.invoke import instance, invoke, write
from tests.support.cli.plugin import install_plugin, plugin_env, run_trimtab
from tests.support.cluster.client import wait_for
from tests.support.objects.clusters import kubeconfig_of, kubeconfig_secret
from tests.support.objects.inputs import provider_status, put_secret
from tests.support.objects.instances import Instance
from tests.support.repository import EXAMPLES
from tests.support.servers.git import GitServer
from trimtab.sandbox.ports import HOST, free_port

pytestmark = pytest.mark.long

_GROUPS = (EXAMPLES, EXAMPLES / "charts", EXAMPLES / "fleets", EXAMPLES / "renderers")
FOUND = sorted(
    str(path.relative_to(EXAMPLES)) for group in _GROUPS for path in group.glob("[!.]*") if path not in _GROUPS
)


def run(app, example, name, replacing=("", "")):
    text = example.read_text().replace(*replacing)
    app.cluster.kubectl("apply", "--namespace", app.namespace, "--filename=-", stdin=text)
    fleet = Instance(app.cluster, app.namespace, name)
    fleet.ready()
    return fleet


def hello(example, app, managed):
    greeter = run(app, example, "hello")
    assert len(managed.list("Deployment", app.namespace)) == 2
    greeter.delete()


def hello_chart(example, app, managed):
    app.apply(chart={"name": example.name}).ready()
    assert len(managed.list("Deployment", app.namespace)) == 1
    app.delete()


def plugin(example, app, managed):
    (directory := managed.sandbox.state / app.namespace).mkdir()
    env = plugin_env(install_plugin(directory), directory / "root")
    run_trimtab("apply", example / "files", "--name", "site", "--state-dir", directory / "state", env=env)
    assert (directory / "root/motd.txt").read_text() == "Welcome.\n"


def tenants(example, app, managed):
    fleet = run(app, example, "tenants")
    assert managed.get("ResourceQuota", "tenant", "tenant-red")["spec"]["hard"] == {"pods": "10"}
    assert managed.get("ResourceQuota", "tenant", "tenant-green") is None
    assert 2 in [each["status"]["availableReplicas"] for each in managed.list("Deployment", "tenant-red")]
    status = fleet.patch(inputs=fleet.get()["spec"]["inputs"][1:]).ready()
    assert status["retained"] == ["Namespace/tenant-red"]
    assert managed.list("Deployment", "tenant-red") == managed.list("ResourceQuota", "tenant-red") == []
    fleet.delete()


def previews(example, app, managed):
    def has_preview(fleet, count):
        fleet.until(lambda status: (status["phase"], status["inventory"]["objects"]) == ("Ready", count), "previews")
        return bool(managed.list("Deployment", "preview-fix-cart"))

    with GitServer() as git:
        git.commit({"README.md": "main"})
        fleet = run(app, example, "previews", ("https://git.example.com/shop.git", git.url))
        managed.patch("InputProvider", "branches", app.namespace, {"spec": {"interval": "200ms"}})
        git.commit({"README.md": "branch"}, branch="Fix/Cart")
        assert has_preview(fleet, 1)

        git.stop()
        assert provider_status(app, "branches", "SourceFailed")["count"] == 1
        fleet.reason("DependencyNotReady", "branches")
        fleet.reconcile()
        assert "deletionTimestamp" not in app.object("Instance", "preview-fix-cart")["metadata"]

        git.delete_branch("Fix/Cart")
        git.start()
        assert not has_preview(fleet, 0)
        wait_for(lambda: managed.get("Namespace", "preview-fix-cart") is None, "the preview's namespace to go")
        managed.delete("InputProvider", "branches", app.namespace)


def directories(example, app, managed):
    with GitServer() as git:
        git.commit({f"apps/{app.namespace}-shop/all.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}}"})
        fleet = run(app, example, "apps", ("https://git.example.com/platform/cluster.git", git.url))
        assert managed.get("ConfigMap", "shop", f"{app.namespace}-shop")
        fleet.delete()
        managed.delete("InputProvider", "apps", app.namespace)


def pull_requests(example, app, managed):
    pytest.skip("`make test-githost` runs it, with a real Gitea")


def copy_secret(example, app, managed):
    def label(namespace, value):
        managed.patch("Namespace", namespace, None, {"metadata": {"labels": {"example.com/api-token": value}}})

    def token_in(namespace):
        secret = managed.get("Secret", "api-token", namespace)
        return secret and base64.b64decode(secret["data"]["token"]).decode()

    fleet, others = run(app, example, "copy-api-token"), [managed.new_namespace() for _ in range(2)]
    for namespace in (app.namespace, *others):
        label(namespace, "copy")
    wait_for(lambda: list(map(token_in, others)) == ["replace-me"] * 2, "the copies")
    put_secret(app, "api-token", {"token": "rotated"})
    wait_for(lambda: list(map(token_in, others)) == ["rotated"] * 2, "the copies to follow")
    label(others[0], None)
    wait_for(lambda: token_in(others[0]) is None, "a copy to go")
    fleet.delete()
    assert (token_in(app.namespace), token_in(others[1])) == ("rotated", None)


def clusters(example, app, managed):
    """Three logins to the one sandbox stand in for those that `sandboxes.sh` starts."""

    def versions():
        found = (managed.get("Deployment", "shop", f"shop-{name}") for name in members)
        return [each and each["spec"]["template"]["spec"]["containers"][0]["image"].partition(":")[2] for each in found]

    members = {"canary": {"example.com/canary": "true"}, "europe": {}, "america": {}}
    for name, labels in members.items():
        secret = kubeconfig_secret(kubeconfig_of(managed), app.namespace, name)
        secret["metadata"]["labels"] = labels | {"example.com/fleet": "shop"}
        managed.apply(secret)
    text = (example / "fleet.yaml").read_text().replace("soak: 10s", "soak: 1s")
    managed.kubectl("apply", "--namespace", app.namespace, "--filename=-", stdin=text)
    fleet = Instance(managed, app.namespace, "shop")
    fleet.reason("ApprovalRequired")
    assert versions() == ["1.0", None, None]
    invoke("approve", "shop", "--kubeconfig", managed.kubeconfig, "-n", app.namespace)
    assert versions() == ["1.0"] * 3
    fleet.delete()
    assert versions() == [None] * 3


def renderer(name, example, app, managed):
    files = {str(path.relative_to(example)): path.read_text() for path in example.rglob("*") if path.is_file()}
    with GitServer() as git:
        git.commit(files)
        app.apply(git={"url": git.url}, renderer={"name": name}, values={"greeting": "Hi"}).ready()
        assert app.object("ConfigMap", "team-green")["data"] == {"greeting": "Hi, green"}
        app.delete()
    assert app.object("ConfigMap", "team-green") is None


def program(example, app, managed):
    renderer("teams", example, app, managed)
    url, directory = "https://git.example.com/teams.git", managed.sandbox.state / app.namespace
    file = write(directory / "teams.yaml", instance("teams", git={"url": url}, renderer={"name": "teams"}))
    flags = ["--name", "teams", "--kubeconfig", managed.kubeconfig, "-n", app.namespace, f"--source={url}={example}"]
    flags += ["--renderer", "teams=" + shlex.join([sys.executable, str(example / "render.py")])]
    assert "Hello, green" in invoke("diff", file, *flags, code=1).stdout
    invoke("apply", file, *flags)
    assert app.object("ConfigMap", "team-green")["data"] == {"greeting": "Hello, green"}


def alerts(example, app, managed):
    port = free_port()
    with subprocess.Popen([sys.executable, example / "chat.py", str(port)], stdout=subprocess.PIPE, text=True) as chat:
        try:
            assert chat.stdout.readline() == "Waiting for messages.\n"
            assert Apprise(f"json://{HOST}:{port}").notify(title="shop failed", body="The image is missing.")
            assert [chat.stdout.readline() for _ in range(2)] == ["shop failed\n", "The image is missing.\n"]
        finally:
            chat.kill()


CHECKS = {
    "alerts": alerts,
    "charts/hello": hello_chart,
    "fleets/clusters": clusters,
    "fleets/copy-secret.yaml": copy_secret,
    "fleets/directories.yaml": directories,
    "fleets/pull-requests.yaml": pull_requests,
    "fleets/previews.yaml": previews,
    "fleets/tenants.yaml": tenants,
    "hello.yaml": hello,
    "plugin": plugin,
    "renderers/jsonnet": partial(renderer, "jsonnet"),
    "renderers/program": program,
    "renderers/timoni": partial(renderer, "timoni"),
}


@pytest.mark.parametrize("example", sorted({*FOUND, *CHECKS}))
def test_every_example_is_run_by_a_test(example, app, managed):
    assert example in CHECKS, f"examples/{example} has no check in CHECKS"
    CHECKS[example](EXAMPLES / example, app, managed)
