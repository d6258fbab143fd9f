"""The renderer that runs a registered program."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import orjson

from trimtab.model.errors import Failure
from trimtab.model.runtime.threads import run_in_thread
from trimtab.render.manifest import Manifest, render_failure
from trimtab.render.process.confinement import Confinement
from trimtab.render.process.installation import command_paths, script_directories, system_paths
from trimtab.render.process.private_copy import PrivateCopy
from trimtab.render.process.runner import ProgramResult, ProgramRunner, stderr_sentence
from trimtab.render.renderers.program import resource_list
from trimtab.render.renderers.renderer import RendererOutput, RenderJob
from trimtab.render.source_tree import SourceTree

_MAY_READ = " (it may open only the source, its temporary directory, the system's files and the paths in its command)"


class ProgramRenderer:
    """Runs one command as a KRM function, confined to a private copy of the source."""

    def __init__(self, runner: ProgramRunner, name: str, command: Sequence[str]) -> None:
        self._runner, self._command, self._subject = runner, command, f"renderer {name}"

    def detect(self, tree: SourceTree, directory: Path) -> bool:
        return False

    async def render(self, job: RenderJob) -> RendererOutput:
        program, *arguments = self._command
        with job.budget.scratch() as scratch:
            copy, home = scratch / "source", scratch / "home"
            home.mkdir()
            path = os.environ.get("PATH", os.defpath)
            readable = (*system_paths(path), *command_paths(self._command))
            result = await self._runner.run(
                job.budget,
                program,
                arguments,
                {"PATH": path, "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"},
                orjson.dumps(job.resource_list),
                name=self._subject,
                directory=copy / job.directory.relative_to(job.tree.root),
                bare=True,
                confinement=Confinement(scratch, readable, script_directories(self._command)),
                before_start=partial(run_in_thread, _copy_source, job, copy),
            )
        result = result._replace(stderr=result.stderr.replace(f"{copy}/", ""))
        return RendererOutput(await asyncio.to_thread(self._read_result, job, result))

    def _read_result(self, job: RenderJob, result: ProgramResult) -> list[Manifest]:
        job.budget.spend_bytes(len(result.stdout))
        said = stderr_sentence(result.stderr)
        hint = _MAY_READ if "permission denied" in said.lower() else ""
        failed = render_failure(self._subject, f"exited with code {result.code}{hint}{said}")
        try:
            written = resource_list.parse(result.stdout, self._subject)
        except Failure as failure:
            raise (failure.with_message(failure.message.rstrip(".") + said) if result.ok else failed) from None
        resource_list.report_results(job.budget, written, self._subject)
        if not result.ok:
            raise failed
        return resource_list.manifests_in(job.budget, written, job.resource_list, self._subject)


def _copy_source(job: RenderJob, copy: Path) -> None:
    """Make a fresh copy of the source, so that a second run does not find what the first has left."""
    shutil.rmtree(copy, ignore_errors=True)
    PrivateCopy(job.tree, job.directory, job.budget).write(job.tree.root, copy)
