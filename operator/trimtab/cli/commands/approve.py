"""`trimtab approve`."""

import click

from trimtab.cli.change_requests.flags import ChangeOptions, change_flags
from trimtab.cli.change_requests.submit import submit_change
from trimtab.cli.engine_setup import diff_revision
from trimtab.cli.session import CliSession
from trimtab.cli.views import diff_view, terminal
from trimtab.commands.change_requests import ChangeRequest, approval_request, pending_plan
from trimtab.commands.records import InstanceRecord


@click.command("approve")
@click.option(
    "--digest",
    metavar="DIGEST",
    help="Approve only if status.plan still has this digest, so that a script approves exactly what was reviewed.",
)
@change_flags
def command(digest: str | None, change_options: ChangeOptions) -> None:
    """Review and approve the changes that an Instance is holding back.

    It shows the diff of the revision or the deletions that are waiting, and on a terminal it asks you to confirm. Only
    the changes that you saw are approved. It then waits for the result.
    """

    async def decide(session: CliSession, record: InstanceRecord) -> ChangeRequest:
        plan, revision = pending_plan(record, digest)
        with terminal.spinner("Comparing"):
            changes = await diff_revision(session, record, revision)
        diff_view.show(changes)
        change_options.confirm(f"Approve this for {record.owner}?")
        return approval_request(plan)

    submit_change(change_options, decide)
