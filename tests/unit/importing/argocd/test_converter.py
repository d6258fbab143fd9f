"""`trimtab import argocd`."""

import re

import pytest

from tests.support.cli.importing import Imported
from tests.support.cli.invoke import invoke, manifest, write
from trimtab.expr.template import OPENER
from trimtab.model.encoding.yaml_reader import load_documents

URL = "https://git.example.com/r"
SPEC = {
    "source": {"repoURL": URL, "path": "web", "targetRevision": "HEAD"},
    "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
}


def argo(kind, **spec):
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": {"name": "app"}, "spec": spec}


def source(**fields):
    return {"source": SPEC["source"] | fields}


@pytest.mark.parametrize(
    ("spec", "expected", "skipped"),
    [
        ({}, {"git": {"url": URL, "path": "web"}, "approval": "Manual", "deletionPolicy": "Orphan"}, []),
        ({"syncPolicy": {"automated": {}}}, {"prunePolicy": "Never", "driftPolicy": "Report"}, []),
        (
            source(helm={"values": "a: {b: 1}", "parameters": [{"name": r"a.c\.d[0]", "value": "2"}]}),
            {"values": {"a": {"b": 1, "c.d": [2]}}},
            [],
        ),
        (
            source(kustomize={"images": ["a=r:5/b:1"]}),
            {"images": [{"name": "a", "newName": "r:5/b", "newTag": "1"}]},
            [],
        ),
        (source(kustomize={"namePrefix": "a-"}), {}, ["spec.source.kustomize.namePrefix"]),
        (source(kustomize={"namespace": "other"}), {}, ["spec.source.kustomize.namespace"]),
        (
            source(repoURL="oci://r.example.com/c", path=".", helm={}),
            {"chart": {"repo": "oci://r.example.com", "name": "c"}},
            [],
        ),
        ({"source": {"repoURL": URL, "chart": "argo-cd"}}, {}, ["metadata"]),
        ({"destination": {"name": "eu"}}, {"cluster": {"secretRef": {"name": "eu"}}}, ["spec.destination.name"]),
        (
            {
                "sources": [
                    {"repoURL": "r.example.com", "chart": "c", "helm": {"valueFiles": ["$v/c.yaml"]}},
                    {"repoURL": URL, "ref": "v"},
                ]
            },
            {
                "chart": {"repo": "oci://r.example.com", "name": "c"},
                "valuesFiles": [{"git": {"url": URL, "path": "c.yaml"}}],
            },
            [],
        ),
    ],
)
def test_each_field_is_converted_or_reported(tmp_path, spec, expected, skipped):
    result = Imported(tmp_path, "argocd", {"a.yaml": [argo("Application", **SPEC | spec)]})
    assert result.read("a.yaml")[0]["spec"].items() >= expected.items()
    assert result.fields == skipped


LIST = {"list": {"elements": [{"env": "dev"}]}}
DIRECTORIES = {"git": {"repoURL": URL, "directories": [{"path": "apps/*"}]}}


@pytest.mark.parametrize(
    ("generator", "name", "expression", "provider"),
    [
        (LIST, "{{env}}", "input.env", None),
        (DIRECTORIES, "{{ .path.basename | normalize }}", "slug(input.name)", "gitDirectories"),
        ({"git": {"repoURL": URL, "files": [{"path": "*.json"}]}}, "{{a.b}}", "string(input.data.a.b)", "gitFiles"),
        ({"clusters": {"selector": {"matchLabels": {"a": "b"}}}}, "{{metadata.labels.a}}", "input.labels.a", "objects"),
        (
            {"pullRequest": {"github": {"owner": "o", "repo": "r"}}},
            "{{number}}",
            "string(input.number)",
            "pullRequests",
        ),
        ({"matrix": {"generators": [LIST, DIRECTORIES]}}, "{{path}}", "input.app.path", "gitDirectories"),
    ],
)
def test_a_generator_becomes_inputs(tmp_path, generator, name, expression, provider):
    appset = argo("ApplicationSet", generators=[generator], template={"metadata": {"name": name}, "spec": SPEC})
    instance, *providers = Imported(tmp_path, "argocd", {"a.yaml": [appset]}).read("a.yaml")
    assert instance["spec"]["resources"][0]["metadata"]["name"] == f"{OPENER} {expression} }}}}"
    assert [list(each["spec"]) for each in providers] == ([[provider]] if provider else [])


