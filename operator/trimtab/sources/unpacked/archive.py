"""Unpacks untrusted tarballs, so that nothing lands or points outside the root, and nothing passes the limits."""

import errno
import gzip
import hashlib
import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO, cast

from trimtab.model.errors import Failure
from trimtab.model.limits import KIB, MIB, Limits
from trimtab.sources.errors import invalid_content, over_limit
from trimtab.sources.unpacked import placeholders
from trimtab.sources.unpacked.integrity import LINK_HOPS, DirectoryContents

_HEADER_BYTES = 64 * KIB
_MAX_DEPTH = 100
_CORRUPTION_ERRORS = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, IndexError, RecursionError)
_CLASHES = (FileExistsError, NotADirectoryError, IsADirectoryError)


def unpack(archive: Path, into: Path, limits: Limits, *, subject: str = "") -> DirectoryContents:
    """Unpack a tar or tar.gz into a new or empty directory. It blocks; after a Failure, discard the directory."""
    writer = DirectoryWriter(into, limits, subject or archive.name)
    writer.add_archive(archive)
    return writer.finish()


def unpack_chart(archive: Path, into: Path, limits: Limits, *, subject: str = "") -> DirectoryContents:
    """Unpack a chart as `unpack` does, without the directory that it is wrapped in."""
    writer = DirectoryWriter(into, limits, subject or archive.name)
    writer.add_archive(archive, strip=1)
    contents = writer.finish()
    if "Chart.yaml" not in contents.files | contents.links:
        raise invalid_content(writer.subject, "is no packed chart: it holds no <name>/Chart.yaml")
    return contents


def members(archive: Path, limits: Limits, subject: str) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Each member, with a regular file's content. Read it within `translate_archive_errors`."""
    with archive.open("rb") as raw:
        stream = _BoundedStream(gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw)
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r:") as tar:
            while member := tar.next():
                if member.size < 0:
                    raise tarfile.ReadError("a negative size")
                if tar.offset > limits.unpacked_mib * MIB + limits.files * 4 * KIB:
                    raise too_large(subject, limits)
                stream.allowance = member.size + _HEADER_BYTES
                yield member, tar.extractfile(member) if member.isreg() else None
                tar.members.clear()  # type: ignore[attr-defined]
                stream.allowance = _HEADER_BYTES
            stream.read(stream.allowance)  # gzip checks its checksum at the very end.


@contextmanager
def translate_archive_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except _CORRUPTION_ERRORS as error:
        raise invalid_content(subject, f"is no intact tar or tar.gz archive: {error}") from None


def too_large(subject: str, limits: Limits) -> Failure:
    return over_limit(subject, f"unpacks to more than {limits.unpacked_mib} MiB", "--max-unpacked-mib")


def too_many_files(subject: str, limits: Limits) -> Failure:
    return over_limit(subject, f"holds more than {limits.files:,} files", "--max-files")


