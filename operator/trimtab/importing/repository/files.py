"""Reads the YAML files under a directory, and writes a copy of the whole directory."""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from trimtab.importing.repository.document import RepositoryDocument
from trimtab.model.encoding.yaml_reader import decode_text, load_documents
from trimtab.model.errors import Failure, Reason

_MARKER = re.compile(r"^(---(?:[ \t]*(?:#.*)?\r?\n|[ \t]+|\Z))", re.MULTILINE)
# YAML ends a line at these too, so they can hide a marker, and the lines that it counts are not the file's.
_OTHER_LINE_BREAK = re.compile("\r(?!\n)|[\x85\u2028\u2029]")


def check_output_directory(root: Path, out: Path) -> None:
    """Refuse a directory for the copy that holds anything."""
    if out.is_symlink() and not out.exists():
        raise Failure(Reason.INVALID_SPEC, "is a link that leads nowhere. Name a new or empty directory.", subject=out)
    if out.resolve() == root.resolve() or (out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise Failure(Reason.INVALID_SPEC, "is not an empty directory. Name a new or empty one.", subject=out)


def split_documents(file: str, text: str) -> list[RepositoryDocument]:
    """The documents of a file. Their markers and texts add up to the file, and one that is broken spoils no other."""
    parts, documents, line = ["", *_MARKER.split(text)], [], 1
    for marker, body in zip(parts[::2], parts[1::2], strict=True):
        line += marker.count("\n")
        document = RepositoryDocument(file, line, marker, body)
        try:
            if _OTHER_LINE_BREAK.search(body):
                document.error = "it has line breaks other than LF and CRLF"
            else:
                document.value = next(iter(load_documents(body, file)), None)
        except Failure as failure:
            document.error = failure.message
        documents.append(document)
        line += body.count("\n")
    return documents


class RepositoryFiles:
    """The files of a repository, by their paths from its root. Links are copied as links, and never followed."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.directories: set[str] = set()
        self.documents: dict[str, list[RepositoryDocument]] = {}
        self.paths = sorted(self._walk(root))
        for file in self.paths:
            path = root / file
            is_yaml = file.lower().endswith((".yaml", ".yml", ".json")) or path.name == "Kustomization"
            if is_yaml and not path.is_symlink():
                try:
                    self.documents[file] = split_documents(file, decode_text(path.read_bytes(), file))
                except Failure as failure:
                    text = path.read_bytes().decode(errors="replace")
                    self.documents[file] = [RepositoryDocument(file, 1, "", text, error=failure.message)]

    def __iter__(self) -> Iterator[RepositoryDocument]:
        return (document for documents in self.documents.values() for document in documents)

    def read(self, file: str) -> list[RepositoryDocument]:
        """The documents of a file that hold something."""
        return [document for document in self.documents.get(file, []) if document.value is not None]

    def write_copy(self, out: Path) -> None:
        for directory in sorted(self.directories):
            (out / directory).mkdir(parents=True, exist_ok=True)
        for file in self.paths:
            shutil.copy(self.root / file, out / file, follow_symlinks=False)
        for file, documents in self.documents.items():
            text = "".join(document.new_text() for document in documents)
            if text != "".join(document.marker + document.text for document in documents):
                mark = codecs.BOM_UTF8 if (self.root / file).read_bytes().startswith(codecs.BOM_UTF8) else b""
                (out / file).unlink()  # It may be read-only.
                (out / file).write_bytes(mark + text.encode())
                shutil.copymode(self.root / file, out / file)

    def _walk(self, directory: Path) -> Iterator[str]:
        self.directories.add(directory.relative_to(self.root).as_posix())
        for entry in list(os.scandir(directory)):
            if entry.name == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from self._walk(Path(entry.path))
            elif entry.is_symlink() or entry.is_file():
                yield Path(entry.path).relative_to(self.root).as_posix()
