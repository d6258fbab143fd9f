"""Charts under `--charts-dir`.

A render gets a copy from the cache: it matches the digest even if the files change meanwhile, and it has none of the
links that a mounted ConfigMap is made of.
"""

import hashlib
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import yaml

from trimtab.model.api.source_spec import ChartSource
from trimtab.model.encoding.digest import digest_of
from trimtab.model.limits import MIB, Limits
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources import versions
from trimtab.sources.cache.polls import PollCache
from trimtab.sources.errors import invalid_content, invalid_spec, list_some, unavailable
from trimtab.sources.resolved import Download, ResolvedSource
from trimtab.sources.signatures import Provenance, Signature
from trimtab.sources.unpacked import archive
from trimtab.sources.unpacked.integrity import DirectoryContents


@dataclass(frozen=True)
class _ChartOnDisk:
    """One version of a chart under `--charts-dir`."""

    version: str
    digest: str
    path: Path


class EmbeddedChartResolver:
    """Resolves a `chart` source to a directory or archive under `--charts-dir`."""

    def __init__(self, source: ChartSource, charts_dir: Path | None, polls: PollCache, limits: Limits) -> None:
        self._name, self._constraint, self._pinned = source.name, source.version, source.digest
        self._subject = f"embedded chart {source.name}"
        self._polls, self._limits = polls, limits
        if charts_dir is None:
            raise invalid_content(self._subject, "there is no --charts-dir to look in. Give one, or set chart.repo.")
        if not source.name.isprintable() or any(part[:1] in ("", ".") for part in source.name.split("/")):
            raise invalid_spec("chart.name", f"{source.name!r} is not a name within --charts-dir")
        self._root = charts_dir
        self.poll_key = ("embedded", source.name)

    async def resolve(self, max_age: float) -> ResolvedSource:
        answer = await self._polls.get(self.poll_key, "charts", partial(run_in_thread, self._find), max_age)
        chart = self._pick(answer.value)
        if self._pinned not in (None, chart.digest):
            raise unavailable(self._subject, f"has the digest {chart.digest}, but chart.digest is {self._pinned}")
        download = Download(("embedded", chart.digest), partial(self._fill, chart))
        packaged, signatures = not chart.path.is_dir(), partial(self._provenance, chart)
        return ResolvedSource(
            chart.version, chart.digest, answer.at, True, download, packaged=packaged, signatures=signatures
        )

    def last_polled_version(self) -> object:
        return self._pick(self._polls.latest(self.poll_key, "charts") or {}).digest

    def _pick(self, charts: dict[str, _ChartOnDisk]) -> _ChartOnDisk:
        if not charts:
            raise unavailable(self._subject, f"not found in {self._root}")
        if self._constraint is None and len(charts) == 1:
            return next(iter(charts.values()))
        if version := versions.VersionSet(charts).pick(self._constraint):
            return charts[version]
        versions.validate_range(self._constraint or "*")
        offered = list_some(sorted(charts, key=versions.newest_first))
        raise unavailable(self._subject, f"no version matches {self._constraint or '*'}. Versions: {offered}.")

    async def _provenance(self, chart: _ChartOnDisk) -> AsyncIterator[Signature]:
        """The provenance file beside an archive, if there is one."""
        path = Path(f"{chart.path}.prov")
        with self._translate_file_errors():
            content = path.read_bytes() if chart.path.is_file() and path.is_file() else None
        if content:
            yield Provenance(content, chart.digest)

    def _find(self) -> dict[str, _ChartOnDisk]:
        with self._translate_file_errors():
            wanted = self._root / self._name
            beside = sorted(filter(_is_chart, wanted.parent.iterdir())) if wanted.parent.is_dir() else []
            charts = [self._read(path) for path in beside if _is_named(path, wanted.name)]
        if not charts:
            offered = list_some([path.name for path in beside], 30)
            raise unavailable(self._subject, f"not found in {wanted.parent}. Charts there: {offered}.")
        return {chart.version: chart for chart in reversed(charts)}

    def _read(self, path: Path) -> _ChartOnDisk:
        digest = self._digest(path)
        try:
            # Every scalar as text, so that 1.10 does not become 1.1.
            version = yaml.load(self._chart_yaml(path), yaml.BaseLoader)["version"]
        except yaml.YAMLError as error:
            raise invalid_content(f"{path}/Chart.yaml", " ".join(str(error).split())) from None
        except (KeyError, TypeError, RecursionError):
            version = None
        if not version or not isinstance(version, str):
            raise invalid_content(f"{path}/Chart.yaml", "is missing or gives no version")
        return _ChartOnDisk(version, digest, path)

    def _chart_yaml(self, path: Path) -> bytes:
        if path.is_dir():
            return (path / "Chart.yaml").read_bytes()
        with archive.translate_archive_errors(str(path)):
            for member, content in archive.members(path, self._limits, str(path)):
                if content and Path(member.name).parts[1:] == ("Chart.yaml",):
                    return content.read(MIB)
        return b""

    def _digest(self, path: Path) -> str:
        if path.is_dir():
            return _digest_of({name: _hash(file) if file else "" for name, file in self._files(path)})
        return _hash(path)

    def _files(self, chart: Path) -> list[tuple[str, Path | None]]:
        """Each file by its name in the chart, with None for a link that leads nowhere."""
        files: list[tuple[str, Path | None]] = []
        pending = [("", [chart.resolve()])]
        seen = size = 0
        while pending:
            prefix, trail = pending.pop()
            for path in trail[-1].iterdir():
                if path.name.startswith("..") or path.name == ".git":  # A volume keeps its versions under `..*`.
                    continue
                real, seen = self._link_target(path, chart) if path.is_symlink() else path, seen + 1
                if real in trail:
                    raise invalid_content(self._subject, f"the link {prefix}{path.name} loops")
                if real.is_dir():
                    pending.append((f"{prefix}{path.name}/", [*trail, real]))
                elif real.is_file():
                    files.append((prefix + path.name, real))
                    size += real.stat().st_size
                elif not real.exists():
                    files.append((prefix + path.name, None))
            if seen > self._limits.files:
                raise archive.too_many_files(self._subject, self._limits)
            if size > self._limits.unpacked_mib * MIB:
                raise archive.too_large(self._subject, self._limits)
        return sorted(files)

    def _link_target(self, link: Path, chart: Path) -> Path:
        """Where a link in a chart leads. The chart itself may lie anywhere: whoever runs the operator put it there."""
        real = Path(os.path.realpath(link))
        if not any(real.is_relative_to(root.resolve()) for root in (self._root, chart)):
            raise invalid_content(self._subject, f"the link {link} leaves --charts-dir")
        return real

    async def _fill(self, chart: _ChartOnDisk, into: Path, work_dir: Path) -> DirectoryContents:
        if contents := await run_in_thread(self._copy, chart, into, work_dir):
            return contents
        self._polls.expire(self.poll_key, "charts")
        raise unavailable(self._subject, "its files changed while they were being read")

    def _copy(self, chart: _ChartOnDisk, into: Path, work_dir: Path) -> DirectoryContents | None:
        """Copy the chart, and say what was written. None if that is not the chart that was resolved."""
        try:
            if chart.path.is_dir():
                contents = self._copy_directory(chart.path, into)
                hashes = {name: f"sha256:{digest.hex()}" for name, digest in contents.files.items()}
                return contents if _digest_of(hashes | dict.fromkeys(contents.links, "")) == chart.digest else None
            packed = Path(shutil.copyfile(chart.path, work_dir / "chart.tgz"))
        except FileNotFoundError:
            return None
        if _hash(packed) != chart.digest:
            return None
        return archive.unpack_chart(packed, into, self._limits, subject=str(chart.path))

    def _copy_directory(self, chart: Path, into: Path) -> DirectoryContents:
        tree = archive.DirectoryWriter(into, self._limits, self._subject)
        for name, file in self._files(chart):
            if file:
                tree.add_file(name, file)
            else:
                tree.add_dead_link(name, f"the link {name!r} leads nowhere")
        return tree.finish()

    @contextmanager
    def _translate_file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unavailable(self._subject, f"cannot read {error.filename}: {error.strerror}") from None


def _is_chart(path: Path) -> bool:
    is_file = os.path.isfile  # Unlike Path's, it is not upset by a neighbour that we may not read.
    return not path.name.startswith(".") and (is_file(path / "Chart.yaml") or (path.suffix == ".tgz" and is_file(path)))


def _is_named(path: Path, name: str) -> bool:
    stem = path.name.removesuffix(".tgz")
    return name in (path.name, stem) or (stem.startswith(f"{name}-") and versions.is_complete(stem[len(name) + 1 :]))


def _digest_of(hashes: dict[str, str]) -> str:
    return digest_of([(os.fsencode(name).hex(), each) for name, each in sorted(hashes.items())])


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
