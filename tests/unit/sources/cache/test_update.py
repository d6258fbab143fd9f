"""A commit is made from the cached one before it, and is then what a fetch of the whole would give."""

import random
from pathlib import Path

import pytest

from tests.support.servers.git import GitServer
from tests.support.sources import ANONYMOUS, fails, files_in
from trimtab.model.api.source_spec import GitSource
from trimtab.model.limits import Limits
from trimtab.sources.unpacked.integrity import CacheCorrupted

FILES = {"keep/still.txt": "still", "app/a.yaml": "a", "app/b.yaml": "b", "README.md": "one"}


@pytest.fixture
def server():
    with GitServer() as server:
        yield server


async def resolve(sources, server, commit):
    return await sources.resolve(GitSource(url=server.url, ref=commit), ANONYMOUS, max_age=0)


async def check_out(sources, server, commit):
    """The commit's directory and files. Leaving checks all of them against the seal."""
    async with sources.open(await resolve(sources, server, commit)) as root:
        return root, files_in(root)


async def digest(sources, server, commit, *paths):
    return (await sources.path_digests(await resolve(sources, server, commit), paths)).digest_of(paths)


def random_change(chance, files):
    """It also puts files in the place of directories, and the reverse."""
    name = "/".join(chance.choices(["a", "b", "c *"], k=chance.randint(1, 3)))
    clashing = [each for each in files if f"{each}/".startswith(f"{name}/") or name.startswith(f"{each}/")]
    removed = [*clashing, *chance.sample(sorted(files.keys() - FILES.keys()), k=len(files) > 7)]
    return dict.fromkeys(removed), {name: str(chance.random())}


async def test_any_series_of_commits_gives_what_a_whole_fetch_gives(new_sources, server, tmp_path):
    chance, files, sources = random.Random(3), dict(FILES), new_sources()
    paths = [".", "./", "a", "a/", "a/b", "b/a/b", "c *", "c */a", "keep/../b"]
    root, _ = await check_out(sources, server, server.commit(files))
    inode = (root / "keep/still.txt").stat().st_ino
    for step in range(10):
        removed, written = random_change(chance, files)
        if removed:
            server.commit(removed)
        files, commit = (
            {name: text for name, text in files.items() if name not in removed} | written,
            server.commit(written),
        )
        root, found = await check_out(sources, server, commit)
        assert found == files and (root / "keep/still.txt").stat().st_ino == inode
        assert len(list(root.parent.parent.iterdir())) == 1
        fresh = new_sources(cache_dir=tmp_path / str(step))
        assert await digest(sources, server, commit, *paths) == await digest(fresh, server, commit, *paths)


async def test_a_commit_in_use_stays_as_it_is_and_an_earlier_one_needs_no_server(sources, server):
    first, second = server.commit(FILES), server.commit({"app/a.yaml": "new", "README.md": None})
    third = server.commit({"app/b.yaml": "new"})
    async with sources.open(await resolve(sources, server, first)) as root:
        assert (await check_out(sources, server, second))[1]["app/a.yaml"] == "new"
        assert files_in(root) == FILES
    await check_out(sources, server, third)
    contacts = server.contacts
    assert (await check_out(sources, server, second))[1]["app/b.yaml"] == "b"
    assert server.contacts == contacts


@pytest.mark.parametrize("damaged", ["keep/still.txt", "app/a.yaml", "app/stray.yaml", "../repository/objects"])
async def test_damage_is_not_sealed_into_the_next_commit(sources, server, damaged):
    root, _ = await check_out(sources, server, server.commit(FILES))
    for file in (root / damaged).rglob("*.pack") if (root / damaged).is_dir() else [root / damaged]:
        file.unlink(missing_ok=True)
        file.write_text("damage")
    assert (await check_out(sources, server, server.commit({"app/a.yaml": "new"})))[1] == FILES | {"app/a.yaml": "new"}


async def test_a_digest_is_not_taken_from_a_damaged_file(sources, server):
    root, _ = await check_out(sources, server, commit := server.commit(FILES))
    (root / "app/a.yaml").write_text("damage")
    with pytest.raises(CacheCorrupted):
        await digest(sources, server, commit, "app/a.yaml")


async def test_the_limits_hold_for_a_repository_that_grows(new_sources, server):
    sources = new_sources(limits=Limits(files=5))
    await check_out(sources, server, server.commit(FILES))
    await fails(check_out(sources, server, server.commit({"x": "", "y": ""})), "--max-files")


async def test_which_changes_a_path_sees(sources, server):
    links = {"link": Path("hop"), "hop": Path("app/a.yaml")}
    paths = ["app", "app/", "app/a.yaml", "app/absent", "link"]
    steps = [
        ({"README.md": "two", "other/new": ""}, []),
        ({"app/b.yaml": "new"}, ["app/"]),
        ({"app/a.yaml": "new"}, ["app/", "app/a.yaml", "link"]),
        ({"app/absent": ""}, ["app", "app/", "app/absent"]),
        ({"hop": Path("app/b.yaml")}, ["link"]),
    ]
    commit = server.commit(FILES | links)
    before = {path: await digest(sources, server, commit, path) for path in paths}
    for change, seen in steps:
        commit = server.commit(change)
        after = {path: await digest(sources, server, commit, path) for path in paths}
        assert [path for path in paths if before[path] != after[path]] == seen, change
        before = after
