"""What the converters of Flux and Argo CD have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from trimtab.importing.fields import Fields, FieldTracker, Finding, Unconvertible
from trimtab.importing.instances import faults_of
from trimtab.importing.layout import OverlayLayout
from trimtab.importing.repository.document import RepositoryDocument, name_of, type_of
from trimtab.importing.repository.files import RepositoryFiles
from trimtab.model.identity import Obj

PatchedObjects = Mapping[RepositoryDocument, Obj]
"""What the patches so far have made of some documents."""


@dataclass
class Conversion:
    """What one object has become."""

    objects: list[Obj]
    """The first takes its place. With none, it stays as it is."""
    findings: list[Finding]
    absorbed: list[RepositoryDocument] = field(default_factory=list)
    """The objects, such as sources, whose fields went into these."""


class Converter(ABC):
    """Converts one tool's objects. A conversion writes nothing, so a patch can be judged by converting twice."""

    tool: ClassVar[str]
    kinds: ClassVar[Mapping[tuple[str, str], str]]
    """The kind that each of the tool's groups and kinds becomes."""
    absorbed_kinds: ClassVar[frozenset[str]] = frozenset()
    """The kinds that become part of the objects that name them."""
    moved_fields: ClassVar[Mapping[str, str]] = {}
    """Where the fields went that a replacement or a name reference can name, as dotted paths."""

    def __init__(self, files: RepositoryFiles) -> None:
        self.files = files
        self.layout = OverlayLayout(files, self.is_foreign)
        self.documents = [
            each for each in files if self.is_foreign(each.value) and each.file not in self.layout.patch_files
        ]
        self.absorbed_by: dict[RepositoryDocument, dict[RepositoryDocument, Obj]] = {}
        """For each absorbed object, those that read it and what they became."""

    @abstractmethod
    def is_foreign(self, obj: Any) -> bool:
        """Whether this is an object of the tool's, convertible or not."""

    @abstractmethod
    def is_mentioned_in(self, text: str) -> bool:
        """Whether text that is not YAML seems to hold such an object."""

    @abstractmethod
    def translate(self, obj: Fields, patched: PatchedObjects) -> list[Obj]:
        """The objects that one of `kinds` becomes. Raises Unconvertible."""

    @abstractmethod
    def stand_in(self, kind: str, name: str) -> Obj:
        """A minimal object of this kind, by which to judge a patch whose object is not in the repository."""

    @abstractmethod
    def finish(self) -> tuple[list[Finding], list[tuple[RepositoryDocument, Obj]]]:
        """Make the changes that are no single object's. Gives the findings, and what further documents became."""

    @abstractmethod
    def next_steps(self) -> list[str]:
        """What the user has to do with the copy."""

    def new_name(self, kind: str, name: str) -> str:
        return name

    def convert(self, document: RepositoryDocument, obj: Obj, patched: PatchedObjects) -> Conversion:
        tracker = FieldTracker()
        try:
            fields = tracker.open(document, obj)
            if "sops" in obj:
                raise fields.refuse("sops", "is encrypted. Decrypt it, import again, and encrypt the result")
            objects = self.translate(fields, patched)
        except Unconvertible as refusal:
            found = refusal.finding
            place = "" if found.document is document else f"{type_of(found.document.value)[1]} {found.field} "
            why = f"{place}{found.why}. The object is left as it is"
            return Conversion([], [Finding(document, () if place else found.path, why)])
        findings = tracker.close()
        findings += [Finding(document, ("spec",), f"gives {fault}") for each in objects for fault in faults_of(each)]
        absorbed = [each for each, path in tracker.opened if each is not document and not path]
        for each in absorbed:
            self.absorbed_by.setdefault(each, {})[document] = objects[0]
        return Conversion(objects, findings, absorbed)

    def named(self, kind: str, name: str) -> list[RepositoryDocument]:
        return [each for each in self.documents if (type_of(each.value)[1], name_of(each.value)) == (kind, name)]
