"""Checks that files on disk are still those that were unpacked, at a cost that follows what was read.

The checksums hold one fingerprint for each file, link and directory. They are made from the bytes as they were unpacked
and not from the disk, so it does not matter when the damage is done.
"""

import hashlib
import os
import stat
import time
from bisect import bisect_left
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Self

from trimtab.model.errors import Failure, Reason
from trimtab.model.runtime.threads import run_in_thread

LINK_HOPS = 40
_FINGERPRINT_BYTES = 16
# Some file systems keep times no finer than this.
_TIME_STEP_SECONDS = 2

Reads = set[str]
"""The absolute path of each file that was read, directory that was listed, and name that was looked for."""


@dataclass
class DirectoryContents:
    """What was written into a directory, by relative path. The directory's own path is the empty one."""

    files: dict[str, bytes] = field(default_factory=dict)
    """The SHA-256 of each."""
    links: dict[str, str] = field(default_factory=dict)
    directories: set[str] = field(default_factory=lambda: {""})

    @classmethod
    def of_files(cls, files: dict[str, bytes]) -> Self:
        """The contents of a flat directory with these files."""
        return cls({name: hashlib.sha256(data).digest() for name, data in files.items()})


class CacheCorrupted(Failure):
    """The failure of reading files that are not what the source's digest says. A second try gets a new copy."""

    def __init__(self, name: str) -> None:
        message = "changed or vanished in the local copy of the source. Is something cleaning --cache-dir or $TMPDIR?"
        super().__init__(Reason.SOURCE_FAILED, message, subject=name or ".", retry=True)


