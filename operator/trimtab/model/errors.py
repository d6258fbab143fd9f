"""Errors as values: a reason, a subject, a message, and whether time can cure them."""

from collections.abc import Sequence
from enum import StrEnum

from trimtab.model.identity import Owner, Ref


class Reason(StrEnum):
    """Why an Instance is or is not Ready."""

    RECONCILED = "Reconciled"
    PROGRESSING = "Progressing"
    DEPENDENCY_NOT_READY = "DependencyNotReady"
    APPROVAL_REQUIRED = "ApprovalRequired"
    WINDOW_CLOSED = "WindowClosed"
    UNHEALTHY = "Unhealthy"
    DRIFTED = "Drifted"
    PRUNE_HELD = "PruneHeld"
    PRUNE_FAILED = "PruneFailed"
    ROLLED_BACK = "RolledBack"
    INVALID_SPEC = "InvalidSpec"
    SOURCE_FAILED = "SourceFailed"
    VERIFICATION_FAILED = "VerificationFailed"
    RENDER_FAILED = "RenderFailed"
    APPLY_FAILED = "ApplyFailed"
    HOOK_FAILED = "HookFailed"
    OWNERSHIP_CONFLICT = "OwnershipConflict"
    FORBIDDEN = "Forbidden"
    CLUSTER_UNREACHABLE = "ClusterUnreachable"
    INVENTORY_UNREADABLE = "InventoryUnreadable"
    DELIVERY_FAILED = "DeliveryFailed"
    DELETING = "Deleting"
    SUSPENDED = "Suspended"


RECONCILING_REASONS = (Reason.APPROVAL_REQUIRED, Reason.WINDOW_CLOSED, Reason.DEPENDENCY_NOT_READY, Reason.PROGRESSING)
"""The reasons of an Instance that waits while nothing is wrong, the most telling first."""


class Failure(Exception):
    """Something a user can act on. It is shown as `subject: message`, never as a traceback.

    `retry` says that time may cure it, so it is tried again with back-off. Without it, only a change cures it:
    a new input, or an event on a watch.
    """

    def __init__(self, reason: Reason, message: str, *, subject: object = "", retry: bool = False) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.subject = str(subject)
        self.ref = subject.ref if isinstance(subject, Owner) else subject if isinstance(subject, Ref) else None
        """The subject, if that is an object."""
        self.retry = retry

    def with_message(self, message: str, *, subject: object = None) -> "Failure":
        """The same failure, of the same type, in other words and perhaps with another subject."""
        kind = Failure if isinstance(self, Failures) else type(self)
        copy = kind.__new__(kind)
        vars(copy).update(vars(self))
        subject = (self.ref or self.subject) if subject is None else subject
        Failure.__init__(copy, self.reason, message, subject=subject, retry=self.retry)
        return copy

    def within(self, owner: Ref) -> "Failure":
        """The failure as one of this Instance or provider. Any other subject moves into the message."""
        return self.with_message(self.message if self.ref == owner else str(self), subject=owner)

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}" if self.subject else self.message


class MissingInput(Failure):
    """Something that a spec reads is not there. `missing` is the object, and `named_by` the spec's field."""

    missing: Ref
    named_by: str


class MissingObject(MissingInput):
    """An object that a spec reads does not exist."""

    def __init__(self, reason: Reason, missing: Ref, named_by: str, way_out: str = "", verb: str = "names") -> None:
        """`way_out` is what the user can do other than create it."""
        self.missing, self.named_by, self._way_out, self._verb = missing, named_by, way_out, verb
        super().__init__(reason, self.describe("does not exist", "Create it"), subject=missing)

    def describe(self, absence: str, remedy: str) -> str:
        """The message, given the words for the object's absence and for supplying it."""
        way_out = f", or {self._way_out}" if self._way_out else ""
        return f"{absence}, and {self.named_by} {self._verb} it. {remedy}{way_out}."


class MissingField(MissingInput):
    """An object that a spec reads exists, but lacks a key or a status that may yet come."""

    def __init__(self, message: str, missing: Ref, named_by: str, *, subject: object) -> None:
        self.missing, self.named_by = missing, named_by
        super().__init__(Reason.DEPENDENCY_NOT_READY, message, subject=subject)


class Failures(Failure):
    """Several failures found in one look, so that a user can mend them all at once."""

    def __init__(self, each: Sequence[Failure]) -> None:
        self.each: list[Failure] = [part for one in each for part in (one.each if isinstance(one, Failures) else [one])]
        first, others = self.each[0], len(self.each) - 1
        message = f"{first.message} (and {others} more)" if others else first.message
        retry = any(one.retry for one in self.each)
        super().__init__(first.reason, message, subject=first.ref or first.subject, retry=retry)


def first_few(items: Sequence[object], shown: int) -> str:
    """The first items for a message, and how many more there are: `a, b and 3 more`."""
    listed = ", ".join(map(str, items[:shown]))
    return f"{listed} and {len(items) - shown} more" if len(items) > shown else listed


def truncate(text: str, length: int) -> str:
    """The text if it fits, else its start and an ellipsis, which together have this length."""
    return text if len(text) <= length else f"{text[: length - 1]}…"