def test_a_template_with_logic_is_left_as_it_is(tmp_path):
    template = {"metadata": {"name": "{{ if .env }}a{{ end }}"}, "spec": SPEC}
    appset = argo("ApplicationSet", generators=[LIST], template=template)
    result = Imported(tmp_path, "argocd", {"a.yaml": [appset]})
    assert (result.read("a.yaml"), result.fields) == ([appset], ["spec.template"])


def built(result, *others):
    """The nested Instances that the converted ApplicationSet renders, by name. `others` stand in for the cluster."""
    parent, *providers = result.read("a.yaml")
    parent["spec"]["resources"][0]["apiVersion"] = "example.com/v1"  # So that their sources are not fetched.
    file = write(result.out.parent / "build.yaml", parent, *providers, *others)
    objects = load_documents(invoke("build", file, "--source", f"{URL}={result.out}").stdout, "")
    return {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] == "Instance"}


def application_set(elements, name="{{n}}", spec=SPEC, **fields):
    template = {"metadata": {"name": name}, "spec": spec}
    return argo("ApplicationSet", generators=[{"list": {"elements": elements}}], template=template, **fields)


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ('.n | replace "_" "-" | lower', "team-web"),
        ('trimPrefix "Team_" .n | lower', "web"),
        ('.n | trimSuffix "_Web" | lower', "team"),
        (".n | trunc 3 | lower", "tea"),
        ('.other | default "none"', "none"),
        ('index . "a" "b"', "c"),
    ],
)
def test_functions_of_templates(tmp_path, action, expected):
    elements = [{"n": "Team_Web", "a": {"b": "c"}, "other": ""}]
    result = Imported(
        tmp_path, "argocd", {"a.yaml": [application_set(elements, f"{{{{ {action} }}}}", goTemplate=True)]}
    )
    assert list(built(result)) == [expected]


def test_a_parameter_reaches_helm_with_the_type_that_it_had(tmp_path):
    helm = {
        "values": "count: {{count}}\nquoted: '{{count}}'\nenabled: {{flag}} # why\nalert: '{{ $labels.job }} {{n}}'\n",
        "parameters": [
            {"name": "set", "value": "{{flag}}"},
            {"name": "text", "value": "{{flag}}", "forceString": True},
        ],
    }
    spec = SPEC | {"source": {"repoURL": "{{repo}}", "chart": "c", "targetRevision": "{{version}}", "helm": helm}}
    repositories = {"a": "https://charts.example.com", "b": "r.example.com/charts"}
    elements = [{"n": n, "repo": repo, "count": "2", "flag": "false", "version": 3} for n, repo in repositories.items()]
    result = Imported(tmp_path, "argocd", {"a.yaml": [application_set(elements, spec=spec)]})
    a, b = built(result).values()
    values = {"count": 2, "quoted": "2", "enabled": False, "alert": "{{ $labels.job }} a", "set": False}
    assert (a["values"], result.skipped) == (values | {"text": "false"}, [])
    assert a["chart"] == {"repo": "https://charts.example.com", "name": "c", "version": "3"}
    assert b["chart"]["repo"] == "oci://r.example.com/charts"


FLEET = {
    "apps/red/config.json": '{"team": {"id": 7}}',
    "apps/blue/config.json": '{"team": {"id": 8}}',
    "apps/old/notes.txt": "",
}
CURRENT = {"git": {"repoURL": URL, "directories": [{"path": "./apps/*"}, {"path": "apps/o*", "exclude": True}]}}
FILES = {"git": {"repoURL": URL, "files": [{"path": "apps/**/config.json"}]}}
CLUSTERS = {"clusters": {"selector": {"matchLabels": {"env": "prod"}}, "values": {"to": "in-{{metadata.labels.env}}"}}}


