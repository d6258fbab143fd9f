"""Looks through a chart before Helm does: for what must be refused, for what it reads, and for missing dependencies."""

import io
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from trimtab.model.encoding.yaml_reader import decode_text, load_documents
from trimtab.model.identity import Obj
from trimtab.model.limits import Limits
from trimtab.model.unstructured import mappings_in
from trimtab.render.decryption.document import CIPHERTEXT_MARK
from trimtab.render.manifest import render_failure
from trimtab.render.renderers.helm.chart_files import ChartDirectory, ChartFiles, File
from trimtab.render.renderers.helm.schema_bundle import bundle_schema, parse_schema, refers_to_files
from trimtab.render.renderers.helm.values_schema import check_values_schema
from trimtab.render.source_tree import SourceTree
from trimtab.sources.versions import satisfies

# The field, however it is reached, or the whole of `.Release`.
_REVISION = re.compile(rb"Re(?:vision\b(?<=[.\"`]Revision)|lease\b(?<=[.\"`]Release)(?!\.))")
_CLUSTER = re.compile(rb"\b(?:lookup|Capabilities)\b")
_MAX_ARCHIVE_DEPTH = 10
_PRESENT = re.compile(r"charts/[^/_.][^/]*/Chart\.yaml|charts/[^/_.][^/]*\.tgz/[^/]+/Chart\.yaml")


@dataclass(frozen=True)
class ChartDependency:
    """One entry of a chart's `dependencies`."""

    name: str
    version: str
    """The locked version, or else the range."""
    repository: str


@dataclass(frozen=True)
class ChartInspection:
    """What a look through a chart's files has found."""

    name: str
    version: str
    reads_revision: bool
    reads_cluster: bool
    needs_packing: bool
    missing: tuple[ChartDependency, ...]
    has_ciphertext: bool
    """Whether a file may be encrypted with SOPS. Inspections are shared, so they never see plaintext."""
    bundled_schemas: dict[str, bytes]
    """What replaces each `values.schema.json` that refers to other files."""


def inspect_chart(directory: ChartDirectory, limits: Limits) -> ChartInspection:
    tree, chart, files = directory.tree, directory.path, ChartFiles(directory, limits)
    prefix = tree.display_name(chart / "_").removesuffix("_")
    present: set[str] = set()
    to_bundle: list[str] = []
    revision = cluster = ciphertext = False
    for name, data in unpacked(files, files, prefix):
        ciphertext = ciphertext or CIPHERTEXT_MARK.encode() in data
        if posixpath.basename(name) == "values.schema.json":
            if refers_to_files(schema := parse_schema(data, prefix + name)):
                to_bundle.append(name)
            else:
                check_values_schema(schema, prefix + name)
        elif _PRESENT.fullmatch(name):
            present.add(str(_mapping(data, prefix + name).get("name")))
        if not name.endswith((".md", ".md.gotmpl")):
            revision, cluster = revision or reads_revision(data), cluster or reads_cluster(data)
    metadata = _read(tree, chart / "Chart.yaml")
    missing = [each for each in _dependencies(tree, chart, metadata) if each.name not in present]
    locked = dict.fromkeys(_locked_version(tree, chart, each) for each in missing)
    return ChartInspection(
        str(metadata.get("name")),
        str(metadata.get("version")),
        revision,
        cluster,
        files.needs_packing or bool(to_bundle),
        tuple(locked),
        ciphertext,
        _bundle_schemas(to_bundle, ChartFiles(directory, limits), prefix) if to_bundle else {},
    )


def _bundle_schemas(names: list[str], files: ChartFiles, prefix: str) -> dict[str, bytes]:
    json_files = {name: data for name, data in unpacked(files, files, prefix) if name.lower().endswith(".json")}
    bundled = {name: bundle_schema(name, json_files, prefix) for name in names}
    for name, data in bundled.items():
        check_values_schema(parse_schema(data, prefix + name), prefix + name)
    return bundled


def with_replacements(files: Iterable[File], replacements: Mapping[str, bytes], prefix: str = "") -> Iterator[File]:
    """The files with some replaced, also within packed sub-charts. Those are named as `unpacked` names them."""
    for name, data in files:
        if any(each.startswith(f"{prefix}{name}/") for each in replacements):
            yield name, _repacked(data, replacements, f"{prefix}{name}/")
        else:
            yield name, replacements.get(prefix + name, data)


