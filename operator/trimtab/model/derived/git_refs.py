"""Tells what a Git ref in a spec names, without asking a server."""

import re

_COMMIT = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")


def is_commit(ref: str) -> bool:
    """Whether the ref is a commit's full name."""
    return bool(_COMMIT.fullmatch(ref))


def commit_named_by(ref: str | None) -> str | None:
    """The commit that a ref names in full, in lower case as Git prints it. None for any other ref."""
    return ref.lower() if ref and is_commit(ref) else None


def is_same_ref(one: str | None, other: str | None) -> bool:
    """Whether two refs are equal. Case counts in a branch or a tag, but not in a commit."""
    return (commit_named_by(one) or one) == (commit_named_by(other) or other)


def hash_algorithm_of(object_id: str) -> str:
    """`sha1` or `sha256`: the object format of the repository that has this commit or tag."""
    return "sha1" if len(object_id) == 40 else "sha256"
