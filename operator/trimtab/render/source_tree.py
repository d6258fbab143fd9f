"""The files that a render may read: a repository or artifact, which no path or link may leave."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.model.limits import MIB
from trimtab.render import working_copy
from trimtab.render.manifest import render_failure
from trimtab.sources.errors import invalid_content
from trimtab.sources.unpacked import placeholders
from trimtab.sources.unpacked.integrity import Reads

# For the files that steer a render. Manifests count against the render's own limit.
_MAX_CONTROL_FILE_BYTES = 16 * MIB
_LFS_POINTER = re.compile(rb"version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n")
_LARGEST_LFS_POINTER = 1024
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.*?)/?"?\s*$', re.MULTILINE)
_SUBMODULE = (
    "is a Git submodule, whose files are not in the source. Set git.submodules to fetch it, "
    "or list it in .trimtabignore or .helmignore."
)


@dataclass(frozen=True)
class SourceTree:
    """A source's directory, which keeps reads inside it and records their paths."""

    root: Path
    """With its links resolved."""
    base: Path
    """Messages name files from here."""
    reads: Reads = field(default_factory=set, compare=False, repr=False)
    """Every path that a render depends on. Only these are checked for damage, so all reading goes through the tree."""
    absences: working_copy.Absences = field(default_factory=dict, compare=False, repr=False)
    url: str = ""
    """What messages call `base`, where this is not the Instance's own source."""

    @classmethod
    def at(cls, root: Path, reads: Reads | None = None) -> "SourceTree":
        real = root.resolve()
        return cls(real, real, set() if reads is None else reads)

    @classmethod
    def of_working_copy(cls, root: Path) -> "SourceTree":
        real = root.resolve()
        return cls(real, real, absences=working_copy.find_absent_paths(real))

    @classmethod
    def enclosing(cls, path: Path) -> "SourceTree":
        """For a path on the command line: its Git work tree, or else the whole file system."""
        real = path.resolve()
        return cls(
            working_copy.work_tree_root(real) or Path(real.anchor),
            Path.cwd(),
            absences=working_copy.find_absent_paths(real),
        )

    def relative_reads(self) -> frozenset[str]:
        """The paths that were read so far, from the root, which is `.`."""
        root = f"{self.root}/"
        return frozenset(path[len(root) :] or "." for path in self.reads if f"{path}/".startswith(root))

    def display_name(self, path: Path) -> str:
        """The path as messages give it."""
        name = str(path.relative_to(self.base) if path.is_relative_to(self.base) else path)
        return name if not self.url else self.url if name == "." else f"{self.url}//{name}"

    def shorten_paths(self, text: str) -> str:
        """A program's message, with its paths as `display_name` gives them."""
        if self.url:
            return text.replace(f"{self.base}/", f"{self.url}//").replace(str(self.base), self.url)
        return text.replace(f"{self.base}/", "").replace(str(self.base), ".") if self.base.name else text

    def resolve_inside(self, path: Path, subject: str = "") -> Path:
        """Where the path really leads, provided that it stays in the tree, and in a part of it that is there."""
        try:
            real = Path(os.path.realpath(path))
        except ValueError:
            raise render_failure(subject or self.display_name(path), "is not a valid path") from None
        self.reads.update((str(path), str(real)))
        if reason := placeholders.reason_in(real):
            raise invalid_content(subject or self.display_name(path), reason)
        if not real.is_relative_to(self.root):
            message = "leads out of the repository or artifact, which no path or link may leave"
            raise render_failure(subject or self.display_name(path), message)
        if not os.path.isfile(real):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
            self._refuse_absent(real)
        return real

    def exists(self, path: Path) -> bool:
        """Whether there is anything of that name, if only a link that leads nowhere."""
        self.reads.add(str(path))
        return os.path.lexists(path) or self._absent(path) is not None

    def is_directory(self, path: Path) -> bool:
        absent = self._absent(path)
        return absent.is_directory if absent else os.path.isdir(path)  # noqa: PTH112 (Path.is_dir may raise)

    def directory(self, start: Path, path: str, subject: str) -> Path:
        """The directory that a user's `path` names."""
        real = self.resolve_inside(start / path, subject)
        if not os.path.isdir(real):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            raise render_failure(subject, "there is no such directory in the source")
        return real

    def entries(self, directory: Path) -> list[Path]:
        """The directory's entries, in order.

        Those that a working copy lacks are among them, so that they are refused unless they are ignored.
        """
        absent = self.absences.get(self.resolve_inside(directory), ())
        try:
            return sorted({*directory.iterdir(), *(directory / name for name in absent)})
        except OSError as error:
            raise render_failure(self.display_name(directory), f"cannot be read: {error.strerror}") from None

    def read(self, path: Path, max_bytes: int = _MAX_CONTROL_FILE_BYTES) -> bytes:
        data = self.read_stored(path, max_bytes)
        refuse_lfs_pointer(data, self.display_name(path))
        return data

    def read_stored(self, path: Path, max_bytes: int = _MAX_CONTROL_FILE_BYTES) -> bytes:
        """Like `read`, but it may return a Git LFS pointer."""
        real = self.resolve_inside(path)
        try:
            if real.exists() and not real.is_file():
                raise render_failure(self.display_name(path), "is not a regular file")
            if real.stat().st_size > max_bytes:
                raise render_failure(self.display_name(path), f"is larger than the limit of {max_bytes // MIB} MiB")
            return real.read_bytes()
        except OSError as error:
            cause = "is a link that leads nowhere" if isinstance(error, FileNotFoundError) and path.is_symlink() else ""
            raise render_failure(self.display_name(path), cause or f"cannot be read: {error.strerror}") from None

    def check_content(self, path: Path) -> None:
        """Refuse a Git LFS pointer, in a file that only another program reads."""
        if path.is_file() and path.stat().st_size < _LARGEST_LFS_POINTER:
            self.read(path)

    def _absent(self, path: Path) -> working_copy.AbsentPath | None:
        return self.absences.get(path.parent, {}).get(path.name) if self.absences else None

    def _refuse_absent(self, real: Path) -> None:
        """Refuse a path at or below a submodule, or a part of a working copy that is not checked out."""
        for path in (real, *real.parents):
            if absent := self._absent(path):
                raise invalid_content(self.display_name(path), absent.reason)
            if os.path.lexists(path):
                if os.path.lexists(path / placeholders.SUBMODULE_FILE):
                    raise invalid_content(self.display_name(path), _SUBMODULE)
                if self._is_empty_submodule(path):
                    raise invalid_content(self.display_name(path), working_copy.SUBMODULE)
                return

    def _is_empty_submodule(self, directory: Path) -> bool:
        """Whether the directory is empty and a `.gitmodules` lists it. An artifact has no other sign of a submodule."""
        try:
            with os.scandir(directory) as entries:
                if any(entries):
                    return False
        except OSError:
            return False
        files = [parent / ".gitmodules" for parent in directory.parents if parent.is_relative_to(self.root)]
        return any(
            file.parent / name == directory
            for file in filter(self.exists, files)
            for name in _SUBMODULE_PATH.findall(self.read(file).decode(errors="replace"))
        )


def refuse_lfs_pointer(data: bytes, name: str) -> None:
    if len(data) < _LARGEST_LFS_POINTER and _LFS_POINTER.match(data):
        advice = "Commit the file without LFS. In a working copy, `git lfs pull` fetches it."
        raise invalid_content(name, f"is a Git LFS pointer, not the file itself. {advice}")
