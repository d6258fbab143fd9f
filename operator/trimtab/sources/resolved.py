"""The types that every kind of source resolves to, and the failures that they share."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from trimtab.model.errors import Failure, Reason, first_few
from trimtab.model.identity import Obj
from trimtab.sources.integrity import DirectoryContents
from trimtab.sources.signatures import FetchSignatures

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


def unavailable(subject: object, message: str) -> Failure:
    """A failure of a source that time may cure."""
    return Failure(Reason.SOURCE_FAILED, message, subject=subject, retry=True)


def invalid_content(subject: object, message: str) -> Failure:
    """A failure of a source's content, which will be the same next time."""
    return Failure(Reason.SOURCE_FAILED, message, subject=subject)


def invalid_spec(subject: object, message: str) -> Failure:
    return Failure(Reason.INVALID_SPEC, message, subject=subject)


def over_limit(subject: object, what: str, flag: str) -> Failure:
    return invalid_content(subject, f"{what}, which is the limit. Raise it with {flag}.")


def list_some(names: Sequence[str], shown: int = 10) -> str:
    """The first few names, for a message that says what does exist."""
    return first_few([name[:80] for name in names], shown) or "none"


def subject_of(kind: str, obj: Obj) -> str:
    """How a message names an object that may come from a file, and so may lack a namespace or a name."""
    metadata = obj.get("metadata") or {}
    return "/".join(filter(None, (kind, metadata.get("namespace"), metadata.get("name"))))
