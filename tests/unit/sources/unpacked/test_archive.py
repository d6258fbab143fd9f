import gzip
import io
import random
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sources import files_in
from trimtab.model.errors import Failure
from trimtab.model.limits import MIB, Limits
from trimtab.sources.unpacked.archive import unpack, unpack_chart
from trimtab.sources.unpacked.integrity import Checksums
from trimtab.sources.unpacked.placeholders import reason_in

SMALL = Limits(unpacked_mib=1, files=20)


def member(name, content=b"", **attributes):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info, io.BytesIO(content)


def link(name, target, kind=tarfile.SYMTYPE):
    return member(name, type=kind, linkname=target)


def tar(*members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for each in members:
            archive.addfile(*each)
    return packed.getvalue()


def unpacked(directory, data, how=unpack):
    (directory / "a.tgz").write_bytes(data)
    root = directory / "root"
    Checksums.apply(root, how(directory / "a.tgz", root, SMALL)).check(root)
    return files_in(directory / "root")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_files_and_links_within(tmp_path, compress):
    data = tar(
        link("d/soft", "../e/f"),
        member("./e/f", b"text", mode=0o4000),
        link("hard", "e/f", tarfile.LNKTYPE),
        member("é" * 100, b"long"),
    )
    assert unpacked(tmp_path, compress(data)) == {"d/soft": "text", "e/f": "text", "hard": "text", "é" * 100: "long"}
    assert (tmp_path / "root/e/f").stat().st_mode & 0o4400 == 0o400


def test_a_chart_loses_its_wrapper(tmp_path):
    assert unpacked(tmp_path, tar(member("app/Chart.yaml", b"x")), unpack_chart) == {"Chart.yaml": "x"}


def test_a_tarball_that_is_no_chart(tmp_path):
    with pytest.raises(Failure, match="no packed chart"):
        unpacked(tmp_path, tar(member("app/values.yaml")), unpack_chart)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ([member("../out")], "'../out' leaves"),
        ([member("a/../../out")], "leaves"),
        ([link("l", ".."), member("l/out")], "'l' does not fit"),
        ([link("l", "../a.tgz", tarfile.LNKTYPE)], "leaves"),
        ([link("l", "absent", tarfile.LNKTYPE)], "does not fit"),
        ([member("a"), member("a/b")], "does not fit"),
        ([member("p", type=tarfile.FIFOTYPE)], "device or a pipe"),
        ([member("n" * 300)], "too long"),
        ([member("d/" * 200 + "f")], "deep"),
        ([member("a", pax_headers={"comment": "x" * 200_000})], "oversized header"),
        ([member("a", bytes(MIB)), member("b", b"!")], "1 MiB.*--max-unpacked-mib"),
        ([member("a", bytes(MIB)), link("b", "a", tarfile.LNKTYPE)], "--max-unpacked-mib"),
        ([member(f"f{n}") for n in range(21)], "20 files.*--max-files"),
        ([member(f"{n}/a/b/c/f") for n in range(6)], "--max-files"),
    ],
)
def test_refusals(tmp_path, members, words):
    with pytest.raises(Failure, match=f"^a.tgz: .*{words}") as caught:
        unpacked(tmp_path, gzip.compress(tar(*members)))
    assert not caught.value.retry
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tgz", "root"]


@pytest.mark.parametrize(
    "members",
    [[link("l", target)] for target in ("..", "/absent", "../root/a", "l")]
    + [[link("d/up", ".."), link("l", "d/up/..")]],
)
def test_a_link_that_leaves_or_loops_becomes_a_dead_link(tmp_path, members):
    assert unpacked(tmp_path, tar(member("a", b"x"), *members)) == {"a": "x"}
    assert reason_in((tmp_path / "root/l").resolve()).startswith(f"the link 'l' to {members[-1][0].linkname!r} leaves")


def test_an_absolute_name(tmp_path):
    with pytest.raises(Failure, match="leaves"):
        unpacked(tmp_path, tar(member(f"{tmp_path}/out")))
    assert not (tmp_path / "out").exists()


WHOLE = gzip.compress(tar(member("a", random.Random(0).randbytes(3000)), member("b", b"end")), mtime=0)


@pytest.mark.parametrize(
    "data", [b"", b"plain text", WHOLE[:1500], WHOLE[:-4], WHOLE[:900] + b"!" + WHOLE[901:]], ids=range(5)
)
def test_damage(tmp_path, data):
    with pytest.raises(Failure, match="no intact tar"):
        unpacked(tmp_path, data)


PATHS = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)
NAMES = st.sampled_from(["a", "b", "a/a", "a/b", "b/a"])


@given(members=st.lists(st.tuples(NAMES, st.none() | PATHS), max_size=4))
def test_nothing_that_is_accepted_reaches_outside(tmp_path_factory, members):
    directory = tmp_path_factory.mktemp("links").resolve()
    try:
        unpacked(directory, tar(*(link(name, target) if target else member(name) for name, target in members)))
    except Failure as failure:
        assert not failure.retry
    else:
        for real in (path.resolve() for path in (directory / "root").rglob("*")):
            assert real.is_relative_to(directory / "root") or reason_in(real)
    assert sorted(path.name for path in directory.iterdir()) == ["a.tgz", "root"]
