"""What an Instance trusts, and the two outcomes of checking a signature against that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Self

from trimtab.model.api.source_spec import SignerIdentity
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.sources.errors import subject_of
from trimtab.sources.secret_data import secret_entry

COSIGN_KEY, OPENPGP_KEY, SSH_KEY = ".pub", ".asc", ".sshpub"
TRUSTED_ROOT = "trusted_root.json"
_KEY_SUFFIXES = (COSIGN_KEY, OPENPGP_KEY, SSH_KEY)


@dataclass(frozen=True)
class Signer:
    """The trusted key or identity that made a signature."""

    name: str
    expires_at: float = math.inf
    """When the key or the signature expires, by `time.time`."""


class SignatureRejected(Exception):
    """One signature does not count. The argument says why, and reads on from the signature's name."""


@dataclass(frozen=True)
class TrustPolicy:
    """The keys and identities of one `verify`."""

    secret: str = ""
    """How messages name the Secret."""
    entries: dict[str, bytes] = field(default_factory=dict, repr=False)
    identities: Sequence[SignerIdentity] = ()

    @classmethod
    def of(cls, secret: Obj | None, identities: Sequence[SignerIdentity]) -> Self:
        """Read the Secret's public keys and trust root. Its other entries are left alone."""
        if secret is None:
            return cls(identities=identities)
        subject = subject_of("Secret", secret)
        names = sorted({*(secret.get("data") or {}), *(secret.get("stringData") or {})})
        keys = [name for name in names if name.endswith(_KEY_SUFFIXES)]
        if not keys and not identities:
            lacking = "verify.identities is empty" if TRUSTED_ROOT in names else "no *.pub, *.asc or *.sshpub entry"
            has = f"has {TRUSTED_ROOT}, but" if TRUSTED_ROOT in names else "has"
            raise verification_failed(subject, f"{has} {lacking}, so no signature can be trusted")
        wanted = [name for name in names if name in keys or name == TRUSTED_ROOT]
        return cls(subject, {name: _entry(secret, name, subject) for name in wanted}, identities)

    def keys(self, suffix: str) -> dict[str, bytes]:
        """The entries of one kind by name. Without any, a signature of that kind is rejected."""
        if found := {name: data for name, data in self.entries.items() if name.endswith(suffix)}:
            return found
        lacking = f"{self.secret} has none" if self.secret else "there is no verify.secretRef"
        raise SignatureRejected(f"needs a *{suffix} key, and {lacking}")

    def lists(self, issuer: str, subject: str) -> bool:
        """Whether this is one of the identities."""
        return any(
            each.issuer == issuer and (each.subject == subject or fnmatchcase(subject, each.subject))
            for each in self.identities
        )


def verification_failed(subject: object, message: str) -> Failure:
    """A failure that a new commit, signature or key can cure."""
    return Failure(Reason.VERIFICATION_FAILED, message, subject=subject)


def quoted(text: object) -> str:
    """Text from a signature, made safe and short enough for a message."""
    return repr(str(text)[:200])


def _entry(secret: Obj, name: str, subject: str) -> bytes:
    try:
        return secret_entry(secret, name)
    except ValueError:
        raise verification_failed(subject, f"{name} is not base64") from None
