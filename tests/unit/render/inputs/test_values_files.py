import subprocess

import pytest

from tests.support.rendering import CHART, GIT, URL, chart_files, config_map, data_template, instance, refusal, write
from tests.support.servers.git import GitServer
from tests.support.sops import encrypt, key_secret
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.errors import Reason

ALL = data_template(all="toJson .Values")
APP = GIT | {"path": "chart"}


def paths(*names):
    return [{"path": name} for name in names]


async def test_files_merge_as_in_helm(harness):
    write(harness.repo / "chart", chart_files(ALL) | {"values.yaml": "a: {b: 1, c: 1, d: 1}\nlist: [1]"})
    # Helm 3 reads only a file's first document. Trimtab reads all, as Helm 4 does.
    separator = "" if subprocess.check_output(["helm", "version", "--short"]).startswith(b"v3.") else "---\n"
    one = f"a: {{b: 2, c: null}}\nlist: [2]\nbig: 1000000\n{separator}flag: on"
    harness.files({"chart/one.yaml": one, "chart/empty.yaml": ""})
    harness.files({"env/two.yaml": "a: {b: 3}\ntext: '${{ not.evaluated }}'"})
    names = ["one.yaml", "empty.yaml", "../env/two.yaml"]
    command = ["helm", "template", ".", *(f"--values={name}" for name in names)]
    (theirs,) = load_documents(subprocess.check_output(command, cwd=harness.repo / "chart"), "helm")
    rendered = await harness.render(git=APP, valuesFiles=[*paths(*names), {"path": "absent.yaml", "optional": True}])
    assert rendered.objects[0]["data"] == theirs["data"]
    assert {"env/two.yaml", "chart/absent.yaml"} <= rendered.reads


async def test_values_from_and_values_win(harness):
    harness.chart(ALL, {"prod.yaml": "{a: file, b: file, c: file}"})
    harness.put(config_map("more", **{"values.yaml": "{b: map, c: map}"}))
    spec = {"valuesFiles": paths("prod.yaml"), "valuesFrom": [{"kind": "ConfigMap", "name": "more"}]}
    prepared = await harness.prepare(chart=CHART, values={"c": "spec"}, **spec)
    assert prepared.evaluated.values == {"a": "file", "b": "map", "c": "spec"}


async def test_another_repository_is_polled_and_only_its_values_count(harness):
    with GitServer() as git:
        spec = {
            "resources": [config_map("a", a="${{ values.a }}")],
            "valuesFiles": [{"git": {"url": git.url, "path": "v"}}],
        }
        digests = []
        for text in ("a: one", "a: one # as before", "a: two"):
            git.commit({"v": text})
            digests.append((prepared := await harness.prepare(**spec)).digest)
        assert digests[0] == digests[1] != digests[2]
        assert prepared.recheck_at and [each.source.url for each in prepared.polled_sources] == [git.url]
        assert (await harness.one(**spec))["data"] == {"a": "two"}
        git.commit({"v": "a: 1\n\tb: 2"})
        await refusal(harness.prepare(**spec), f"{git.url}//v:2")


@pytest.mark.parametrize(
    ("entry", "words", "reason"),
    [
        (
            {"path": "nope.yaml"},
            "chart/nope.yaml: there is no such file, and spec.valuesFiles[0]",
            Reason.RENDER_FAILED,
        ),
        ({"path": "../../a.yaml", "optional": True}, "leads out", Reason.RENDER_FAILED),
        ({"path": "/list.yaml"}, "list.yaml:3: values must be a mapping", Reason.RENDER_FAILED),
        ({"path": "."}, "chart: is not a regular file", Reason.RENDER_FAILED),
        ({"git": {"path": "a", "ref": "v1"}}, "has no url", Reason.INVALID_SPEC),
        ({"git": {"path": "a", "url": "https://127.0.0.1:1/a"}}, "--allow-source", Reason.FORBIDDEN),
        ({}, "give either path or git", Reason.INVALID_SPEC),
    ],
)
async def test_a_bad_entry_is_named(harness, entry, words, reason):
    harness.files({"chart/a.yaml": "", "list.yaml": "a: 1\n---\n[1]"})
    await refusal(harness.prepare(git=APP, valuesFiles=[entry]), words, reason=reason)


async def test_a_nested_instance_inherits_the_repository(harness):
    harness.files({"a.yaml": instance("child", chart=CHART, valuesFiles=[{"git": {"path": "/env/v.txt"}}])})
    prepared, rendered = await harness.prepare(git=GIT), await harness.render(git=GIT)
    (entry,) = rendered.objects[0]["spec"]["valuesFiles"]
    assert entry["git"] == {"path": "/env/v.txt", "url": URL, "ref": prepared.source.digest}
    assert "env/v.txt" in rendered.reads


async def test_an_encrypted_file_is_decrypted_and_masked(harness):
    harness.chart("{{ fail .Values.password }}", {"secret.yaml": encrypt("secret.yaml", "password: correct-horse\n")})
    harness.put(key_secret("first"))
    spec = {"valuesFiles": paths("secret.yaml"), "decryption": {"secretRef": {"name": "sops-age"}}}
    assert (await harness.prepare(chart=CHART, **spec)).evaluated.values == {"password": "correct-horse"}
    await refusal(harness.render(chart=CHART, **spec), ": ***")
