"""Git repositories: from a ref to a commit by one listing that all refs share, and from a commit to its files."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from trimtab.model.api.source_spec import GitSource
from trimtab.model.derived.git_refs import commit_named_by
from trimtab.model.limits import KIB, MIB, Limits
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources import versions
from trimtab.sources.cache.polls import PollResult
from trimtab.sources.cache.space import size_of
from trimtab.sources.errors import invalid_content, invalid_spec, list_some, unavailable
from trimtab.sources.git.export import export_commit, init_bare_repository, run_locally
from trimtab.sources.git.kept_repository import CheckedOut, KeptRepository, parse_changes
from trimtab.sources.git.program import DiskQuota, GitError, GitProgram
from trimtab.sources.git.refs import GitRefs, read_refs
from trimtab.sources.git.signatures import GitSignatures
from trimtab.sources.git.transport import ALL_REFS, FETCH, GitTransport, explain_git_error
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.remote.transfer import download_too_large
from trimtab.sources.resolved import KEPT_DIRECTORY, ContentChange, Download, ResolvedSource
from trimtab.sources.unpacked import archive
from trimtab.sources.unpacked.integrity import DirectoryContents

_NO_REF = re.compile(r"^-|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{")
_LISTING_MIB = 32


async def _record_commit(git: GitProgram, checked_out: CheckedOut, limits: Limits, subject: str) -> None:
    """Note in the repository which commit's files have been written out."""
    await run_locally(git, limits, subject, "log", "-1", "--format=%B", checked_out.commit, "--", output="message")
    with (git.work / "message").open("rb") as message:
        KeptRepository(git.work / KEPT_DIRECTORY).record(checked_out, message.read(4 * KIB))


class GitRepository:
    """One remote repository, with the credentials to reach it."""

    def __init__(self, url: str, credentials: Credentials, remote: FetchContext) -> None:
        address = Address.from_spec(url, "https", "http", "ssh")
        if address.query:
            raise invalid_spec(address, "a Git URL takes no query. Use the fields ref and path.")
        remote.allowed.check(address)
        if address.scheme != "ssh":
            credentials, address = credentials.with_url_fallback(address), replace(address, user="", password="")
        self.address, self.credentials, self.remote = address, credentials, remote
        self.poll_key = ("git", address, credentials)

    async def refs(self, max_age: float) -> PollResult[GitRefs]:
        look = partial(self.remote.cache.in_scratch, self._list)
        return await self.remote.polls.get(self.poll_key, "refs", look, max_age, kind="git")

    async def check_out(self, commit: str, into: Path, work_dir: Path) -> DirectoryContents:
        """Fetch a commit, and write out all of its files."""
        limits, subject = self.remote.limits, f"{self.address} at {commit[:12]}"
        async with self._connect(work_dir) as (git, transport):
            await init_bare_repository(git, commit, limits, subject)
            await self._fetch(transport, commit, work_dir)
            contents = await export_commit(git, commit, into, limits, subject)
            files, size = len(contents.files) + len(contents.links), (work_dir / "output").stat().st_size
            await _record_commit(git, CheckedOut(commit, files, size), limits, subject)
        return contents

    async def update(self, commit: str, into: Path, work_dir: Path) -> ContentChange | None:
        """Fetch what the kept repository lacks of a commit, and write out the files that differ from its last one.

        None if `check_out` has to do the work. That also reports any error of git's, which may come from damage here.
        """
        kept = KeptRepository(work_dir / KEPT_DIRECTORY)
        if (last := kept.checked_out) is None:
            return None
        async with self._connect(work_dir) as (git, transport):
            try:
                if not kept.has(commit):
                    await self._fetch(transport, commit, work_dir)
                return await self._export_change(git, last, commit, into)
            except GitError:
                return None

    async def _export_change(self, git: GitProgram, last: CheckedOut, commit: str, into: Path) -> ContentChange | None:
        limits, subject, output = self.remote.limits, f"{self.address} at {commit[:12]}", git.work / "output"
        local = partial(run_locally, git, limits, subject)
        await local("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", last.commit, commit, "--")
        if (changes := parse_changes(output.read_bytes())) is None:
            return None
        written, size = {}, last.size
        if changes.written:
            await local("--literal-pathspecs", "archive", "--format=tar", commit, "--", *changes.written)
            written = (await run_in_thread(archive.unpack, output, into, limits, subject=subject)).files
            size += output.stat().st_size
        files = last.files + changes.added - len(changes.removed)
        if written.keys() != set(changes.written) or files > limits.files or size > limits.unpacked_mib * MIB:
            return None
        await _record_commit(git, CheckedOut(commit, files, size), limits, subject)
        return ContentChange(written, changes.removed)

    async def _fetch(self, transport: GitTransport, commit: str, work_dir: Path) -> None:
        limits, repository = self.remote.limits, work_dir / KEPT_DIRECTORY
        quota = DiskQuota(
            repository, size_of(repository) + limits.download_mib * MIB, download_too_large(self.address, limits)
        )
        try:
            await transport.run([*FETCH, "--depth=1"], [commit], quota, work_dir / "output")
        except GitError as error:
            if error.is_unknown_object:
                raise unavailable(self.address, f"has no commit {commit}") from None
            if not error.needs_whole_refs:
                raise
            await transport.run(FETCH, ALL_REFS, quota, work_dir / "output")

    async def _list(self, work_dir: Path) -> GitRefs:
        async with self._connect(work_dir) as (_, transport):
            too_many = invalid_content(
                self.address, f"its list of refs is larger than {_LISTING_MIB} MiB, which is the limit"
            )
            await transport.run(
                ["ls-remote"], [], DiskQuota(work_dir, _LISTING_MIB * MIB, too_many), work_dir / "output"
            )
            return await run_in_thread(read_refs, work_dir / "output")

    @asynccontextmanager
    async def _connect(self, work_dir: Path) -> AsyncIterator[tuple[GitProgram, GitTransport]]:
        git = GitProgram(work_dir, str(self.address), self.remote.timeout)
        try:
            yield git, GitTransport(self.address, self.credentials, self.remote, git)
        except GitError as error:
            raise unavailable(self.address, explain_git_error(error)) from None


