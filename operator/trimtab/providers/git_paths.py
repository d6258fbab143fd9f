"""`gitDirectories` and `gitFiles`: one input for each path of a commit that matches a glob."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from trimtab.model.api.provider import GitPathInputs
from trimtab.model.api.source_spec import GitSource
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.identity import Obj
from trimtab.model.limits import MIB
from trimtab.model.runtime.threads import run_in_thread
from trimtab.providers.context import ProviderContext
from trimtab.render.manifest import render_failure
from trimtab.render.source_tree import SourceTree
from trimtab.sources.errors import invalid_spec
from trimtab.sources.unpacked.integrity import Reads

_SUFFIXES = (".yaml", ".yml", ".json")
_MAX_FILE_BYTES = MIB
_MAX_TOTAL_BYTES = 16 * MIB


async def directories(spec: GitPathInputs, context: ProviderContext) -> list[Obj]:
    """An input for each matching directory, by path."""
    return await _find(spec, context, _directory_inputs)


async def files(spec: GitPathInputs, context: ProviderContext) -> list[Obj]:
    """An input for each matching YAML or JSON file, by path. One that cannot be read fails them all."""
    return await _find(spec, context, _file_inputs)


async def _find(
    spec: GitPathInputs, context: ProviderContext, inputs_of: Callable[[SourceTree, list[Path]], Iterator[Obj]]
) -> list[Obj]:
    segments = [each for each in spec.glob.split("/") if each not in ("", ".")]
    if not segments or ".." in segments:
        raise invalid_spec(f"glob {spec.glob[:200]!r}", "must name paths within the repository, such as apps/*")
    source, credentials = GitSource(url=spec.url, ref=spec.ref), await context.credentials(spec.secret_ref)
    resolved = await context.sources.resolve(source, credentials, max_age=context.max_age)
    context.on_polled(source, credentials)
    reads: Reads = set()

    def read(root: Path) -> list[Obj]:
        tree = SourceTree.of_working_copy(root) if isinstance(resolved.content, Path) else SourceTree.at(root, reads)
        return list(inputs_of(tree, _matching_paths(tree, segments)))

    async with context.sources.open(resolved, reads) as root:
        return await run_in_thread(read, root)


def _matching_paths(tree: SourceTree, segments: list[str]) -> list[Path]:
    """The paths that the glob's segments match. No link to a directory is entered, so the walk ends."""
    found = {tree.root}
    for segment in segments:
        pending = [each for each in found if _is_real_directory(tree, each)]
        found = set(pending) if segment == "**" else set()
        while pending:
            for entry in tree.entries(pending.pop()):
                if entry not in found and _matches(entry.name, segment):
                    found.add(entry)
                    pending += [entry] if segment == "**" and _is_real_directory(tree, entry) else []
    return sorted(found - {tree.root})


def _matches(name: str, segment: str) -> bool:
    """Whether a name matches one segment of the glob.

    As in a shell, a name that starts with a dot is matched only by a segment that does.
    """
    hidden = name == ".git" or (name.startswith(".") and not segment.startswith("."))
    return not hidden and fnmatchcase(name, segment)


def _is_real_directory(tree: SourceTree, path: Path) -> bool:
    return tree.is_directory(path) and not path.is_symlink()


def _named(tree: SourceTree, path: Path, name: str) -> Obj:
    relative = path.relative_to(tree.root).as_posix()
    if any("\ud800" <= each <= "\udfff" for each in relative):
        raise render_failure(ascii(relative), "has a name that is not UTF-8")
    return {"name": name, "path": relative}


def _directory_inputs(tree: SourceTree, paths: list[Path]) -> Iterator[Obj]:
    for path in filter(tree.is_directory, paths):
        if path.is_symlink():
            tree.resolve_inside(path)
        yield _named(tree, path, path.name)


def _file_inputs(tree: SourceTree, paths: list[Path]) -> Iterator[Obj]:
    size = 0
    for path in (each for each in paths if each.suffix.lower() in _SUFFIXES and not tree.is_directory(each)):
        named, content = _named(tree, path, path.stem), tree.read(path, _MAX_FILE_BYTES)
        if (size := size + len(content)) > _MAX_TOTAL_BYTES:
            raise render_failure("glob", f"matches more than the limit of {_MAX_TOTAL_BYTES // MIB} MiB of files")
        documents = load_documents(content, named["path"])
        if len(documents) > 1:
            raise render_failure(named["path"], f"holds {len(documents)} documents, and an input is made from one")
        yield named | {"data": documents[0] if documents else {}}
