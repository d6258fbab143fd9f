"""`trimtab suspend`."""

import click

from trimtab.cli.change_requests.flags import ChangeOptions, change_flags
from trimtab.cli.change_requests.submit import submit_change
from trimtab.cli.session import CliSession
from trimtab.commands.change_requests import ChangeRequest
from trimtab.commands.records import InstanceRecord


@click.command("suspend")
@change_flags
def command(change_options: ChangeOptions) -> None:
    """Stop Trimtab from changing an Instance's objects, until you run `trimtab resume`.

    This sets spec.suspend. Nested Instances are not suspended with their parent.
    """
    submit_change(change_options, _decide)


async def _decide(session: CliSession, record: InstanceRecord) -> ChangeRequest:
    return ChangeRequest(spec={"suspend": True})
