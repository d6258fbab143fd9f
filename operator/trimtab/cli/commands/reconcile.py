"""`trimtab reconcile`."""

import click

from trimtab.cli import event_loop
from trimtab.cli.change_requests.flags import ChangeOptions, change_flags
from trimtab.cli.change_requests.parent_source import check_source_above
from trimtab.cli.change_requests.submit import submit_change
from trimtab.cli.lookup import NotAnInstance
from trimtab.cli.session import CliSession, connect
from trimtab.cli.views import resource_view, terminal
from trimtab.commands.change_requests import CLI_MANAGER, ChangeRequest, reconcile_request, refuse_if_suspended
from trimtab.commands.records import InstanceRecord
from trimtab.commands.resource_records import reconcile_resource
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Ref
from trimtab.model.runtime.clock import duration_seconds


@click.command("reconcile")
@click.option(
    "--render", is_flag=True, help="Render again even if no input has changed, and retry a change that was rolled back."
)
@change_flags
def command(render: bool, change_options: ChangeOptions) -> None:
    """Check an Instance's source and objects now, and wait for the result.

    If a nested Instance gets its commit from a parent, that parent checks the source first. A set is compared with its
    stored revision, since only `trimtab apply` has its files. You can also name an InputProvider, which then refreshes
    its inputs, or a Notifier, which retries a failed delivery.
    """
    obstacle: str | None = None

    async def decide(session: CliSession, record: InstanceRecord) -> ChangeRequest:
        nonlocal obstacle
        refuse_if_suspended(record)
        if render and not record.in_cluster:
            raise Failure(Reason.INVALID_SPEC, "only `trimtab apply` has the files to render it", subject=record.owner)
        if obstacle := await check_source_above(session, record, change_options):
            terminal.warn(f"{record.owner} may not be at the newest commit. {obstacle}")
        return reconcile_request(record, render=render)

    try:
        submit_change(change_options, decide)
    except NotAnInstance as other:
        raise click.exceptions.Exit(
            0 if event_loop.run(_reconcile_resource(other.record.ref, change_options)) else 1
        ) from None
    except click.exceptions.Exit as done:
        raise click.exceptions.Exit(1 if obstacle else done.exit_code) from None


async def _reconcile_resource(ref: Ref, change_options: ChangeOptions) -> bool:
    """Ask for a pass over an InputProvider or a Notifier, print the outcome, and return whether all is well."""
    timeout = 0 if change_options.no_wait else duration_seconds(change_options.timeout)
    async with connect(change_options.cluster_options) as session:
        record = await reconcile_resource(session.cluster, ref, CLI_MANAGER, timeout)
    if record:
        terminal.show(resource_view.outcome(record))
    elif change_options.no_wait:
        terminal.say(f"{ref}: the request was sent. `trimtab status` shows the result.")
    else:
        terminal.say(f"Gave up waiting after {change_options.timeout}. Is the operator running?")
    return record.ready if record else change_options.no_wait