@pytest.mark.parametrize(
    ("generators", "name", "expected"),
    [
        ([CURRENT], "{{path[0]}}-{{path.basename}}", ["apps-blue", "apps-red"]),
        ([FILES], "{{path.basename}}-{{team.id}}", ["blue-8", "red-7"]),
        ([FILES], "{{ .team.id }}", ["7", "8"]),
        (
            [FILES],
            "{{ index .path.segments 1 }}-{{ .path.filenameNormalized }}",
            ["blue-config-json", "red-config-json"],
        ),
        ([CLUSTERS], "{{name}}-{{values.to}}", ["eu-in-prod"]),
        ([LIST, {"list": {"elements": [{"env": "qa"}]}}], "{{env}}", ["dev", "qa"]),
        ([{"matrix": {"generators": [CURRENT, CLUSTERS]}}], "{{path.basename}}-{{name}}", ["blue-eu", "red-eu"]),
        ([{"matrix": {"generators": [FILES, LIST]}}], "{{env}}-{{team.id}}", ["dev-7", "dev-8"]),
        ([{"matrix": {"generators": [LIST, {"list": {"elements": [{"n": "a"}]}}]}}], "{{env}}-{{n}}", ["dev-a"]),
    ],
)
def test_each_generator_gives_the_applications_that_argo_cd_would(tmp_path, generators, name, expected):
    appset = argo("ApplicationSet", generators=generators, template={"metadata": {"name": name}, "spec": SPEC})
    clusters = [
        manifest("Secret", cluster, labels={"argocd.argoproj.io/secret-type": "cluster", "env": env})
        for cluster, env in (("eu", "prod"), ("lab", "test"))
    ]
    assert sorted(built(Imported(tmp_path, "argocd", FLEET | {"a.yaml": [appset]}), *clusters)) == expected


def test_a_pull_requests_parameters_and_filter(tmp_path):
    generator = {"pullRequest": {"github": {"owner": "o", "repo": "r"}, "filters": [{"branchMatch": "^Fix"}]}}
    template = {
        "metadata": {"name": "{{branch_slug}}-{{number}}"},
        "spec": SPEC | source(targetRevision="{{head_sha}}"),
    }
    result = Imported(
        tmp_path, "argocd", {"a.yaml": [argo("ApplicationSet", generators=[generator], template=template)]}
    )
    parent, provider = result.read("a.yaml")
    assert provider["spec"].pop("pullRequests") == {"provider": "GitHub", "repository": "o/r"}
    provider["spec"]["static"] = [{"number": 4, "branch": each, "commit": "a" * 40} for each in ("Fix/A", "other")]
    write(result.out / "a.yaml", parent, provider)
    assert {name: spec["git"]["ref"] for name, spec in built(result).items()} == {"fix-a-4": "a" * 40}


def test_a_generators_own_template_wins(tmp_path):
    appset = application_set([{"n": "a"}])
    own = {"metadata": {}, "spec": {"project": "", "source": {"repoURL": "", "path": "other"}, "destination": {}}}
    appset["spec"]["generators"][0]["list"]["template"] = own
    result = Imported(tmp_path, "argocd", {"a.yaml": [appset]})
    assert (built(result)["a"]["git"], result.skipped) == ({"url": URL, "path": "other"}, [])


@pytest.mark.parametrize(
    ("generator", "files", "name"),
    [
        (LIST, {}, "app"),
        (LIST, {"b.yaml": [argo("Application", **SPEC)]}, "app-set"),
        ({"list": {"elements": [{"env": "app"}]}}, {}, "app-set"),
        (DIRECTORIES, {"apps/app/x.txt": ""}, "app-set"),
        (DIRECTORIES, {"apps/web/app/x.txt": ""}, "app"),
    ],
)
def test_an_application_set_gives_way_to_an_application(tmp_path, generator, files, name):
    template = {"metadata": {"name": "{{path.basename}}" if "git" in generator else "{{env}}"}, "spec": SPEC}
    appset = argo("ApplicationSet", generators=[generator], template=template)
    assert Imported(tmp_path, "argocd", files | {"a.yaml": [appset]}).read("a.yaml")[0]["metadata"]["name"] == name


EVERYTHING = {
    "sourceRepos": ["*"],
    "destinations": [{"server": "*", "namespace": "*"}],
    "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
}


@pytest.mark.parametrize(
    ("limits", "is_reported"), [({}, False), ({"sourceRepos": [URL]}, True), ({"syncWindows": [{}]}, True)]
)
def test_a_project_is_reported_if_it_limits_anything(tmp_path, limits, is_reported):
    objects = [argo("Application", **SPEC, project="app"), argo("AppProject", **EVERYTHING | limits)]
    assert ("spec.project" in Imported(tmp_path, "argocd", {"a.yaml": objects}).fields) == is_reported


def test_the_steps_name_the_root_and_a_file_of_overrides_is_reported(tmp_path):
    root = argo("Application", **SPEC | source(path="apps")) | {"metadata": {"name": "root"}}
    files = {"root.yaml": [root], "apps/a.yaml": [argo("Application", **SPEC)], "web/.argocd-source.yaml": "helm: {}"}
    result = Imported(tmp_path, "argocd", files)
    assert re.findall(r"apply --server-side (.*)", result.advice) == ["-f root.yaml"]
    assert [each["file"] for each in result.skipped] == ["web/.argocd-source.yaml"]
