"""`valuesFiles`: values from files of the Instance's source, or of a Git repository."""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from trimtab.model.api.input_spec import ValuesFile
from trimtab.model.api.source_spec import GitSource
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.model.masking import Masker
from trimtab.render.decryption.decryptor import Decryptor
from trimtab.render.decryption.keyring import Keyring
from trimtab.render.inputs.values import merge_values, parse_values
from trimtab.render.manifest import render_failure
from trimtab.render.source_tree import SourceTree
from trimtab.sources.further import FurtherSource, FurtherSources, Tracking
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.resolved import ResolvedSource
from trimtab.sources.unpacked.integrity import CacheCorrupted, Reads

_READ_ATTEMPTS = 3


@dataclass
class FileValues:
    """The merged values of `valuesFiles`, and what came of reading them."""

    values: Obj = field(default_factory=dict)
    reads: set[str] = field(default_factory=set)
    """The paths in the Instance's own source that were read."""
    warnings: list[str] = field(default_factory=list)


class _FetchedValues(NamedTuple):
    """One values file."""

    data: bytes | None
    """None if it does not exist."""
    name: str
    own_reads: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ValuesFileReader:
    """Reads the values files of one Instance."""

    further: FurtherSources
    own_files: ResolvedSource | dict[str, bytes] | None
    """The Instance's source, or the keys of its ConfigMap."""
    own_path: str
    """The directory that is rendered."""
    read_credentials: Callable[[GitSource], Awaitable[Credentials]]

    async def read(self, entries: list[ValuesFile], keyring: Keyring, masker: Masker) -> FileValues:
        """Decrypt the files, and merge them in order."""
        result = FileValues()
        decryptor = Decryptor(keyring, masker, result.warnings.append)
        for index, entry in enumerate(entries):
            data, name, reads = await self._fetch(entry, named_by := f"spec.valuesFiles[{index}]")
            result.reads |= reads
            if data is not None:
                result.values = merge_values(result.values, await asyncio.to_thread(_parse, decryptor, data, name))
            elif not entry.optional:
                raise render_failure(name, f"there is no such file, and {named_by} names it. Add it, or set optional.")
        return result

    async def _fetch(self, entry: ValuesFile, named_by: str) -> _FetchedValues:
        git = entry.git
        if git and git.url:
            source = GitSource(url=git.url, ref=git.ref, secret_ref=git.secret_ref)
            further = FurtherSource(source, await self.read_credentials(source), named_by, Tracking.CONTENT)
            file = await self._read_file(await self.further.resolve(further), git.path, further.url)
            return file._replace(own_reads=frozenset())
        if git and (git.ref or git.secret_ref or not isinstance(self.further.own_source, GitSource)):
            message = (
                "has no url. It may be left out only beside path alone, in or below an Instance with a Git source."
            )
            raise Failure(Reason.INVALID_SPEC, message, subject=f"{named_by}.git")
        if self.own_files is None:
            raise Failure(Reason.INVALID_SPEC, "the Instance has no source. Use git.", subject=f"{named_by}.path")
        path = (git.path if git else posixpath.join(self.own_path, entry.path or "")).lstrip("/")
        if isinstance(self.own_files, dict):
            return _FetchedValues(self.own_files.get(name := posixpath.normpath(path)), name)
        return await self._read_file(self.own_files, path, "")

    async def _read_file(self, resolved: ResolvedSource, path: str, url: str) -> _FetchedValues:
        async def attempt() -> _FetchedValues:
            reads: Reads = set()
            async with self.further.manager.open(resolved, reads) as root:
                return await asyncio.to_thread(_read_from, resolved, root, reads, path, url)

        for _ in range(_READ_ATTEMPTS - 1):
            with suppress(CacheCorrupted):
                return await attempt()
        return await attempt()


def _read_from(resolved: ResolvedSource, root: Path, reads: Reads, path: str, url: str) -> _FetchedValues:
    tree = SourceTree.of_working_copy(root) if isinstance(resolved.content, Path) else SourceTree.at(root, reads)
    tree, file = replace(tree, url=url), tree.root / path.lstrip("/")
    name = tree.display_name(tree.resolve_inside(file))
    return _FetchedValues(tree.read(file) if tree.exists(file) else None, name, tree.relative_reads())


def _parse(decryptor: Decryptor, data: bytes, name: str) -> Obj:
    return parse_values(decryptor.decrypt(data, name), name)
