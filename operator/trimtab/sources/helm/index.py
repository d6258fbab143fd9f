"""Reads a Helm repository's index as a stream of events. Loaded whole, a large one would take gigabytes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from trimtab.model.limits import YAML_DEPTH
from trimtab.sources.errors import unavailable
from trimtab.sources.versions import VersionSet

_MAX_RELEASES = 250_000
_MAX_FIELD_LENGTH = 4096


class IndexEntry(NamedTuple):
    """Where one version of a chart is."""

    url: str
    digest: str
    """Empty where the index gives none."""


@dataclass(frozen=True)
class IndexedChart:
    """The versions that an index has of one chart."""

    releases: dict[str, IndexEntry]
    versions: VersionSet


def read_index(path: Path, subject: object) -> dict[str, IndexedChart]:
    """The charts by name. It blocks."""
    try:
        with path.open("rb") as file:
            releases = _IndexParser(yaml.parse(file, yaml.CBaseLoader)).index()
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise unavailable(f"{subject}:{mark.line + 1}" if mark else subject, f"is no Helm index: {cause}") from None
    return {name: IndexedChart(found, VersionSet(found)) for name, found in releases.items()}


class _IndexParser:
    """Picks the versions out of an index. Each method is given a node's first event, and consumes the rest of it."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._count = 0

    def index(self) -> dict[str, dict[str, IndexEntry]]:
        root = next((event for event in self._events if isinstance(event, yaml.NodeEvent)), None)
        charts: dict[str, dict[str, IndexEntry]] | None = None
        for key, value in self._pairs(root) if root else ():
            if key == "entries":
                charts = {name: self._releases(releases) for name, releases in self._pairs(value)}
            else:
                self._skip(value)
        if charts is None:
            raise ValueError("it has no entries")
        return charts

    def _releases(self, first: yaml.Event) -> dict[str, IndexEntry]:
        releases: dict[str, IndexEntry] = {}
        self._count += 1
        for item in self._items(first):
            fields = self._fields(item)
            if fields.get("version") and fields.get("urls"):
                releases.setdefault(fields["version"], IndexEntry(fields["urls"], fields.get("digest", "")))
                self._count += 1
            self._check_count()
        self._check_count()
        return releases

    def _check_count(self) -> None:
        if self._count > _MAX_RELEASES:
            raise ValueError(f"it lists more than {_MAX_RELEASES:,} versions, which is the limit")

    def _fields(self, first: yaml.Event) -> dict[str, str]:
        fields: dict[str, str] = {}
        for key, value in self._pairs(first):
            if key == "urls":
                for url in self._items(value):
                    fields.setdefault(key, self._text(url))
            elif key in ("version", "digest"):
                fields[key] = self._text(value)
            else:
                self._skip(value)
        return fields

    def _pairs(self, first: yaml.Event) -> Iterator[tuple[str, yaml.Event]]:
        if isinstance(first, yaml.MappingStartEvent):
            while not isinstance(key := next(self._events), yaml.MappingEndEvent):
                yield self._text(key), next(self._events)
        else:
            self._skip(first)

    def _items(self, first: yaml.Event) -> Iterator[yaml.Event]:
        if isinstance(first, yaml.SequenceStartEvent):
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                yield item
        else:
            self._skip(first)

    def _text(self, first: yaml.Event) -> str:
        if isinstance(first, yaml.ScalarEvent):
            return first.value[:_MAX_FIELD_LENGTH]
        self._skip(first)
        return ""

    def _skip(self, first: yaml.Event) -> None:
        depth = int(isinstance(first, yaml.CollectionStartEvent))
        while depth:
            event = next(self._events)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > YAML_DEPTH:
                raise ValueError(f"it is nested more than {YAML_DEPTH} deep")
