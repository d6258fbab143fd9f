"""Fetches a commit and a tag as Git stores them, for the signatures in them."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from trimtab.model.derived.git_refs import hash_algorithm_of
from trimtab.model.limits import MIB
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.errors import invalid_content, unavailable
from trimtab.sources.git.program import DiskQuota, GitAccess, GitError, GitProgram
from trimtab.sources.git.transport import ALL_REFS, FETCH, GitTransport, explain_git_error
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.remote.transfer import download_too_large
from trimtab.sources.resolved import Download
from trimtab.sources.signatures import MAX_SIGNATURE_BYTES, GitObject, Signature
from trimtab.sources.unpacked import archive
from trimtab.sources.unpacked.integrity import DirectoryContents


@dataclass(frozen=True)
class GitSignatures:
    """A commit, and the annotated tag that led to it.

    The objects are cached, so that the nested Instances of one commit share a download. Each checks them for itself.
    """

    address: Address
    credentials: Credentials
    remote: FetchContext
    commit: str
    tag_object: str | None = None
    tag_name: str | None = None

    async def fetch(self) -> AsyncIterator[Signature]:
        if self.tag_object:
            yield GitObject(self.tag_object, await self._read("tag", self.tag_object), self.tag_name)
        yield GitObject(self.commit, await self._read("commit", self.commit))

    async def _read(self, kind: str, object_id: str) -> bytes:
        key = (f"git {kind}", self.address.url, self.credentials.fingerprint, object_id)
        async with self.remote.cache.open(Download(key, partial(self._download, kind, object_id))) as directory:
            return (directory / kind).read_bytes()

    async def _download(self, kind: str, object_id: str, into: Path, work_dir: Path) -> DirectoryContents:
        limits, output = self.remote.limits, work_dir / "output"
        git = GitProgram(work_dir, str(self.address), self.remote.timeout)
        quota = DiskQuota(work_dir, limits.download_mib * MIB, download_too_large(self.address, limits))
        local = partial(git.run, quota=quota, output=output, access=GitAccess())
        try:
            await local("init", "--bare", "--template=", f"--object-format={hash_algorithm_of(object_id)}")
            await self._fetch_object(GitTransport(self.address, self.credentials, self.remote, git), object_id, quota)
            await local("cat-file", kind, object_id)
        except GitError as error:
            raise unavailable(
                self.address, f"cannot fetch the {kind} {object_id}: {explain_git_error(error)}"
            ) from None
        if output.stat().st_size > MAX_SIGNATURE_BYTES:
            raise invalid_content(self.address, f"the {kind} {object_id} is too large to check its signature")
        tree = archive.DirectoryWriter(into, limits, str(self.address))
        await run_in_thread(tree.add_file, kind, output)
        return tree.finish()

    async def _fetch_object(self, transport: GitTransport, object_id: str, quota: DiskQuota) -> None:
        run = partial(transport.run, quota=quota, output=quota.directory / "output")
        try:
            # A server that knows filters then sends no files. Another one ignores it.
            await run([*FETCH, "--depth=1", "--filter=tree:0"], [object_id])
        except GitError as error:
            if not (error.needs_whole_refs or error.refuses_filter):
                raise
            await run([*FETCH, "--no-filter"], ALL_REFS)