class _BoundedStream:
    """A stream that limits each read. tarfile would read an extended header whole, whatever size it claims."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self.allowance = _HEADER_BYTES
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.allowance:
            raise tarfile.ReadError("an oversized header")
        self.allowance -= size
        return self._stream.read(size)


class DirectoryWriter:
    """Fills a directory within the limits. Links are made last, so that nothing is ever written through one."""

    def __init__(self, root: Path, limits: Limits, subject: str) -> None:
        self.subject = subject
        self._root, self._limits = root, limits
        self._contents = DirectoryContents()
        self._dead_links: dict[str, str] = {}
        self._files = self._directories = self._bytes = 0
        root.mkdir(parents=True, exist_ok=True)

    def add_archive(self, archive: Path, strip: int = 0) -> None:
        with translate_archive_errors(self.subject):
            for member, content in members(archive, self._limits, self.subject):
                if parts := self._parts(member.name)[strip:]:
                    with self._translate_member_errors(member.name):
                        self._add_member(member, content, parts, strip)

    def add_file(self, name: str, original: Path) -> None:
        with self._translate_member_errors(name), original.open("rb") as content:
            self._write(self._parts(name), content, original.stat().st_size)

    def add_dead_link(self, name: str, reason: str) -> None:
        with self._translate_member_errors(name):
            self._dead_links[self._new_file(self._parts(name), 0)] = reason

    def add_link(self, name: str, target: str) -> None:
        """Copy a link of another unpacked source. One that was dead there keeps its reason."""
        if reason := placeholders.reason_in(Path(target)):
            self.add_dead_link(name, reason)
            return
        with self._translate_member_errors(name):
            self._contents.links[self._new_file(self._parts(name), len(target))] = target

    def add_submodule(self, name: str, commit: str) -> None:
        """Write the placeholder of a submodule, which holds its commit."""
        with self._translate_member_errors(name):
            self._write([*self._parts(name), placeholders.SUBMODULE_FILE], BytesIO(commit.encode()), len(commit))

    def finish(self) -> DirectoryContents:
        """Make the links. One that leaves the root or loops becomes a dead link, which fails only who reads it."""
        links = self._contents.links
        for name, target in links.items():
            with self._translate_member_errors(name):
                (self._root / name).symlink_to(target)
        for name in [name for name in links if self._escapes_root(self._root / name)]:
            self._dead_links[name] = f"the link {name!r} to {links[name][:200]!r} leaves the source or loops"
            (self._root / name).unlink()
        for name, reason in self._dead_links.items():
            links[name] = placeholders.dead_link(reason)
            (self._root / name).symlink_to(links[name])
        return self._contents

    def _add_member(self, member: tarfile.TarInfo, content: IO[bytes] | None, parts: list[str], strip: int) -> None:
        if content is not None:
            self._write(parts, content, member.size)
        elif member.isdir():
            self._directory(parts)
        elif member.issym():
            self._contents.links[self._new_file(parts, len(member.linkname))] = member.linkname or "/"
        elif member.islnk():
            if (original := "/".join(self._parts(member.linkname)[strip:])) not in self._contents.files:
                raise self._member_conflict(member.name)
            name = self._new_file(parts, (self._root / original).stat().st_size)
            (self._root / name).hardlink_to(self._root / original)
            self._contents.files[name] = self._contents.files[original]
        else:
            raise invalid_content(self.subject, f"{member.name!r} is a device or a pipe, not a file")

    def _parts(self, name: str) -> list[str]:
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts or "\0" in name:
            raise invalid_content(self.subject, f"the member {name[:200]!r} leaves the source")
        if len(parts) > _MAX_DEPTH:
            raise invalid_content(self.subject, f"the member {name[:200]!r} is more than {_MAX_DEPTH} directories deep")
        return parts

    def _write(self, parts: list[str], content: IO[bytes], size: int) -> None:
        name, digest = self._new_file(parts, size), hashlib.sha256()
        if name in self._contents.files:
            (self._root / name).unlink()  # A hard link to the earlier member keeps that one's content.
        with (self._root / name).open("wb") as file:
            while chunk := content.read(256 * KIB):
                digest.update(chunk)
                file.write(chunk)
        self._contents.files[name] = digest.digest()

    def _new_file(self, parts: list[str], size: int) -> str:
        self._files += 1
        self._bytes += size
        if self._files > self._limits.files:
            raise too_many_files(self.subject, self._limits)
        if self._bytes > self._limits.unpacked_mib * MIB:
            raise too_large(self.subject, self._limits)
        self._directory(parts[:-1], implied=True)
        return "/".join(parts)

    def _directory(self, parts: list[str], *, implied: bool = False) -> None:
        name = "/".join(parts)
        exists = name in self._contents.directories
        self._directories += not (exists and implied)
        if self._directories > self._limits.files:
            raise too_many_files(self.subject, self._limits)
        if not exists:
            self._directory(parts[:-1], implied=True)
            (self._root / name).mkdir()
            self._contents.directories.add(name)

    def _escapes_root(self, link: Path) -> bool:
        """Whether any step of following a link is outside the root. To end inside is not enough, for the root moves."""
        at, ahead, hops = link.parent, [link.name], 0
        while ahead:
            part = ahead.pop()
            if part == "..":
                if at == self._root:
                    return True
                at = at.parent
            elif os.path.islink(at / part):  # noqa: PTH114 (Path.is_symlink raises on a name that is too long)
                target, hops = (at / part).readlink(), hops + 1
                if target.is_absolute() or hops > LINK_HOPS:
                    return True
                ahead.extend(reversed(target.parts))
            else:
                at /= part
        return False

    def _member_conflict(self, name: str) -> Failure:
        return invalid_content(self.subject, f"the member {name[:200]!r} does not fit with the other members")

    @contextmanager
    def _translate_member_errors(self, name: str) -> Iterator[None]:
        try:
            yield
        except _CLASHES:
            raise self._member_conflict(name) from None
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            raise invalid_content(self.subject, f"the member {name[:200]!r} has too long a name") from None
