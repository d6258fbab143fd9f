"""Reads an object's fields and tracks which were read, so that none is dropped in silence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from trimtab.importing.repository.document import RepositoryDocument
from trimtab.importing.repository.outline import DocumentPath
from trimtab.model.identity import Obj


@dataclass(frozen=True)
class Finding:
    """A field that was not carried over, and why."""

    document: RepositoryDocument
    path: DocumentPath
    why: str
    needs_hand: bool = True
    """False for a field that Trimtab has no need of."""

    @property
    def field(self) -> str:
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).lstrip(".")


class Unconvertible(Exception):
    """An object has to stay as it is."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.why)
        self.finding = finding


@dataclass
class FieldTracker:
    """What one conversion has read, and what it has found."""

    findings: list[Finding] = field(default_factory=list)
    opened: dict[tuple[RepositoryDocument, DocumentPath], Obj] = field(default_factory=dict)
    taken: set[tuple[RepositoryDocument, DocumentPath]] = field(default_factory=set)

    def open(self, document: RepositoryDocument, obj: Obj) -> "Fields":
        return Fields(self, document, (), obj)

    def close(self) -> list[Finding]:
        """The findings, with one for each field that nothing has read."""
        return [*self.findings, *self._unread()]

    def _unread(self) -> Iterator[Finding]:
        for (document, path), mapping in self.opened.items():
            for key, value in mapping.items():
                if (document, (*path, key)) not in self.taken:
                    is_set = not (value is None or value is False or value in ("", [], {}))
                    yield Finding(document, (*path, key), "has no equivalent" if is_set else "is off or empty", is_set)


class Fields:
    """One mapping of an object. A field that is never read becomes a finding."""

    def __init__(self, tracker: FieldTracker, document: RepositoryDocument, path: DocumentPath, data: Any) -> None:
        self.tracker, self.document, self.path = tracker, document, path
        if not isinstance(data, dict):
            raise self.refuse("", "must be a mapping")
        self.data: Obj = data
        tracker.opened[document, path] = data

    def __contains__(self, key: str) -> bool:
        return self.data.get(key) is not None

    def take(self, key: str, default: Any = None) -> Any:
        self.tracker.taken.add((self.document, (*self.path, key)))
        return self.data[key] if key in self else default

    def text(self, key: str, default: str = "") -> str:
        if isinstance(value := self.take(key, default), dict | list):
            raise self.refuse(key, "must be text")
        return str(value) or default

    def items(self, key: str) -> list[Any]:
        if not isinstance(value := self.take(key, []), list):
            raise self.refuse(key, "must be a list")
        return value

    def mapping(self, key: str) -> Obj:
        if not isinstance(value := self.take(key, {}), dict):
            raise self.refuse(key, "must be a mapping")
        return value

    def sub(self, key: str) -> "Fields":
        """A nested mapping, each of whose fields has to be read too."""
        return Fields(self.tracker, self.document, (*self.path, key), self.take(key, {}))

    def each(self, key: str) -> list["Fields"]:
        path = (*self.path, key)
        return [Fields(self.tracker, self.document, (*path, n), item) for n, item in enumerate(self.items(key))]

    def copy(self, *keys: str) -> Obj:
        """Those of these fields that are set, which mean the same to Trimtab."""
        return {key: value for key in keys if (value := self.take(key)) not in (None, "")}

    def needless(self, why: str, *keys: str) -> None:
        """Mark fields as read that Trimtab has no need of."""
        for key in keys:
            if self.take(key) is not None:
                self.tracker.findings.append(Finding(self.document, (*self.path, key), why, needs_hand=False))

    def skip(self, key: str, why: str) -> None:
        """Report a field, or with no key this mapping, as needing a hand."""
        self.take(key)
        self.tracker.findings.append(self.refuse(key, why).finding)

    def refuse(self, key: str, why: str) -> Unconvertible:
        return Unconvertible(Finding(self.document, (*self.path, key) if key else self.path, why))


def present(**fields: Any) -> Obj:
    """The fields that have a value."""
    return {key: value for key, value in fields.items() if value}
