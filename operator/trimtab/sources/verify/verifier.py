"""Decides whether an Instance trusts what its source resolved to, and remembers that for this Instance alone."""

import time
from collections.abc import Hashable
from dataclasses import dataclass

from cachetools import LRUCache

from trimtab.model.identity import Owner
from trimtab.model.runtime.fair_slots import FairSlots
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.resolved import ResolvedSource
from trimtab.sources.signatures import CosignBundle, CosignPayload, GitObject, Provenance, Signature
from trimtab.sources.verify import cosign, git
from trimtab.sources.verify.provenance import verify_provenance
from trimtab.sources.verify.trust import SignatureRejected, Signer, TrustPolicy, verification_failed

_REMEMBERED_INSTANCES = 20_000
# A new commit reaches all nested Instances at once, and their checks must not take every thread.
_CONCURRENT_CHECKS = 2
_SHOWN_REJECTIONS = 5


@dataclass(frozen=True)
class _Verified:
    """The last thing that an Instance found to be signed, and what it trusted then."""

    content: Hashable
    trust: TrustPolicy
    signer: Signer


class SignatureVerifier:
    """Checks a source's signatures. It does so again only for a new digest, other keys, or a key that has expired."""

    def __init__(self) -> None:
        self._verified: LRUCache[Owner, _Verified] = LRUCache(_REMEMBERED_INSTANCES)
        self._slots = FairSlots(_CONCURRENT_CHECKS, reserve=_CONCURRENT_CHECKS)

    async def verify(self, owner: Owner, resolved: ResolvedSource, trust: TrustPolicy, subject: str) -> str:
        """The name of a trusted signer of the digest. Without one, it raises `VerificationFailed`."""
        content = (subject, resolved.digest, resolved.version, resolved.tag_object)
        last = self._verified.get(owner)
        if not (last and (last.content, last.trust) == (content, trust) and time.time() < last.signer.expires_at):
            signer = await self._find_signer(resolved, trust, subject)
            last = self._verified[owner] = _Verified(content, trust, signer)
        return last.signer.name

    async def _find_signer(self, resolved: ResolvedSource, trust: TrustPolicy, subject: str) -> Signer:
        rejections: dict[str, None] = {}
        if resolved.signatures:
            async for signature in resolved.signatures():
                try:
                    async with self._slots.slot():
                        return await run_in_thread(_check, signature, resolved.digest, trust)
                except SignatureRejected as rejection:
                    rejections[f"{_name_of(signature, resolved.digest)} {rejection}"] = None
        unsigned = "it has no signature" + (" or provenance file" if resolved.packaged else "")
        causes = "; ".join(list(rejections)[:_SHOWN_REJECTIONS]) or unsigned
        version = f"{resolved.version} ({resolved.digest})" if resolved.version else resolved.digest
        raise verification_failed(subject, f"{version} is not verified: {causes}")


def _check(signature: Signature, digest: str, trust: TrustPolicy) -> Signer:
    match signature:
        case GitObject() if signature.id == digest:
            return git.verify_commit(signature, trust)
        case GitObject():
            return git.verify_tag(signature, digest, trust)
        case CosignPayload():
            return cosign.verify_payload(signature, digest, trust)
        case CosignBundle():
            return cosign.verify_bundle(signature, digest, trust)
        case Provenance():
            return verify_provenance(signature, trust)


def _name_of(signature: Signature, digest: str) -> str:
    if isinstance(signature, GitObject):
        return "the commit's signature" if signature.id == digest else "the tag's signature"
    return "the provenance file's signature" if isinstance(signature, Provenance) else "a cosign signature"
