"""`--source URL=DIR`: a directory in the place of a Git repository."""

import asyncio
import hashlib
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from trimtab.model.derived.git_refs import commit_named_by, is_commit, normalise_url
from trimtab.model.limits import Limits
from trimtab.sources import versions
from trimtab.sources.cache.path_digests import PathDigests
from trimtab.sources.errors import invalid_content
from trimtab.sources.git.history import GitHistory, unignored_files
from trimtab.sources.resolved import ResolvedSource
from trimtab.sources.unpacked.integrity import CacheCorrupted

_HALF_A_COMMIT = 20


class WorkingCopy:
    """A directory whose files stand for the ref that the root follows, and whose Git history may hold other refs.

    Until `follow` names that ref, the files stand for every ref that the history does not show to be a release.
    """

    def __init__(self, url: str, directory: Path, limits: Limits, *, track_contents: bool) -> None:
        """With `track_contents` the stand-in commit changes with the files, so that what is stored counts as old."""
        self._url, self._directory, self._limits = normalise_url(url), directory.resolve(), limits
        self._track_contents = track_contents
        self._url_digest = hashlib.sha256(self._url.encode()).hexdigest()
        self._followed: set[str] = set()
        self._answers: dict[str | None, bool] = {}
        self._has_files: dict[str, bool] = {}

    def follow(self, refs: Collection[str | None], *, of_roots: bool) -> bool:
        """Choose what the files stand for, among the refs of the highest Instances that read the repository.

        A branch goes before a release, and only a root's release counts at all. Returns whether a ref that has been
        resolved would now come from another place.
        """
        names, history = {self._name(ref) for ref in refs}, self._history
        branches = {name for name in names if not self._is_release(name)}
        preferred = (history.checked_out_branch if history else None, self._name(None))
        best = next(({name} for name in preferred if name in branches), branches)
        self._followed = best or (names if of_roots else set())
        answers, self._answers = self._answers, {}
        return any(self._stands_for(ref) != answer for ref, answer in answers.items())

    def is_stand_in(self, commit: object) -> bool:
        """Whether this is a commit that the files are given, now or in an earlier run."""
        return isinstance(commit, str) and is_commit(commit) and commit.startswith(self._url_digest[:_HALF_A_COMMIT])

    async def resolve(self, ref: str | None) -> ResolvedSource | None:
        """The files or a commit of the history. None means that only the server has this ref."""
        if not self._directory.is_dir():
            raise invalid_content(self._directory, "is no directory. Check --source.")
        self._answers[ref] = self._stands_for(ref)
        if self._answers[ref]:
            commit = await asyncio.to_thread(lambda: self._commit)
            return ResolvedSource(None, commit, time.monotonic(), False, self._directory)
        if not (history := self._history):
            return None
        if not (picked := (None, named) if (named := commit_named_by(ref)) else history.refs.pick(ref)):
            return None
        tag, commit = picked
        if commit not in self._has_files:
            self._has_files[commit] = await asyncio.to_thread(history.has_files_of, commit)
        if not self._has_files[commit]:
            return None
        return ResolvedSource(tag, commit, time.monotonic(), False, history.download(commit, self._limits))

    async def path_digests(self, paths: Collection[str]) -> PathDigests | None:
        """The digests of these paths among the files, to compare with a commit's. None if one cannot be read."""
        found = PathDigests()
        try:
            await asyncio.to_thread(found.read, self._directory, paths, set())
        except CacheCorrupted:
            return None
        return found

    def _stands_for(self, ref: str | None) -> bool:
        if self.is_stand_in(commit_named_by(ref)):
            return True
        if self._followed:
            return self._name(ref) in self._followed
        return not (self._history and self._is_release(self._name(ref)))

    def _name(self, ref: str | None) -> str:
        """One name for all the spellings of a ref."""
        if not ref or ref == "HEAD":
            return (self._history and self._history.default_branch) or "main"
        return commit_named_by(ref) or ref.removeprefix("refs/heads/").removeprefix("refs/tags/")

    def _is_release(self, name: str) -> bool:
        """Whether it is a tag, a commit or a version range, which a commit to a branch does not change."""
        known = self._history.refs.commits if self._history else {}
        if f"refs/heads/{name}" in known:
            return False
        return f"refs/tags/{name}" in known or is_commit(name) or versions.is_range(name)

    @cached_property
    def _history(self) -> GitHistory | None:
        return GitHistory.read(self._directory, self._url)

    @cached_property
    def _commit(self) -> str:
        """The stand-in commit. The first half tells the URL, and the second the contents."""
        contents = _digest_of_files(self._directory) if self._track_contents else self._url_digest[_HALF_A_COMMIT:]
        return self._url_digest[:_HALF_A_COMMIT] + contents[:_HALF_A_COMMIT]


def _digest_of_files(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in _files_of(directory):
        with suppress(OSError):  # A render that needs the file will say what is wrong with it.
            if path.is_symlink():
                content = os.fsencode(path.readlink())
            elif path.is_file():
                with path.open("rb") as file:
                    content = hashlib.file_digest(file, "sha256").digest()
            else:
                continue
            digest.update(os.fsencode(path.relative_to(directory)) + b"\0" + content + b"\0")
    return digest.hexdigest()


def _files_of(directory: Path) -> Iterator[Path]:
    """The files below it in a fixed order, less what Git ignores or, outside a clone, what hidden directories hold."""
    tracked = unignored_files(directory)
    for path in sorted([directory / name for name in tracked] or directory.iterdir()):
        if path.is_symlink() or not path.is_dir():
            yield path
        elif tracked or not path.name.startswith("."):
            with suppress(OSError):
                yield from _files_of(path)
