"""What the API server's refusals mean."""

import re

from trimtab.model.errors import Failure, Reason

_DENIED = re.compile(r"denied (the )?request|violates PodSecurity")
_MALFORMED = re.compile(r"failed to create (typed patch object|manager for existing fields)( \([^)]*\))?: ")
_RESTATED_SUBJECT = re.compile(r'^\S+ "[^"]*" is (invalid|forbidden): ')
_RBAC_DENIED = re.compile(r'User "[^"]*" cannot |attempting to grant RBAC permissions')


class ApiError(Exception):
    """A request that failed. `status` is 0 when the server gave no answer."""

    def __init__(self, status: int, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.reason = reason

    @property
    def denied_by_admission(self) -> bool:
        """Whether an admission policy or webhook said no. It may choose any status code."""
        return bool(_DENIED.search(self.message))

    @property
    def denied_by_rbac(self) -> bool:
        return self.status == 403 and bool(_RBAC_DENIED.search(self.message))

    @property
    def is_overloaded(self) -> bool:
        """Whether the server refused the request for its load. A 429 with a reason is about one kind or object."""
        return self.status == 429 and not self.reason

    @property
    def is_future_version(self) -> bool:
        """Whether the request named a resourceVersion that the server has not reached."""
        return "Too large resource version" in self.message

    @property
    def invalid(self) -> bool:
        """Whether the object itself is at fault. Unknown fields and duplicate keys come back as 500."""
        if self.denied_by_admission or "already allocated" in self.message:
            return False
        return self.status in (400, 413, 422) or bool(_MALFORMED.search(self.message))

    def to_failure(self, reason: Reason, subject: object = "", advice: str = "") -> Failure:
        cause = _MALFORMED.sub("", _RESTATED_SUBJECT.sub("", self.message)).rstrip(".")
        if self.denied_by_rbac:
            reason, advice = Reason.FORBIDDEN, "Grant that right, or use another account."
        return Failure(reason, f"{cause}. {advice}" if advice else cause, subject=subject, retry=not self.invalid)


class UnknownKind(ApiError):
    """The server does not serve this kind. That says nothing about whether its objects exist."""

    def __init__(self, message: str) -> None:
        super().__init__(404, message, "UnknownKind")
