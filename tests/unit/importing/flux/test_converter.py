"""`trimtab import flux`."""

import json
import re
import subprocess

import pytest

from tests.support.cli.importing import Imported, flux
from tests.support.cli.invoke import invoke, printed
from tests.support.servers.registry import Registry
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.encoding.yaml_writer import dump
from trimtab.model.runtime.programs import find_program

SOURCES = [
    flux("HelmRepository", "charts", url="https://charts.example.com"),
    flux("OCIRepository", "oci", url="oci://r.example.com/charts/db", ref={"tag": "1.0.0"}),
    flux("GitRepository", "git", url="https://git.example.com/r", ref={"branch": "main", "tag": "v1"}),
]
CHART = {"spec": {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}}
GIT = {"kind": "GitRepository", "name": "git"}
WEB = flux("HelmRelease", "web", chart=CHART)
DB = flux("HelmRelease", "db", chartRef={"kind": "OCIRepository", "name": "oci"})
OTHER = flux("Kustomization", "other", sourceRef=GIT, path="./elsewhere", prune=True)


@pytest.mark.parametrize(
    ("obj", "spec", "expected", "skipped"),
    [
        (DB, {}, {"chart": {"repo": "oci://r.example.com/charts", "name": "db", "version": "1.0.0"}}, []),
        (WEB, {"targetNamespace": "shop"}, {"releaseName": "shop-web"}, []),
        (WEB, {"values": {"a": "${{ b }}"}}, {"values": {"a": "${{ '${{' }} b }}"}}, []),
        (WEB, {"upgrade": {"remediation": {"retries": 1}}}, {"rollbackOnFailure": True}, []),
        (WEB, {"install": {"disableHooks": True}, "novel": 1}, {}, ["spec.install.disableHooks", "spec.novel"]),
        (WEB, {"kubeConfig": {"secretRef": {"name": "k"}}}, {"cluster": {"secretRef": {"name": "k"}}}, []),
        (WEB, {"rollback": {"recreate": True}, "install": {"serverSideApply": True}, "waitStrategy": {}}, {}, []),
        (WEB, {"test": {"enable": True, "ignoreFailures": True}}, {"test": False}, ["spec.test.ignoreFailures"]),
        (WEB, {"dependsOn": [{"name": "db", "readyExpr": "true"}]}, {}, ["spec.dependsOn[0].readyExpr"]),
        (OTHER, {"namePrefix": "a-"}, {}, ["spec.namePrefix"]),
        (OTHER, {"postBuild": {"substituteStrategy": "Always"}}, {"substitute": {}}, []),
        (WEB, {"timeout": "soon"}, {}, ["spec"]),
        (OTHER, {}, {"git": {"url": "https://git.example.com/r", "ref": "v1", "path": "elsewhere"}}, []),
        (OTHER, {"prune": False}, {"prunePolicy": "Never", "deletionPolicy": "Orphan"}, []),
        (OTHER, {"postBuild": {"substitute": {"A": "b"}}}, {"substitute": {"A": "b"}, "dialect": "Flux"}, []),
        (
            OTHER,
            {"patches": [{"patch": "[]\n", "target": {"name": "(a|b)-.*"}}]},
            {"patches": [{"patch": "[]\n", "target": {"name": name}} for name in ("a-*", "b-*")]},
            [],
        ),
    ],
)
def test_each_field_is_converted_or_reported(tmp_path, obj, spec, expected, skipped):
    result = Imported(tmp_path, "flux", {"a.yaml": [obj | {"spec": obj["spec"] | spec}], "sources.yaml": SOURCES})
    assert result.read("a.yaml")[0]["spec"].items() >= (expected | {"takeover": True}).items()
    assert [each["field"] for each in result.skipped if each["file"] == "a.yaml"] == skipped


def merge_patch(obj, **spec):
    return obj | {"spec": spec}


@pytest.mark.parametrize(
    ("target", "patch", "expected"),
    [
        (None, merge_patch(WEB, chart={"spec": {"version": "2.x"}}), {"web": {"version": "2.x"}}),
        (None, merge_patch(WEB, targetNamespace="shop"), {"web": {"releaseName": "shop-web"}}),
        (None, merge_patch(SOURCES[1], ref={"tag": "2.0.0"}), {"db": {"version": "2.0.0"}}),
        (None, merge_patch(WEB, install={"remediation": {"retries": 3}}), {}),
        ({"kind": "HelmRelease"}, merge_patch(WEB, suspend=True), {"web": {"suspend": True}, "db": {"suspend": True}}),
        ({"name": "web"}, [{"op": "add", "path": "/spec/chart/spec/version", "value": "3"}], {"web": {"version": "3"}}),
    ],
)
@pytest.mark.parametrize("in_file", [True, False])
def test_an_overlay_still_patches_just_its_objects(tools, tmp_path, target, patch, expected, in_file):
    entry = ({"path": "patch.yaml"} if in_file else {"patch": dump(patch)}) | ({"target": target} if target else {})
    files = {
        "base/kustomization.yaml": [{"resources": ["all.yaml", "sources.yaml"]}],
        "base/all.yaml": [WEB, DB, OTHER],
        "base/sources.yaml": SOURCES,
        "prod/kustomization.yaml": [{"resources": ["../base"], "patches": [entry]}],
    }
    result = Imported(tmp_path, "flux", files | ({"prod/patch.yaml": [patch]} if in_file else {}))
    built = subprocess.run([find_program("kustomize"), "build", result.out / "prod"], capture_output=True, check=True)
    before, after = (
        {each["metadata"]["name"]: each["spec"] | each["spec"].get("chart", {}) for each in objects}
        for objects in (result.read("base/all.yaml"), load_documents(built.stdout, ""))
    )
    assert {name for name in before if before[name] != after[name]} == set(expected)
    assert all(after[name].items() >= fields.items() for name, fields in expected.items())
    assert result.skipped == []


