"""The signatures that a source can carry, as they were fetched. Nothing here has been checked against a key."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from trimtab.model.limits import MIB


@dataclass(frozen=True)
class GitObject:
    """A commit or an annotated tag as Git stores it, which may hold a signature."""

    id: str
    content: bytes
    tag_name: str | None = None
    """The name under which the server lists the tag."""


@dataclass(frozen=True)
class CosignPayload:
    """A cosign signature in the old format: a payload that names a digest, with the annotations of its layer."""

    payload: bytes
    signature: str
    certificate: str = ""
    log_entry: str = ""


@dataclass(frozen=True)
class CosignBundle:
    """A Sigstore bundle, which holds a cosign signature in the new format or an attestation."""

    content: bytes


@dataclass(frozen=True)
class Provenance:
    """A chart's provenance file, with what it has to say of the chart."""

    content: bytes
    archive_digest: str
    name: str | None = None
    version: str | None = None


Signature = GitObject | CosignPayload | CosignBundle | Provenance
FetchSignatures = Callable[[], AsyncIterator[Signature]]
"""Fetches one signature at a time, so that none is fetched after the first that is trusted."""

MAX_SIGNATURE_BYTES = 4 * MIB
