"""Resolves the tag, range or digest of a chart or artifact in an OCI registry to a manifest."""

import asyncio
import re
import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from trimtab.model.api.source_spec import ChartSource, OciSource
from trimtab.sources import versions
from trimtab.sources.cache.polls import PollResult
from trimtab.sources.errors import invalid_spec, list_some, unavailable
from trimtab.sources.oci.layers import OciPull
from trimtab.sources.oci.registry import DIGEST, RegistryClient
from trimtab.sources.oci.signatures import OciSignatures
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.resolved import Download, ResolvedSource

_REPOSITORY = re.compile(r"(/[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*)+")
_TAG = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,127}")


@dataclass(frozen=True)
class OciTags:
    """The tags of a repository, sorted so that a version range can pick one."""

    names: list[str]
    """The newest first."""
    by_version: dict[str, str] = field(compare=False)
    """Every tag, under its name with `+` for `_`: a tag cannot hold the `+` of a version."""
    releases: versions.VersionSet = field(compare=False)

    @classmethod
    def of(cls, listed: list[str]) -> Self:
        names = sorted(set(filter(_TAG.fullmatch, listed)), key=versions.newest_first)
        by_version = {name.replace("_", "+"): name for name in names}
        return cls(names, by_version, versions.VersionSet(filter(versions.is_complete, by_version)))

    def pick(self, ref: str | None) -> str | None:
        return self.by_version.get(ref or "") or self.by_version.get(self.releases.pick(ref) or "")


class OciRepository:
    """One repository of a registry, whose polls are shared by all who have the same credentials."""

    def __init__(self, address: Address, credentials: Credentials, insecure: bool, remote: FetchContext) -> None:
        self.address = replace(address, path=address.path.rstrip("/"), user="", password="")
        if not _REPOSITORY.fullmatch(self.address.path) or address.query:
            raise invalid_spec(
                address, "is no repository's name. Use lower case, and give a tag or digest in its own field."
            )
        self.credentials, self.remote = credentials.with_url_fallback(address), remote
        self.registry = RegistryClient(self.address, self.credentials, insecure, remote)

    @classmethod
    def at(cls, url: str, credentials: Credentials, insecure: bool, remote: FetchContext) -> Self:
        address = Address.from_spec(url, "oci")
        remote.allowed.check(address)
        return cls(address, credentials, insecure, remote)

    async def tags(self, max_age: float) -> PollResult[OciTags]:
        return await self.remote.polls.get(self.registry.poll_key, "tags", self._list, max_age, kind="oci")

    async def digest(self, tag: str, max_age: float) -> PollResult[str | None]:
        look = partial(self.registry.digest, tag)
        return await self.remote.polls.get(self.registry.poll_key, ("tag", tag), look, max_age, kind="oci")

    async def _list(self) -> OciTags:
        return await asyncio.to_thread(OciTags.of, await self.registry.tags())


class OciResolver:
    """Resolves one chart or artifact to its manifest's digest."""

    def __init__(self, repository: OciRepository, ref: str | None, *, is_chart: bool) -> None:
        self._repository, self._ref, self._is_chart = repository, ref, is_chart
        self.poll_key = repository.registry.poll_key

    @classmethod
    def of_artifact(cls, source: OciSource, credentials: Credentials, remote: FetchContext) -> Self:
        repository = OciRepository.at(source.url, credentials, source.insecure, remote)
        if not (DIGEST.fullmatch(source.ref) or _TAG.fullmatch(source.ref) or versions.is_range(source.ref)):
            raise invalid_spec(repository.address, f"{source.ref[:140]!r} is no tag, sha256 digest or version range")
        return cls(repository, source.ref, is_chart=False)

    @classmethod
    def of_chart(cls, source: ChartSource, credentials: Credentials, remote: FetchContext) -> Self:
        repo = Address.from_spec(source.repo, "oci")
        repository = OciRepository(repo.child(source.name), credentials, source.insecure, remote)
        if "/" in source.name or not remote.allowed.allows(repo):
            remote.allowed.check(repository.address)
        version = source.version and source.version.replace("_", "+")
        versions.validate_range(version or "*")
        return cls(repository, source.digest or version, is_chart=True)

    async def resolve(self, max_age: float) -> ResolvedSource:
        if self._ref and DIGEST.fullmatch(self._ref):
            return self._resolved(None, self._ref, time.monotonic())
        if tag := self._plain_tag():
            digest = await self._repository.digest(tag, max_age)
            if digest.value:
                return self._resolved(tag, digest.value, digest.at)
        tags = await self._repository.tags(max_age)
        if tag := tags.value.pick(self._ref):
            digest = await self._repository.digest(tag, max_age)
            if digest.value:
                return self._resolved(tag, digest.value, min(tags.at, digest.at))
        offered = list_some(tags.value.names)
        raise unavailable(self._repository.address, f"no tag matches {self._ref or '*'}. Tags: {offered}.")

    def last_polled_version(self) -> object:
        latest = partial(self._repository.remote.polls.latest, self.poll_key)
        tag = self._plain_tag()
        if not latest(("tag", tag)) and (tags := latest("tags")):
            tag = tags.pick(self._ref)
        return tag, latest(("tag", tag))

    def _plain_tag(self) -> str | None:
        """The tag that the ref most likely names. Asking for it at once spares listing them all."""
        ref = self._ref or "*"
        tag = ref.replace("+", "_")
        return tag if _TAG.fullmatch(tag) and (versions.is_complete(ref) or not versions.is_range(ref)) else None

    def _resolved(self, tag: str | None, digest: str, checked_at: float) -> ResolvedSource:
        repository = self._repository
        subject = f"{repository.address}:{tag}" if tag else f"{repository.address}@{digest}"
        pull = OciPull(repository.registry, digest, repository.remote.limits, subject)
        kind, fill = ("chart", pull.chart) if self._is_chart else ("artifact", pull.artifact)
        download = Download((kind, self.poll_key[0].url, repository.credentials.fingerprint, digest), fill, kind="oci")
        version = tag.replace("_", "+") if tag and self._is_chart else tag
        chart_name = repository.address.path.rpartition("/")[2] if self._is_chart else None
        signatures = OciSignatures(repository.registry, digest, subject, chart_name, version)
        return ResolvedSource(
            version, digest, checked_at, tag is not None, download, packaged=self._is_chart, signatures=signatures.fetch
        )
