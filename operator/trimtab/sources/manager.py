"""The entry point to all sources."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from trimtab.model.api.source_spec import EMBEDDED, AnySource, ChartSource, FileSource, GitSource, OciSource
from trimtab.model.derived.git_refs import is_commit, normalise_url
from trimtab.model.errors import Failure
from trimtab.model.limits import CACHE_MIB, MIB, Limits
from trimtab.sources.cache.disk import DiskCache
from trimtab.sources.cache.path_digests import PathDigests
from trimtab.sources.cache.polls import PollCache
from trimtab.sources.cache.repeated_polls import RepeatedPolls
from trimtab.sources.fetch_counts import FetchCounts
from trimtab.sources.git.repository import GitRepository, GitResolver
from trimtab.sources.git.submodules import with_submodules
from trimtab.sources.git.working_copy import WorkingCopy
from trimtab.sources.helm.embedded import EmbeddedChartResolver
from trimtab.sources.helm.repository import HelmRepositoryResolver
from trimtab.sources.http_file import HttpFileResolver
from trimtab.sources.oci.repository import OciRepository, OciResolver
from trimtab.sources.remote.allow_list import AllowList
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.remote.logins import LoginSettings
from trimtab.sources.resolved import Download, ResolvedSource, SourceResolver
from trimtab.sources.unpacked.integrity import Reads


class SourceManager:
    """Resolves a source to a digest, opens that digest, and says when it moves. There is one for the process."""

    def __init__(
        self,
        *,
        cache_dir: Path,
        charts_dir: Path | None = None,
        allowed: Sequence[str] = (),
        limits: Limits = Limits(),  # noqa: B008 (frozen)
        working_copies: Mapping[str, Path] = {},
        track_working_copies: bool = False,
        timeout: float = 30.0,
        cache_mib: int = CACHE_MIB,
        logins: LoginSettings = LoginSettings(),  # noqa: B008 (frozen)
    ) -> None:
        """`timeout` is how many seconds a server may stay silent. For `track_working_copies`, see `WorkingCopy`."""
        self._charts_dir = charts_dir
        self._working_copies = {
            normalise_url(url): WorkingCopy(url, directory, limits, track_contents=track_working_copies)
            for url, directory in working_copies.items()
        }
        self.fetches = FetchCounts()
        self._cache = DiskCache(cache_dir / "sources", cache_mib * MIB, self.fetches)
        self._polls = PollCache(self.fetches)
        self._repeated = RepeatedPolls()
        self._remote = FetchContext(self._polls, self._cache, AllowList(allowed), limits, timeout, logins)
        self.uses_local_logins = logins.local

    @property
    def remote(self) -> FetchContext:
        """The connections, logins and allow-list, for clients of the servers' other APIs."""
        return self._remote

    async def resolve(self, source: AnySource, credentials: Credentials, *, max_age: float) -> ResolvedSource:
        """What the source points at, by a poll that is at most `max_age` seconds old."""
        resolved = await self._resolve_locally(source) or await self._resolver_for(source, credentials).resolve(max_age)
        if isinstance(source, GitSource) and source.submodules and isinstance(resolved.content, Download):
            return replace(resolved, content=with_submodules(resolved.content, source.url, credentials, self._remote))
        return resolved

    def open(self, resolved: ResolvedSource, reads: Reads | None = None) -> AbstractAsyncContextManager[Path]:
        """The root of the repository, artifact or chart. It is shared, so write nothing there.

        Trust what was read only after leaving, which raises `CacheCorrupted` if it was not what the digest says.
        To check no more than that, and not the whole source, add each path to `reads` as it is read.
        """
        content = resolved.content
        return nullcontext(content) if isinstance(content, Path) else self._cache.open(content, reads)

    async def path_digests(self, resolved: ResolvedSource, paths: Collection[str]) -> PathDigests | None:
        """The digests of a commit's paths, these among them. None for a source that is no commit."""
        content = resolved.content
        if isinstance(content, Path):
            own = next((each for each in self._working_copies.values() if each.is_stand_in(resolved.digest)), None)
            return await own.path_digests(paths) if own else None
        if not is_commit(resolved.digest):
            return None
        return await self._cache.path_digests(content, paths)

    def subscribe(
        self, source: AnySource, credentials: Credentials, on_change: Callable[[], None]
    ) -> Callable[[], None]:
        """Call `on_change` when anyone's poll finds that the source moved, until the result is called."""
        try:
            resolver = self._resolver_for(source, credentials)
        except Failure:
            return lambda: None  # `resolve` says what is wrong with it.
        return self._polls.subscribe(resolver, _name_of(source), on_change)

    def poll_every(
        self,
        interval: float,
        source: AnySource,
        credentials: Credentials,
        seen: ResolvedSource,
        on_change: Callable[[], None],
    ) -> Callable[[], None]:
        """Poll until the result is called, or until `on_change` is: when a poll finds anything but `seen`, or fails."""

        async def resolve(max_age: float) -> ResolvedSource:
            return await self.resolve(source, credentials, max_age=max_age)

        return self._repeated.subscribe((_name_of(source), credentials), resolve, interval, seen, on_change)

    def working_copy(self, url: str) -> WorkingCopy | None:
        """The directory that `--source` has put in the place of this Git URL."""
        return self._working_copies.get(normalise_url(url))

    def is_stand_in_commit(self, commit: object) -> bool:
        """Whether this is what a working copy's files give for a commit."""
        return any(each.is_stand_in(commit) for each in self._working_copies.values())

    async def needs_server(self, source: AnySource) -> bool:
        """Whether the source has to be fetched. It need not if a working copy has it."""
        return await self._resolve_locally(source) is None

    async def git_refs(self, url: str, credentials: Credentials, *, max_age: float) -> dict[str, str]:
        """Every `refs/…` name with its commit."""
        refs = await GitRepository(url, credentials, self._remote).refs(max_age)
        return dict(refs.value.commits)

    async def oci_tags(self, url: str, credentials: Credentials, *, insecure: bool, max_age: float) -> list[str]:
        """Every tag, the newest version first."""
        tags = await OciRepository.at(url, credentials, insecure, self._remote).tags(max_age)
        return list(tags.value.names)

    async def close(self) -> None:
        await self._repeated.close()
        await self._polls.close()
        await self._cache.close()
        await self._remote.close()

    async def _resolve_locally(self, source: AnySource) -> ResolvedSource | None:
        if isinstance(source, GitSource) and self._working_copies and (copy := self.working_copy(source.url)):
            return await copy.resolve(source.ref)
        return None

    def _resolver_for(self, source: AnySource, credentials: Credentials) -> SourceResolver:
        match source:
            case GitSource():
                return GitResolver(source, credentials, self._remote)
            case FileSource():
                return HttpFileResolver(source, credentials, self._remote)
            case OciSource():
                return OciResolver.of_artifact(source, credentials, self._remote)
            case ChartSource() if source.repo == EMBEDDED:
                return EmbeddedChartResolver(source, self._charts_dir, self._polls, self._remote.limits)
            case ChartSource() if source.repo.startswith("oci://"):
                return OciResolver.of_chart(source, credentials, self._remote)
            case _:
                return HelmRepositoryResolver(source, credentials, self._remote)


def _name_of(source: AnySource) -> str:
    """What tells a source from others. All directories of a repository move together."""
    return source.model_dump_json(exclude={"path", "secret_ref"})
