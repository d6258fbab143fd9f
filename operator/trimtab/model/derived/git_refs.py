"""Tells what a Git URL and ref in a spec name, without asking a server."""

import re

_COMMIT = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")


def is_commit(ref: str) -> bool:
    """Whether the ref is a commit's full name."""
    return bool(_COMMIT.fullmatch(ref))


def commit_named_by(ref: str | None) -> str | None:
    """The commit that a ref names in full, in lower case as Git prints it. None for any other ref."""
    return ref.lower() if ref and is_commit(ref) else None


def normalise_url(url: str) -> str:
    """The URL without what two spellings of one repository may differ in."""
    return url.rstrip("/").removesuffix(".git").rstrip("/")


def normalise_ref(ref: str | None) -> str:
    """One spelling for refs that always lead to the same commit.

    A tag keeps its `refs/tags/`, because the bare name means a branch where there is one.
    """
    return commit_named_by(ref) or (ref or "HEAD").removeprefix("refs/heads/")


def hash_algorithm_of(object_id: str) -> str:
    """`sha1` or `sha256`: the object format of the repository that has this commit or tag."""
    return "sha1" if len(object_id) == 40 else "sha256"
