"""Unpacked sources on disk: bounded in size, checked when they are used, and shared between processes.

An entry is built under `work/`, given its checksums, and renamed into `entries/`. Whoever uses a directory holds a
lease on it, so that it is not evicted. Anything else may happen to it at any time: the checksums show that, and it is
fetched again.

The versions of a source that can be updated, such as the commits of a repository, form a *series*. A new one is made
from an earlier one: in its place if nobody uses that, and otherwise from hard links to its files.
"""

import asyncio
import errno
import hashlib
import logging
import os
import shutil
import threading
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, TLRUCache

from trimtab.model.encoding.digest import canonical_json
from trimtab.model.errors import Failure
from trimtab.model.limits import MIB
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.cache.leases import CacheLeases
from trimtab.sources.cache.path_digests import PathDigests
from trimtab.sources.cache.polls import FAILURE_SECONDS
from trimtab.sources.cache.single_flight import SingleFlight
from trimtab.sources.cache.space import SIZE_FILE, CacheSpace, recorded_size, size_of, size_of_files
from trimtab.sources.cache.update import apply_change, link_copy
from trimtab.sources.errors import unavailable
from trimtab.sources.fetch_counts import FetchCounts
from trimtab.sources.resolved import KEPT_DIRECTORY, SUBJECT_FILE, ContentChange, Download
from trimtab.sources.unpacked.integrity import CacheCorrupted, Checksums, DirectoryContents, Reads, verify_on_exit

log = logging.getLogger(__name__)
T = TypeVar("T")

# What a digest's content was refused for stays true, and finding it out again costs a download.
_REFUSAL_SECONDS = 300.0
_REMEMBERED_FAILURES = 10_000
_REMEMBERED_VERSIONS = 64
_ATTEMPTS = 3
_CHECKSUMS_FILE = "seal"
_FULL = (errno.ENOSPC, errno.EDQUOT)


