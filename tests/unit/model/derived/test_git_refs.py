import pytest

from trimtab.model.derived.git_refs import commit_named_by, is_same_ref

SHA1, SHA256 = "ab" * 20, "ab" * 32


@pytest.mark.parametrize(
    ("ref", "commit"),
    [(SHA1, SHA1), (SHA1.upper(), SHA1), (SHA256.upper(), SHA256), (SHA1[:12], None), ("main", None), (None, None)],
)
def test_a_commit_is_named_in_full_and_in_any_case(ref, commit):
    assert commit_named_by(ref) == commit


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (SHA1, SHA1.upper(), True),
        (None, None, True),
        ("main", "main", True),
        ("main", "Main", False),
        (SHA1, None, False),
    ],
)
def test_case_counts_in_every_ref_but_a_commit(one, other, same):
    assert is_same_ref(one, other) is same
