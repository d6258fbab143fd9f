"""Fetches what kustomizations name by URL, and checks each remote base as it checks the source."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from trimtab.model.api.source_spec import FileSource, GitSource
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.errors import Failure
from trimtab.model.limits import MIB
from trimtab.render.manifest import is_manifest, map_collecting_failures, render_failure
from trimtab.render.renderers.helm.loader import ChartLoader
from trimtab.render.renderers.kustomize import remote_url
from trimtab.render.renderers.kustomize.helm_charts import stage_helm_charts
from trimtab.render.renderers.kustomize.references import KustomizeReference, ReferenceChecker, Role
from trimtab.render.renderers.kustomize.remote_url import RemoteTarget
from trimtab.render.renderers.kustomize.staging import StagedFiles
from trimtab.render.renderers.renderer import OpenedSource, RenderJob
from trimtab.render.source_tree import SourceTree
from trimtab.sources import http_file
from trimtab.sources.further import FurtherSource, credentials_for
from trimtab.sources.git.submodules import MODULES_FILE
from trimtab.sources.unpacked.integrity import CacheCorrupted, Reads

MAX_REMOTE_DEPTH = 10


class _RemoteBase(NamedTuple):
    """A step on the way from the source to a remote base."""

    url: str
    path: Path


class ReferenceFetcher:
    """Gathers all the files of one build. What it fetches stays open until `stack` is closed."""

    def __init__(self, charts: ChartLoader, stack: AsyncExitStack) -> None:
        self.staged = StagedFiles()
        self._charts, self._stack = charts, stack
        self._opened: dict[object, OpenedSource] = {}
        self._followed: set[object] = set()

    async def gather(self, job: RenderJob, directories: Sequence[Path]) -> StagedFiles:
        """Check these kustomizations of the job's source, and fetch what they lead to."""
        checker = ReferenceChecker(job.tree, job.budget, self.staged)
        await asyncio.to_thread(map_collecting_failures, directories, checker.check_directory)
        await self._fetch_listed(job, checker, ())
        return self.staged

    async def _fetch_listed(self, job: RenderJob, checker: ReferenceChecker, trail: tuple[_RemoteBase, ...]) -> None:
        for reference in checker.remote:
            await self._follow(job, reference, trail)
        for kustomization in checker.with_charts:
            if not kustomization.helm_charts:
                await stage_helm_charts(job, kustomization, self.staged, self._charts)

    async def _follow(self, parent: RenderJob, reference: KustomizeReference, trail: tuple[_RemoteBase, ...]) -> None:
        job = await self._fetch(parent, reference)
        reference.within.redirects[reference.text], self.staged.is_changed = job.directory, True
        if job.directory.is_dir():
            trail = _extend(trail, _RemoteBase(remote_url.redacted(reference.text), job.directory), reference)
        # Bases that many others share are checked once for each depth, and not once for each way to them.
        user = reference.user.directory if reference.role is Role.PLUG_INS else None
        if (key := (job.directory, reference.role, user, len(trail))) not in self._followed:
            checker = ReferenceChecker(job.tree, job.budget, self.staged)
            await asyncio.to_thread(checker.check_target, reference, job.directory, job.directory)
            await self._fetch_listed(job, checker, trail)
            self._followed.add(key)

    async def _fetch(self, parent: RenderJob, reference: KustomizeReference) -> RenderJob:
        """The job for what a URL names. Where it may be a repository or a file, the first reading's failure counts."""
        read = remote_url.base_targets if reference.role.may_be_directory else remote_url.file_targets
        if not (targets := read(reference.text)):
            forms = "https://host/org/repo//directory?ref=v1, git@host:org/repo//directory or " * (
                reference.role.may_be_directory
            )
            raise render_failure(reference.subject, f"cannot be fetched. Write it as {forms}https://host/file.yaml.")
        first, *others = (_further_source(parent, each, reference) for each in targets)
        try:
            return await self._open(parent, first, targets[0].path)
        except CacheCorrupted:
            raise
        except Failure:
            if not (others and (job := await self._open_if_manifests(parent, others[0]))):
                raise
            parent.further.forget(_without_submodules(first))
            return job

    async def _open_if_manifests(self, parent: RenderJob, further: FurtherSource) -> RenderJob | None:
        """The job for a file that holds objects. A Git host answers the same URL with a web page."""
        try:
            job = await self._open(parent, further, ".")
            data = await asyncio.to_thread(job.tree.read, job.directory, job.budget.limits.render_mib * MIB)
            if any(map(is_manifest, await asyncio.to_thread(load_documents, data, further.url))):
                return job
        except CacheCorrupted:
            raise
        except Failure:
            pass
        parent.further.forget(further)
        return None

    async def _open(self, parent: RenderJob, further: FurtherSource, path: str) -> RenderJob:
        # Submodules take a second copy of the repository, so first see whether it has any.
        content = await self._open_once(parent, _without_submodules(further))
        if getattr(further.source, "submodules", None) and content.tree.exists(content.tree.root / MODULES_FILE):
            content = await self._open_once(parent, further)
        subject = f"{further.named_by}: {content.tree.display_name(content.tree.base / path)}"
        if not os.path.lexists(real := content.tree.resolve_inside(content.tree.base / path, subject)):
            raise render_failure(subject, "there is no such file or directory in the repository")
        return replace(parent, content=content, directory=real)

    async def _open_once(self, parent: RenderJob, further: FurtherSource) -> OpenedSource:
        key = further.source.model_dump_json(), further.credentials
        if key not in self._opened:
            reads: Reads = set()
            resolved, root = await self._stack.enter_async_context(parent.further.open(further, reads))
            if isinstance(resolved.content, Path):
                tree, digest = await asyncio.to_thread(SourceTree.of_working_copy, root), None
            else:
                tree, digest = SourceTree.at(root, reads), resolved.digest
            base = tree.root / http_file.FILE_NAME if isinstance(further.source, FileSource) else tree.root
            tree = replace(tree, base=base, url=further.url)
            self._opened[key] = OpenedSource(tree, digest, further.source, further.credentials)
        return self._opened[key]


def _further_source(parent: RenderJob, target: RemoteTarget, reference: KustomizeReference) -> FurtherSource:
    credentials = credentials_for(target.source.url, parent.content.source, parent.content.credentials)
    return FurtherSource(target.source, credentials, reference.location)


def _without_submodules(further: FurtherSource) -> FurtherSource:
    source = further.source
    return (
        replace(further, source=source.model_copy(update={"submodules": None}))
        if isinstance(source, GitSource)
        else further
    )


def _extend(
    trail: tuple[_RemoteBase, ...], base: _RemoteBase, reference: KustomizeReference
) -> tuple[_RemoteBase, ...]:
    """The trail with one more base. Raises Failure if that closes a cycle or goes too deep."""
    paths, urls = [each.path for each in trail], [each.url for each in (*trail, base)]
    if base.path in paths:
        cycle = " -> ".join(urls[paths.index(base.path) :])
        raise render_failure(reference.location, f"remote bases form a cycle: {cycle}")
    if len(trail) == MAX_REMOTE_DEPTH:
        message = f"remote bases are nested deeper than the limit of {MAX_REMOTE_DEPTH}: {' -> '.join(urls)}"
        raise render_failure(reference.location, message)
    return (*trail, base)
