"""`trimtab rollback`."""

import click

from trimtab.cli.change_requests.flags import ChangeOptions, change_flags
from trimtab.cli.change_requests.submit import submit_change
from trimtab.cli.session import CliSession
from trimtab.cli.views import terminal
from trimtab.commands.change_requests import ChangeRequest, choose_revision, refuse_if_suspended
from trimtab.commands.records import InstanceRecord


@click.command("rollback")
@change_flags
@click.argument("revision", type=click.IntRange(min=1), required=False)
@click.option("--unpin", is_flag=True, help="End an earlier rollback, and follow the spec again.")
def command(revision: int | None, unpin: bool, change_options: ChangeOptions) -> None:
    """Go back to an earlier revision, and wait for the result.

    Without REVISION, it goes back to the last healthy revision before the current one. `trimtab history` lists them.

    This sets spec.pinRevision, so the Instance ignores new commits and values until you run `trimtab rollback NAME
    --unpin`. A set stays at the revision until the next `trimtab apply`.
    """
    if unpin and revision:
        raise click.UsageError("give either REVISION or --unpin.")

    async def decide(session: CliSession, record: InstanceRecord) -> ChangeRequest:
        refuse_if_suspended(record)
        if unpin:
            return ChangeRequest(spec={"pinRevision": None})
        chosen = choose_revision(record.status, revision, record.owner)
        until = "`trimtab rollback --unpin`" if record.in_cluster else "the next `trimtab apply`"
        terminal.say(f"Going back to revision {chosen}, until {until}.")
        return ChangeRequest(spec={"pinRevision": chosen})

    submit_change(change_options, decide)
