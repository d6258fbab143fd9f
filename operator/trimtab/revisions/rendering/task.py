"""Fetches and renders beside the passes, so that a slow source holds no worker and delays no repair."""

import asyncio
import logging
import time
import traceback
from collections.abc import Set

from trimtab.kube.errors import ApiError
from trimtab.model import names
from trimtab.model.api.instance import Instance
from trimtab.model.api.status import SourceStatus
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Ref
from trimtab.model.masking import Masker
from trimtab.model.runtime.backoff import backoff
from trimtab.model.runtime.clock import duration_seconds
from trimtab.model.runtime.crashes import log_crash
from trimtab.render.pipeline import RenderPipeline
from trimtab.revisions.gates import objections
from trimtab.revisions.rendering.check import InputCheck, RenderResult
from trimtab.revisions.rendering.commits import Children, CommitComparer, TouchedChildren
from trimtab.revisions.rendering.inherited_secrets import InputReader
from trimtab.revisions.rendering.render import RenderRequest
from trimtab.revisions.rendering.source_follower import SourceFollower
from trimtab.sources.manager import SourceManager
from trimtab.sync.live.cache import Wake

log = logging.getLogger(__name__)

# A pass waits this long for a quick render, which saves a second pass.
_PASS_WAITS_SECONDS = 0.05
# It waits longer for a first render whose source has answered. So many new Instances wait in the work queue, which
# costs nothing, and not for the renderers, where each would write a status to say so.
_FIRST_RENDER_WAITS_SECONDS = 3
_SHORTEST_PAUSE_SECONDS = 0.1
_STALLED_SECONDS = 30


