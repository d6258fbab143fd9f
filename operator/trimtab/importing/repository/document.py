"""One YAML document of a repository's file."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from trimtab.importing.repository.outline import DocumentPath, OutlineEntry, comments, line_of, outline
from trimtab.importing.repository.rewrite import dump_in_order, rewrite
from trimtab.model.unstructured import nested_get


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def type_of(obj: Any) -> tuple[str, str]:
    """An object's API group and kind."""
    return str(nested_get(obj, "apiVersion") or "").rpartition("/")[0], str(nested_get(obj, "kind") or "")


def name_of(obj: Any) -> str:
    return str(nested_get(obj, "metadata", "name") or "")


def describe(obj: Any) -> str:
    """`Kind/namespace/name`, less the parts that the object lacks."""
    return "/".join(
        str(part) for part in (type_of(obj)[1], nested_get(obj, "metadata", "namespace"), name_of(obj)) if part
    )


@dataclass(eq=False)
class RepositoryDocument:
    """A document as it was read, and what is to stand in its place."""

    file: str
    line: int
    """The line of the file on which `text` starts, counted from 1."""
    marker: str
    """The `---` before it, if it has one."""
    text: str
    value: Any = None
    error: str = ""
    """Why it could not be read."""
    from_template: bool = False
    """Helm made `text` of the file, and will read what is written in its place."""
    replacement: list[Any] | None = None
    """The documents that replace it. None leaves it as it is."""
    remarks: list[str] = field(default_factory=list)
    """Comments to put above the replacement."""

    @property
    def directory(self) -> str:
        return posixpath.dirname(self.file) or "."

    @cached_property
    def _outline(self) -> OutlineEntry:
        return outline(self.text.replace("\r\n", "\n"))

    def line_of(self, path: DocumentPath = ()) -> int:
        return self.line + (0 if self.value is None or self.from_template else line_of(self._outline, path))

    def replace(self, values: Sequence[Any], *remarks: str) -> None:
        self.replacement = list(values)
        self.remarks += remarks

    def new_text(self) -> str:
        """The document as it is written to the copy, with its marker."""
        text = self._replaced_text()
        return text.replace("{{", '{{ "{{" }}') if self.from_template else text

    def _replaced_text(self) -> str:
        if self.replacement is None or (self.replacement == [self.value] and not self.remarks):
            return self.marker + self.text
        if self.file.lower().endswith(".json") and len(self.replacement) == 1:
            return json.dumps(self.replacement[0], indent=2, ensure_ascii=False) + "\n"
        old = self.text.replace("\r\n", "\n")
        if self.replacement:
            first = rewrite(old, self.value, self.replacement[0]) if self.value else old
            added = self.replacement[1:] if self.value else self.replacement
            text = "---\n".join([first, *map(dump_in_order, added)])
        else:
            text = "".join(f"{comment}\n" for comment in comments(old).values())
        text = "".join(f"# {' '.join(remark.split())}\n" for remark in dict.fromkeys(self.remarks)) + text
        marker = self.marker if self.marker.endswith("\n") or not self.marker else "---\n"
        return marker + (text.replace("\n", "\r\n") if "\r\n" in self.text else text)