class GitResolver:
    """Resolves one `git` source to a commit."""

    def __init__(self, source: GitSource, credentials: Credentials, remote: FetchContext) -> None:
        self._repository, self._ref = GitRepository(source.url, credentials, remote), source.ref
        self._given_tag_object = source.verify.tag_object if source.verify else None
        self.poll_key = self._repository.poll_key
        if source.ref and _NO_REF.search(source.ref) and not versions.is_range(source.ref):
            what = "could be read as a flag" if source.ref[0] == "-" else "is no branch, tag, commit or version range"
            raise invalid_spec(self._repository.address, f"the ref {source.ref[:140]!r} {what}")

    async def resolve(self, max_age: float) -> ResolvedSource:
        if commit := commit_named_by(self._ref):
            return self._resolved(commit, None, self._given_tag_object, time.monotonic(), mutable=False)
        refs = await self._repository.refs(max_age)
        if not (picked := refs.value.pick(self._ref)):
            raise unavailable(self._repository.address, self._explain_unknown_ref(refs.value))
        tag, commit = picked
        return self._resolved(commit, tag, refs.value.tag_objects.get(f"refs/tags/{tag or ''}"), refs.at, mutable=True)

    def last_polled_version(self) -> object:
        refs: GitRefs | None = self._repository.remote.polls.latest(self.poll_key, "refs")
        return refs and refs.pick(self._ref)

    def _resolved(
        self, commit: str, tag: str | None, tag_object: str | None, checked_at: float, *, mutable: bool
    ) -> ResolvedSource:
        repository = self._repository
        signed = GitSignatures(repository.address, repository.credentials, repository.remote, commit, tag_object, tag)
        return ResolvedSource(
            tag, commit, checked_at, mutable, self._download(commit), signatures=signed.fetch, tag_object=tag_object
        )

    def _download(self, commit: str) -> Download:
        repository = self._repository
        key = ("git", repository.address.url, repository.credentials.fingerprint, commit)
        return Download(key, partial(repository.check_out, commit), partial(repository.update, commit), kind="git")

    def _explain_unknown_ref(self, refs: GitRefs) -> str:
        hint = " A commit must be given in full." if re.fullmatch("[0-9a-fA-F]{7,}", self._ref or "") else ""
        branches, tags = refs.names("refs/heads/"), refs.tags.names() or refs.names("refs/tags/")
        return f"no ref matches {self._ref or 'HEAD'}. Branches: {list_some(branches)}. Tags: {list_some(tags)}.{hint}"
