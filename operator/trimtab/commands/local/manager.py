"""Runs the passes of one run's sets, Instances and providers, and tells each when another has changed."""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from trimtab.commands.local.reconciler import LocalReconciler
from trimtab.commands.local.request import ApplyObserver
from trimtab.commands.local.runnable import Runnable
from trimtab.model.identity import Obj, Owner, Ref
from trimtab.reconcile.queue import WorkQueue
from trimtab.sync.report import Change

_CONCURRENT_PASSES = 16


class LocalManager:
    """Holds the runnables of one run, with their queue and their subscriptions."""

    def __init__(self, observer: ApplyObserver) -> None:
        self.runnables: dict[Ref, Runnable] = {}
        self.removed: set[Ref] = set()
        self.changes: dict[Change, None] = {}
        """Each once, in order."""
        self.pass_ended = asyncio.Event()
        """It is set at the end of each pass, and cleared by whoever waits for the next."""
        self._listeners: set[Callable[[Ref], None]] = set()
        self._observer = observer
        self._queue = WorkQueue(self._reconcile, _CONCURRENT_PASSES)
        self._queue.start()
        self._error: Exception | None = None
        self._parents: dict[Ref, set[Owner]] = defaultdict(set)
        self._last_notified: dict[Ref, Obj] = {}

    @property
    def reconcilers(self) -> list[LocalReconciler]:
        return [runnable for runnable in self.runnables.values() if isinstance(runnable, LocalReconciler)]

    @property
    def active(self) -> bool:
        """Whether a pass or a render is under way or due, so that a status may be about to change."""
        return self.reconciling or any(reconciler.state.render_task.running for reconciler in self.reconcilers)

    @property
    def reconciling(self) -> bool:
        """Whether a pass is under way or due."""
        return any(map(self._queue.is_busy_with, self.runnables))

    def enqueue(self, ref: Ref) -> None:
        if ref in self.runnables:
            self._queue.add(ref)

    def reconciler(self, ref: Ref) -> LocalReconciler | None:
        return runnable if isinstance(runnable := self.runnables.get(ref), LocalReconciler) else None

    def add(self, runnable: Runnable) -> None:
        self.runnables[runnable.ref] = runnable
        self.removed.discard(runnable.ref)
        self._queue.add(runnable.ref)
        self.notify_if_changed(runnable.ref)

    def drop(self, ref: Ref) -> None:
        self.removed.add(ref)
        if runnable := self.runnables.pop(ref, None):
            self._queue.drop(ref)
            runnable.close()
        self._last_notified.pop(ref, None)
        self._notify(ref)

    def subscribe(self, ref: Ref, parent: Owner) -> None:
        """Wake `parent`, which has it among its objects, whenever it changes."""
        self._parents[ref].add(parent)

    def add_listener(self, listener: Callable[[Ref], None]) -> None:
        """Have it told of each runnable that changes or goes. Adding it again does nothing."""
        self._listeners.add(listener)

    def remove_listener(self, listener: Callable[[Ref], None]) -> None:
        self._listeners.discard(listener)

    def has_listener(self, listener: Callable[[Ref], None]) -> bool:
        return listener in self._listeners

    def wake(self, owner: Owner, *, urgent: bool = False) -> None:
        """Queue a pass for the owner.

        A plug-in's watch names an Instance or a set without saying which, and may cut a long name as labels do.
        """
        for reconciler in self.reconcilers:
            if Owner(reconciler.ref.namespace, reconciler.ref.name).as_in_labels == owner.as_in_labels:
                reconciler.wake()

    def wake_all(self) -> None:
        for reconciler in self.reconcilers:
            reconciler.wake()

    def notify_if_changed(self, ref: Ref) -> None:
        if self._last_notified.get(ref) != (served := self.runnables[ref].api_object):
            self._last_notified[ref] = served
            self._notify(ref)

    def raise_task_errors(self) -> None:
        """Raise what a pass has raised."""
        if self._error:
            raise self._error

    async def stop(self) -> None:
        await self._queue.stop()
        for ref in self.runnables:
            self._queue.drop(ref)

    def close(self) -> None:
        for runnable in self.runnables.values():
            runnable.close()

    async def _reconcile(self, ref: Ref) -> None:
        try:
            if runnable := self.runnables.get(ref):
                self._queue.add_at(ref, await runnable.reconcile())
                self._on_pass_ended(runnable)
        except Exception as error:
            self._error = self._error or error
        # The queue counts the pass as under way until its task has ended.
        asyncio.get_running_loop().call_soon(self.pass_ended.set)

    def _on_pass_ended(self, runnable: Runnable) -> None:
        if isinstance(runnable, LocalReconciler):
            self.changes |= dict.fromkeys(runnable.report.changes)
            self._observer.on_pass_ended(runnable)
        if runnable.gone:
            self.drop(runnable.ref)
        else:
            self.notify_if_changed(runnable.ref)

    def _notify(self, ref: Ref) -> None:
        for parent in self._parents[ref]:
            if parent.ref != ref and (reconciler := self.reconciler(parent.ref)):
                reconciler.mark_dirty(ref)
        for listener in list(self._listeners):
            listener(ref)
