"""The main job, done by the operator as its chart installs it."""

import os
from contextlib import nullcontext

import pytest

from tests.support.cluster.client import unique, wait_for
from tests.support.objects.instances import config_map, resource
from tests.support.repository import EXAMPLES
from tests.support.servers.git import GitServer
from tests.support.signing import OpenPgpKey, SshKey, signed_commit
from tests.support.sops import encrypt, key_secret

PULL_SECONDS = 180

of_the_image = pytest.mark.skipif("TRIMTAB_IMAGE_ROOT" not in os.environ, reason="`make image-check` runs it")


@pytest.fixture
def scope(installation):
    """kubectl's flag for a fresh namespace that holds the example Instance, Ready."""
    name = unique("test")
    installation.run("kubectl", "create", "namespace", name)
    flag = f"--namespace={name}"
    installation.run("kubectl", "apply", "--server-side", flag, "--filename", EXAMPLES / "hello.yaml")
    wait_until_ready(installation, flag)
    return flag


def wait_until_ready(installation, scope):
    def ready():
        instance = installation.get("instance/hello", scope)
        status = instance["status"]
        assert (status["observedGeneration"], status.get("phase")) == (instance["metadata"]["generation"], "Ready"), (
            status
        )
        return True

    wait_for(ready, "the Instance to be Ready", PULL_SECONDS)


def deploy(installation, name, **spec):
    installation.apply(resource("trimtab.dev/v1alpha1", "Instance", name, namespace="default", spec=spec))
    installation.run("kubectl", "wait", "--for=condition=Ready", f"instance/{name}", "--timeout=90s")


def held(installation, scope):
    found = installation.get("deployments,services,configmaps", scope, "--selector=trimtab.dev/instance=hello")
    return {f"{each['kind']}/{each['metadata']['name']}" for each in (found or {}).get("items", [])}


def set_values(installation, scope, values):
    installation.run(
        "kubectl", "patch", "instance/hello", scope, "--type=merge", f'-p={{"spec":{{"values":{values}}}}}'
    )


def test_a_chart_is_installed_upgraded_and_removed(installation, scope):
    web = {"ConfigMap/hello", "Deployment/hello", "Service/hello"}
    assert held(installation, scope) == web | {"Deployment/hello-cache", "Service/hello-cache"}
    assert installation.get("deployment/hello", scope)["status"]["availableReplicas"] == 1

    set_values(installation, scope, '{"cache":{"enabled":false}}')
    wait_until_ready(installation, scope)
    assert held(installation, scope) == web

    installation.run("kubectl", "delete", "instance/hello", scope, "--timeout=90s")
    assert held(installation, scope) == set()


def test_drift_is_repaired(installation, scope):
    installation.run("kubectl", "patch", "configmap/hello", scope, '--patch={"data":{"index.html":"defaced"}}')
    wait_for(lambda: installation.get("configmap/hello", scope)["data"]["index.html"] != "defaced", "the repair")


def test_an_image_that_cannot_be_pulled_is_named(installation, scope):
    set_values(installation, scope, '{"image":"registry.invalid/hello:1"}')

    def reported():
        conditions = installation.get("instance/hello", scope)["status"]["conditions"]
        (ready,) = [each for each in conditions if each["type"] == "Ready"]
        assert "ImagePull" in ready["message"], ready
        return ready

    assert wait_for(reported, "the Pod's cause", PULL_SECONDS)["status"] == "False"


@pytest.mark.skipif("TRIMTAB_KIND_KUBECONFIG" in os.environ, reason="a Pod cannot reach this machine's loopback")
def test_git_and_kustomize_run_where_the_operator_does(installation):
    name = unique("overlay")
    with GitServer() as git:
        git.commit({"kustomization.yaml": f"configMapGenerator: [{{name: {name}, literals: [from=git]}}]"})
        deploy(installation, name, git={"url": git.url})
        (made,) = installation.get("configmaps", f"--selector=trimtab.dev/instance={name}")["items"]
        assert made["data"] == {"from": "git"}
        installation.run("kubectl", "delete", f"instance/{name}", "--timeout=90s")


@of_the_image
@pytest.mark.parametrize("entry", ["release.asc", "release.sshpub"])
def test_the_image_verifies_signatures_and_decrypts(installation, tmp_path, entry):
    name = unique("signed")
    with GitServer() as git, OpenPgpKey() if entry == "release.asc" else nullcontext(SshKey(tmp_path)) as key:
        signed_commit(git, key, {"a.yaml": encrypt("a.yaml", config_map(name))})
        keys, secret = key_secret(name=name), {"secretRef": {"name": name}}
        keys["stringData"][entry] = key.public
        installation.apply(keys)
        deploy(installation, name, git={"url": git.url, "verify": secret}, decryption=secret)
        assert installation.get(f"configmap/{name}")["data"] == {"key": "value"}
        installation.run("kubectl", "delete", f"instance/{name}", "--timeout=90s")


@of_the_image
@pytest.mark.parametrize("renderer", ["jsonnet", "timoni"])
def test_the_image_has_the_renderer(installation, renderer):
    example = EXAMPLES / "renderers" / renderer
    with GitServer() as git:
        git.commit({str(path.relative_to(example)): path.read_text() for path in example.rglob("*") if path.is_file()})
        deploy(installation, renderer, git={"url": git.url}, renderer={"name": renderer}, values={"greeting": "Hi"})
        assert installation.get("configmap/team-green")["data"] == {"greeting": "Hi, green"}
        installation.run("kubectl", "delete", f"instance/{renderer}", "--timeout=90s")


def test_uninstalling_the_operator_deletes_no_workload(installation, scope):
    """Last in the file, since it takes the operator away."""
    before = held(installation, scope)
    installation.uninstall()
    assert "deletionTimestamp" not in installation.get("crd/instances.trimtab.dev")["metadata"]
    assert "deletionTimestamp" not in installation.get("instance/hello", scope)["metadata"]
    assert held(installation, scope) == before
