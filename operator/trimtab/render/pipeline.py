"""From an Instance to its objects: source, substitution, resources, patches, normal form, inheritance."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trimtab.model.api.instance import Instance
from trimtab.model.errors import Failure, Failures
from trimtab.model.identity import Obj, Owner
from trimtab.model.limits import Limits
from trimtab.model.masking import Masker
from trimtab.model.reader import Capabilities, Reader
from trimtab.model.runtime.programs import RegisteredPrograms
from trimtab.model.runtime.scratch import remove_abandoned_scratch
from trimtab.model.runtime.threads import run_in_thread_if_large
from trimtab.render.budget import RenderBudget, RenderLimitExceeded
from trimtab.render.decryption.keyring import DecryptionSettings, Keyring
from trimtab.render.inputs.decryption_keys import read_keyring
from trimtab.render.inputs.signer import SignerFinder
from trimtab.render.manifest import Manifest, map_collecting_failures, render_failure
from trimtab.render.objects import (
    estimate_size,
    finish_objects,
    inline_objects,
    normalise_and_mask,
    substitute_variables,
)
from trimtab.render.prepare import ConfigMapOrigin, RemoteOrigin, RenderInputs, gather_inputs, resolve_origin
from trimtab.render.process.runner import ProgramRunner
from trimtab.render.renderers import paths
from trimtab.render.renderers.renderer import OpenedSource, Release, RendererOutput, RenderJob
from trimtab.render.renderers.table import RendererTable
from trimtab.render.source_tree import SourceTree
from trimtab.render.transform import inheritance
from trimtab.render.transform.normalise import assign_namespaces
from trimtab.render.transform.patches import apply_patches, override_namespace
from trimtab.render.validation import validate_identity
from trimtab.sources.further import FurtherSources
from trimtab.sources.manager import SourceManager
from trimtab.sources.remote.credentials import Credentials
from trimtab.sources.unpacked.integrity import CacheCorrupted, Checksums, DirectoryContents, Reads, verify_on_exit

if TYPE_CHECKING:
    from trimtab.kube.client import Client

__all__ = ["RenderInputs", "RenderOutput", "RenderPipeline"]

_READ_ATTEMPTS = 3


@dataclass(frozen=True)
class RenderOutput:
    """The objects of one render, with its version and its warnings."""

    objects: list[Obj]
    version: str
    warnings: list[str]
    size: float
    """About how many bytes the objects have; infinite if that is not cheap to tell."""
    release_revision: int | None = None
    """What a chart saw as `.Release.Revision`. None if the objects cannot depend on it."""
    reads: frozenset[str] = frozenset()
    """Each path of the source that the objects may depend on, relative to its root, which is `.`.

    A file stands for its content, a directory for the names in it, and any other path for its absence.
    """
    repeatable: bool = False
    """The same inputs are sure to give the same objects."""


class _SourceOutput(NamedTuple):
    """What the source's renderer made, and the paths that it read."""

    output: RendererOutput
    reads: frozenset[str]


