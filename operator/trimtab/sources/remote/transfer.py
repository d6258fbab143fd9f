"""The rules that HTTP and Git transfers share: where they may go, how long and large they may be, when to try again."""

from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from trimtab.model.errors import Failure
from trimtab.model.limits import Limits
from trimtab.model.runtime.backoff import backoff
from trimtab.model.runtime.proxies import proxy_for
from trimtab.sources.errors import invalid_content, over_limit
from trimtab.sources.remote.address import Address

# A server that drips bytes is never silent, so a whole transfer gets this many timeouts.
TIMEOUTS_PER_TRANSFER = 20

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_MAX_RETRIES = 4
_FIRST_PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class HttpSite:
    """The base URL of one source, with the CA to trust there."""

    base: Address
    """It has passed the allow-list, and so has what lies below it. Credentials go to its origin alone."""
    ca: str
    tail: str = ""
    """What the protocol appends to a source's URL, and a glob therefore need not match."""


class RetryPolicy:
    """Decides whether one request is sent again after a transient error, and after how long."""

    def __init__(self, most_seconds: float) -> None:
        self._seconds_left, self._count = most_seconds, 0

    def pause_after(self, status: int, retry_after: str = "") -> float | None:
        """The seconds to wait, or None if the request is not to be sent again."""
        if status not in _TRANSIENT_STATUSES or self._count == _MAX_RETRIES:
            return None
        self._count += 1
        pause = max(seconds_in(retry_after), backoff(self._count, first=_FIRST_PAUSE_SECONDS))
        self._seconds_left -= pause
        return pause if self._seconds_left >= 0 else None


def seconds_in(retry_after: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0


def download_too_large(subject: object, limits: Limits) -> Failure:
    return over_limit(subject, f"the download is larger than {limits.download_mib} MiB", "--max-download-mib")


def proxy_of(address: Address, *, fallback: str = "") -> str | None:
    """The proxy that the environment names for a source's address."""
    try:
        return proxy_for(address.url, fallback=fallback)
    except Failure as failure:
        raise invalid_content(failure.subject, failure.message) from None
