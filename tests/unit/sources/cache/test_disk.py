import asyncio
import errno
import shutil
import subprocess
import sys

import pytest

from tests.support.sources import fails
from trimtab.model.limits import MIB
from trimtab.sources.cache.disk import DiskCache
from trimtab.sources.errors import invalid_content
from trimtab.sources.resolved import Download
from trimtab.sources.unpacked import integrity

OTHER_PROCESS = """
import asyncio, pathlib, sys
from trimtab.sources.cache.disk import DiskCache
from trimtab.sources.resolved import Download
from trimtab.sources.unpacked.integrity import DirectoryContents

def pause_at(stage):
    if stage == sys.argv[2]:
        print(flush=True)
        sys.stdin.read()

async def fill(into, work):
    into.mkdir()
    (into / "file").write_bytes(bytes(2**20))
    pause_at("filling")
    return DirectoryContents.of_files({"file": bytes(2**20)})

async def main():
    async with DiskCache(pathlib.Path(sys.argv[1]), 2**30).open(Download(("a",), fill)):
        pause_at("reading")

asyncio.run(main())
"""


class Contents:
    """Each is one file of 1 MiB."""

    def __init__(self):
        self.fetched = []
        self.mishaps = []
        """Each befalls one fetch, when its file is written."""

    def __call__(self, name):
        async def fill(into, _):
            self.fetched.append(name)
            into.mkdir()
            (into / "file").write_bytes(bytes(MIB))
            if self.mishaps:
                self.mishaps.pop()(into)
            return integrity.DirectoryContents.of_files({"file": bytes(MIB)})

        return Download((name,), fill)

    async def use(self, cache, names):
        for name in names:
            async with cache.open(self(name)) as root:
                assert (root / "file").stat().st_size == MIB


@pytest.fixture
def contents():
    return Contents()


@pytest.fixture
def other_process(tmp_path):
    started = []

    def start(stage):
        command = [sys.executable, "-c", OTHER_PROCESS, tmp_path, stage]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


async def test_what_was_used_longest_ago_goes(tmp_path, contents):
    await contents.use(DiskCache(tmp_path, int(2.5 * MIB)), "abacab")
    assert contents.fetched == ["a", "b", "c", "b"]
    assert len(list(tmp_path.rglob("file"))) == 2


async def test_what_is_open_stays_even_in_too_small_a_cache(tmp_path, contents):
    cache = DiskCache(tmp_path, 1)
    async with cache.open(contents("a")) as root:
        await asyncio.gather(*(contents.use(cache, name) for name in "bcdbcd"))
        assert (root / "file").exists()
    assert sorted(contents.fetched) == ["a", "b", "c", "d"]


async def test_what_another_process_has_open_stays_until_it_dies(tmp_path, contents, other_process):
    cache, reader = DiskCache(tmp_path, 1), other_process("reading")
    await contents.use(cache, "ba")
    reader.kill()
    reader.wait()
    await contents.use(cache, "ca")
    assert contents.fetched == ["b", "c", "a"]


async def test_two_processes_may_fetch_the_same_thing(tmp_path, contents, other_process):
    slower = other_process("filling")
    await contents.use(DiskCache(tmp_path, 10 * MIB), "a")
    slower.stdin.close()
    assert slower.wait() == 0
    assert len(list(tmp_path.rglob("file"))) == 1


async def test_a_crash_halfway_is_not_served_and_is_swept(tmp_path, contents, other_process):
    crashing = other_process("filling")
    crashing.kill()
    crashing.wait()
    await contents.use(DiskCache(tmp_path, 10 * MIB), "a")
    assert contents.fetched == ["a"]
    assert len(list(tmp_path.rglob("file"))) == 1


async def test_an_entry_that_a_power_cut_left_short_is_fetched_again(tmp_path, contents):
    await contents.use(DiskCache(tmp_path, 10 * MIB), "a")
    next(tmp_path.rglob("file")).write_bytes(b"")
    await contents.use(DiskCache(tmp_path, 10 * MIB), "a")
    assert contents.fetched == ["a", "a"]


def fill_the_volume(_):
    raise OSError(errno.ENOSPC, "No space left on device")


def remove_all_and_blame_the_content(into):
    shutil.rmtree(into.parents[2])
    raise invalid_content("source", "is no archive")


@pytest.mark.parametrize(
    "mishap",
    [
        lambda into: (into / "file").unlink(),
        lambda into: (into / "file").write_bytes(b""),
        lambda into: shutil.rmtree(into.parents[3]),
        remove_all_and_blame_the_content,
    ],
)
async def test_what_is_damaged_while_it_is_fetched_is_fetched_again(tmp_path, contents, mishap):
    contents.mishaps.append(mishap)
    await contents.use(DiskCache(tmp_path / "cache", 10 * MIB), "a")
    assert contents.fetched == ["a", "a"]


@pytest.mark.parametrize("kept", [0, 50])
async def test_an_entry_whose_seal_is_damaged_is_fetched_again(tmp_path, contents, kept):
    await contents.use(cache := DiskCache(tmp_path, 10 * MIB), "a")
    seal = next(tmp_path.rglob("seal"))
    seal.write_bytes(seal.read_bytes()[:kept])
    await contents.use(cache, "aa")
    assert contents.fetched == ["a", "a"]


async def test_a_full_volume_is_freed_of_what_is_not_in_use(tmp_path, contents):
    await contents.use(cache := DiskCache(tmp_path, 10 * MIB), "ab")
    async with cache.open(contents("a")):
        contents.mishaps.append(fill_the_volume)
        await contents.use(cache, "cab")
    assert contents.fetched == ["a", "b", "c", "c", "b"]
    contents.mishaps += [fill_the_volume] * 2
    await fails(contents.use(cache, "d"), "No space left", "larger volume", retry=True)


async def test_a_directory_that_cannot_be_used(tmp_path, contents):
    (tmp_path / "file").touch()
    await fails(contents.use(DiskCache(tmp_path / "file", MIB), "a"), "--cache-dir", retry=True)