def test_a_kustomization_gives_way_to_its_release_and_inherits_the_source(tmp_path):
    own = {"sourceRef": {"kind": "GitRepository", "name": "flux-system"}, "prune": True}
    sync = [
        flux("GitRepository", "flux-system", url="https://git.example.com/r", ref={"branch": "main"}),
        flux("Kustomization", "flux-system", path="./cluster", **own),
    ]
    apps = [
        flux("Kustomization", "web", path="./web", dependsOn=[{"name": "sources"}], **own),
        flux("Kustomization", "sources", path="./sources", dependsOn=[{"name": "web"}], **own),
    ]
    files = {"cluster/sync.yaml": sync, "cluster/a.yaml": apps, "web/a.yaml": [WEB], "sources/a.yaml": SOURCES[:1]}
    result = Imported(tmp_path, "flux", files)
    web, sources = result.read("cluster/a.yaml")
    assert (web["metadata"]["name"], web["spec"]["git"]) == ("web-manifests", {"path": "web"})
    assert (sources["spec"]["resources"], sources["spec"]["dependsOn"]) == ([], [{"name": "web-manifests"}])
    assert result.read("web/a.yaml")[0]["metadata"]["name"] == "web"
    assert result.read("cluster/sync.yaml")[0]["spec"]["git"]["ref"] == "main"


