import pytest

from trimtab.sources.git.refs import read_refs

MAIN, TAG, TAGGED, NEWER = (digit * 40 for digit in "1234")
LISTING = f"""{MAIN}\tHEAD
{MAIN}\trefs/heads/main
{TAG}\trefs/tags/v1.0.0
{TAGGED}\trefs/tags/v1.0.0^{{}}
{NEWER}\trefs/tags/v1.1.0
{NEWER}\trefs/tags/main
{NEWER}\trefs/tags/v2
"""


@pytest.mark.parametrize(
    ("ref", "picked"),
    [
        (None, (None, MAIN)),
        ("main", (None, MAIN)),
        ("refs/tags/main", ("main", NEWER)),
        ("v1.0.0", ("v1.0.0", TAGGED)),
        (">=1", ("v1.1.0", NEWER)),
        ("next", None),
    ],
)
def test_a_ref_comes_to_a_branch_then_a_tag_then_the_newest_whole_version(tmp_path, ref, picked):
    (tmp_path / "listing").write_text(LISTING)
    refs = read_refs(tmp_path / "listing")
    assert (refs.pick(ref), refs.tag_objects) == (picked, {"refs/tags/v1.0.0": TAG})
