"""Sends a change to an Instance, waits for the outcome, and prints that."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

import click

from trimtab.cli import event_loop
from trimtab.cli.change_requests.flags import ChangeOptions
from trimtab.cli.lookup import find
from trimtab.cli.session import CliSession, connect
from trimtab.cli.views import status_view, terminal
from trimtab.commands.change_requests import ChangeRequest, fields_set_back, send_change
from trimtab.commands.object_watcher import ObjectWatcher
from trimtab.commands.records import InstanceRecord
from trimtab.model import kinds
from trimtab.model.errors import Reason
from trimtab.model.runtime.clock import duration_seconds

DecideChange = Callable[[CliSession, InstanceRecord], Awaitable[ChangeRequest]]


def submit_change(change_options: ChangeOptions, decide: DecideChange) -> None:
    """Make the change, wait for its outcome, and print that.

    It exits 1 unless the outcome is Ready, or is the suspension that was asked for.
    """
    change, record, settled = event_loop.run(_submit(change_options, decide))
    if change_options.no_wait and record.in_cluster:
        terminal.say(f"{record.owner}: the request was sent. `trimtab status` shows the result.")
        return
    terminal.show(status_view.outcome(record))
    if not settled:
        heard = record.is_observed and change.acknowledged(record.status)
        advice = "The operator is still working on it." if heard else "Is the operator running?"
        terminal.say(f"Gave up waiting after {change_options.timeout}. {advice}")
    reached = record.spec.get("suspend") if change.spec.get("suspend") else record.ready
    click.get_current_context().exit(0 if settled and reached else 1)


async def _submit(change_options: ChangeOptions, decide: DecideChange) -> tuple[ChangeRequest, InstanceRecord, bool]:
    async with connect(change_options.cluster_options) as session:
        record = await find(session, change_options.name)
        change = await decide(session, record)
        if not record.in_cluster:
            from trimtab.cli.change_requests.local import apply_change_locally  # It takes the whole engine.

            return change, await apply_change_locally(session, record, change, change_options), True
        for warning in fields_set_back(record, change):
            terminal.warn(warning)
        record = await send_change(session.cluster.client, record, change)
        if not change_options.no_wait:
            with terminal.spinner(f"Waiting for {record.owner}"):
                record = await _wait(session, record, change, duration_seconds(change_options.timeout))
        return change, record, _is_settled(record, change)


async def _wait(session: CliSession, record: InstanceRecord, change: ChangeRequest, timeout: float) -> InstanceRecord:
    with contextlib.closing(ObjectWatcher(session.cluster)) as watcher, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while True:
                record = InstanceRecord.from_cluster(await watcher.get_existing(record.owner.ref))
                if not _is_settled(record, change):
                    await watcher.wait_for_change()
                elif change.grace_seconds and _has_failing_child(record):
                    async with asyncio.timeout(change.grace_seconds):
                        await watcher.wait_for_change()
                else:
                    break
    return record


def _has_failing_child(record: InstanceRecord) -> bool:
    ready = record.status.condition("Ready")
    nested = any(each.kind == kinds.INSTANCE.kind for each in record.status.unready or ())
    return nested and ready is not None and ready.reason == Reason.UNHEALTHY


def _is_settled(record: InstanceRecord, change: ChangeRequest) -> bool:
    ready = record.status.condition("Ready")
    held_back = ready is not None and ready.reason in (Reason.APPROVAL_REQUIRED, Reason.WINDOW_CLOSED)
    working = record.status.phase in (None, "Reconciling") and not held_back
    return (
        record.is_observed and change.acknowledged(record.status) and (bool(record.spec.get("suspend")) or not working)
    )
