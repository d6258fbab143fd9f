"""`trimtab resume`."""

import click

from trimtab.cli.change_requests.flags import ChangeOptions, change_flags
from trimtab.cli.change_requests.submit import submit_change
from trimtab.cli.session import CliSession
from trimtab.commands.change_requests import ChangeRequest
from trimtab.commands.records import InstanceRecord


@click.command("resume")
@change_flags
def command(change_options: ChangeOptions) -> None:
    """Let a suspended Instance be reconciled again, and wait for the result.

    This clears spec.suspend. Trimtab then undoes any edits that were made to the fields that the Instance declares.
    """
    submit_change(change_options, _decide)


async def _decide(session: CliSession, record: InstanceRecord) -> ChangeRequest:
    return ChangeRequest(spec={"suspend": None})
