"""The further sources of a render: whatever it fetches beside the Instance's own source.

Those are values files from other repositories, a kustomization's remote bases, remote files and charts, and a chart's
dependencies. Each is resolved by `FurtherSources.resolve`, which is therefore the one place that knows them all.
"""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from trimtab.model.api.source_spec import AnySource, ChartSource, FileSource, GitSource
from trimtab.model.api.status import FurtherSourceStatus
from trimtab.model.derived.git_refs import is_commit
from trimtab.model.errors import Failure, Reason
from trimtab.sources.errors import invalid_content
from trimtab.sources.manager import SourceManager
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.resolved import ResolvedSource
from trimtab.sources.unpacked.integrity import CacheCorrupted, Reads

MAX_FURTHER_SOURCES = 200


class Tracking(Enum):
    """How a change in a further source leads to a render."""

    DIGEST = auto()
    """It is polled, and another digest or commit is a changed input."""
    CONTENT = auto()
    """It is polled, and what is read from it is among the inputs."""
    NONE = auto()
    """It is resolved only when something else causes a render."""


@dataclass(frozen=True)
class FurtherSource:
    """A source that a file or a field names, with the credentials to reach it."""

    source: AnySource
    credentials: Credentials
    named_by: str
    """The file and line, or the field."""
    tracking: Tracking = Tracking.DIGEST

    @property
    def pinned(self) -> bool:
        """Whether it is named by digest or commit, so that what names it also fixes its content."""
        match self.source:
            case ChartSource():
                return self.source.digest is not None
            case GitSource():
                return is_commit(self.source.ref or "")
        return False

    @property
    def url(self) -> str:
        """Its URL for messages and the status, with no password or query."""
        return re.sub(r"(?<=://)[^/]*@", "", url_of(self.source), count=1).partition("?")[0]

    def status(self, digest: str) -> FurtherSourceStatus:
        source = self.source
        return FurtherSourceStatus(
            kind="chart" if isinstance(source, ChartSource) else "file" if isinstance(source, FileSource) else "git",
            url=self.url,
            name=getattr(source, "name", None),
            ref=source.digest or source.version if isinstance(source, ChartSource) else getattr(source, "ref", None),
            digest=digest,
            pinned=self.pinned,
            authenticated=self.credentials != Credentials() or None,
        )


