"""Renders one Instance or provider with no cluster. What it cannot find is named, with the way to supply it."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from trimtab.commands.expansion.reader import RecordingReader
from trimtab.commands.expansion.rules import POLL_ONCE, with_inherited_account
from trimtab.commands.offline.missing import Skipped, missing_inputs, without_inputs
from trimtab.health.checks import HealthRules
from trimtab.model import kinds
from trimtab.model.api.instance import Instance
from trimtab.model.api.provider import ProviderSpec
from trimtab.model.api.source_spec import GitSource
from trimtab.model.derived.inherited_secrets import claimed_holder, own_holder
from trimtab.model.errors import Failure, Failures, MissingField, MissingInput, MissingObject, Reason
from trimtab.model.identity import Obj, Ref
from trimtab.model.masking import Masker
from trimtab.model.reader import Capabilities, Reader
from trimtab.model.unstructured import mappings_in, nested_get
from trimtab.providers.collect import collect_inputs
from trimtab.render.pipeline import RenderInputs, RenderOutput, RenderPipeline
from trimtab.render.prepare import RemoteOrigin
from trimtab.revisions.windows import validate_windows
from trimtab.sources.further import FurtherSource, Tracking
from trimtab.sources.manager import SourceManager
from trimtab.sources.resolved import ResolvedSource

T = TypeVar("T")


class _CachedRender(NamedTuple):
    """A render, with the sources that it fetched beside its own and the version that it had of each."""

    output: RenderOutput
    further: list[tuple[FurtherSource, object]]


RenderCache = dict[object, _CachedRender]

_FROM_KUBECTL = "add its file as another PATH, with the status that `kubectl get -o yaml` prints"


@dataclass(frozen=True)
class BuiltInstance:
    """What one Instance renders."""

    objects: list[Obj]
    warnings: list[str]
    secrets_read: Masker
    accounted_for: Collection[Ref] = ()
    """Objects whose absence needs no further warning."""


@dataclass(frozen=True)
class OfflineExpander:
    """The `Expander` of `build`, which reads its inputs from files."""

    renderer: RenderPipeline
    sources: SourceManager
    cluster: Capabilities
    given: Mapping[Ref, Obj]
    secrets: Masker
    renders: RenderCache
    allow_missing: bool = False

    async def expand_instance(self, declaration: Obj, reader: RecordingReader) -> BuiltInstance:
        instance, cluster = Instance.parse(declaration), reader.capabilities(self.cluster)
        HealthRules(instance.spec.health_checks)  # It refuses rules that do not compile.
        validate_windows(instance.spec.windows)
        git = instance.spec.git
        advice = ""
        if git and self.sources.working_copy(git.url) is None:
            advice = f"To read a working copy instead, give --source {git.url}=DIR."
        elif git and await self.sources.needs_server(git):
            advice = (
                f"The working copy's history lacks {git.ref or 'HEAD'}. To do without the server, fetch that there."
            )

        built, missing = await self._do_without_missing(partial(self._build, instance, reader, cluster), advice)
        warnings = [
            f"{each.missing}, which {each.named_by} names, {_absence(each)}, so it is rendered without that"
            for each in missing
        ]
        accounted_for = {each.missing for each in missing}
        if git and git.secret_ref:  # It has been read without that.
            accounted_for.add(Ref(*kinds.SECRET, instance.owner.namespace, git.secret_ref.name))
        if instance.spec.decryption and (keys := instance.spec.decryption.secret_ref):  # Each file has its own warning.
            holder = claimed_holder(instance, "decryption") or own_holder(instance)
            accounted_for.add(Ref(*kinds.SECRET, holder.namespace, keys.name))
        return replace(built, warnings=[*warnings, *built.warnings], accounted_for=accounted_for)

    async def expand_provider(self, declaration: Obj, reader: RecordingReader) -> list[Obj]:
        ref = Ref.of(declaration)
        spec = ProviderSpec.parse(declaration.get("spec") or {}, ref)
        known = nested_get(self.given.get(ref), "status", "inputs")
        if known is not None and spec.static is None:
            return mappings_in(known)

        async def attempt(_: Collection[Ref]) -> list[Obj]:
            return await collect_inputs(spec, ref.namespace, reader, self.sources, self.secrets, max_age=POLL_ONCE)

        inputs, _ = await self._do_without_missing(attempt, f"To do without the server, {_FROM_KUBECTL}.")
        return inputs

    async def _do_without_missing(
        self, attempt: Callable[[Collection[Ref]], Awaitable[T]], if_unreachable: str
    ) -> tuple[T, list[MissingInput]]:
        """What the attempt gives, and what it has done without. With `allow_missing`, it may raise `Skipped`."""
        missing: dict[Ref, MissingInput] = {}
        while True:
            try:
                return await attempt(set(missing)), list(missing.values())
            except Failure as failure:
                found = missing_inputs(failure) if self.allow_missing else []
                if new := {each.missing: each for each in found if each.missing not in missing}:
                    missing |= new
                elif missing and failure.reason is not Reason.INVALID_SPEC:
                    lacks = " and ".join(f"{ref} {_absence(each)}" for ref, each in missing.items())
                    cause = "" if found else f". Without that: {failure}"
                    raise Skipped(failure.reason, f"{lacks}{cause}") from None
                else:
                    parts = Failures([failure]).each
                    raise Failures(
                        [each.with_message(_offline_message(each, if_unreachable)) for each in parts]
                    ) from None

    async def _build(
        self, instance: Instance, reader: Reader, cluster: Capabilities, missing: Collection[Ref]
    ) -> BuiltInstance:
        read = Masker()
        prepared = await self.renderer.prepare(
            without_inputs(instance, missing), reader, cluster, read, max_age=POLL_ONCE
        )
        self.secrets.merge(read)
        rendered = await self._render(replace(prepared, instance=instance), cluster)  # Nested ones inherit all of it.
        warnings = list(rendered.warnings)
        if instance.spec.pin_revision:
            warnings.append("pinRevision names a revision that only the cluster has, so this is what it would render")
        return BuiltInstance(with_inherited_account(rendered.objects, instance), warnings, read)

    async def _render(self, prepared: RenderInputs, cluster: Capabilities) -> RenderOutput:
        # Every working copy of one URL has the same digest.
        content = prepared.origin.resolved.content if isinstance(prepared.origin, RemoteOrigin) else None
        directory = content if isinstance(content, Path) and prepared.instance.spec.git else None
        key = prepared.instance.owner, prepared.digest, directory, cluster.api_versions
        if key not in self.renders or await self._has_other_bases(prepared, self.renders[key]):
            output = await self.renderer.render(prepared, cluster, self.secrets, upgrade=False, access=None)
            used = prepared.further.used.values()
            further = [(each, _version(resolved)) for each, resolved in used if each.tracking is Tracking.DIGEST]
            self.renders[key] = _CachedRender(output, further)
        return self.renders[key].output

    async def _has_other_bases(self, prepared: RenderInputs, cached: _CachedRender) -> bool:
        """Whether `--source` gives this build other files for a remote base. The inputs do not cover those."""
        for each, version in cached.further:
            is_local = isinstance(each.source, GitSource) and self.sources.working_copy(each.source.url)
            if (is_local or isinstance(version, Path)) and _version(await prepared.further.resolve(each)) != version:
                return True
        return False


def _version(resolved: ResolvedSource) -> object:
    """A working copy's directory, or else the commit or digest."""
    return resolved.content if isinstance(resolved.content, Path) else resolved.digest


def _absence(failure: MissingInput) -> str:
    return "is not among the files" if isinstance(failure, MissingObject) else "lacks what is read of it"


def _offline_message(failure: Failure, if_unreachable: str) -> str:
    """The failure's message, with advice that fits where there is no cluster."""
    message = failure.message
    if isinstance(failure, MissingObject):
        message = failure.describe(_absence(failure), "Add its file as another PATH")
    elif isinstance(failure, MissingField) and failure.named_by != "valuesFrom":
        message = f"{message.rstrip('.')}. To supply that, {_FROM_KUBECTL}."
    elif failure.reason is Reason.SOURCE_FAILED and failure.retry and if_unreachable:
        message = f"{message.rstrip('.')}. {if_unreachable}"
    return f"{message} With --allow-missing this is a warning." if missing_inputs(failure) else message
