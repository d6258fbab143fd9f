"""Nothing that is missing from a source, or that the cache has lost, goes unnoticed if a render reads it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.rendering import CHART, GIT, chart_files, config_map, names, refusal
from tests.support.servers.git import GitServer
from tests.support.servers.helm_repository import HelmRepo
from tests.support.servers.registry import Registry
from tests.support.servers.web import write_files
from trimtab.model.encoding.yaml_writer import dump
from trimtab.model.errors import Failure, Reason
from trimtab.model.limits import Limits
from trimtab.model.masking import Masker
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import render_failure
from trimtab.render.renderers.table import RendererTable
from trimtab.sources.unpacked.integrity import Checksums

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12\n"
A, B, EXTRA = (dump(config_map(name)) for name in ("a", "b", "extra"))
LAYOUTS = {
    "plain": {"app/a.yaml": A, "app/more/b.yaml": B},
    "linked": {"app/a.yaml": A, "app/more": Path("../shared"), "shared/b.yaml": B},
    "overlay": {"app/kustomization.yaml": "resources: [a.yaml, ../more/b.yaml]", "app/a.yaml": A, "more/b.yaml": B},
    "chart": {f"app/{name}": text for name, text in (chart_files(A) | {"templates/more/b.yaml": B}).items()},
}
DAMAGES = {
    "removed": lambda file: file.unlink(),
    "truncated": lambda file: file.write_text(""),
    "altered": lambda file: keeping_times(file, lambda: file.write_text(B.replace("name: b", "name: x"))),
    "removed unseen": lambda file: keeping_times(file.parent, file.unlink),
    "added": lambda file: file.with_name("extra.yaml").write_text(EXTRA),
    "no directory": lambda file: shutil.rmtree(file.parent),
    "no cache": lambda file: shutil.rmtree(next(each for each in file.parents if each.name == "cache")),
}


def keeping_times(path, change):
    before = path.stat()
    change()
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def cached(tmp_path, name="b.yaml"):
    (file,) = (tmp_path / "cache").rglob(name)
    return file


@pytest.fixture
def git():
    with GitServer() as server:
        server.source = {"url": server.url, "path": "app"}
        yield server


@pytest.fixture
def during_next_read(monkeypatch):
    """Runs `before` and `after` around the next reading of a source, while that source is open."""

    def arrange(before, after=lambda: None):
        async def read(*arguments):
            monkeypatch.undo()
            before()
            try:
                return await RendererTable.render(*arguments)
            finally:
                after()

        monkeypatch.setattr(RendererTable, "render", read)

    return arrange


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_a_damaged_copy_is_never_rendered(harness, git, tmp_path, during_next_read, layout):
    git.commit(LAYOUTS[layout])
    assert sorted(names(await harness.objects(git=git.source))) == ["a", "b"]
    for name, damage in DAMAGES.items():
        during_next_read(lambda damage=damage: damage(cached(tmp_path)))
        assert sorted(names(await harness.objects(git=git.source))) == ["a", "b"], name


async def test_damage_that_is_undone_before_the_render_ends(harness, git, tmp_path, during_next_read):
    git.commit(LAYOUTS["plain"])
    during_next_read(lambda: cached(tmp_path).write_text(EXTRA), lambda: cached(tmp_path).write_text(B))
    assert names(await harness.objects(git=git.source)) == ["a", "b"]


async def test_every_kind_of_source_is_checked(harness, tmp_path):
    more = {"templates/b.yaml": B}
    harness.chart(A, more)
    with HelmRepo() as repo, Registry() as registry:
        repo.publish("app", "1.0.0", more)
        registry.push_chart("app", "1.0.0", more)
        registry.push_artifact("files", "latest", LAYOUTS["plain"])
        harness.files(chart_files(A, more=f"dependencies: [{{name: app, version: 1.0.0, repository: '{repo.url}'}}]"))
        for spec in (
            {"chart": CHART},
            {"chart": {"repo": repo.url, "name": "app"}},
            {"chart": {"repo": f"{registry.url}/charts", "name": "app", "insecure": True}},
            {"oci": {"url": f"{registry.url}/files", "insecure": True}},
            {"git": GIT},
        ):
            whole = names(await harness.objects(**spec))
            cached(tmp_path).unlink()
            assert "b" in whole and names(await harness.objects(**spec)) == whole, spec
            shutil.rmtree(tmp_path / "cache")


async def test_a_config_map_s_copy_is_checked(harness, during_next_read):
    harness.put(config_map("files", **{"a.yaml": A, "b.yaml": B}))
    during_next_read(lambda: next(harness.scratch.rglob("b.yaml")).unlink())
    assert names(await harness.objects(configMap={"name": "files"})) == ["a", "b"]


async def test_only_what_is_read_is_checked(harness, git, tmp_path, monkeypatch):
    git.commit(LAYOUTS["plain"] | {f"other/{index}.yaml": A for index in range(50)})
    await harness.objects(git=git.source)
    cached(tmp_path, "7.yaml").unlink()
    checked, holds = [], Checksums.contains
    monkeypatch.setattr(Checksums, "contains", lambda seal, name, fact: checked.append(name) or holds(seal, name, fact))
    await harness.objects(git=git.source)
    assert set(checked) == {"", "app", "app/a.yaml", "app/more", "app/more/b.yaml"}


@pytest.mark.parametrize(
    ("layout", "submodule", "path"),
    [
        ("plain", "app/more", "app"),
        ("plain", "app/more", "app/more"),
        ("plain", "app/more", "app/more/deeper"),
        ("linked", "shared", "app"),
        ("overlay", "more", "app"),
        ("chart", "app/templates/more", "app"),
    ],
)
async def test_a_directory_that_becomes_a_submodule_is_named(harness, git, layout, submodule, path):
    git.commit(LAYOUTS[layout])
    git.make_submodule(submodule)
    rendering = harness.render(git=git.source | {"path": path})
    await refusal(rendering, f"{submodule}: is a Git submodule", reason=Reason.SOURCE_FAILED)


@pytest.mark.parametrize(("layout", "ignore"), [("plain", ".trimtabignore"), ("chart", ".helmignore")])
async def test_what_is_not_read_may_be_missing(harness, git, layout, ignore):
    links = {"docs/latest": Path("/nowhere"), "loop": Path("loop"), "app/old/x.yaml": Path("../../../out")}
    pointers = {"big.yaml": POINTER, "app/logo.png": POINTER}
    git.commit(LAYOUTS[layout] | links | pointers | {f"app/{ignore}": "vendor/\nold/\n"})
    for name in ("app/vendor", "theme"):
        git.make_submodule(name)
    assert sorted(names(await harness.objects(git=git.source))) == ["a", "b"]


@pytest.mark.parametrize(
    ("layout", "change", "words"),
    [
        ("plain", {"app/more/b.yaml": POINTER}, "app/more/b.yaml: is a Git LFS pointer"),
        ("overlay", {"more/b.yaml": POINTER}, "more/b.yaml: is a Git LFS pointer"),
        ("overlay", {"app/kustomization.yaml": "configMapGenerator: [{name: c, files: [f]}]", "app/f": POINTER}, "LFS"),
        ("chart", {"app/values.yaml": POINTER}, "app/values.yaml: is a Git LFS pointer"),
        ("chart", {"app/f": POINTER, "app/templates/f.yaml": '# {{ .Files.Get "f" }}'}, "app/f: is a Git LFS"),
        ("plain", {"app/c.yaml": Path("../../out.yaml")}, "'app/c.yaml' to '../../out.yaml' leaves the source"),
        ("plain", {"app/out": Path("/nowhere")}, "'app/out' to '/nowhere' leaves the source"),
        ("chart", {"app/templates/c.yaml": Path("c.yaml")}, "loops"),
    ],
)
async def test_what_is_read_may_not_be_missing(harness, git, layout, change, words):
    git.commit(LAYOUTS[layout] | change)
    await refusal(harness.render(git=git.source), words, reason=Reason.SOURCE_FAILED)


async def test_a_link_that_leads_nowhere(harness, git):
    git.commit(LAYOUTS["linked"] | {"app/LICENSE": Path("gone"), "app/notes.txt": Path("/nowhere")})
    rendered = await harness.render(git=git.source)
    assert [warning.split(":")[0] for warning in rendered.warnings] == ["app/LICENSE", "app/notes.txt"]
    git.commit({"shared/b.yaml": None, "app/c.yaml": Path("gone")})
    await refusal(harness.render(git=git.source), "app/more: is a link that leads", "app/c.yaml: is a link that leads")


async def test_a_link_that_leads_nowhere_in_an_embedded_chart(harness):
    harness.chart(A)
    write_files(harness.charts, {"demo/templates/b.yaml": Path("gone")})
    await refusal(harness.render(chart=CHART), "'templates/b.yaml' leads nowhere", reason=Reason.SOURCE_FAILED)


@pytest.mark.parametrize("lack", ["submodule", "sparse checkout"])
async def test_what_a_working_copy_lacks(harness, git, lack):
    git.commit(LAYOUTS["plain"] | {"app/kept/extra.yaml": EXTRA})
    if lack == "submodule":
        git.make_submodule("app/more")
    subprocess.run(["git", "clone", "--quiet", git.url, harness.repo], check=True)
    if lack == "sparse checkout":
        subprocess.run(["git", "sparse-checkout", "set", "--cone", "app/kept"], cwd=harness.repo, check=True)
    for reading in (harness.read(harness.repo / "app"), harness.render(git=GIT)):
        await refusal(reading, "app/more: is", lack, reason=Reason.SOURCE_FAILED)
    assert names(await harness.read(harness.repo / "app/kept")) == ["extra"]
    harness.files({"app/.trimtabignore": "more/"})
    assert names(await harness.objects(git=GIT)) == ["a", "extra"]


async def test_an_empty_submodule_in_a_copy_without_git(harness):
    harness.files({"a.yaml": A, ".gitmodules": '[submodule "x"]\n\tpath = lib/x\n'})
    (harness.repo / "lib/y").mkdir(parents=True)
    assert names(await harness.objects(git=GIT)) == ["a"]
    (harness.repo / "lib/x").mkdir()
    await refusal(harness.render(git=GIT), "lib/x: is a Git submodule", reason=Reason.SOURCE_FAILED)


def test_a_failure_after_the_temporary_files_were_removed_is_tried_again(tmp_path):
    with pytest.raises(Failure) as caught, RenderBudget(Limits(), Masker(), tmp_path).scratch() as scratch:
        scratch.rmdir()
        raise render_failure("kustomization.yaml", "no such file")
    assert caught.value.retry and "temporary files" in caught.value.message
