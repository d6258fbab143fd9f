"""One check of an Instance's inputs: whether they have changed, and their render if they have."""

import time
from collections.abc import Callable, Set
from dataclasses import dataclass, field

from trimtab.model.api.status import FurtherSourceStatus, HistoryEntry, ReadFiles, SourceStatus
from trimtab.model.errors import Failure
from trimtab.model.identity import Ref
from trimtab.model.masking import Masker
from trimtab.model.runtime.clock import duration_seconds
from trimtab.render.pipeline import RenderInputs, RenderPipeline
from trimtab.revisions.gates import HeldCommitGate, objections
from trimtab.revisions.rendering.commits import Children, CommitComparer, TouchedChildren
from trimtab.revisions.rendering.render import RenderedRevision, RenderRequest, declaration_of, render_revision
from trimtab.revisions.rendering.source_follower import SourceFollower

# Most gates open sooner than this, and then no change is rendered twice.
_LOOK_AHEAD_SECONDS = 2


@dataclass
class RenderResult:
    """What came of one check of an Instance's inputs."""

    inputs: str = ""
    """The digest of the inputs. It is empty if they could not be read."""
    source: SourceStatus | None = None
    revision: RenderedRevision | None = None
    """It is None if these inputs have been rendered and stored before."""
    further_sources: list[FurtherSourceStatus] | None = None
    """What the render fetched beside the source, even if it failed."""
    same_objects: bool = False
    """The inputs are new by a commit alone, which has the files that the latest revision was rendered from."""
    reads: ReadFiles | None = None
    subject: str | None = None
    touched: TouchedChildren = field(default_factory=TouchedChildren)
    changes_what_failed: bool = False
    """The latest revision was rolled back, and the commit may give its children other files than they had then."""
    failure: Failure | None = None
    stalled: bool = False
    """The check has yet to end, and `failure` says for how long it has run."""
    gated: bool = False
    """The inputs are new, and a gate has held back their render."""
    next_check_at: float | None = None
    look_ahead_at: float | None = None
    """When inputs that are held back are rendered all the same, to learn which objects they drop."""
    upcoming: Set[Ref] | None = None
    """The objects of that render."""

    @property
    def is_unstored(self) -> bool:
        return self.revision is not None or self.same_objects

    @property
    def origin(self) -> dict[str, object]:
        """The fields of a history entry that say what it was last rendered from."""
        reads = self.reads and self.reads.model_copy(update={"nested": self.touched.digest})
        return {"inputs": self.inputs, "source": self.source, "reads": reads, "further_sources": self.further_sources}


@dataclass(frozen=True)
class InputCheck:
    """Compares prepared inputs with the latest revision, and renders them if they are new and no gate objects."""

    renderer: RenderPipeline
    request: RenderRequest
    comparer: CommitComparer
    follower: SourceFollower
    masker: Masker
    previous: RenderResult | None
    """The result of the check before this one."""
    forced: bool
    """Render even if no input has changed."""
    failed_reads: Children | None
    """What the children read of the revision that was rolled back, if that is known."""
    record_same_files: Callable[[Set[tuple[str, str]]], None]
    """Is told which held dependencies the commit leaves as they were, before their gates are asked."""

    async def run(self, result: RenderResult) -> None:
        """Fill in `result`, so that it holds what is known even if this raises."""
        request, previous = self.request, self.previous
        if previous and previous.failure and not previous.failure.retry and await self._has_inputs_of(previous):
            result.further_sources = previous.further_sources
            raise previous.failure
        if self.forced or request.latest is None or not await self._has_inputs_of(request.latest):
            await self._compare_held_dependencies()
            result.gated = bool(objections(request.gates, self._prepared.source))
            if not result.gated:
                await self._render_if_changed(result)
            elif not (request.held or request.latest is None or await self._is_unchanged()):
                await self._look_ahead(result)

    @property
    def _prepared(self) -> RenderInputs:
        return self.comparer.prepared

    async def _has_inputs_of(self, past: RenderResult | HistoryEntry) -> bool:
        same_inputs = past.inputs == self._prepared.digest
        return same_inputs and not await self.follower.any_moved(self._prepared.further, past.further_sources)

    async def _is_unchanged(self) -> bool:
        """Whether the inputs are sure to render to the latest revision's objects."""
        latest = self.request.latest
        if latest is None or self.forced or latest.declaration != declaration_of(self.request.instance):
            return False
        same_files = await self.comparer.renders_the_same(latest.reads)
        return same_files and not await self.follower.any_moved(self._prepared.further, latest.further_sources)

    async def _render_if_changed(self, result: RenderResult) -> None:
        request, comparer = self.request, self.comparer
        latest, revision = request.latest, None
        if latest and await self._is_unchanged():
            result.reads, result.further_sources = latest.reads, latest.further_sources
        elif request.held:
            return
        else:
            try:
                revision = await self._render()
            finally:
                result.further_sources = self.follower.record_render(self._prepared.further)
            result.reads = await comparer.record(revision.reads)
        if request.instance.spec.git:
            result.touched, result.subject = await comparer.touched(await request.children()), await comparer.subject()
        if latest and latest.outcome == "RolledBack" and latest.reads and latest.reads.nested:
            failed = self.failed_reads
            result.changes_what_failed = failed is None or bool((await comparer.touched(failed)).refs)
        result.revision, result.same_objects = revision, revision is None

    async def _compare_held_dependencies(self) -> None:
        files = [gate.reads for gate in self.request.gates if isinstance(gate, HeldCommitGate) and gate.reads]
        commit = (self._prepared.source and self._prepared.source.digest) or ""
        same = {(commit, each.digest) for each in files if await self.comparer.has_same_files(each)}
        self.record_same_files(same)

    async def _look_ahead(self, result: RenderResult) -> None:
        """Find out which objects the inputs declare. The dependency that holds them back may be waiting for one."""
        now, previous = time.monotonic(), self.previous
        if previous and previous.gated and previous.inputs == result.inputs:
            result.look_ahead_at, result.upcoming = previous.look_ahead_at, previous.upcoming
        else:
            result.look_ahead_at = now + _LOOK_AHEAD_SECONDS
        if result.look_ahead_at is not None and result.look_ahead_at <= now:
            try:
                rendered = await self._render()
                result.look_ahead_at, result.upcoming = None, frozenset(rendered.target.objects)
            except Failure as failure:
                # It may need what the dependency brings. The real render will report it if not.
                interval = duration_seconds(self.request.instance.spec.interval)
                result.look_ahead_at = now + interval if failure.retry else None

    async def _render(self) -> RenderedRevision:
        return await render_revision(self.renderer, self.request, self._prepared, self.masker)