class RenderTask:
    """Checks one Instance's inputs in the background, and renders them when they have changed."""

    def __init__(self, renderer: RenderPipeline, sources: SourceManager, reader: InputReader, wake: Wake) -> None:
        self._renderer, self._sources, self._reader, self._wake = renderer, sources, reader, wake
        self._started_at = self._stalled_at = 0.0
        self._maskers: list[Masker] = []
        self._instance_key: object = None
        self._task: asyncio.Task[None] | None = None
        self._result: RenderResult | None = None
        self._follower = SourceFollower(sources, self._on_source_moved)
        self._source_moved = self._forced = self._has_inputs = self._pass_is_waiting = self._result_seen = False
        self._failures = 0
        self._pushed_at: float | None = None
        self._touched = TouchedChildren()
        self._failed_reads: Children | None = None
        self._same_files: set[tuple[str, str]] = set()

    async def result(self, request: RenderRequest, max_age: float, *, force: bool) -> RenderResult | None:
        """The result of the latest check. It starts another check if one is due.

        It is None while the first check since an edit of the Instance is under way. That check accepts a poll of the
        source that is `max_age` seconds old, and with `force` it renders even unchanged inputs. A check that
        is stalled gives a failure that says so, unless the last one failed too.
        """
        key = _key_of(request.instance)
        if key != self._instance_key:
            self._cancel()
            self._forced |= force
            self._instance_key, self._result, self._failures, self._started_at = key, None, 0, time.monotonic()
            await self._start(request, max_age)
        elif self._task is None and self._result and self._is_due(self._result, request):
            await self._check_again(self._result, request)
        self._result_seen = True
        if self._task and time.monotonic() >= self._stalled_at and not (self._result and self._result.failure):
            message = f"polling, fetching and rendering its inputs has not ended after {_STALLED_SECONDS} s"
            return RenderResult(failure=Failure(Reason.PROGRESSING, message), stalled=True)
        return self._result

    def mark_stored(self, result: RenderResult) -> None:
        """Let go of the result's revision, which is in the store now."""
        result.revision, result.same_objects, self._touched = None, False, result.touched

    def record_rollback(self, reads: Children) -> None:
        """Keep what the children read of a revision that is rolled back. They forget it as they go back."""
        self._failed_reads = reads

    def force_render(self) -> None:
        """Have the next check render, even if no input has changed."""
        self._forced, self._instance_key = True, None

    def poll_since(self, pushed_at: float) -> None:
        """Ask for a check whose polls begin after this `time.monotonic()`. One that is under way ends first."""
        self._pushed_at = pushed_at
        self._on_source_moved()

    def stop(self) -> None:
        """Cancel the check, and stop watching the inputs and the source."""
        self._cancel()
        self._instance_key = self._result = None
        self._follower.follow(None)
        self._reader.close()

    @property
    def started_at(self) -> float:
        """When the first check since an edit began, by `time.monotonic`."""
        return self._started_at

    @property
    def next_check_at(self) -> float | None:
        """When `result` is to be called again: for the next check, or to see that this one is stalled."""
        if self._task:
            return self._stalled_at if time.monotonic() < self._stalled_at else None
        return self._result.next_check_at if self._result else None

    @property
    def touched(self) -> TouchedChildren:
        """The children that the commit of the last stored result changes."""
        return self._touched

    @property
    def same_files(self) -> Set[tuple[str, str]]:
        """The present commit, with the digest of each held dependency's files that it leaves as they were."""
        return self._same_files

    @property
    def upcoming(self) -> Set[Ref] | None:
        """The objects of a change that a gate holds back, if they are known."""
        return self._result.upcoming if self._result else None

    @property
    def unrendered_source(self) -> SourceStatus | None:
        """What the source is at, if its render has failed or is held back."""
        result = self._result
        return result.source if result and (result.failure or result.gated) else None

    @property
    def running(self) -> bool:
        return self._task is not None

    @property
    def maskers(self) -> list[Masker]:
        """The maskers for what the recent checks read from Secrets."""
        return list(self._maskers)

    def _is_due(self, result: RenderResult, request: RenderRequest) -> bool:
        gates_opened = result.gated and not objections(request.gates, result.source)
        timer_expired = result.next_check_at is not None and result.next_check_at <= time.monotonic()
        return self._source_moved or self._reader.changed or gates_opened or timer_expired

    async def _check_again(self, last: RenderResult, request: RenderRequest) -> None:
        # A check compares with the latest revision, so none may be stored while it is under way.
        if last.is_unstored and not self._result_seen:
            self._wake()
            return
        if last.is_unstored:
            self._result = None  # It could not be stored.
        await self._start(request, 1 if self._failures else duration_seconds(request.instance.spec.interval))

    async def _start(self, request: RenderRequest, max_age: float) -> None:
        if self._pushed_at is not None:
            max_age, self._pushed_at = min(max_age, time.monotonic() - self._pushed_at), None
        self._source_moved, self._pass_is_waiting = False, True
        self._stalled_at = time.monotonic() + _STALLED_SECONDS
        self._has_inputs = False
        self._task = task = asyncio.create_task(self._run(request, max_age))
        await asyncio.wait([task], timeout=_PASS_WAITS_SECONDS)
        if request.latest is None and self._has_inputs and not task.done():
            await asyncio.wait([task], timeout=_FIRST_RENDER_WAITS_SECONDS)
        self._pass_is_waiting = False

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None

    async def _run(self, request: RenderRequest, max_age: float) -> None:
        result, masker = RenderResult(), Masker()
        try:
            await self._check(result, request, masker, max_age)
        except Exception as error:
            result.failure = _failure_of(error, request.instance, masker)
            _release_frames(error)
        self._failures = self._failures + 1 if result.failure and result.failure.retry else 0
        result.next_check_at = self._next_check(result, request.instance)
        self._maskers = [masker] if result.inputs else [*self._maskers[:1], masker]
        self._task, self._result, self._result_seen = None, result, False
        if not self._pass_is_waiting or self._source_moved or self._reader.changed or result.gated:
            self._wake(urgent=result.revision is not None or bool(result.touched.refs))

    def _next_check(self, result: RenderResult, instance: Instance) -> float | None:
        now, interval, due = time.monotonic(), duration_seconds(instance.spec.interval), result.next_check_at
        if self._failures:
            due = now + min(backoff(self._failures), interval)
        elif (instance.spec.source or instance.spec.values_files) and not result.inputs:
            due = now + interval  # A source that failed for good is still checked: what it lacks may be pushed.
        return None if due is None else max(due, now + _SHORTEST_PAUSE_SECONDS)

    async def _check(self, result: RenderResult, request: RenderRequest, masker: Masker, max_age: float) -> None:
        """Fill in `result`, so that it holds what is known even if this raises."""
        self._reader.begin(request.control_client)
        capabilities = await request.destination.capabilities()
        prepared = await self._renderer.prepare(request.instance, self._reader, capabilities, masker, max_age=max_age)
        self._reader.end()
        self._has_inputs = True
        self._follower.follow(prepared)
        result.inputs, result.source = prepared.digest, prepared.source
        check = InputCheck(
            self._renderer,
            request,
            CommitComparer(self._sources, prepared),
            self._follower,
            masker,
            previous=self._result,
            forced=self._forced,
            failed_reads=self._failed_reads,
            record_same_files=self._record_same_files,
        )
        try:
            await check.run(result)
            if check.forced and result.is_unstored:
                self._forced = False
        finally:
            # Only now is it known which further sources matter. A check that was cancelled has no say.
            result.next_check_at = min(filter(None, [prepared.recheck_at, result.look_ahead_at]), default=None)
            if prepared.further.polled and self._task is asyncio.current_task():
                self._follower.follow(prepared)
        if not (result.gated or prepared.is_verified):
            # Only a source's move can bring news now, and finding that out takes no pass.
            self._follower.keep_polling(prepared)
            result.next_check_at = None

    def _record_same_files(self, same: Set[tuple[str, str]]) -> None:
        # In place, because the gates of the pass that started this check hold the set.
        self._same_files.clear()
        self._same_files.update(same)

    def _on_source_moved(self) -> None:
        self._source_moved = True
        self._wake()


def _key_of(instance: Instance) -> object:
    """All of an Instance that a render may read."""
    annotations = {key: value for key, value in instance.annotations.items() if key != names.APPROVE}
    return instance.generation, instance.labels, annotations


def _release_frames(error: BaseException | None) -> None:
    """Clear the traceback's frames. A failure is kept until an input changes, and they hold all that was rendered."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _failure_of(error: Exception, instance: Instance, masker: Masker) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, ApiError):
        return error.to_failure(Reason.RENDER_FAILED)
    log_crash(log, f"{instance.owner}: rendering failed unexpectedly", error, masker.mask)
    return Failure(Reason.RENDER_FAILED, f"{type(error).__name__}: {error}", retry=True)