class RenderPipeline:
    """Renders the Instances of a process. Every error is a Failure, with secrets masked."""

    def __init__(
        self,
        sources: SourceManager,
        limits: Limits,
        *,
        programs: RegisteredPrograms | None = None,
        decryption: DecryptionSettings | None = None,
        scratch_dir: Path | None = None,
    ) -> None:
        self.decryption = decryption or DecryptionSettings()
        self._sources, self._limits, self._scratch_dir = sources, limits, scratch_dir
        self._runner = ProgramRunner(limits)
        self._signers = SignerFinder(sources)
        self._renderers = RendererTable(self._runner, programs or {})
        remove_abandoned_scratch(scratch_dir)

    async def prepare(
        self, instance: Instance, reader: Reader, cluster: Capabilities, masker: Masker, *, max_age: float
    ) -> RenderInputs:
        """Read every input. The source's poll may be `max_age` seconds old."""
        with _mask_failures(masker):
            origin = await resolve_origin(instance, self._sources, self._signers, reader, masker, max_age)
            keyring = await read_keyring(instance, reader, masker, self.decryption)
            own = (origin.source, origin.credentials) if isinstance(origin, RemoteOrigin) else (None, Credentials())
            further = FurtherSources(self._sources, max_age, *own)
            return await gather_inputs(instance, origin, further, keyring, reader, cluster, masker, self._limits)

    async def render(
        self,
        prepared: RenderInputs,
        cluster: Capabilities,
        masker: Masker,
        *,
        upgrade: bool,
        access: "Client | None",
        revision: int = 1,
    ) -> RenderOutput:
        """Render the prepared inputs to objects.

        `access` is the client for Helm's `lookup`. Cancelling a render ends its programs.
        """
        instance, evaluated = prepared.instance, prepared.evaluated
        release = Release(
            instance.release_name, instance.target_namespace, evaluated.values, cluster, upgrade, access, revision
        )
        with _mask_failures(masker):
            budget, (output, reads) = await self._read_intact_source(prepared, release, masker)
            size = estimate_size(prepared, output.manifests)
            manifests = await self._transform(budget, prepared, output, cluster, size)
            objects = await run_in_thread_if_large(partial(finish_objects, budget, prepared, manifests, cluster), size)
        # Values files of the source count as read, also those that nested Instances read at this commit.
        reads |= prepared.values_files.reads | inheritance.inherited_values_paths(objects, instance)
        warnings = [*prepared.values_files.warnings, *budget.warnings]
        version = output.version or prepared.version
        return RenderOutput(objects, version, warnings, size, output.release_revision, reads, output.repeatable)

    async def read_paths(
        self,
        given: Sequence[str | Path],
        cluster: Capabilities,
        masker: Masker,
        *,
        namespace: str,
        release_name: str = "release-name",
        warn: Callable[[str], None] = lambda _: None,
        keep_status: bool = False,
        access: "Client | None" = None,
    ) -> list[Obj]:
        """The objects of files, directories and `-`, in normal form. All that is wrong is one `Failures`.

        `keep_status` is for files that stand in for a cluster, whose statuses a lookup may read.
        """
        budget = RenderBudget(self._limits, masker, self._scratch_dir, keyring=Keyring.for_paths(self.decryption))
        try:
            with _mask_failures(masker):
                manifests = await paths.read_paths(
                    self._renderers,
                    budget,
                    given,
                    Release(release_name, namespace, {}, cluster, access=access),
                    FurtherSources(self._sources),
                )
                statuses = [(obj, obj["status"]) for obj, _ in manifests if keep_status and obj.get("status")]
                manifests = await asyncio.to_thread(normalise_and_mask, budget, manifests, cluster, namespace)
                for obj, status in statuses:
                    obj["status"] = status
                return [each.obj for each in manifests]
        finally:
            for warning in budget.warnings:
                warn(warning)

    async def _transform(
        self, budget: RenderBudget, prepared: RenderInputs, output: RendererOutput, cluster: Capabilities, size: float
    ) -> list[Manifest]:
        """The source's objects and the inline ones, after variables and patches. Flux replaces variables last."""
        spec, from_source = prepared.instance.spec, output.manifests
        as_flux, source_locations = spec.dialect == "Flux", {each.location for each in from_source}
        namespace = spec.target_namespace if as_flux and not (spec.chart or output.version) else None

        def collect() -> list[Manifest]:
            manifests = from_source if as_flux else substitute_variables(budget, prepared, from_source)
            manifests = [*manifests, *inline_objects(budget, prepared)]
            if namespace:  # Kustomize finds the references to an object by the namespace that it came with.
                map_collecting_failures(manifests, validate_identity)
                return manifests
            return assign_namespaces(manifests, cluster, prepared.instance.target_namespace)

        manifests = await run_in_thread_if_large(collect, size)
        manifests = await apply_patches(self._runner, budget, manifests, prepared.evaluated.patches)
        if namespace:
            manifests = await override_namespace(self._runner, budget, manifests, namespace)
        if as_flux:
            inline = [each for each in manifests if each.location not in source_locations]
            others = [each for each in manifests if each.location in source_locations]
            manifests = (
                await run_in_thread_if_large(partial(substitute_variables, budget, prepared, others), size) + inline
            )
        return manifests

    async def _read_intact_source(
        self, prepared: RenderInputs, release: Release, masker: Masker
    ) -> tuple[RenderBudget, _SourceOutput]:
        """Render the source, and again if its copy proves damaged.

        What came of a damaged copy of the source is thrown away, with its warnings and what it spent.
        """

        async def attempt() -> tuple[RenderBudget, _SourceOutput]:
            budget = RenderBudget(
                self._limits, masker, self._scratch_dir, run_tests=prepared.instance.spec.test, keyring=prepared.keyring
            )
            return budget, await self._read_source(budget, prepared, release)

        for _ in range(_READ_ATTEMPTS - 1):
            with suppress(CacheCorrupted):
                return await attempt()
        return await attempt()

    async def _read_source(self, budget: RenderBudget, prepared: RenderInputs, release: Release) -> _SourceOutput:
        origin, spec = prepared.origin, prepared.instance.spec
        if origin is None and prepared.resource_list:
            origin = ConfigMapOrigin({})  # A program needs no source, and runs in an empty directory.
        if origin is None:
            if spec.renderer:
                raise render_failure("spec.renderer", f"{spec.renderer.name} needs a source: git, oci or configMap")
            if spec.components:
                budget.warn("spec.components has no effect without a source")
            return _SourceOutput(RendererOutput([], repeatable=True), frozenset())
        if isinstance(origin, RemoteOrigin) and origin.source.verify and not origin.signer:
            budget.warn("verify: no signature was checked, because --source stands in for the repository")
        async with self._open(budget, origin) as content:
            tree = content.tree
            directory = _source_directory(tree, origin.path, prepared.instance)
            components = map_collecting_failures(
                spec.components, lambda each: tree.directory(directory, each, f"component {each}")
            )
            name, options = (spec.renderer.name, spec.renderer.options) if spec.renderer else (None, None)
            job = RenderJob(
                budget,
                content,
                directory,
                release,
                prepared.further,
                components,
                options or {},
                dialect=spec.dialect,
                version=prepared.version,
                resource_list=prepared.resource_list,
            )
            return _SourceOutput(await self._renderers.render(job, name), tree.relative_reads())

    @asynccontextmanager
    async def _open(self, budget: RenderBudget, origin: RemoteOrigin | ConfigMapOrigin) -> AsyncIterator[OpenedSource]:
        if isinstance(origin, ConfigMapOrigin):
            with budget.scratch() as root:
                for name, data in origin.contents.items():
                    (root / name).write_bytes(data)
                seal = Checksums.apply(root, DirectoryContents.of_files(origin.contents))
                async with verify_on_exit(partial(seal.check, root)):
                    yield OpenedSource(SourceTree.at(root))
        else:
            reads: Reads = set()
            async with self._sources.open(origin.resolved, reads) as root:
                if isinstance(origin.resolved.content, Path):
                    tree, digest = await asyncio.to_thread(SourceTree.of_working_copy, root), None
                else:
                    tree, digest = SourceTree.at(root, reads), origin.resolved.digest
                yield OpenedSource(tree, digest, origin.source, origin.credentials, origin.resolved.packaged)


def _source_directory(tree: SourceTree, path: str, instance: Instance) -> Path:
    """The directory that the source's `path` names."""
    try:
        return tree.directory(tree.root, path.lstrip("/"), f"path {path}")
    except Failure as failure:
        if Owner.from_labels(instance.labels) != instance.owner.as_in_labels:
            raise
        advice = "This Instance renders itself. If its directory has moved, run `trimtab bootstrap` on its new file."
        raise failure.with_message(f"{failure.message.removesuffix('.')}. {advice}") from None


@contextmanager
def _mask_failures(masker: Masker) -> Iterator[None]:
    try:
        yield
    except RenderLimitExceeded as over:
        raise over.failure from None
    except Failures as failures:
        raise Failures([_masked(each, masker) for each in failures.each]) from None
    except Failure as failure:
        raise _masked(failure, masker) from None


def _masked(failure: Failure, masker: Masker) -> Failure:
    message, subject = masker.mask(failure.message), masker.mask(failure.subject)
    if (message, subject) == (failure.message, failure.subject):
        return failure
    return Failure(failure.reason, message, subject=subject, retry=failure.retry)
