"""Checks OpenPGP signatures with gpg. gpgv would not do, for it does not promise to notice expiry or revocation."""

import math
from functools import lru_cache
from pathlib import Path

from trimtab.model.limits import MIB
from trimtab.sources.verify.programs import run_in, temporary_home
from trimtab.sources.verify.trust import OPENPGP_KEY, SignatureRejected, Signer, TrustPolicy, verification_failed

_OPTIONS = ("--batch", "--no-options", "--no-autostart", "--disable-dirmngr", "--status-fd=1")
_MAX_TEXT_BYTES = 4 * MIB
# By the keywords of gpg's status lines, which its doc/DETAILS describes.
_REJECTIONS = {
    "BADSIG": "does not match the content, which was altered after the key {key} signed it",
    "REVKEYSIG": "is by the key {key}, which has been revoked",
    "EXPKEYSIG": "is by the key {key}, which has expired",
    "EXPSIG": "has expired",
    "NO_PUBKEY": "is by the key {key}, which is not in {secret}",
}

_Expiries = dict[str, float]
"""When each key and subkey expires, by fingerprint."""


def verify_detached(payload: bytes, signature: bytes, trust: TrustPolicy) -> Signer:
    """Check a signature that is kept apart from what it signs."""
    with temporary_home() as home:
        (home / "signature").write_bytes(signature)
        (home / "payload").write_bytes(payload)
        return _verify(home, trust, "--verify", "signature", "payload")


def verify_clear_signed(message: bytes, trust: TrustPolicy) -> tuple[Signer, bytes]:
    """Check a message that holds its signature, and return the text that was signed and nothing around it."""
    with temporary_home() as home:
        (home / "message").write_bytes(message)
        signer = _verify(home, trust, f"--max-output={_MAX_TEXT_BYTES}", "--output=text", "--verify", "message")
        return signer, (home / "text").read_bytes()


def _verify(home: Path, trust: TrustPolicy, *arguments: str) -> Signer:
    entries = _import_keys(home, trust)
    succeeded, output = run_in(home, "gpg", *_OPTIONS, *arguments)
    lines = [line.split()[1:] for line in output.split("\n") if line.startswith("[GNUPG:] ")]
    status = {words[0]: words[1:] for words in lines}
    for keyword, message in _REJECTIONS.items():
        if keyword in status:
            raise SignatureRejected(message.format(key=status[keyword][0], secret=trust.secret))
    if not (succeeded and "GOODSIG" in status and "VALIDSIG" in status):
        raise SignatureRejected("is no valid OpenPGP signature")
    valid = status["VALIDSIG"]
    subkey, signature_expiry, primary = valid[0], _time(valid[3]), valid[-1]
    name, expiries = max(
        ((name, keys) for name, keys in entries.items() if subkey in keys), key=lambda entry: entry[1][subkey]
    )
    return Signer(f"{name} ({primary})", min(signature_expiry, expiries[subkey], expiries.get(primary, math.inf)))


def _import_keys(home: Path, trust: TrustPolicy) -> dict[str, _Expiries]:
    """Put every entry into one keyring, so that a revocation in one holds for a key in another."""
    files, entries = trust.keys(OPENPGP_KEY), {}
    for name, data in files.items():
        try:
            entries[name] = _keys_in(data)
        except ValueError:
            # It is not passed over, for it may have been meant to revoke a key.
            message = f"{name} is no OpenPGP public key or revocation certificate"
            raise verification_failed(trust.secret, message) from None
    revocations_last = sorted(files, key=lambda name: not entries[name])
    for index, name in enumerate(revocations_last):
        (home / f"key-{index}").write_bytes(files[name])
    run_in(home, "gpg", *_OPTIONS, "--import", *(f"key-{index}" for index in range(len(files))))
    return entries


@lru_cache(maxsize=256)
def _keys_in(data: bytes) -> _Expiries:
    """The keys of an entry. A revocation certificate has none, and anything else raises ValueError."""
    with temporary_home() as home:
        _, output = run_in(home, "gpg", *_OPTIONS, "--with-colons", "--show-keys", stdin=data)
    records = [line.split(":") for line in output.split("\n")]
    if not any(record[0] in ("pub", "rvs") for record in records):
        raise ValueError
    keys, expiry = {}, math.inf
    for record in records:
        if record[0] in ("pub", "sub"):
            expiry = _time(record[6])
        elif record[0] == "fpr":
            keys[record[9]] = expiry
    return keys


def _time(seconds: str) -> float:
    """A time as gpg prints it, where nothing or zero stands for never."""
    return int(seconds or 0) or math.inf
