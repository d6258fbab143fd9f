"""A repository's refs, and which commit a branch, tag or version range comes to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from trimtab.model.derived.git_refs import is_commit
from trimtab.sources import versions


@dataclass(frozen=True)
class GitRefs:
    """A repository's refs, each with its commit."""

    head: str | None
    commits: dict[str, str]
    tags: versions.VersionSet = field(compare=False)
    tag_objects: dict[str, str]
    """The id of each annotated tag, by its `refs/…` name."""

    @classmethod
    def of(cls, head: str | None, commits: dict[str, str], tag_objects: dict[str, str]) -> Self:
        tags = (name.removeprefix("refs/tags/") for name in commits if name.startswith("refs/tags/"))
        return cls(head, commits, versions.VersionSet(filter(versions.is_complete, tags)), tag_objects)

    def names(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self.commits if name.startswith(prefix)]

    def pick(self, ref: str | None) -> tuple[str | None, str] | None:
        """The tag that a ref names, if it names one, and its commit."""
        if ref in (None, "HEAD"):
            return (None, self.head) if self.head else None
        for name in (ref, f"refs/heads/{ref}", f"refs/tags/{ref}"):
            if name in self.commits:
                return name.removeprefix("refs/tags/") if name.startswith("refs/tags/") else None, self.commits[name]
        return (tag, self.commits[f"refs/tags/{tag}"]) if (tag := self.tags.pick(ref)) else None


def read_refs(listing: Path) -> GitRefs:
    """Read a file with the output of `git ls-remote`."""
    commits: dict[str, str] = {}
    tag_objects = {}
    with listing.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            commit, _, name = line.rstrip("\n").partition("\t")
            if is_commit(commit):
                ref = name.removesuffix("^{}")
                if ref != name and ref in commits:  # What an annotated tag points at comes after the tag.
                    tag_objects[ref] = commits[ref]
                commits[ref] = commit
    return GitRefs.of(commits.pop("HEAD", None), commits, tag_objects)
