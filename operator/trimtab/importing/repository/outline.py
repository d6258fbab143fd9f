"""Finds on which lines each entry of a YAML document stands, and where its comments are."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

DocumentPath = tuple[str | int, ...]


@dataclass
class OutlineEntry:
    """A key with its value, an item of a list, or a whole document. Lines count from 0, and `end` is exclusive."""

    lead: int
    """The first of the blank lines and comments above it."""
    start: int
    column: int
    end: int = 0
    has_alias: bool = False
    children: dict[str | int, "OutlineEntry"] = field(default_factory=dict)
    """Empty for a scalar, and for a collection in flow style."""


def outline(text: str) -> OutlineEntry:
    """The outline of one document, which has to be valid."""
    return _OutlineBuilder(text).document()


def line_of(root: OutlineEntry, path: DocumentPath) -> int:
    """The line of a field, or else of the nearest one that holds it."""
    for part in path:
        if part not in root.children:
            break
        root = root.children[part]
    return root.start


def comments(text: str) -> dict[int, str]:
    """Each comment by its line. A `#` within a scalar is none."""
    if "#" not in text:
        return {}
    lines = text.split("\n")
    for token in yaml.scan(text, Loader=yaml.CBaseLoader):
        if isinstance(token, yaml.ScalarToken):
            first, last = token.start_mark, token.end_mark
            for number in range(first.line + (token.style in ("|", ">")), min(last.line + 1, len(lines))):
                line = lines[number]
                start = first.column if number == first.line else 0
                end = last.column if number == last.line else len(line)
                lines[number] = line[:start] + "x" * (end - start) + line[end:]
    return {number: found[0] for number, line in enumerate(lines) if (found := re.search(r"#.*", line))}


class _OutlineBuilder:
    """Builds an outline from libyaml's events, which place an alias where it stands and not at its anchor."""

    def __init__(self, text: str) -> None:
        self._events: Any = iter(yaml.parse(text, Loader=yaml.CBaseLoader))
        self._end = 0

    def document(self) -> OutlineEntry:
        first: Any = next(event for event in self._events if isinstance(event, yaml.NodeEvent))
        self._end = first.start_mark.line
        return self._fill(OutlineEntry(self._end, self._end, first.start_mark.column), first)

    def _fill(self, entry: OutlineEntry, event: Any) -> OutlineEntry:
        last = event
        if isinstance(event, yaml.CollectionStartEvent):
            opening: Any = event
            children: dict[str | int, OutlineEntry] = {}
            while not isinstance(last := next(self._events), yaml.CollectionEndEvent):
                mark = last.start_mark
                child = OutlineEntry(min(self._end, mark.line), mark.line, mark.column)
                self._end = max(self._end, mark.line)
                if isinstance(event, yaml.MappingStartEvent):
                    self._fill(OutlineEntry(0, 0, 0), last)
                    children[getattr(last, "value", "")] = self._fill(child, next(self._events))
                else:
                    children[len(children)] = self._fill(child, last)
                entry.has_alias |= child.has_alias
            if not opening.flow_style:
                entry.children, entry.end = children, self._end
                return entry
        entry.has_alias |= isinstance(event, yaml.AliasEvent)
        end: Any = last.end_mark
        entry.end = self._end = max(self._end, end.line + (end.column > 0))
        return entry
