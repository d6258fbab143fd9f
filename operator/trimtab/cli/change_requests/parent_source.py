"""Has the source of a nested Instance checked by the Instance above it that polls, for `reconcile`."""

import asyncio
import contextlib
from collections.abc import Sequence

from trimtab.cli.change_requests.flags import ChangeOptions
from trimtab.cli.session import CliSession
from trimtab.cli.views import terminal
from trimtab.commands.change_requests import ChangeRequest, commit_ancestors, reconcile_request, send_change
from trimtab.commands.object_watcher import ObjectWatcher
from trimtab.commands.records import InstanceRecord
from trimtab.kube.errors import ApiError
from trimtab.model.derived.holds import hold_reason
from trimtab.model.errors import Reason
from trimtab.model.identity import Owner
from trimtab.model.runtime.clock import duration_seconds
from trimtab.revisions.history import RevisionHistory

# With these, a parent has no revision to hand its commit down with.
_BLOCKING = {
    Reason.SOURCE_FAILED,
    Reason.VERIFICATION_FAILED,
    Reason.RENDER_FAILED,
    Reason.INVALID_SPEC,
    Reason.APPROVAL_REQUIRED,
    Reason.ROLLED_BACK,
}


async def check_source_above(session: CliSession, child: InstanceRecord, change_options: ChangeOptions) -> str | None:
    """Have the Instance that polls for this child look now, and wait until the child has its commit.

    Returns why the child has not got it, if it has not. An Instance that inherits no commit needs nothing.
    """
    try:
        above = await commit_ancestors(session.cluster.client, child)
        if not above:
            return None
        if held := next((each for each in above if hold_reason(each.obj)), None):
            return f"{held.owner} is {str(hold_reason(held.obj)).lower()}"
        request = reconcile_request(above[-1])
        await send_change(session.cluster.client, above[-1], request)
    except ApiError as error:
        if error.status != 403:
            raise
        terminal.warn(
            f"the source was not checked, because this account may not reconcile the parents of {child.owner}"
        )
        return None
    if change_options.no_wait:
        return None
    try:
        with terminal.spinner(f"Waiting for {above[-1].owner}"):
            async with asyncio.timeout(duration_seconds(change_options.timeout)):
                return await _wait_for_commit(session, [each.owner for each in (*above[::-1], child)], request)
    except TimeoutError:
        return f"{above[-1].owner} has not passed the commit on within {change_options.timeout}"


async def _wait_for_commit(session: CliSession, chain: Sequence[Owner], request: ChangeRequest) -> str | None:
    """Wait until the commit has gone down `chain`, from the Instance that polls to the child. Returns what stops it."""
    with contextlib.closing(ObjectWatcher(session.cluster)) as watcher:
        while True:
            records = [InstanceRecord.from_cluster(await watcher.get_existing(owner.ref)) for owner in chain]
            if request.acknowledged(records[0].status):
                latest = RevisionHistory(records[0].status).latest
                commit = latest.commit if latest else None
                reached = [records[0], *(each for each in records[1:] if each.spec.get("git", {}).get("ref") == commit)]
                cause = _obstacle(records[0]) or (_obstacle(reached[-1]) if reached[-1] is not records[-1] else None)
                if cause or reached[-1] is records[-1]:
                    return cause
            await watcher.wait_for_change()


def _obstacle(parent: InstanceRecord) -> str | None:
    ready = parent.status.condition("Ready")
    if ready is None or not parent.is_observed:
        return None
    # Without a plan, the closed window is that of a nested Instance.
    waits_for_window = ready.reason == Reason.WINDOW_CLOSED and parent.status.plan
    return f"{parent.owner}: {ready.message}" if ready.reason in _BLOCKING or waits_for_window else None
