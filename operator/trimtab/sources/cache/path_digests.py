"""Digests of single paths in an unpacked source, which tell whether two versions of it differ there."""

import hashlib
import os
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple

from trimtab.sources.unpacked.integrity import LINK_HOPS, CacheCorrupted, Reads

_DIGEST_BYTES = 16


class _PathDigest(NamedTuple):
    """What is known of one path."""

    digest: bytes
    end: str | None
    """The name at which the path ends or breaks off. None for a whole directory, which has no single such name."""


@dataclass
class PathDigests:
    """What is known so far of one version of a source.

    A file stands for its content, a directory for the names and types in it, and any other path for its absence. A
    path that ends in `/` stands for everything below it.
    """

    subject: str | None = None
    """The first line of the commit's message."""
    _known: dict[str, _PathDigest] = field(default_factory=dict)

    def knows(self, paths: Collection[str]) -> bool:
        return all(path in self._known for path in paths)

    def digest_of(self, paths: Collection[str]) -> str:
        """One digest for all these paths, which have to be known."""
        parts = (os.fsencode(path) + b"\0" + self._known[path].digest for path in sorted(paths))
        return _hash(b"".join(parts)).hex()

    def learn(self, others: "PathDigests") -> None:
        """Take over what was read of the same version, once that has proved to be intact."""
        self._known |= others._known
        self.subject = self.subject if others.subject is None else others.subject

    def without(self, changed: Collection[str]) -> "PathDigests":
        """What still holds for a version in which these files and directories differ, and no link does."""
        known = self._known.items()
        return PathDigests(
            None, {path: each for path, each in known if each.end is not None and each.end not in changed}
        )

    def read(self, root: Path, paths: Collection[str], reads: Reads) -> None:
        """Look at the paths that are not known yet, and add to `reads` what has to be checked for damage. It blocks."""
        for path in paths:
            try:
                self._digest(root, path, reads)
            except OSError:
                raise CacheCorrupted(path) from None

    def copy(self) -> "PathDigests":
        return PathDigests(self.subject, dict(self._known))

    def _digest(self, root: Path, path: str, reads: Reads) -> _PathDigest:
        if path not in self._known:
            reads.add(f"{root}/{path}")
            self._known[path] = self._below(root, path, reads) if path.endswith("/") else _follow(root, path)
        return self._known[path]

    def _below(self, root: Path, path: str, reads: Reads) -> _PathDigest:
        own = self._digest(root, path.removesuffix("/"), reads)
        parts = [own.digest]
        if own.end is not None and stat.S_ISDIR(_mode(root, own.end)):
            for name, kind in _entries(root, own.end):
                parts.append(self._digest(root, f"{path}{name}{'/' if kind == 'd' else ''}", reads).digest)
        return _PathDigest(_hash(b"".join(parts)), None)


def _follow(root: Path, path: str) -> _PathDigest:
    """Walk a path through its links, whose targets are part of the digest."""
    at, ahead, trail = "", list(PurePath(path).parts)[::-1], list[bytes]()
    while ahead:
        if (part := ahead.pop()) == "..":
            at = at.rpartition("/")[0]
            continue
        mode = _mode(root, name := f"{at}/{part}" if at else part)
        if stat.S_ISDIR(mode):
            at = name
        elif stat.S_ISLNK(mode):
            target = (root / name).readlink()
            trail.append(b"l" + os.fsencode(target))
            if target.is_absolute() or len(trail) > LINK_HOPS:
                return _ended(trail, b"dead", name)
            ahead.extend(reversed(target.parts))
        elif mode and not ahead:
            with (root / name).open("rb") as file:
                return _ended(trail, b"f" + hashlib.file_digest(file, "sha256").digest(), name)
        else:
            return _ended(trail, b"absent", name)
    return _ended(trail, b"d" + os.fsencode("/".join(kind + name for name, kind in _entries(root, at))), at)


def _ended(trail: list[bytes], fact: bytes, name: str) -> _PathDigest:
    return _PathDigest(_hash(b"\0".join([*trail, fact])), name)


def _mode(root: Path, name: str) -> int:
    """A path's mode, or zero if nothing is there."""
    try:
        return os.lstat(f"{root}/{name}").st_mode
    except (OSError, ValueError):
        return 0


def _entries(root: Path, directory: str) -> list[tuple[str, str]]:
    with os.scandir(f"{root}/{directory}") as found:
        kept = (each for each in found if each.name != ".git")  # A working copy has one, and a commit cannot.
        return sorted((each.name, "l" if each.is_symlink() else "d" if each.is_dir() else "f") for each in kept)


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_DIGEST_BYTES]
