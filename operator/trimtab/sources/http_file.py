"""A single file at an `http(s)://` URL, as a source whose directory holds just that file."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from trimtab.model.api.source_spec import FileSource
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.errors import unavailable
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.remote.transfer import HttpSite
from trimtab.sources.resolved import Download, ResolvedSource
from trimtab.sources.unpacked import archive
from trimtab.sources.unpacked.integrity import DirectoryContents

FILE_NAME = "file"
"""The file's name in the source's directory."""


@dataclass(frozen=True)
class _FileVersion:
    """What one poll found."""

    digest: str
    etag: str | None = field(compare=False)


class HttpFileResolver:
    """Polls a file by its ETag, or else by downloading it."""

    def __init__(self, source: FileSource, credentials: Credentials, remote: FetchContext) -> None:
        address = Address.from_spec(source.url, "http", "https")
        remote.allowed.check(address)
        self._remote, self._credentials = remote, credentials.with_url_fallback(address)
        self._address = replace(address, user="", password="")
        self.poll_key = ("file", self._address, self._credentials)

    async def resolve(self, max_age: float) -> ResolvedSource:
        poll = partial(self._remote.cache.in_scratch, self._poll)
        answer = await self._remote.polls.get(self.poll_key, "file", poll, max_age, kind="file")
        digest = answer.value.digest
        return ResolvedSource(None, digest, answer.at, True, Download(self._key(digest), partial(self._fill, digest)))

    def last_polled_version(self) -> object:
        return self._remote.polls.latest(self.poll_key, "file")

    def _key(self, digest: str) -> tuple[str, ...]:
        return "file", self._address.url, self._credentials.fingerprint, digest

    async def _poll(self, work_dir: Path) -> _FileVersion:
        """Ask for the file. What is downloaded goes into the cache, so that a render does not download it again."""
        file = work_dir / FILE_NAME
        version = await self._download(file, self._remote.polls.latest(self.poll_key, "file"))
        if file.exists():
            download = Download(self._key(version.digest), lambda into, _: run_in_thread(self._copy, file, into))
            async with self._remote.cache.open(download, set()):
                pass
        return version

    async def _fill(self, digest: str, into: Path, work_dir: Path) -> DirectoryContents:
        if (await self._download(work_dir / FILE_NAME, None)).digest != digest:
            self._remote.polls.expire(self.poll_key, "file")
            raise unavailable(self._address, "has changed since it was last checked")
        return await run_in_thread(self._copy, work_dir / FILE_NAME, into)

    def _copy(self, file: Path, into: Path) -> DirectoryContents:
        writer = archive.DirectoryWriter(into, self._remote.limits, str(self._address))
        writer.add_file(FILE_NAME, file)
        return writer.finish()

    async def _download(self, file: Path, known: _FileVersion | None) -> _FileVersion:
        """Write the file, unless the server says that it is still the known one."""
        headers = {"Accept-Encoding": "gzip"} | ({"If-None-Match": known.etag} if known and known.etag else {})
        site = HttpSite(self._address, self._credentials.ca)
        login = (await self._remote.logins.for_git(self._address, self._credentials).get()).login
        # Hosts disagree on how a token is sent, and some answer 404 to the wrong way.
        logins = [each for each in (login.bearer, login.basic) if each]
        while True:
            authorization = logins.pop(0) if logins else None
            async with self._remote.http.request(
                site, self._address, authorization=authorization, headers=headers
            ) as response:
                if known and response.status == 304:
                    return known
                if not (logins and response.status in (400, 401, 403, 404)):
                    response.raise_for_status("")
                    return _FileVersion(await response.save(file), response.headers.get("ETag"))
