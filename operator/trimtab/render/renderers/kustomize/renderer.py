"""The renderer of kustomizations."""

import asyncio
import os
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from trimtab.model.encoding.yaml_reader import iter_documents_with_lines
from trimtab.model.identity import Ref
from trimtab.model.runtime.threads import run_in_thread, run_in_thread_if_large
from trimtab.model.unstructured import nested_get
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import Manifest, map_collecting_failures
from trimtab.render.process.runner import ProgramRunner
from trimtab.render.renderers.helm.loader import ChartLoader
from trimtab.render.renderers.kustomization import find_file
from trimtab.render.renderers.kustomize import program
from trimtab.render.renderers.kustomize.fetching import ReferenceFetcher
from trimtab.render.renderers.kustomize.staging import StagedFiles, staged_path
from trimtab.render.renderers.renderer import RendererOutput, RenderJob
from trimtab.render.source_tree import SourceTree
from trimtab.render.validation import validate_identity

_COMPONENTS = "spec.components"


class KustomizeRenderer:
    """Builds a directory that has a kustomization, and applies components to what other renderers have made."""

    def __init__(self, runner: ProgramRunner) -> None:
        self._runner, self._charts = runner, ChartLoader()

    def detect(self, tree: SourceTree, directory: Path) -> bool:
        return find_file(directory) is not None

    async def render(self, job: RenderJob) -> RendererOutput:
        async with AsyncExitStack() as stack:
            staged = await ReferenceFetcher(self._charts, stack).gather(job, [job.directory, *job.components])
            # The components join the overlay's own, so that its namespace and prefix reach them too.
            overlay = staged.kustomizations[job.directory]
            overlay.components += job.components
            directory, scratch = job.directory, None
            if staged.is_changed or job.components:
                scratch = stack.enter_context(job.budget.scratch())
                directory = staged_path(scratch, job.directory)
            suits = staged.suits_merge_schema(job.directory)
            output = await self._build(job, staged, scratch, directory, overlay.name, with_merge_schema=suits)
        job.budget.spend_bytes(len(output))
        manifests = await run_in_thread_if_large(partial(_parse_output, job.budget, output, overlay.name), len(output))
        return RendererOutput(manifests, has_components=True, repeatable=not staged.charts)

    async def add_components(self, job: RenderJob, manifests: list[Manifest]) -> list[Manifest]:
        """Apply the job's components to the objects of a directory that is no overlay."""
        # Kustomize takes no object without a name.
        named = [each for each in manifests if nested_get(each.obj, "metadata", "name")]
        unnamed = [each for each in manifests if not nested_get(each.obj, "metadata", "name")]
        async with AsyncExitStack() as stack:
            staged = await ReferenceFetcher(self._charts, stack).gather(job, job.components)
            await asyncio.to_thread(map_collecting_failures, manifests, validate_identity)
            scratch = stack.enter_context(job.budget.scratch())
            overlay = scratch / "overlay"
            fields = {"components": [os.path.relpath(staged_path(scratch, each), overlay) for each in job.components]}
            await run_in_thread(program.write_kustomization, overlay, [each.obj for each in named], fields)
            output = await self._build(job, staged, scratch, overlay, _COMPONENTS)
        job.budget.refund_objects(len(named))
        places = {Ref.of(each.obj): each.location for each in named}
        built = await asyncio.to_thread(_parse_output, job.budget, output, _COMPONENTS)
        return [each._replace(location=places.get(Ref.of(each.obj), each.location)) for each in built] + unnamed

    async def _build(
        self,
        job: RenderJob,
        staged: StagedFiles,
        scratch: Path | None,
        directory: Path,
        subject: str,
        *,
        with_merge_schema: bool = False,
    ) -> bytes:
        """Build the directory: among the staged files in `scratch`, or else where it lies in the source."""
        helm, shorten_paths = (
            None,
            partial(staged.shorten_paths, scratch=scratch) if scratch else job.tree.shorten_paths,
        )
        if scratch:
            await run_in_thread(staged.write, scratch)
            helm = program.helm_environment(scratch, job.release.namespace) if staged.charts else None
        return await program.build(
            self._runner, job.budget, directory, subject, shorten_paths, helm, with_merge_schema=with_merge_schema
        )


def _parse_output(budget: RenderBudget, output: bytes, location: str) -> list[Manifest]:
    return [
        each
        for document in iter_documents_with_lines(output, f"{location} (built)")
        for each in budget.collect_objects(document.value, location)
    ]
