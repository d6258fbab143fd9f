"""A run as it goes: a line for each thing that happens, and on a terminal the objects that are still awaited."""

import asyncio
import contextlib
import itertools
import re
import sys
import time
from collections.abc import AsyncIterator, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from trimtab.cli.views import terminal
from trimtab.cli.views.terminal import text
from trimtab.commands.apply.outcome import Outcome
from trimtab.commands.apply.wait import WAITING_REASONS, is_from_nested
from trimtab.commands.expansion.instance_tree import TRIMTAB_KINDS
from trimtab.commands.local.reconciler import LocalReconciler
from trimtab.commands.local.request import ApplyObserver
from trimtab.model.errors import Reason
from trimtab.model.identity import Ref
from trimtab.sync.report import Change, Verb

_STYLES: dict[str, str] = {
    **dict.fromkeys((Verb.CREATED, Verb.ADOPTED, Verb.MOVED, "ready"), "green"),
    **dict.fromkeys((Verb.UPDATED, Verb.RECREATED, Verb.REPAIRED), "yellow"),
    Verb.DELETED: "red",
    **dict.fromkeys((Verb.RETAINED, Verb.RELEASED, Verb.RAN), "blue"),
    "plan": "bold",
    "waiting": "cyan",
}
_WORD_WIDTH = 10
_UNDER = " " * (_WORD_WIDTH + 2)
_CAUSE_LINES = 3
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAME_SECONDS = 0.1