def _repacked(data: bytes, replacements: Mapping[str, bytes], prefix: str) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as old, tarfile.open(fileobj=packed, mode="w:gz") as new:
        files = ((_member_name(each), content.read()) for each in old if (content := old.extractfile(each)))
        for name, written in with_replacements(files, replacements, prefix):
            member = tarfile.TarInfo(name)
            member.size = len(written)
            new.addfile(member, io.BytesIO(written))
    return packed.getvalue()


def _member_name(member: tarfile.TarInfo) -> str:
    return posixpath.normpath(member.name.replace("\\", "/"))


def reads_revision(text: bytes) -> bool:
    """Whether a text may read `.Release.Revision`. It errs towards yes, which only costs a render."""
    return b"{{" in text and _REVISION.search(text) is not None


def reads_cluster(text: bytes) -> bool:
    """Whether a text may call `lookup` or read `.Capabilities`. It errs towards yes, which only costs a server."""
    return (b"lookup" in text or b"Capabilities" in text) and _CLUSTER.search(text) is not None


def unpacked(files: Iterable[File], counted: ChartFiles, prefix: str) -> Iterator[File]:
    """The files, with those of each packed sub-chart in its place."""
    return (each for file in files for each in _unpacked(file, counted, prefix))


def _unpacked(file: File, files: ChartFiles, prefix: str, depth: int = 0) -> Iterator[File]:
    """The file itself, or those of the packed sub-chart that it is."""
    name, data = file
    if not (name.endswith(".tgz") and "charts" in name.split("/")):
        yield file
        return
    if depth == _MAX_ARCHIVE_DEPTH:
        raise render_failure(prefix + name, f"charts are packed deeper than the limit of {_MAX_ARCHIVE_DEPTH}")
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            for member in archive:
                files.count(member.size)
                if member.issym() or member.islnk():
                    raise render_failure(prefix + name, f"holds the link {member.name}, which is refused")
                if content := archive.extractfile(member):
                    yield from _unpacked((f"{name}/{_member_name(member)}", content.read()), files, prefix, depth + 1)
    except (tarfile.TarError, zlib.error, OSError, EOFError) as error:
        raise render_failure(prefix + name, f"is not a packed chart: {error}") from None


def _read(tree: SourceTree, file: Path) -> Obj:
    return _mapping(tree.read(file), tree.display_name(file))


def _mapping(data: bytes, name: str) -> Obj:
    """Parse a YAML mapping with every scalar as text, for `version: 1.10` is no number."""
    documents = load_documents(data, name)  # Enforces the limits, and names a fault's line.
    if not documents or not isinstance(documents[0], dict):
        raise render_failure(name, "must be a mapping")
    texts = yaml.load_all(decode_text(data, name), yaml.CBaseLoader)
    return next((each for each in texts if isinstance(each, dict)), documents[0])


def _parse_dependencies(metadata: Obj) -> list[ChartDependency]:
    return [
        ChartDependency(str(each.get("name")), str(each.get("version") or ""), str(each.get("repository") or ""))
        for each in mappings_in(metadata.get("dependencies"))
    ]


def _dependencies(tree: SourceTree, chart: Path, metadata: Obj) -> list[ChartDependency]:
    old = chart / "requirements.yaml"
    return _parse_dependencies(
        _read(tree, old) if old.is_file() and load_documents(tree.read(old), tree.display_name(old)) else metadata
    )


def _locked_version(tree: SourceTree, chart: Path, wanted: ChartDependency) -> ChartDependency:
    lock = next((file for name in ("Chart.lock", "requirements.lock") if (file := chart / name).is_file()), None)
    if lock is None or not wanted.repository or wanted.repository.startswith("file://"):
        return wanted
    for each in _parse_dependencies(_read(tree, lock)):
        if each.name == wanted.name and (not wanted.version or satisfies(each.version, wanted.version)):
            return ChartDependency(wanted.name, each.version, wanted.repository)
    message = f"locks no version of {wanted.name} that Chart.yaml allows. Run `helm dependency update`."
    raise render_failure(tree.display_name(lock), message)
