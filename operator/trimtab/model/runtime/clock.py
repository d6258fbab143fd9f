"""Durations as Go writes them, and timestamps as Kubernetes does."""

import re
import time
from datetime import datetime

import durationpy

DURATION_PATTERN = r"^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$"
_LONGEST_SECONDS = 2**63 / 1e9


def duration_seconds(duration: str) -> float:
    """A duration in seconds. One that is longer than Go's longest, about 292 years, counts as that."""
    try:
        return min(float(durationpy.from_str(duration).total_seconds()), _LONGEST_SECONDS)
    except (ValueError, OverflowError):
        if re.fullmatch(DURATION_PATTERN, duration):  # The CRDs let it in, so it must not fail a pass.
            return _LONGEST_SECONDS
        raise


def timestamp(at: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def parse_timestamp(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
