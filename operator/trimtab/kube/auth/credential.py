"""What proves who we are, for how long, and the TLS context that presents it."""

import ssl
import tempfile
import time
from dataclasses import dataclass
from weakref import WeakValueDictionary

RENEWAL_MARGIN_SECONDS = 10

# Connections are reused only under the same context, so each is kept for as long as anyone holds it, however many.
_CONTEXTS: WeakValueDictionary[tuple[bytes, bytes, bytes, bool], ssl.SSLContext] = WeakValueDictionary()


@dataclass(frozen=True, repr=False)
class Credential:
    """A token or a client certificate, and when it has to be renewed."""

    token: str = ""
    username: str = ""
    password: str = ""
    certificate: bytes = b""
    key: bytes = b""
    renew_at: float = float("inf")
    """By `time.time`."""


def renewal_time(expiry: float) -> float:
    """When to renew a credential.

    A little early, so that a request under way, or Helm, is not left with a credential that has just expired.
    """
    return expiry - max(0, min(RENEWAL_MARGIN_SECONDS, (expiry - time.time()) / 2))


def tls_context(authority: bytes, certificate: bytes = b"", key: bytes = b"", verify: bool = True) -> ssl.SSLContext:
    """A TLS context from an authority and a client certificate.

    All in PEM. Without an authority, the system's are trusted. Raises ValueError.
    """
    given = authority, certificate, key, verify
    return _CONTEXTS.get(given) or _CONTEXTS.setdefault(given, _new_tls_context(*given))


def _new_tls_context(authority: bytes, certificate: bytes, key: bytes, verify: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
    except ssl.SSLError:
        raise ValueError("the certificate authority is no PEM certificate") from None
    # Many clusters' own authorities lack extensions that Python 3.13 began to insist on.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate authority without its root.
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if certificate:
        _load_client_certificate(context, certificate + b"\n" + key)
    return context


def _load_client_certificate(context: ssl.SSLContext, pem: bytes) -> None:
    """Give the context a client certificate.

    Python reads a key only from a file. This one is private, and is gone at once.
    """
    try:
        with tempfile.NamedTemporaryFile(prefix="trimtab-") as file:
            file.write(pem)
            file.flush()
            context.load_cert_chain(file.name, password="")
    except ssl.SSLError:
        raise ValueError("the client's certificate and key are no matching pair in PEM, without a passphrase") from None
    except OSError as error:
        raise ValueError(f"the client's key needs a temporary file: {error.strerror}") from None
