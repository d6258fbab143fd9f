"""Parses and matches versions and ranges as Helm does.

Helm's rules differ from npm's, which the Python libraries follow: commas, `!=` with wildcards, and a pre-release
anywhere in a range opening all of it to pre-releases. The tests hold this module against the helm program.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, total_ordering
from typing import NamedTuple

from trimtab.sources.errors import invalid_spec

_LABELS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIXES = rf"(?:-({_LABELS}))?(?:\+{_LABELS})?"
_VERSION = re.compile(rf"v?([0-9]{{1,19}}(?:\.[0-9]{{1,19}}){{0,2}}){_SUFFIXES}")
_PART = r"(?:[0-9]{1,19}|[xX*])"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=><~^]|)\s*v?({_PART}(?:\.{_PART}){{0,2}}){_SUFFIXES}")
_HYPHEN = re.compile(r"([^\s,]+)\s+-\s+([^\s,]+)")
_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_SPELLINGS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}
_MAX_LENGTH = 512


class Version(NamedTuple):
    """A version that compares in the order of semantic versioning."""

    numbers: tuple[int, ...]
    stable: bool
    labels: tuple[tuple[bool, int, str], ...]


def _version(numbers: list[int], prerelease: str | None) -> Version:
    labels = prerelease.split(".") if prerelease else []
    ranked = tuple((False, int(label), "") if label.isdigit() else (True, 0, label) for label in labels)
    return Version((*numbers, 0, 0, 0)[:3], not labels, ranked)


def parse(text: str) -> Version | None:
    """The version in a text, or None. `v1.2` is 1.2.0, as it is to Helm."""
    match = _VERSION.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    return _version([int(part) for part in match[1].split(".")], match[2]) if match else None


def is_complete(text: str) -> bool:
    """Whether a version has all three numbers. Among tags, `1.2` is a moving alias and `1234567` is a commit."""
    match = _VERSION.fullmatch(text)
    return match is not None and match[1].count(".") == 2


@dataclass(frozen=True)
class _RangeTerm:
    """One comparison of a range, such as `>=1.2`."""

    operator: str
    bound: Version
    given: int
    """How many of the three numbers were written out."""

    def admits(self, version: Version) -> bool:
        match self.operator:
            case ">=":
                return version >= self.bound
            case "<":
                return version < self.bound
            case ">" if self.given in (1, 2):
                return version.numbers[: self.given] > self.bound.numbers[: self.given]
            case ">":
                return version > self.bound
            case "<=" if self.given < 3:
                return version.numbers[: self.given or 2] <= self.bound.numbers[: self.given or 2]
            case "<=":
                return version <= self.bound
            case "!=":
                return self._differs(version)
            case "=" if self.given == 3:
                return version == self.bound
        fixed = self._fixed_numbers()
        return version >= self.bound and version.numbers[:fixed] == self.bound.numbers[:fixed]

    def _differs(self, version: Version) -> bool:
        if self.given in (0, 3):
            return version != self.bound
        other_labels = self.given == 2 and version.labels != self.bound.labels
        return other_labels or version.numbers[: self.given] != self.bound.numbers[: self.given]

    def _fixed_numbers(self) -> int:
        """How many leading numbers a caret, a tilde or a wildcard holds still."""
        if self.operator == "^":
            first_nonzero = next((index for index, number in enumerate(self.bound.numbers) if number), 2)
            return min(first_nonzero + 1, self.given or 3)
        return 0 if self.given == 3 and not any(self.bound.numbers) else min(self.given, 2)


def _parse_terms(text: str) -> list[_RangeTerm] | None:
    text, terms, at = _HYPHEN.sub(r">=\1 <=\2", text).strip(), [], 0
    while match := _TERM.match(text, at):
        parts = match[2].split(".")
        given = next((index for index, part in enumerate(parts) if not part.isdigit()), len(parts))
        bound = _version([int(part) for part in parts[:given]], match[3])
        terms.append(_RangeTerm(_SPELLINGS.get(match[1], match[1]), bound, given))
        if match.end() == len(text):
            return terms
        if not (separator := _SEPARATOR.match(text, match.end())):
            break
        at = separator.end()
    return None


@lru_cache(maxsize=1024)
def _parse_range(constraint: str) -> list[list[_RangeTerm]]:
    """A range's alternatives, each with its terms. It is empty if the text is no range."""
    alternatives = [_parse_terms(part) for part in constraint.split("||")] if len(constraint) <= _MAX_LENGTH else []
    return [terms for terms in alternatives if terms] if all(alternatives) else []


def is_range(text: str) -> bool:
    return bool(_parse_range(text))


def validate_range(constraint: str) -> None:
    if not is_range(constraint):
        raise invalid_spec("", f"{constraint[:80]!r} is no version or range. Write 1.2.3, 1.x, ^1.2 or '>=1.2 <2'.")


def _admits(constraint: str, version: Version) -> bool:
    return any(
        (version.stable or not all(term.bound.stable for term in terms)) and all(term.admits(version) for term in terms)
        for terms in _parse_range(constraint)
    )


def satisfies(version: str, constraint: str) -> bool:
    """Whether the version is in the range. What is no version is in none, and what is no range is a Failure."""
    validate_range(constraint)
    parsed = parse(version)
    return parsed is not None and _admits(constraint, parsed)


@total_ordering
@dataclass(frozen=True)
class _Descending:
    """A sort key that puts the newest version first, and what is no version last."""

    version: Version | None

    def __lt__(self, other: "_Descending") -> bool:
        return self.version is not None and (other.version is None or self.version > other.version)


def newest_first(tag: str) -> tuple[bool, _Descending, str]:
    """A sort key for tags: whole versions from the newest down, then partial ones, then other names by alphabet."""
    return not is_complete(tag), _Descending(parse(tag)), tag


class VersionSet:
    """The versions on offer, sorted once so that many Instances can pick from them cheaply."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        parsed = ((parse(name), name) for name in self._names)
        self._ranked = sorted(((version, name) for version, name in parsed if version), reverse=True)
        self._picked: dict[str | None, str | None] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VersionSet) and self._names == other._names

    def names(self) -> list[str]:
        """The names that are versions, the newest first."""
        return [name for _, name in self._ranked]

    def pick(self, constraint: str | None) -> str | None:
        """The version of exactly that name, else the newest in the range. None asks for the newest stable one."""
        if constraint in self._names:
            return constraint
        if constraint not in self._picked:
            admitted = (name for version, name in self._ranked if _admits(constraint or "*", version))
            self._picked[constraint] = next(admitted, None)
        return self._picked[constraint]
