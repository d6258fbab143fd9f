"""Measures the cache's entries and its volume, and makes room by removing the least recently used."""

import os
import shutil
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from trimtab.model.limits import KIB, MIB
from trimtab.sources.cache.leases import CacheLeases

SIZE_FILE = "size"
"""The file in an entry that notes how many bytes the entry takes."""
_INODE_BYTES = 4 * KIB
# Renders keep their temporary files on what is often the same volume.
_MAX_HEADROOM = 64 * MIB
_FEWEST_FREE_INODES = 16


class CacheSpace:
    """Keeps a cache within its size, and some of its volume free. What someone holds a lease on is never removed."""

    def __init__(self, entries: Path, work_dir: Path, leases: CacheLeases, max_bytes: int) -> None:
        self._entries, self._work_dir, self._leases, self._max_bytes = entries, work_dir, leases, max_bytes

    def trim_to_limit(self) -> None:
        """Evict entries until the cache is within its size."""
        self.evict(sum(size for _, size in self.by_last_use()) - self._max_bytes)

    def keep_headroom(self) -> None:
        """Evict entries if the volume is nearly full."""
        if missing := self.shortfall():
            self.evict(missing)

    def evict(self, excess: float) -> bool:
        """Remove what crashes left, then unused entries, the least recently used first. Returns whether any went."""
        scratches = list(self._work_dir.glob("*"))  # Listed first, as a lease is taken before its directory is made.
        held = self._leases.held()
        leftovers = [path for path in scratches if path.name not in held]
        for path in leftovers:
            shutil.rmtree(path, ignore_errors=True)
        evicted = False
        for entry, size in self.by_last_use() if excess > 0 else ():
            if excess > 0 and entry.name not in held and not self._leases.is_held(entry.name):
                shutil.rmtree(self.set_aside(entry), ignore_errors=True)
                excess, evicted = excess - size, True
        return evicted or bool(leftovers)

    def by_last_use(self, pattern: str = "*") -> list[tuple[Path, int]]:
        """The entries that match, with their sizes, the least recently used first."""
        entries = []
        for entry in self._entries.glob(pattern):
            with suppress(FileNotFoundError):
                entries.append((entry.stat().st_mtime_ns, entry, recorded_size(entry)))
        return [(entry, size) for _, entry, size in sorted(entries)]

    def shortfall(self, max_bytes: int = _MAX_HEADROOM) -> float:
        """How many bytes the volume lacks for a twentieth of it, or else `max_bytes`, to be free."""
        try:
            volume = os.statvfs(self._entries.parent)
        except OSError:
            return 0
        if volume.f_files and volume.f_favail < _FEWEST_FREE_INODES:
            return float("inf")
        return max(0, min(max_bytes, volume.f_blocks * volume.f_frsize // 20) - volume.f_bavail * volume.f_frsize)

    def set_aside(self, entry: Path) -> Path:
        """Free an entry's name at once. On a full volume even that can fail, and it is removed where it is."""
        try:
            return entry.rename(self._work_dir / uuid.uuid4().hex)
        except OSError:
            return entry


def size_of(tree: Path) -> int:
    """About how many bytes a directory takes on disk. Files may come and go meanwhile."""
    total = 0
    for directory, _, files in os.walk(tree):
        total += _INODE_BYTES * (1 + len(files))
        for name in files:
            with suppress(FileNotFoundError):
                total += os.lstat(f"{directory}/{name}").st_size
    return total


def size_of_files(tree: Path, names: Collection[str]) -> int:
    """About how many bytes these files of a directory take on disk."""
    return sum(_INODE_BYTES + (tree / name).stat().st_size for name in names if (tree / name).is_file())


def recorded_size(entry: Path) -> int:
    """The size that was noted when the entry was made. It is measured if that note is lost."""
    try:
        return int((entry / SIZE_FILE).read_text())
    except (OSError, ValueError):
        return size_of(entry)