class DiskCache:
    """The unpacked sources under one directory."""

    def __init__(self, root: Path, max_bytes: int, fetches: FetchCounts | None = None) -> None:
        self._fetches = fetches or FetchCounts()
        self._root = Path(os.path.realpath(root))
        self._entries, self._work_dir = self._root / "entries", self._root / "work"
        self._leases = CacheLeases(self._root / "leases")
        self._space = CacheSpace(self._entries, self._work_dir, self._leases, max_bytes)
        self._flights = SingleFlight()
        self._discarding = threading.Lock()
        self._checksums: WeakValueDictionary[str, Checksums] = WeakValueDictionary()
        """Those in use, by directory. A large repository's is too large to hold once for each render."""
        self._failures: TLRUCache[str, Failure] = TLRUCache(_REMEMBERED_FAILURES, _forget_at)
        self._path_digests: LRUCache[str, PathDigests] = LRUCache(_REMEMBERED_VERSIONS)
        self._updating: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._damaged_series: set[str] = set()
        """Their entries may share the damaged file, so the next one is fetched whole."""

    @asynccontextmanager
    async def open(self, download: Download, reads: Reads | None = None) -> AsyncIterator[Path]:
        """The content's directory. Leaving raises `CacheCorrupted` if it changed.

        With `reads`, which the caller fills meanwhile, only those paths are checked.
        """
        entry = self._entry_of(download)
        with ExitStack() as leases:
            with self._translate_disk_errors():
                checksums = await self._verified_checksums(entry, download, leases, None if reads is None else set())
            async with verify_on_exit(partial(self._check, entry, checksums, reads)):
                yield entry / checksums.directory

    async def path_digests(self, download: Download, paths: Collection[str]) -> PathDigests:
        """The content's digests, with these paths among them. The content is opened only for those not yet known."""
        known = self._path_digests.setdefault(self._entry_of(download).name, PathDigests())
        if known.subject is not None and known.knows(paths):
            return known
        reads: Reads = set()
        async with self.open(download, reads) as root:
            known = self._path_digests.setdefault(root.parent.name, known)  # An update has brought some along.
            found = known.copy()
            await run_in_thread(found.read, root, paths, reads)
            found.subject = _read_subject(root.parent)
        known.learn(found)
        return known

    async def in_scratch(self, operation: Callable[[Path], Awaitable[T]]) -> T:
        """Run `operation` in an empty private directory; again if that was removed, or if room could be made."""
        attempts = 0
        with self._translate_disk_errors():
            while True:
                attempts += 1
                try:
                    async with self._scratch() as path:
                        return await operation(path)
                except OSError as error:
                    if attempts == _ATTEMPTS or not await run_in_thread(self._recover, error):
                        raise

    async def close(self) -> None:
        await self._flights.close()

    def _entry_of(self, download: Download) -> Path:
        name = _hash("sealed", *download.key)
        return self._entries / (f"{_hash(*download.key[:-1])}-{name}" if download.update else name)

    async def _verified_checksums(
        self, entry: Path, download: Download, leases: ExitStack, reads: Reads | None
    ) -> Checksums:
        for _ in range(_ATTEMPTS):
            if checksums := await run_in_thread(self._lock_entry, entry, leases, reads):
                return checksums
            await self._flights.join(entry.name, partial(self._fetch, entry, download))
        if checksums := await run_in_thread(self._lock_entry, entry, leases, reads):
            return checksums
        raise CacheCorrupted(str(self._root))

    def _lock_entry(self, entry: Path, leases: ExitStack, reads: Reads | None) -> Checksums | None:
        """Lease an entry, even one that is yet to be fetched, and return its checksums if it is there."""
        self._lease(entry.name, leases)
        if (checksums := Checksums.load(entry / _CHECKSUMS_FILE)) is None:
            self._discard_copy(entry, None)
            return None
        if (shared := self._checksums.setdefault(checksums.directory, checksums)) == checksums:
            checksums = shared
        try:
            self._check(entry, checksums, reads)
            os.utime(entry, ns=(time.time_ns(),) * 2)  # The file system's own clock is too coarse to order uses.
        except (CacheCorrupted, FileNotFoundError):
            return None
        return checksums

    def _check(self, entry: Path, checksums: Checksums, reads: Reads | None) -> None:
        try:
            checksums.check(entry / checksums.directory, reads)
        except CacheCorrupted as damage:
            if self._discard_copy(entry, checksums):
                self._damaged_series.add(_series_of(entry))
                log.info("%s in the cache's copy %s was changed or removed", damage.subject, entry)
            raise

    def _lease(self, name: str, leases: ExitStack) -> None:
        self._space.keep_headroom()
        for directory in (self._entries, self._work_dir):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        leases.enter_context(self._leases.hold(name))

    @asynccontextmanager
    async def _scratch(self) -> AsyncIterator[Path]:
        """An empty directory, removed afterwards. A Failure that the disk is to blame for comes out as an OSError."""
        path = self._work_dir / uuid.uuid4().hex
        with ExitStack() as leases:
            try:
                await run_in_thread(self._lease, path.name, leases)
                path.mkdir(mode=0o700)
                yield path
            except Failure:
                if not path.exists():
                    raise OSError(errno.ENOENT, os.strerror(errno.ENOENT)) from None
                if self._space.shortfall(MIB):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
                raise
            finally:
                await run_in_thread(shutil.rmtree, path, ignore_errors=True)

    def _recover(self, error: OSError) -> bool:
        """Whether another attempt may succeed. How much room it needs is not known, so all that is unused goes."""
        return self._space.evict(float("inf")) if error.errno in _FULL else error.errno == errno.ENOENT

    async def _fetch(self, entry: Path, download: Download) -> None:
        if failed := self._failures.get(entry.name):
            raise failed.with_traceback(None)
        if entry.exists():
            return
        try:
            with self._fetches.counting(download.kind):
                if not (download.update and await self._try_update(entry, download)):
                    self._damaged_series.discard(_series_of(entry))
                    await self.in_scratch(partial(self._build, entry, download))
        except Failure as failure:
            self._failures[entry.name] = failure
            raise

    async def _build(self, entry: Path, download: Download, scratch: Path) -> None:
        tree, work_dir = scratch / "entry" / uuid.uuid4().hex, scratch / "work"
        for directory in (tree.parent, work_dir):
            directory.mkdir()
        contents = await download.fill(tree, work_dir)
        if download.update:
            (work_dir / KEPT_DIRECTORY).rename(tree.parent / KEPT_DIRECTORY)
        await run_in_thread(self._checksum_and_publish, tree, contents, entry)

    def _checksum_and_publish(self, tree: Path, contents: DirectoryContents, entry: Path) -> None:
        self._publish(tree.parent, Checksums.apply(tree, contents), size_of(tree.parent), entry)

    async def _try_update(self, entry: Path, download: Download) -> bool:
        """Make the entry from another of its series. False if there is none, or if that does not work."""
        series = _series_of(entry)
        async with self._updating.setdefault(series, asyncio.Lock()):
            if series in self._damaged_series or not (earlier := await run_in_thread(self._best_base, series)):
                return False
            try:
                async with self._scratch() as scratch:
                    return await self._update(earlier, entry, download, scratch)
            except (CacheCorrupted, OSError) as error:
                log.info("the cache's copy %s cannot be updated: %s", earlier, error)
                return False

    def _best_base(self, series: str) -> Path | None:
        """The last used entry of the series that nobody uses now, or else the last used."""
        entries = [entry for entry, _ in self._space.by_last_use(f"{series}-*")][::-1]
        return next((entry for entry in entries if not self._leases.is_held(entry.name)), next(iter(entries), None))

    async def _update(self, earlier: Path, entry: Path, download: Download, scratch: Path) -> bool:
        assert download.update
        await run_in_thread(link_copy, earlier / KEPT_DIRECTORY, scratch / "work" / KEPT_DIRECTORY)
        if (change := await download.update(scratch / "written", scratch / "work")) is None:
            return False
        changed = await run_in_thread(self._apply_and_publish, earlier, change, scratch, entry)
        if known := self._path_digests.get(earlier.name):
            self._path_digests.setdefault(entry.name, PathDigests()).learn(known.without(changed))
        return True

    def _apply_and_publish(self, earlier: Path, change: ContentChange, scratch: Path, entry: Path) -> set[str]:
        """Make the entry from an earlier one and a change, and return the names that have changed."""
        staged = scratch / "entry"
        if self._leases.is_held(earlier.name):
            link_copy(earlier, staged)
        else:
            earlier.rename(staged)
        if (checksums := Checksums.load(staged / _CHECKSUMS_FILE)) is None:
            raise CacheCorrupted(_CHECKSUMS_FILE)
        tree, kept = staged / checksums.directory, staged / KEPT_DIRECTORY
        size = recorded_size(staged) - size_of(kept) - size_of_files(tree, [*change.removed, *change.written])
        updated = apply_change(tree, checksums, change, scratch / "written")
        shutil.rmtree(kept)
        (scratch / "work" / KEPT_DIRECTORY).rename(kept)
        self._publish(staged, updated.checksums, size + size_of(kept) + size_of_files(tree, change.written), entry)
        return updated.changed

    def _publish(self, staged: Path, checksums: Checksums, size: int, entry: Path) -> None:
        for name in (_CHECKSUMS_FILE, SIZE_FILE):
            (staged / name).unlink(missing_ok=True)  # It may be a hard link to another entry's.
        checksums.save(staged / _CHECKSUMS_FILE)
        (staged / SIZE_FILE).write_text(str(size))
        try:
            staged.rename(entry)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # Another process was quicker.
                raise
        self._space.trim_to_limit()

    def _discard_copy(self, entry: Path, checksums: Checksums | None) -> bool:
        """Remove a damaged entry, unless someone who found the same damage has replaced it."""
        with self._discarding:
            present = Checksums.load(entry / _CHECKSUMS_FILE)
            if not entry.exists() or (present and not (checksums and checksums.directory == present.directory)):
                return False
            aside = self._space.set_aside(entry)
        shutil.rmtree(aside, ignore_errors=True)
        return True

    @contextmanager
    def _translate_disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "Give --cache-dir a larger volume." if error.errno in _FULL else "Check --cache-dir."
            raise unavailable(self._root, f"cannot use the cache: {error.strerror}. {advice}") from None


def _hash(*key: str) -> str:
    return hashlib.sha256(canonical_json(key)).hexdigest()[:40]


def _series_of(entry: Path) -> str:
    return entry.name.partition("-")[0]


def _read_subject(entry: Path) -> str:
    try:
        return (entry / KEPT_DIRECTORY / SUBJECT_FILE).read_text("utf-8", "replace")
    except OSError:
        return ""


def _forget_at(_: str, failure: Failure, now: float) -> float:
    return now + (FAILURE_SECONDS if failure.retry else _REFUSAL_SECONDS)
