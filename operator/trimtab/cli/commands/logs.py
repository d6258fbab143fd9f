"""`trimtab logs`."""

import math
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import click
from rich.text import Text

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.inspecting import InspectedTree, for_object, inspect_tree
from trimtab.cli.lookup import NAME_ARGUMENT, NameArgument
from trimtab.cli.views import terminal
from trimtab.commands.inspection.dependents import ObjectName
from trimtab.commands.inspection.logs import Container, LogFollower, LogLine, LogQuery, containers_of, read_logs
from trimtab.model.identity import Owner
from trimtab.model.runtime.clock import duration_seconds, timestamp

_DEFAULT_TAIL = 100


@click.command("logs")
@click.argument("name", type=NAME_ARGUMENT)
@click.option(
    "-f", "--follow", is_flag=True, help="Keep running, and print new lines, also from Pods that start later."
)
@for_object
@click.option("-c", "--container", metavar="NAME", help="Show only the containers that have this name.")
@click.option(
    "--tail",
    type=click.IntRange(min=-1),
    metavar="N",
    help=f"Show the last N lines of each container, or all with -1. Without --since, the default is {_DEFAULT_TAIL}.",
)
@click.option("--since", type=param_types.DURATION, help="Show only lines that are newer than this, such as 10m.")
@click.option("-p", "--previous", is_flag=True, help="Show what each container wrote before it was last restarted.")
@click.option("--timestamps", is_flag=True, help="Put the time, in UTC, on each line.")
@options.cluster_and_state
@options.other_clusters
def command(
    name: NameArgument,
    follow: bool,
    only: ObjectName | None,
    container: str | None,
    tail: int | None,
    since: str | None,
    previous: bool,
    timestamps: bool,
    cluster_options: options.ClusterOptions,
) -> None:
    """Show the logs of all the Pods of an Instance, oldest line first.

    The Pods of hooks and of nested Instances are included, and so are those in other clusters. Each line starts with
    its Pod and container. The secrets that the Instance holds are masked.
    """
    if follow and previous:
        raise click.UsageError("--previous shows containers that have ended, so it cannot be used with --follow.")
    tail = _DEFAULT_TAIL if tail is None and not since else tail
    seconds = max(1, math.ceil(duration_seconds(since))) if since else None
    query = LogQuery(container, None if tail == -1 else tail, seconds, previous)

    async def show() -> None:
        async with inspect_tree(cluster_options, name, only, watch=follow) as tree:
            await (_follow if follow else _show_once)(tree, query, timestamps)

    event_loop.run(show())


async def _show_once(tree: InspectedTree, query: LogQuery, timestamps: bool) -> None:
    containers = [each async for objects in tree.objects() for each in containers_of(objects, query)]
    lines = await read_logs(tree.inspector, containers, query)
    _show(lines, tree.root, timestamps)
    for each in containers:
        if each.why_no_log and not (query.previous and lines):
            terminal.say(f"{_label(each, tree.root)} {each.why_no_log}.")
    tree.report_failures(has_shown=bool(lines))
    if not containers:
        terminal.say(_nothing_found(tree, query))
    elif not lines and not all(each.why_no_log for each in containers):
        terminal.say(f"The Pods of {tree.root} have no log lines to show.")


async def _follow(tree: InspectedTree, query: LogQuery, timestamps: bool) -> None:
    told, show = set[str](), partial(_show, root=tree.root, timestamps=timestamps)
    with closing(LogFollower(tree.inspector, query, show)) as follower:
        async for objects in tree.objects():
            containers = list(containers_of(objects, query))
            follower.update(containers)
            remarks = {f"{_label(each, tree.root)} {each.why_no_log}." for each in containers if each.why_no_log}
            remarks |= set() if containers else {_nothing_found(tree, query)}
            for remark in sorted(remarks - told):
                terminal.say(remark, "dim")
            told = remarks


def _nothing_found(tree: InspectedTree, query: LogQuery) -> str:
    having = f" with a container named {query.container}" if query.container else ""
    return f"{'/'.join(tree.only) if tree.only else tree.root} has no Pods{having}."


def _show(lines: Sequence[LogLine], root: Owner, timestamps: bool) -> None:
    terminal.show(
        Text.assemble(
            terminal.text(f"[{_label(line.container, root)}] ", "cyan"),
            terminal.text(f"{timestamp(line.time)} " if timestamps else "", "dim"),
            terminal.text(line.text),
        )
        for line in lines
    )


def _label(container: Container, root: Owner) -> str:
    """The Pod and container. A nested Instance is named too, since Pods in different clusters may share a name."""
    owner = container.instance.record.owner
    return f"{'' if owner == root else f'{owner.name} '}{container.pod.name}/{container.name}"
