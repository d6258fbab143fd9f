import pytest

from trimtab.model.derived.git_refs import commit_named_by, normalise_ref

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
        (None, "HEAD", True),
        ("main", "refs/heads/main", True),
        ("v1", "refs/tags/v1", False),
        ("main", "Main", False),
        (SHA1, None, False),
    ],
)
def test_refs_are_equal_only_if_they_always_lead_to_one_commit(one, other, same):
    assert (normalise_ref(one) == normalise_ref(other)) is same
