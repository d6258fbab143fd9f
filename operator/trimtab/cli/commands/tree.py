"""`trimtab tree`."""

import click

from trimtab.cli import event_loop, options
from trimtab.cli.engine_setup import open_services_for
from trimtab.cli.lookup import NAME_ARGUMENT, NameArgument, find
from trimtab.cli.session import connect
from trimtab.cli.views import terminal, tree_view
from trimtab.commands.tree import TreeBuilder, TreeNode


@click.command("tree")
@click.argument("name", type=NAME_ARGUMENT)
@options.cluster_and_state
@options.other_clusters
@options.health_rules
@options.output
@click.pass_context
def command(
    ctx: click.Context, name: NameArgument, cluster_options: options.ClusterOptions, output: str | None
) -> None:
    """Show each object of an Instance with its current health, including the objects of nested Instances.

    The exit code is 0 if all the objects are healthy, and 1 if not.
    """
    with terminal.spinner("Looking"):
        root = event_loop.run(_build_tree(cluster_options, name))
    if output:
        terminal.show_data(root.dump(), output)
    else:
        terminal.show(tree_view.lines(root))
    ctx.exit(0 if root.healthy else 1)


async def _build_tree(cluster_options: options.ClusterOptions, name: NameArgument) -> TreeNode:
    async with connect(cluster_options) as session:
        record = await find(session, name)
        async with open_services_for(session, record) as services:
            return await TreeBuilder(services, session.records).build(record)
