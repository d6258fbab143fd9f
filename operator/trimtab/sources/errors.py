"""The failures that every kind of source shares."""

from collections.abc import Sequence

from trimtab.model.errors import Failure, Reason, first_few
from trimtab.model.identity import Obj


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
