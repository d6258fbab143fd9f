"""`trimtab status`."""

import asyncio

import click

from trimtab.cli import event_loop, options
from trimtab.cli.lookup import (
    NAME_ARGUMENT,
    NameArgument,
    NotAnInstance,
    find,
    find_all,
    find_resources,
    report_unreadable,
)
from trimtab.cli.session import CliSession, connect
from trimtab.cli.views import resource_view, status_view, terminal
from trimtab.commands.records import InstanceRecord
from trimtab.kube.errors import ApiError
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Ref
from trimtab.sync.managed_fields.added_fields import AddedField

_ADDITIONS_SECONDS = 30


@click.command("status")
@click.argument("name", type=NAME_ARGUMENT, required=False)
@click.option("-A", "--all-namespaces", "everywhere", is_flag=True, help="Without NAME, look in every namespace.")
@options.cluster_and_state
@options.other_clusters
@options.output
@click.pass_context
def command(
    ctx: click.Context,
    name: NameArgument | None,
    everywhere: bool,
    cluster_options: options.ClusterOptions,
    output: str | None,
) -> None:
    """Show the state of an Instance, a set, an InputProvider or a Notifier, and the reason for it.

    It also names the fields that someone has added to the objects by hand, which Trimtab leaves alone. Without NAME,
    it shows everything that is not Ready, or is suspended or pinned.

    The exit code is 0 if everything is Ready, and 1 if not.
    """
    if name is None:
        ctx.exit(0 if event_loop.run(_show_overview(cluster_options, everywhere, output)) else 1)
    if everywhere:
        raise click.UsageError("give NAME or --all-namespaces, not both.")
    try:
        is_ready = event_loop.run(_show_instance(cluster_options, name, output))
    except NotAnInstance as other:
        if output:
            terminal.show_data(other.record.dump(), output)
        else:
            terminal.show(resource_view.lines(other.record))
        is_ready = other.record.ready
    ctx.exit(0 if is_ready else 1)


async def _show_instance(cluster_options: options.ClusterOptions, name: NameArgument, output: str | None) -> bool:
    """Print the status, and then what was added by hand, which takes longer. Returns whether it is Ready."""
    async with connect(cluster_options) as session:
        record = await find(session, name)
        if not output:
            terminal.show(status_view.lines(record))
        added = await _find_additions(session, record)
    if output:
        fields = [{"object": str(ref), "field": path, "by": by} for ref, each in added.items() for path, by in each]
        terminal.show_data(record.dump() | ({"addedByHand": fields} if fields else {}), output)
    else:
        terminal.show(status_view.additions(added))
    return record.ready


async def _find_additions(session: CliSession, record: InstanceRecord) -> dict[Ref, list[AddedField]]:
    """The fields that were added by hand. If they cannot be looked for, the status is shown without them."""
    ready = record.status.condition("Ready")
    if not record.status.revision or (ready and ready.reason == Reason.CLUSTER_UNREACHABLE):
        return {}
    # The engine takes a while to import, and the status is on the screen by now.
    from trimtab.cli.engine_setup import open_services_for
    from trimtab.commands.inspection.additions import additions_of
    from trimtab.commands.inspection.instances import InstanceInspector, is_forbidden

    try:
        async with asyncio.timeout(_ADDITIONS_SECONDS), open_services_for(session, record) as services:
            with InstanceInspector(services, session.records) as inspector:
                return await additions_of(await inspector.read_target(record))
    except (Failure, ApiError) as error:
        if not is_forbidden(error):
            terminal.warn(f"could not look for fields that were added by hand: {error}")
    except TimeoutError:
        terminal.warn(f"gave up looking for fields that were added by hand after {_ADDITIONS_SECONDS} seconds")
    return {}


async def _show_overview(cluster_options: options.ClusterOptions, everywhere: bool, output: str | None) -> bool:
    """Print those that are not Ready, or are suspended or pinned. Returns whether all are Ready."""
    unreadable: list[Failure] = []
    async with connect(cluster_options) as session:
        records = await find_all(session, everywhere=everywhere, unreadable=unreadable)
        resources = await find_resources(session, everywhere=everywhere, bundle=None, unreadable=unreadable)
    notable = [each for each in records if not each.ready or each.spec.get("suspend") or each.spec.get("pinRevision")]
    failing = [each for each in resources if not each.ready]
    if output:
        terminal.show_data([each.dump() for each in notable] + [each.dump() for each in failing], output)
    elif records or resources:
        terminal.show(line for each in notable for line in status_view.attention(each))
        terminal.show(line for each in failing for line in resource_view.outcome(each))
        terminal.say(f"{len(notable) + len(failing)} of {len(records) + len(resources)} need attention.")
    elif everywhere:
        terminal.say("No Instance or set.")
    else:
        terminal.say(f"No Instance or set in the namespace {session.namespace}. To look in every namespace, add -A.")
    report_unreadable(unreadable)
    return not failing and all(each.ready for each in records)
