"""Checks the signature of a commit or a tag, in the forms that gitformat-signature(5) describes."""

import hashlib
import re

from trimtab.model.derived.git_refs import hash_algorithm_of
from trimtab.sources.signatures import GitObject
from trimtab.sources.verify import openpgp, ssh
from trimtab.sources.verify.trust import SignatureRejected, Signer, TrustPolicy, quoted

_SIGNATURE_HEADER = re.compile(rb"^(gpgsig(?:-sha256)?) (.*\n(?: .*\n)*)", re.MULTILINE)
_SIGNATURE_START = re.compile(
    rb"^-----BEGIN (PGP SIGNATURE|PGP MESSAGE|SSH SIGNATURE|SIGNED MESSAGE)-----", re.MULTILINE
)
_TAG_HEADERS = re.compile(rb"object ([0-9a-f]+)\ntype commit\ntag (.*)\n")


def verify_commit(commit: GitObject, trust: TrustPolicy) -> Signer:
    """Check the signature in a commit's headers."""
    _check_id(commit, "commit")
    headers, _, message = commit.content.partition(b"\n\n")
    signatures = dict(_SIGNATURE_HEADER.findall(headers + b"\n"))
    header = b"gpgsig" if hash_algorithm_of(commit.id) == "sha1" else b"gpgsig-sha256"
    signature = signatures.get(header, b"").replace(b"\n ", b"\n")
    return _verify(_SIGNATURE_HEADER.sub(b"", headers + b"\n") + b"\n" + message, signature, trust)


def verify_tag(tag: GitObject, commit: str, trust: TrustPolicy) -> Signer:
    """Check the signature at the end of a tag, and that the tag gives this commit the name that it is listed under."""
    _check_id(tag, "tag")
    start = max((found.start() for found in _SIGNATURE_START.finditer(tag.content)), default=len(tag.content))
    signer = _verify(tag.content[:start], tag.content[start:], trust)
    headers = _TAG_HEADERS.match(tag.content)
    if not headers or headers[1].decode() != commit:
        raise SignatureRejected("is for another commit")
    # Otherwise whoever can push could offer an old release under a new version.
    if tag.tag_name not in (None, signed_name := headers[2].decode(errors="replace")):
        raise SignatureRejected(f"was made for the tag {quoted(signed_name)}")
    return signer


def _check_id(stored: GitObject, kind: str) -> None:
    algorithm = hash_algorithm_of(stored.id)
    if hashlib.new(algorithm, f"{kind} {len(stored.content)}\0".encode() + stored.content).hexdigest() != stored.id:
        raise SignatureRejected(f"cannot be read, because {stored.id} is no {kind}")


def _verify(payload: bytes, signature: bytes, trust: TrustPolicy) -> Signer:
    if not signature:
        raise SignatureRejected("is missing")
    if signature.startswith(b"-----BEGIN PGP "):
        return openpgp.verify_detached(payload, signature, trust)
    if signature.startswith(b"-----BEGIN SSH "):
        return ssh.verify_detached(payload, signature, trust)
    raise SignatureRejected("is neither an OpenPGP nor an SSH signature")