COMMENTED = """\
kind:   ConfigMap   # untouched
---
# above
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  chart:
    spec:
      chart: &app web # on a field that goes
      version: '1.2.3' # pinned
      sourceRef: {kind: HelmRepository, name: charts}
  novel: true
  values:
    # inside
    name: *app
    text: |
      # no comment
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_other_documents_stay(tmp_path, newline):
    result = Imported(tmp_path, "flux", {"a.yaml": COMMENTED.replace("\n", newline), "b.yaml": SOURCES[:1]})
    text = (result.out / "a.yaml").read_bytes().decode()
    assert text.startswith(f"kind:   ConfigMap   # untouched{newline}---{newline}")
    assert all(each + newline in text for each in ("# above", "# on a field that goes", "'1.2.3' # pinned", "# inside"))
    assert result.read("a.yaml")[1]["spec"]["values"] == {"name": "web", "text": "# no comment\n"}
    assert [(each["field"], each["line"]) for each in result.skipped] == [("spec.novel", 13)]


def test_an_alert_absorbs_its_provider(tmp_path):
    provider = flux("Provider", "hub", type="github", address="https://github.com/o/r", secretRef={"name": "t"})
    alert = flux("Alert", "a", providerRef={"name": "hub"}, eventSources=[{"kind": "HelmRelease", "name": "web"}])
    result = Imported(tmp_path, "flux", {"a.yaml": [provider, alert, WEB, SOURCES[0]]})
    notifier, web = result.read("a.yaml")
    assert result.skipped == []
    status = {"provider": "GitHub", "apiUrl": "https://api.github.com", "secretRef": {"name": "t"}}
    assert notifier["spec"] == {"commitStatus": status, "selector": {"matchLabels": web["metadata"]["labels"]}}


def test_what_cannot_be_converted_stays_and_a_full_directory_is_refused(tmp_path):
    objects = [WEB, flux("Bucket", "b")]
    result = Imported(tmp_path, "flux", {"a.yaml": objects})
    assert result.read("a.yaml") == objects
    assert [each["object"] for each in result.skipped] == ["HelmRelease/apps/web", "Bucket/apps/b"]
    assert "not an empty directory" in invoke("import", "flux", tmp_path / "in", "--out", result.out, code=2).stderr


OWN = {"sourceRef": {"kind": "GitRepository", "name": "flux-system"}, "prune": True}
SYNC = [
    flux("GitRepository", "flux-system", url="https://git.example.com/fleet", ref={"branch": "main"}),
    flux("Kustomization", "flux-system", path="./cluster", **OWN),
]


def test_a_namesake_of_the_parents_source_in_another_namespace_is_not_inherited(tmp_path):
    team = [flux("GitRepository", "flux-system", "team", url="https://git.example.com/team")]
    team.append(flux("Kustomization", "web", "team", path="./web", **OWN))
    result = Imported(tmp_path, "flux", {"cluster/sync.yaml": SYNC, "cluster/team.yaml": team})
    assert result.read("cluster/team.yaml")[0]["spec"]["git"]["url"] == "https://git.example.com/team"
    assert "import these too, and push them with this one: https://git.example.com/team." in result.advice


def test_a_cluster_that_is_not_bootstrapped_does_not_take_anothers_source(tmp_path):
    files = {"cluster/sync.yaml": SYNC, "next/flux-system/gotk-sync.yaml": "# To come.\n"}
    result = Imported(tmp_path, "flux", files | {"next/a.yaml": [flux("Kustomization", "web", path="./web", **OWN)]})
    assert result.read("next/a.yaml")[0]["spec"]["git"] == {"path": "web"}


def test_several_roots_in_one_file_are_applied_by_kubectl(tmp_path):
    result = Imported(tmp_path, "flux", {"a.yaml": [OTHER, OTHER | {"metadata": {"name": "b"}}, SOURCES[2]]})
    assert "kubectl apply --server-side -f a.yaml" in result.advice


MAP = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}]
CONTROLLER = {"name": "kustomize-controller", "labels": {"app.kubernetes.io/part-of": "flux"}}


@pytest.mark.parametrize(
    ("files", "reported"),
    [
        ({"cluster/old/a.yaml": MAP, ".sourceignore": "old/\n"}, ["cluster/old/a.yaml"]),
        ({"cluster/old/a.yaml": MAP, ".sourceignore": "old/\n", "cluster/.trimtabignore": "old/\n"}, []),
        ({"docs/a.yaml": MAP, ".sourceignore": "/*\n!/cluster/\n"}, []),
        ({"cluster/a.json": json.dumps(MAP[0])}, ["cluster/a.json"]),
        (
            {"cluster/f.yaml": [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": CONTROLLER}]},
            ["cluster/f.yaml"],
        ),
        ({"f/kustomization.yaml": "resources: [github.com/fluxcd/flux2/manifests/install]"}, ["f/kustomization.yaml"]),
        (
            {"f.yaml": [flux("HelmRelease", "f", chart={"spec": CHART["spec"] | {"chart": "flux2"}}), SOURCES[0]]},
            ["f.yaml"],
        ),
    ],
)
def test_what_must_not_be_applied_is_reported(tmp_path, files, reported):
    result = Imported(tmp_path, "flux", files | {"cluster/sync.yaml": SYNC})
    assert [each["file"] for each in result.skipped] == reported


def test_an_account_that_would_be_inherited_into_another_namespace_is_reported(tmp_path):
    parent = flux("Kustomization", "team", path="./team", serviceAccountName="team", **OWN)
    team = [flux("HelmRelease", "web", "shop", chart=CHART), flux("HelmRepository", "charts", "shop", url="https://c")]
    result = Imported(tmp_path, "flux", {"cluster/sync.yaml": [*SYNC, parent], "team/a.yaml": team})
    assert result.fields == ["spec.serviceAccountName"]


@pytest.mark.parametrize(("patch", "root"), [({}, "cluster/own/sync.yaml"), ({"timeout": "9m"}, "cluster/own")])
def test_the_steps_name_the_root_as_it_is_built_and_the_records_to_delete(tmp_path, patch, root):
    overlay = {"resources": ["sync.yaml"], "patches": [{"patch": dump(merge_patch(SYNC[1], **patch))}]}
    releases = [flux("HelmRelease", "web", chart=CHART, targetNamespace="shop"), DB, *SOURCES[:2]]
    files = {"cluster/own/sync.yaml": SYNC, "cluster/own/kustomization.yaml": [overlay], "cluster/a.yaml": releases}
    assert re.findall(r"(?m)^ {7}(.*)", Imported(tmp_path, "flux", files).advice) == [
        f"trimtab diff {root} --source https://git.example.com/fleet=.",
        "flux uninstall --keep-namespace",
        f"trimtab bootstrap {root}",
        "kubectl -n apps delete secret -l owner=helm,name=shop-web",
    ]


@pytest.mark.parametrize(("version", "shown"), [("v1.2.3", "1.2.3"), ("1.0.0-rc.1", "1.0.0-rc.1")])
def test_a_chart_of_an_oci_repository_keeps_the_version_that_flux_gave_it(tools, tmp_path, version, shown):
    with Registry() as registry:
        digest = registry.push_chart("db", version).removeprefix("sha256:")
        source = flux("OCIRepository", "oci", url=f"{registry.url}/charts/db", ref={"tag": version}, insecure=True)
        result = Imported(tmp_path, "flux", {"a.yaml": [DB, source]})
        assert printed(invoke("build", result.out))["ConfigMap/db"]["data"] == {"version": f"{shown}+{digest[:12]}"}
