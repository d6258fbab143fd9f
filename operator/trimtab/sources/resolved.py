"""The types that every kind of source resolves to."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from trimtab.sources.signatures import FetchSignatures
from trimtab.sources.unpacked.integrity import DirectoryContents

KEPT_DIRECTORY = "repository"
"""The part of a working directory that the cache keeps for a Download that has `update`."""
SUBJECT_FILE = "subject"
"""A file in it with the first line of the commit's message."""


@dataclass(frozen=True)
class ContentChange:
    """How one version of a source differs from another, in regular files only."""

    written: Mapping[str, bytes]
    """The SHA-256 of each new or changed file."""
    removed: Sequence[str]


@dataclass(frozen=True)
class Download:
    """How to get one content into the cache."""

    key: tuple[str, ...]
    """The place, the credentials' fingerprint and the digest: content is shared only where all three agree."""
    fill: Callable[[Path, Path], Awaitable[DirectoryContents]]
    """Makes the directory that its first argument names, and says what it wrote. The second is one to work in."""
    update: Callable[[Path, Path], Awaitable[ContentChange | None]] | None = None
    """Like `fill`, but writes only what differs from a cached version whose key differs in its last part alone.

    The working directory holds what was kept of that version. None means that `fill` has to do the work after all.
    """
    kind: str | None = None
    """The kind of source that the metrics count it under."""


@dataclass(frozen=True)
class ResolvedSource:
    """The digest that a source points at, and the means to fetch its content and signatures."""

    version: str | None
    """The chart's version, or the tag that a tag or a range came to."""
    digest: str
    """`sha256:…` of the chart or artifact, or the commit."""
    checked_at: float
    """`time.monotonic()` at the start of the poll that this answer came from."""
    mutable: bool
    content: Download | Path = field(repr=False, compare=False)
    packaged: bool = False
    """The content is a chart's archive, unpacked."""
    signatures: FetchSignatures | None = field(default=None, repr=False, compare=False)
    """Fetches the signatures that claim to be of this digest."""
    tag_object: str | None = None
    """The id of the annotated Git tag that led to the commit."""


class SourceResolver(Protocol):
    """Resolves one source with one set of credentials."""

    @property
    def poll_key(self) -> Hashable:
        """A key that is equal for sources whose polls can be shared."""

    async def resolve(self, max_age: float) -> ResolvedSource: ...

    def last_polled_version(self) -> object:
        """Where the latest polls leave this source, without asking anyone. It may raise a Failure."""