class ApplyProgress(ApplyObserver):
    """Prints a run as it goes."""

    def __init__(self) -> None:
        self._screen = terminal.console(sys.stderr) if sys.stderr.isatty() else None
        self._reconcilers: dict[Ref, LocalReconciler] = {}
        self._awaited: dict[Ref, dict[str, str]] = {}
        self._unready: dict[Ref, set[Ref]] = {}
        self._terminating: dict[Ref, set[Change]] = {}
        self._written: set[Ref] = set()
        self._shown: set[object] = set()
        self._lines: list[Text] = []

    @contextlib.asynccontextmanager
    async def display(self) -> AsyncIterator["ApplyProgress"]:
        if self._screen is None:
            yield self
            return
        live = Live(console=self._screen, auto_refresh=False, transient=True, redirect_stdout=False)
        with terminal.animated(live):
            drawing = asyncio.create_task(self._draw(live))
            try:
                yield self
            finally:
                drawing.cancel()
                self._flush()

    def warn(self, message: str) -> None:
        if self._is_new(message):
            self._say(text("Warning: ", "yellow"), text(message))

    def on_planned(self, reconciler: LocalReconciler) -> None:
        if self._is_new(reconciler.ref, reconciler.state.history.target_revision) and (plan := _plan(reconciler)):
            self._event("plan", f"{reconciler.ref} revision {reconciler.state.history.target_revision}: {plan}")

    def on_pass_ended(self, reconciler: LocalReconciler) -> None:
        self._reconcilers[reconciler.ref] = reconciler
        self._show_changes(reconciler)
        for warning in reconciler.report.warnings:
            self.warn(warning if reconciler.instance.owner.is_set else f"{reconciler.ref}: {warning}")
        self._show_health(reconciler)
        self._show_awaited(reconciler)

    def _show_changes(self, reconciler: LocalReconciler) -> None:
        """Print the writes that are new. A deletion is told when the object has gone."""
        causes = {detail.object: detail.description for detail in reconciler.report.drift}
        for change in (*self._terminating.pop(reconciler.ref, ()), *reconciler.report.changes):
            verb, ref = change
            self._written.add(ref)
            if verb is Verb.DELETED and ref in reconciler.state.inventory_writer.entries:
                self._terminating.setdefault(reconciler.ref, set()).add(change)
            elif self._is_new(verb, ref):
                self._event(verb, str(ref), causes.get(str(ref), ""))

    def _show_health(self, reconciler: LocalReconciler) -> None:
        sync_state, before = reconciler.state.rollout.sync_state, self._unready.get(reconciler.ref, set())
        settled = (
            before - sync_state.unready.keys() - sync_state.unchecked - set().union(*sync_state.unapplied.values())
        )
        for ref in sorted(settled & reconciler.state.rollout.target.objects.keys()):
            if ref.group_kind not in TRIMTAB_KINDS or ref in self._written:
                self._event("ready", str(ref))
        self._unready[reconciler.ref] = (before - settled) | sync_state.unready.keys()

    def _show_awaited(self, reconciler: LocalReconciler) -> None:
        """Print what is still awaited.

        A terminal shows these in place. Elsewhere each cause gets a line, though not each count in it.
        """
        self._awaited[reconciler.ref] = {} if reconciler.gone else dict(_awaited(reconciler))
        for subject, cause in self._awaited[reconciler.ref].items():
            if not self._screen and self._is_new(subject, re.sub(r"\d+", "", cause)):
                self._event("waiting", subject, cause)

    def _is_new(self, *what: object) -> bool:
        new = what not in self._shown
        self._shown.add(what)
        return new

    def _event(self, word: str, subject: str, detail: str = "") -> None:
        rest = Text.assemble(text(subject), text(f": {detail}" if detail else "", "dim"))
        self._say(text(word.ljust(_WORD_WIDTH), _STYLES[word]), rest)

    def _say(self, start: Text, rest: Text) -> None:
        if self._screen:
            self._lines += terminal.hanging_indent(start, rest)
        else:
            terminal.say(Text.assemble(start, rest))

    async def _draw(self, live: Live) -> None:
        started = time.monotonic()
        for frame in itertools.cycle(_SPINNER):
            live.update(Group(*self._frame(frame, time.monotonic() - started, live.console)))
            self._flush()
            live.refresh()
            await asyncio.sleep(_FRAME_SECONDS)

    def _flush(self) -> None:
        """Print the lines that have gathered. Lines are printed in batches, since each print draws the frame again."""
        if self._screen and self._lines:
            self._screen.print(Text("\n").join(self._lines))
            self._lines = []

    def _frame(self, spinner: str, elapsed: float, screen: Console) -> Iterator[Text]:
        rows = [row for awaited in self._awaited.values() for row in awaited.items()]
        shown = rows[: max((screen.height - 2) // (1 + _CAUSE_LINES), 1)]
        for subject, cause in shown:
            yield _cut(Text.assemble(text("waiting".ljust(_WORD_WIDTH), "cyan"), text(subject)))
            for part in text(cause, "dim").wrap(screen, max(screen.width - len(_UNDER), 1))[:_CAUSE_LINES]:
                yield _cut(Text.assemble(_UNDER, part))
        counts = [each.status.inventory for each in self._reconcilers.values() if each.status.inventory]
        deleting = all(each.instance.deleted_at for each in self._reconcilers.values())
        progress = f"{sum(each.ready for each in counts)}/{sum(each.objects for each in counts)} objects ready"
        more = f", {len(rows) - len(shown)} more awaited" if len(rows) > len(shown) else ""
        state = progress if counts and not deleting else "Working"
        yield _cut(Text.assemble((f"{spinner} ", "cyan"), state, more, (f"  {elapsed:.0f}s", "dim")))


def summary(outcome: Outcome) -> list[Text]:
    """A row for the set, and then one for each Instance in it."""
    rows: list[list[Text]] = []
    for name, status in sorted(outcome.owners.items(), key=lambda pair: (not pair[0].startswith("Set/"), pair[0])):
        counts = f"{status.inventory.ready}/{status.inventory.objects} objects ready" if status.inventory else ""
        unchanged = ", nothing changed" if outcome.ready and not outcome.changes and not rows else ""
        rows.append([text(name, "bold"), terminal.phase(status.phase), text(counts + unchanged)])
    return terminal.table(rows)


def report_outcome(outcome: Outcome, timeout: str) -> int:
    """Say what stands in the way, and return the exit code."""
    for problem in outcome.problems:
        style = "red" if outcome.failed else "yellow"
        start, rest = text(f"{problem.reason}: ", style), text(str(problem))
        for line in terminal.hanging_indent(start, rest) if sys.stderr.isatty() else [start + rest]:
            terminal.say(line)
    if outcome.timed_out:
        terminal.say(f"Gave up waiting after {timeout}. The next run carries on.")
    return 0 if outcome.ready else 2 if outcome.failed else 1


def _plan(reconciler: LocalReconciler) -> str:
    state = reconciler.state
    entries = state.inventory_writer.entries
    due = [ref for refs in state.rollout.sync_state.unapplied.values() for ref in refs]
    new = sum(not entries[ref].content for ref in due)
    counts = {"create": new, "update": len(due) - new, "remove": len(state.rollout.sync_state.stale)}
    return ", ".join(f"{count} to {verb}" for verb, count in counts.items() if count)


def _awaited(reconciler: LocalReconciler) -> Iterator[tuple[str, str]]:
    """Objects that are applied and not healthy, and whatever else the owner names. The rest wait behind those."""
    unready = {str(ref) for ref in reconciler.state.rollout.sync_state.unready if ref.group_kind not in TRIMTAB_KINDS}
    listed = {each.object: each.message for each in reconciler.status.unready or () if each.object in unready}
    yield from listed.items()
    for problem in reconciler.problems:
        passing = problem.retry or problem.reason in WAITING_REASONS
        if problem.reason is Reason.DEPENDENCY_NOT_READY:
            yield str(reconciler.ref), str(problem)
        elif passing and problem.subject and problem.subject not in listed and not is_from_nested(problem):
            yield problem.subject, problem.message


def _cut(line: Text) -> Text:
    line.no_wrap, line.overflow = True, "ellipsis"
    return line
