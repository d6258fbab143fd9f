"""Charts in a classic Helm repository: an index, and the archives that it points to."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from trimtab.model.api.source_spec import ChartSource
from trimtab.model.limits import MIB
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources import versions
from trimtab.sources.errors import list_some, unavailable
from trimtab.sources.helm.index import IndexedChart, IndexEntry, read_index
from trimtab.sources.oci.repository import OciResolver
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.remote.transfer import HttpSite
from trimtab.sources.resolved import Download, ResolvedSource
from trimtab.sources.signatures import MAX_SIGNATURE_BYTES, Provenance, Signature
from trimtab.sources.unpacked import archive
from trimtab.sources.unpacked.integrity import DirectoryContents

if TYPE_CHECKING:
    from trimtab.sources.remote.http import HttpResponse

_SHA256 = re.compile(r"(?:sha256:)?([0-9a-f]{64})")


@dataclass(frozen=True)
class _RepositoryIndex:
    """What one poll of a repository's index found."""

    digest: str
    charts: dict[str, IndexedChart] = field(compare=False)
    etag: str | None = field(compare=False)


class HelmRepositoryResolver:
    """Resolves a `chart` source to an archive in a Helm repository."""

    def __init__(self, source: ChartSource, credentials: Credentials, remote: FetchContext) -> None:
        address = Address.from_spec(source.repo, "http", "https")
        remote.allowed.check(address)
        self._source, self._remote = source, remote
        self._credentials = credentials.with_url_fallback(address)
        self._site = HttpSite(replace(address.child(""), user="", password=""), credentials.ca)
        self._subject = f"chart {source.name} in {address}"
        self.poll_key = (self._site.base, self._credentials)

    async def resolve(self, max_age: float) -> ResolvedSource:
        look = partial(self._remote.cache.in_scratch, self._read_index)
        index = await self._remote.polls.get(self.poll_key, "index", look, max_age, kind="helm")
        version, release = self._pick(index.value)
        if release.url.startswith("oci://"):
            resolved = await self._oci_resolver(release.url, version).resolve(max_age)
            return replace(resolved, version=version, checked_at=min(index.at, resolved.checked_at))
        address = self._address_of(release)
        digest = await self._digest_of(release, max_age)
        key = (self._site.base.url, str(address), self._credentials.fingerprint, digest)
        download = Download(key, partial(self._fill, address, version, digest), kind="helm")
        signatures = partial(self._provenance, address, version, digest)
        return ResolvedSource(version, digest, index.at, True, download, packaged=True, signatures=signatures)

    def last_polled_version(self) -> object:
        version, release = self._pick(self._remote.polls.latest(self.poll_key, "index"))
        return version, release.digest or self._remote.polls.latest(self.poll_key, release.url)

    def _pick(self, index: _RepositoryIndex | None) -> tuple[str, IndexEntry]:
        charts, constraint = index.charts if index else {}, self._source.version
        if not (chart := charts.get(self._source.name)):
            raise unavailable(self._subject, f"the repository has no such chart. It has: {list_some(sorted(charts))}.")
        if version := chart.versions.pick(constraint):
            return version, chart.releases[version]
        versions.validate_range(constraint or "*")
        offered = list_some(chart.versions.names())
        raise unavailable(self._subject, f"no version matches {constraint or '*'}. Versions: {offered}.")

    def _address_of(self, release: IndexEntry) -> Address:
        """The archive's address. As in Helm, a relative URL gets the repository's query, which may be a signature."""
        base = self._site.base
        address = base.resolve_reference(release.url)
        if not address.is_within(base):
            self._remote.allowed.check(address, reached_from=base)
        return replace(address, query=base.query) if base.query and "://" not in release.url else address

    def _oci_resolver(self, url: str, version: str) -> OciResolver:
        """The resolver for an entry that points into a registry. The repository's password is not for that."""
        repo, _, name = url.rpartition("/")
        name, _, tag = name.partition(":")
        if not name or not repo.removeprefix("oci:/").strip("/"):
            raise unavailable(self._subject, "the index gives an oci:// URL that names no chart")
        pinned, insecure = self._source.digest, self._source.insecure
        source = ChartSource(repo=repo, name=name, version=tag or version, digest=pinned, insecure=insecure)
        credentials = Credentials(registries=self._credentials.registries, ca=self._credentials.ca)
        return OciResolver.of_chart(source, credentials, self._remote)

    async def _digest_of(self, release: IndexEntry, max_age: float) -> str:
        if given := _SHA256.fullmatch(self._source.digest or release.digest.lower()):
            return f"sha256:{given[1]}"
        # Without a digest in the index, the archive itself has to be polled.
        measure = partial(self._download_digest, self._address_of(release))
        return (await self._remote.polls.get(self.poll_key, release.url, measure, max_age)).value

    async def _download_digest(self, address: Address) -> str:
        return await self._remote.cache.in_scratch(lambda work_dir: self._download(address, work_dir / "chart.tgz"))

    async def _read_index(self, work_dir: Path) -> _RepositoryIndex:
        known: _RepositoryIndex | None = self._remote.polls.latest(self.poll_key, "index")
        address = self._site.base.child("index.yaml")
        headers = {"Accept-Encoding": "gzip"} | ({"If-None-Match": known.etag} if known and known.etag else {})
        async with self._get(address, headers) as response:
            if known and response.status == 304:
                return known
            response.raise_for_status(self._site.base)
            digest, etag = await response.save(work_dir / "index"), response.headers.get("ETag")
        if known and known.digest == digest:
            return replace(known, etag=etag)
        large = (work_dir / "index").stat().st_size > MIB
        async with self._remote.slot("large index", 1) if large else nullcontext():
            return _RepositoryIndex(digest, await run_in_thread(read_index, work_dir / "index", address), etag)

    async def _provenance(self, chart: Address, version: str, digest: str) -> AsyncIterator[Signature]:
        """The provenance file beside the archive, if there is one."""
        async with self._get(replace(chart, path=f"{chart.path}.prov"), {}) as response:
            if response.status == 404:
                return
            response.raise_for_status(self._subject)
            content = await response.read(MAX_SIGNATURE_BYTES)
        yield Provenance(content, digest, self._source.name, version)

    async def _download(self, address: Address, path: Path) -> str:
        async with self._get(address, {}) as response:
            response.raise_for_status(self._subject)
            return await response.save(path)

    @asynccontextmanager
    async def _get(self, address: Address, headers: dict[str, str]) -> AsyncIterator["HttpResponse"]:
        """Send a GET with the login. A token that is rejected as a bearer token is offered as a password."""
        login = (await self._remote.logins.for_helm_repository(self._site.base, self._credentials).get()).login
        send = partial(self._remote.http.request, self._site, address, headers=headers)
        if login.bearer:
            async with send(authorization=login.bearer) as response:
                if response.status not in (400, 401, 403):
                    yield response
                    return
        async with send(authorization=login.basic) as response:
            yield response

    def _mismatch(self, version: str, found: str, expected: str) -> str:
        if self._source.digest:
            return f"has the digest {found}, but chart.digest is {expected}"
        return (
            f"has the digest {found}, but {expected} was expected. The repository's index may be at fault, "
            "as when a chart is packed again and not indexed again; Helm does not check. "
            f"If you trust this archive, set chart.version to {version} and chart.digest to {found}."
        )

    async def _fill(self, address: Address, version: str, digest: str, into: Path, work_dir: Path) -> DirectoryContents:
        if (found := await self._download(address, work_dir / "chart.tgz")) != digest:
            self._remote.polls.expire(self.poll_key, "index")
            raise unavailable(self._subject, f"{address} {self._mismatch(version, found, digest)}")
        return await run_in_thread(
            archive.unpack_chart, work_dir / "chart.tgz", into, self._remote.limits, subject=str(address)
        )
