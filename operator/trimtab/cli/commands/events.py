"""`trimtab events`."""

import click

from trimtab.cli import event_loop, options
from trimtab.cli.inspecting import for_object, inspect_tree
from trimtab.cli.lookup import NAME_ARGUMENT, NameArgument
from trimtab.cli.views import terminal
from trimtab.cli.views.growing_table import GrowingTable, Row
from trimtab.commands.inspection.dependents import ObjectName
from trimtab.commands.inspection.events import InstanceEvent, events_of_tree
from trimtab.commands.wording import age
from trimtab.model.identity import Owner

_COLUMNS = ("AGE", "TYPE", "REASON", "INSTANCE", "OBJECT", "MESSAGE")
_WATCH_WIDTHS = {"AGE": 4, "TYPE": len("Warning"), "REASON": 18, "OBJECT": 32}


@click.command("events")
@click.argument("name", type=NAME_ARGUMENT)
@click.option("-w", "--watch", is_flag=True, help="Keep running, and print new Events as they happen.")
@click.option("--warnings", "warnings_only", is_flag=True, help="Show only the Events of type Warning.")
@for_object
@options.cluster_and_state
@options.other_clusters
@options.output
def command(
    name: NameArgument,
    watch: bool,
    warnings_only: bool,
    only: ObjectName | None,
    cluster_options: options.ClusterOptions,
    output: str | None,
) -> None:
    """Show the Events of an Instance, of its objects and of their Pods, oldest first.

    Nested Instances are included, and so are objects in other clusters. Secrets are masked.
    """

    async def show() -> None:
        table, shown = GrowingTable(_COLUMNS, ["INSTANCE"], _WATCH_WIDTHS if watch else None), set[InstanceEvent]()
        async with inspect_tree(cluster_options, name, only, watch=watch) as tree:
            async for objects in tree.objects():
                events = await events_of_tree(tree.inspector, tree.lister, objects, only)
                events = [each for each in events if each.event.type == "Warning" or not warnings_only]
                new, shown = [each for each in events if each not in shown], set(events)
                if output:
                    terminal.show_items([each.dump() for each in new], output, streaming=watch)
                else:
                    table.show([_row(each, tree.root) for each in new])
            tree.report_failures(has_shown=bool(shown))
        if not shown:
            what = "warnings" if warnings_only else "Events"
            terminal.say(f"{tree.root} has no recent {what}. Kubernetes keeps Events for an hour by default.")

    event_loop.run(show())


def _row(found: InstanceEvent, root: Owner) -> Row:
    event, ref = found.event, found.object
    return {
        "AGE": age(event.time),
        "TYPE": terminal.text(event.type, "yellow" if event.type == "Warning" else ""),
        "REASON": event.reason,
        "INSTANCE": "-" if found.instance == root.ref else found.instance.name,
        "OBJECT": f"{ref.kind}/{ref.name}" if ref.namespace == root.namespace else str(ref),
        "MESSAGE": " ".join(event.message.split()) + (f" ({event.times} times)" if event.times > 1 else ""),
    }