@dataclass
class FurtherSources:
    """Resolves and opens the further sources of one check of an Instance's inputs, and records them.

    Each is resolved once, so all the renders of that check see the same content.
    """

    manager: SourceManager
    max_age: float = 0
    """How many seconds old a poll may be."""
    own_source: AnySource | None = None
    own_credentials: Credentials = field(default_factory=Credentials)
    used: dict[str, tuple[FurtherSource, ResolvedSource]] = field(default_factory=dict, init=False)
    """What has been resolved for the inputs or for a render."""
    _answers: dict[tuple[str, Credentials], ResolvedSource | Failure] = field(default_factory=dict, init=False)
    _polled: list[tuple[FurtherSource, ResolvedSource]] = field(default_factory=list, init=False)

    async def resolve(self, further: FurtherSource) -> ResolvedSource:
        """What the source points at. A Failure says what names the source."""
        self._refuse_unpinned(further)
        key = f"{further.tracking} {further.source.model_dump_json()} {further.credentials.fingerprint}"
        if key not in self.used and len(self.used) >= MAX_FURTHER_SOURCES:
            message = f"the render fetches more than {MAX_FURTHER_SOURCES} further sources, which is the limit"
            raise invalid_content(further.named_by, message)
        with _failing_as(further.named_by):
            resolved = await self._resolve_once(further)
        self.used.setdefault(key, (further, resolved))
        return resolved

    @asynccontextmanager
    async def open(
        self, further: FurtherSource, reads: Reads | None = None
    ) -> AsyncIterator[tuple[ResolvedSource, Path]]:
        """Resolve the source, and open it as `SourceManager.open` does."""
        resolved = await self.resolve(further)
        async with AsyncExitStack() as stack:
            with _failing_as(further.named_by):
                root = await stack.enter_async_context(self.manager.open(resolved, reads))
            yield resolved, root

    def forget(self, further: FurtherSource) -> None:
        """Take a source off the record, because the render has not used it after all."""
        self.used = {key: each for key, each in self.used.items() if each[0].source != further.source}
        self._polled = [each for each in self._polled if each[0].source != further.source]

    @property
    def tracked(self) -> list[tuple[FurtherSource, FurtherSourceStatus]]:
        """The used sources whose digests a later check has to compare, each with its entry for the status."""
        used = self.used.values()
        entries = [(each, each.status(resolved.digest)) for each, resolved in used if each.tracking is Tracking.DIGEST]
        return list({status.model_dump_json(): (each, status) for each, status in entries}.values())

    @property
    def polled(self) -> list[tuple[FurtherSource, ResolvedSource]]:
        """The sources that were resolved, can move, and matter when they do."""
        return list(self._polled)

    def from_status(self, status: FurtherSourceStatus) -> FurtherSource:
        """The source that a status describes. It lacks the URL's password and query, if it had any."""
        own = self.own_source
        source: AnySource
        if status.kind == "chart":
            version, digest = (None, status.ref) if status.pinned else (status.ref, None)
            source = ChartSource.model_construct(
                name=status.name or "",
                repo=status.url,
                version=version,
                digest=digest,
                insecure=is_insecure(own, status.url),
            )
        elif status.kind == "git":
            source = GitSource.model_construct(url=status.url, ref=status.ref)
        else:
            source = FileSource.model_construct(url=status.url)
        credentials = credentials_for(status.url, own, self.own_credentials) if status.authenticated else Credentials()
        return FurtherSource(source, credentials, "status.history")

    async def any_moved(self, tracked: Sequence[tuple[FurtherSource, FurtherSourceStatus]]) -> bool:
        """Whether any of these has another digest now. One that cannot be resolved counts, so a render says why."""
        for further, status in tracked:
            try:
                if not status.pinned and (await self._resolve_once(further)).digest != status.digest:
                    return True
            except Failure:
                return True
        return False

    def _refuse_unpinned(self, further: FurtherSource) -> None:
        """Refuse what the signature of the Instance's own source does not cover, if `verify` asks for one."""
        if further.pinned or not getattr(self.own_source, "verify", None):
            return
        remedy = "Copy it into the source"
        if isinstance(further.source, ChartSource):
            remedy = "Put the chart into the source, as `helm dependency build` does"
        elif isinstance(further.source, GitSource):
            remedy = "Give a full commit as its ref"
        message = f"{further.url} is not pinned by digest or commit, so no signature covers it. {remedy}."
        raise Failure(Reason.VERIFICATION_FAILED, message, subject=further.named_by)

    async def _resolve_once(self, further: FurtherSource) -> ResolvedSource:
        key = further.source.model_dump_json(), further.credentials
        if key not in self._answers:
            try:
                self._answers[key] = await self.manager.resolve(further.source, key[1], max_age=self.max_age)
            except Failure as failure:
                self._answers[key] = failure
        if isinstance(resolved := self._answers[key], Failure):
            raise resolved.with_traceback(None)
        is_listed = any(each is resolved for _, each in self._polled)
        if resolved.mutable and further.tracking is not Tracking.NONE and not is_listed:
            self._polled.append((further, resolved))
        return resolved


def url_of(source: AnySource) -> str:
    return source.repo if isinstance(source, ChartSource) else source.url


def credentials_for(url: str, parent: AnySource | None, credentials: Credentials) -> Credentials:
    """The part of a source's credentials that may go to a URL which that source names.

    All of them go to the source's own host. A registry elsewhere gets its own entry of a Docker configuration.
    """
    if is_same_host(parent, url):
        return credentials
    return Credentials(registries=credentials.registries) if url.startswith("oci://") else Credentials()


def is_insecure(parent: AnySource | None, url: str) -> bool:
    """Whether a registry that a source names is reached over plain HTTP, as the source itself is."""
    return is_same_host(parent, url) and getattr(parent, "insecure", False)


def is_same_host(parent: AnySource | None, url: str) -> bool:
    """Whether a URL has the source's host and port, and is no step down to plain HTTP."""
    if parent is None:
        return False
    try:
        own, other = (Address.from_spec(each, "https", "http", "ssh", "oci") for each in (url_of(parent), url))
    except Failure:
        return False
    return own.shares_credentials_with(other, insecure=getattr(parent, "insecure", False))


@contextmanager
def _failing_as(named_by: str) -> Iterator[None]:
    try:
        yield
    except CacheCorrupted:
        raise
    except Failure as failure:
        raise Failure(failure.reason, str(failure), subject=named_by, retry=failure.retry) from None
