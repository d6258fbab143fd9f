"""Renders a chart with the real `helm template`, version 3 or 4."""

import asyncio
import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import orjson

from trimtab.model.encoding.yaml_reader import iter_documents_with_lines
from trimtab.model.encoding.yaml_writer import dump
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.model.reader import Capabilities
from trimtab.model.runtime.fair_slots import for_all_tenants
from trimtab.model.runtime.threads import run_in_thread, run_in_thread_if_large
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import Manifest, render_failure
from trimtab.render.process.runner import ProgramResult, ProgramRunner
from trimtab.render.renderers.helm import chart_crds
from trimtab.render.renderers.helm.chart_files import ChartFiles, pack
from trimtab.render.renderers.helm.inspection import unpacked
from trimtab.render.renderers.helm.loader import LoadedChart
from trimtab.render.renderers.helm.release import depends_on_cluster
from trimtab.render.renderers.renderer import Release

_HOMES = ("HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "HELM_PLUGINS")
_SETTINGS = {
    # Nothing can be written below that cache, which saves a file for each API version.
    "KUBECACHEDIR": os.devnull,
    "HELM_BURST_LIMIT": "10000",
    # As it starts, Helm compresses kubectl's help texts in the user's language, and never shows them. In English that
    # is a quarter of a small chart's render. This language has next to none, and nothing else in Helm reads the locale.
    "LC_ALL": "fr_FR.UTF-8",
}
_SOURCE = re.compile(rb"^---\n# Source: (.*)\n", re.MULTILINE)
_LOG_START = re.compile(r"^(\S+\.go:\d+: )?(\d{4}[-/]\d\d[-/]\d\d[ T]\S+ (\S+ [A-Z]+ m=\S+ )?)?(level=\w+ msg=)?")
_NOISE = ("found symbolic link", "Use --debug flag", "contains CRDs. Rendering may fail")
_MAX_MESSAGE_LENGTH = 2000
_MAX_WARNINGS = 5
# `helm template` has no flag for the revision. But all templates share one `.Release`, and the deepest runs first.
_FIRST_TEMPLATE = "templates/" + "0/" * 64 + "revision"


class HelmProgram:
    """Runs `helm`, with the flags that its version needs."""

    def __init__(self, runner: ProgramRunner) -> None:
        self._runner = runner
        self._version: tuple[int, int] | None = None
        self._asking = asyncio.Lock()

    async def template(self, budget: RenderBudget, chart: LoadedChart, release: Release) -> list[Manifest]:
        """The objects that `helm install` would apply. Only a chart that can tell gets a stand-in API server."""
        if depends_on_cluster(chart, release):
            manifests = await self._run_with_own_crds(budget, chart, release)
        else:
            manifests = await self._run_alone(budget, chart, release)
        return chart_crds.as_installed(manifests, last_wins=await self._version_of(budget) >= (4, 0))

    async def _run_with_own_crds(self, budget: RenderBudget, chart: LoadedChart, release: Release) -> list[Manifest]:
        """Render with the chart's own kinds among the cluster's, for `helm install` applies `crds/` first.

        Which sub-charts are enabled, and bring their CRDs, shows only in a render.
        """
        warned, cluster = len(budget.warnings), release.cluster
        assumed: list[Obj] = []
        try:
            manifests = await self._run_with_server(budget, chart, release, assumed)
        except Failure:
            if not (assumed := await run_in_thread(_pending_in_files, budget, chart, cluster)):
                raise
            manifests = await self._run_with_server(budget, chart, release, assumed)
        pending = chart_crds.pending(chart_crds.rendered(manifests), cluster)
        if chart_crds.capabilities_with(cluster, pending) != chart_crds.capabilities_with(cluster, assumed):
            budget.refund_objects(len(manifests))
            del budget.warnings[warned:]
            manifests = await self._run_with_server(budget, chart, release, pending)
        return manifests

    async def _run_alone(self, budget: RenderBudget, chart: LoadedChart, release: Release) -> list[Manifest]:
        flags = [f"--kube-version={release.cluster.version}"]  # For the `kubeVersion` of Chart.yaml.
        with budget.scratch() as home:
            result = await self._run(budget, chart, release, home, flags, os.devnull)
        _report(budget, chart, result, online=False)
        return await run_in_thread_if_large(partial(_parse_output, budget, iter([result.stdout])), len(result.stdout))

    async def _run_with_server(
        self, budget: RenderBudget, chart: LoadedChart, release: Release, pending: Sequence[Obj]
    ) -> list[Manifest]:
        from trimtab.render.renderers.helm.server import HelmServer  # Other renders need not wait for aiohttp.

        server = HelmServer(chart_crds.capabilities_with(release.cluster, pending), release.access, pending)
        with budget.scratch() as home:
            # What it prints, Helm checks against the server. What it writes to a directory, it leaves unchecked.
            output = home / "output"
            flags = [*_server_flags(await self._version_of(budget)), f"--output-dir={output / 'charts'}"]
            async with server.serving() as url:
                result = await self._run(budget, chart, release, home, flags, _kubeconfig(home, url))
            if result.ok and server.looked_up and not release.access:
                budget.warn(f"{chart.inspection.name}: the chart calls lookup, which finds nothing without a cluster")
            result = result._replace(stderr=result.stderr.replace(url, ""))
            _report(budget, chart, result, online=server.looked_up and release.access is not None)
            return await asyncio.to_thread(_parse_output, budget, _read_output_files(budget, output))

    async def _run(
        self, budget: RenderBudget, chart: LoadedChart, release: Release, home: Path, flags: list[str], kubeconfig: str
    ) -> ProgramResult:
        values = (await asyncio.to_thread(dump, release.values)).encode() if release.values else b"{}\n"
        path = await _loadable(budget, chart, release, home)
        arguments = ["template", *_release_flags(release), *flags, "--", release.name, str(path)]
        environment = _SETTINGS | dict.fromkeys(_HOMES, str(home / "helm")) | {"KUBECONFIG": kubeconfig}
        result = await self._runner.run(budget, "helm", arguments, environment, values)
        return result._replace(stderr=result.stderr.replace(str(path), chart.inspection.name))

    async def _version_of(self, budget: RenderBudget) -> tuple[int, int]:
        async with self._asking:
            if self._version is None:
                with for_all_tenants():
                    outcome = await self._runner.run(budget, "helm", ["version", "--short"], {"KUBECONFIG": os.devnull})
                if not (found := re.search(rb"v([0-9]+)\.([0-9]+)", outcome.stdout)):
                    message = f"`helm version` gives no version. {outcome.stderr[:_MAX_MESSAGE_LENGTH]}".strip()
                    raise Failure(Reason.RENDER_FAILED, message, subject="helm", retry=True)
                self._version = int(found[1]), int(found[2])
            return self._version


def _pending_in_files(budget: RenderBudget, chart: LoadedChart, cluster: Capabilities) -> list[Obj]:
    files = unpacked(chart.files(budget.limits), ChartFiles(chart.directory, budget.limits), "")
    return chart_crds.pending(chart_crds.in_files(files), cluster)


async def _loadable(budget: RenderBudget, chart: LoadedChart, release: Release, home: Path) -> Path:
    """The chart's directory if Helm would load the right files from it, or else an archive."""
    added = []
    if release.revision and release.revision > 1:
        added.append((_FIRST_TEMPLATE, b'{{ $_ := set .Release "Revision" %d }}' % release.revision))
    if not (added or chart.has_ciphertext or chart.fetched or chart.replaced or chart.inspection.needs_packing):
        return chart.directory.path
    await run_in_thread(pack, chain(chart.decrypted_files(budget), added), home / "chart.tgz")
    return home / "chart.tgz"


def _release_flags(release: Release) -> list[str]:
    """The flags of every render. `--skip-tests` would also drop a hook that runs at a test and at an install."""
    return ["--include-crds", "--values=-", f"--namespace={release.namespace}", *["--is-upgrade"] * release.upgrade]


def _server_flags(version: tuple[int, int]) -> list[str]:
    options = {
        "--validate": version < (4, 0),  # Without it, Helm 3 asks the server for lookups alone.
        "--disable-openapi-validation": True,  # An old Helm would fetch the schemas even with nothing to check.
        "--dry-run=server": version >= (3, 13),
    }
    return list(filter(options.get, options))


def _report(budget: RenderBudget, chart: LoadedChart, result: ProgramResult, *, online: bool) -> None:
    """Raise Helm's error, or pass on its warnings."""
    messages = _stderr_lines(result.stderr)
    if not result.ok:
        raise _failure(messages, chart, online=online)
    for warning in messages[:_MAX_WARNINGS]:
        budget.warn(f"{chart.inspection.name}: {warning[:_MAX_MESSAGE_LENGTH]}")


def _kubeconfig(home: Path, url: str) -> str:
    contexts = [{"name": "trimtab", "context": {"cluster": "trimtab"}}]
    clusters = [{"name": "trimtab", "cluster": {"server": url}}]
    file = home / "kubeconfig"
    file.touch(mode=0o600)
    file.write_bytes(orjson.dumps({"current-context": "trimtab", "contexts": contexts, "clusters": clusters}))
    return str(file)


def _stderr_lines(text: str) -> list[str]:
    """Helm's lines, without what differs from one run or one machine to the next."""
    lines = (_LOG_START.sub("", line).strip() for line in text.splitlines())
    return [_unquoted(line) for line in lines if line and not any(noise in line for noise in _NOISE)]


def _unquoted(line: str) -> str:
    try:
        return str(json.loads(line)) if line.startswith('"') else line
    except ValueError:
        return line


def _failure(messages: list[str], chart: LoadedChart, *, online: bool) -> Failure:
    start = next((index for index, line in enumerate(messages) if line.startswith("Error: ")), 0)
    message = " ".join(messages[start:]).removeprefix("Error: ")[:_MAX_MESSAGE_LENGTH] or "helm failed without a word"
    # Nothing watches what `lookup` reads, so only trying again finds that it was mended.
    reason = Reason.FORBIDDEN if online and "is forbidden: User" in message else Reason.RENDER_FAILED
    return Failure(reason, message, subject=f"chart {chart.inspection.name}", retry=online)


def _read_output_files(budget: RenderBudget, directory: Path) -> Iterator[bytes]:
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    budget.check_size(sum(file.stat().st_size for file in files))
    yield from (file.read_bytes() for file in files)


def _parse_output(budget: RenderBudget, outputs: Iterator[bytes]) -> list[Manifest]:
    manifests = []
    for output in outputs:
        budget.spend_bytes(len(output))
        for location, text in _split_by_template(output):
            try:
                for document in iter_documents_with_lines(text, "line"):
                    manifests += budget.collect_objects(document.value, location)
            except Failure as failure:
                where = f" (rendered {failure.subject.replace(':', ' ')})" if failure.subject[:5] == "line:" else ""
                raise render_failure(location, failure.message + where) from None
    return manifests


def _split_by_template(output: bytes) -> Iterator[tuple[str, bytes]]:
    location, start = "Helm's output", 0
    for header in _SOURCE.finditer(output):
        yield location, output[start : header.start()]
        location, start = header[1].decode(errors="replace"), header.end()
    yield location, output[start:]