@dataclass(frozen=True)
class Checksums:
    """The checksums of one unpacked directory: a fingerprint of each path in it."""

    directory: str
    """The name of the directory that it is for."""
    modified: int
    """Every file's time of modification. It shows a change that was undone before the check."""
    fingerprints: bytes = field(repr=False)
    """Sorted and of one width, so that one is found without parsing the rest."""

    @classmethod
    def apply(cls, root: Path, contents: DirectoryContents) -> Self:
        modified = (int(time.time()) // _TIME_STEP_SECONDS - 1) * _TIME_STEP_SECONDS
        for name in (*contents.files, *contents.directories):
            os.utime(f"{root}/{name}", (modified, modified))
        listings: dict[str, list[str]] = {name: [] for name in contents.directories}
        for name in filter(None, (*contents.files, *contents.links, *contents.directories)):
            parent, _, last = name.rpartition("/")
            listings[parent].append(last)
        facts = [(name, file_fact(digest)) for name, digest in contents.files.items()]
        facts += [(name, _link_fact(target)) for name, target in contents.links.items()]
        facts += [(name, listing_fact(names)) for name, names in listings.items()]
        return cls(root.name, modified, b"".join(sorted(_fingerprint(root.name, *each) for each in facts)))

    @classmethod
    def load(cls, file: Path) -> Self | None:
        """Read checksums from a file. None if it is missing or unreadable. Damage to them shows as damaged files."""
        try:
            directory, modified, fingerprints = file.read_bytes().split(b"\n", 2)
            return cls(directory.decode(), int(modified), fingerprints) if directory.isalnum() else None
        except (OSError, ValueError):
            return None

    def save(self, file: Path) -> None:
        file.write_bytes(f"{self.directory}\n{self.modified}\n".encode() + self.fingerprints)

    def check(self, root: Path, reads: Reads | None = None) -> None:
        """Raise `CacheCorrupted` unless what was read, or else everything, is as it was unpacked. It blocks."""
        check = _ChecksumVerifier(self, root)
        if reads is None:
            check.everything("")
        else:
            real = os.path.realpath(root)
            for path in map(PurePath, list(reads)):
                if path.is_relative_to(real):
                    check.follow(path.relative_to(real).parts)

    def contains(self, name: str, fact: bytes) -> bool:
        wanted = _fingerprint(self.directory, name, fact)
        return self.fingerprints.startswith(wanted, _offset_of(self.fingerprints, wanted))

    def replace(self, old: Mapping[str, bytes], new: Mapping[str, bytes]) -> Self:
        """The checksums with other facts for some names. They have to contain the old ones."""
        fingerprints = bytearray(self.fingerprints)
        for name, fact in old.items():
            start = _offset_of(fingerprints, _fingerprint(self.directory, name, fact))
            del fingerprints[start : start + _FINGERPRINT_BYTES]
        for name, fact in new.items():
            start = _offset_of(fingerprints, fingerprint := _fingerprint(self.directory, name, fact))
            fingerprints[start:start] = fingerprint
        return replace(self, fingerprints=bytes(fingerprints))


@asynccontextmanager
async def verify_on_exit(check: Callable[[], None]) -> AsyncIterator[None]:
    """Run a check on leaving. After an error too, for damage may be what the error came from."""
    try:
        yield
    except Exception:
        await run_in_thread(check)
        raise
    await run_in_thread(check)


class _ChecksumVerifier:
    """Compares a directory with its checksums, and examines each path only once."""

    def __init__(self, checksums: Checksums, root: Path) -> None:
        self._checksums, self._root = checksums, root
        self._modes: dict[str, int] = {}
        self._listings: dict[str, list[str]] = {}

    def everything(self, name: str) -> None:
        if not (mode := self._mode(name)):
            raise CacheCorrupted(name)
        if stat.S_ISDIR(mode):
            for each in self._names_in(name):
                self.everything(_join(name, each))

    def follow(self, parts: Iterable[str]) -> None:
        """Check each step of a path, through links. A directory is listed only where the path ends or breaks off."""
        at, ahead, hops = "", list(parts)[::-1], 0
        if not stat.S_ISDIR(self._mode(at)):
            raise CacheCorrupted(at)
        while ahead:
            if (part := ahead.pop()) == "..":
                at = at.rpartition("/")[0]
                continue
            mode = self._mode(name := _join(at, part))
            if not mode:
                if part in self._names_in(at):
                    raise CacheCorrupted(name)
                return
            if stat.S_ISDIR(mode):
                at = name
            elif stat.S_ISREG(mode) or (hops := hops + 1) > LINK_HOPS or (target := self._target(name)).is_absolute():
                return
            else:
                ahead.extend(reversed(target.parts))
        self._names_in(at)

    def _mode(self, name: str) -> int:
        """A path's mode, or zero if nothing is there. A file or link has been checked once its mode is known."""
        if name not in self._modes:
            try:
                found = os.lstat(f"{self._root}/{name}")
            except (OSError, ValueError):
                return 0
            if not self._is_intact(name, found):
                raise CacheCorrupted(name)
            self._modes[name] = found.st_mode
        return self._modes[name]

    def _is_intact(self, name: str, found: os.stat_result) -> bool:
        if stat.S_ISLNK(found.st_mode):
            return self._checksums.contains(name, _link_fact(str(self._target(name))))
        if found.st_mtime != self._checksums.modified:
            return False
        if not stat.S_ISREG(found.st_mode):
            return stat.S_ISDIR(found.st_mode)
        try:
            with (self._root / name).open("rb") as file:
                return self._checksums.contains(name, file_fact(hashlib.file_digest(file, "sha256").digest()))
        except OSError:
            return False

    def _target(self, name: str) -> Path:
        try:
            return (self._root / name).readlink()
        except OSError:
            raise CacheCorrupted(name) from None

    def _names_in(self, directory: str) -> list[str]:
        if directory not in self._listings:
            try:
                names = os.listdir(self._root / directory)  # noqa: PTH208 (no Path is needed for each name)
            except OSError:
                raise CacheCorrupted(directory) from None
            if not self._checksums.contains(directory, listing_fact(names)):
                raise CacheCorrupted(directory)
            self._listings[directory] = names
        return self._listings[directory]


def _join(directory: str, name: str) -> str:
    return f"{directory}/{name}" if directory else name


def read_fact(root: Path, name: str) -> tuple[bytes, list[str] | None]:
    """The fact of a path as it is on disk, with the entries if it is a directory."""
    path = root / name
    if path.is_symlink():
        return _link_fact(str(path.readlink())), None
    if path.is_dir():
        names = os.listdir(path)  # noqa: PTH208 (no Path is needed for each name)
        return listing_fact(names), names
    with path.open("rb") as file:
        return file_fact(hashlib.file_digest(file, "sha256").digest()), None


def file_fact(digest: bytes) -> bytes:
    """What the checksums hold of a file with this SHA-256."""
    return b"f" + digest


def _link_fact(target: str) -> bytes:
    return b"l" + os.fsencode(PurePath(target))


def listing_fact(names: Iterable[str]) -> bytes:
    """What the checksums hold of a directory with these entries."""
    return b"d" + os.fsencode("/".join(sorted(names)))


def _offset_of(fingerprints: bytes | bytearray, wanted: bytes) -> int:
    """Where a fingerprint is, or belongs."""
    offsets = range(0, len(fingerprints), _FINGERPRINT_BYTES)
    index = bisect_left(offsets, wanted, key=lambda at: bytes(fingerprints[at : at + _FINGERPRINT_BYTES]))
    return index * _FINGERPRINT_BYTES


def _fingerprint(directory: str, name: str, fact: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(f"{directory}/{name}\0") + fact).digest()[:_FINGERPRINT_BYTES]
