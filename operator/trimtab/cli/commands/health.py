"""`trimtab health`."""

from collections.abc import Iterator, Sequence

import click
from rich.text import Text

from trimtab.cli import options
from trimtab.cli.views import terminal
from trimtab.health.files import ObjectAssessment, assess_all, read_objects
from trimtab.health.verdict import HealthState

_COLOURS = {HealthState.CURRENT: "green", HealthState.IN_PROGRESS: "yellow", HealthState.FAILED: "red"}


@click.command("health")
@options.paths
@options.health_rules
@options.output
@click.pass_context
def command(ctx: click.Context, paths: Sequence[str], output: str | None) -> None:
    """Check whether the objects in some files are healthy. It needs no cluster.

    PATH is a file, a directory, or - for standard input. The objects need their status, as `kubectl get -o yaml` prints
    them. If you include a custom resource's CRD, Trimtab can also tell whether a missing status means that it is not
    ready yet.

    The exit code is 0 if all the objects are healthy, and 1 if not.
    """
    assessments = assess_all(read_objects(paths))
    if output:
        terminal.show_data([each.dump() for each in assessments], output)
    else:
        terminal.show(terminal.table(list(_rows(assessments)), ("OBJECT", "STATE", "RULE", "MESSAGE")))
    ctx.exit(0 if all(each.health.healthy for each in assessments) else 1)


def _rows(assessments: Sequence[ObjectAssessment]) -> Iterator[list[Text]]:
    for ref, health, rule in assessments:
        state = terminal.text(health.state.value, _COLOURS[health.state])
        yield [terminal.text(ref), state, terminal.text(rule, "dim"), terminal.text(health.message)]
