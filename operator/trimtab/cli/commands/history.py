"""`trimtab history`."""

import click

from trimtab.cli import event_loop, options
from trimtab.cli.lookup import NAME_ARGUMENT, NameArgument, connect_and_find
from trimtab.cli.views import terminal
from trimtab.commands.wording import age, short_digest
from trimtab.model.api.status import HistoryEntry

_STYLES = {"Healthy": "green", "Failed": "red", "RolledBack": "yellow", "AwaitingApproval": "magenta"}


@click.command("history")
@click.argument("name", type=NAME_ARGUMENT)
@options.cluster_and_state
@options.output
def command(name: NameArgument, cluster_options: options.ClusterOptions, output: str | None) -> None:
    """List the revisions of an Instance, newest first.

    A * marks the revision that Trimtab is keeping applied. `trimtab rollback` goes back to an earlier one.
    """
    record = event_loop.run(connect_and_find(cluster_options, name))
    history = record.status.history
    if output:
        terminal.show_data([each.dump() for each in history], output)
    elif history:
        rows = [_row(each, record.status.revision) for each in history]
        terminal.show(terminal.table(rows, ("REVISION", "VERSION", "SOURCE", "AGE", "OUTCOME", "SUBJECT")))
    else:
        terminal.say(f"{record.owner} has no revision yet.")


def _row(entry: HistoryEntry, target: int | None) -> list[terminal.Cell]:
    outcome = f"{entry.outcome}: {entry.message}" if entry.message else entry.outcome
    return [
        f"{entry.revision} *" if entry.revision == target else str(entry.revision),
        "-" if entry.version == "none" else entry.version,
        short_digest(entry.source.digest if entry.source else None) or "-",
        age(entry.time),
        terminal.text(outcome, _STYLES.get(entry.outcome, "")),
        entry.subject or "-",
    ]
