"""The flags of commands such as `suspend` and `approve`."""

import sys
from dataclasses import dataclass
from pathlib import Path

import click

from trimtab.cli import options, param_types
from trimtab.cli.lookup import NAME_ARGUMENT, NameArgument


@dataclass(frozen=True)
class ChangeOptions:
    """The Instance to change, its cluster, and whether to ask and to wait."""

    name: NameArgument
    cluster_options: options.ClusterOptions
    timeout: str
    no_wait: bool
    yes: bool
    charts_dir: Path | None

    def confirm(self, question: str) -> None:
        if not self.yes and sys.stdin.isatty():
            click.confirm(question, abort=True, err=True)


change_flags = options.combine(
    click.argument("name", type=NAME_ARGUMENT),
    options.timeout,
    options.no_wait,
    click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation. Without a terminal, it never asks."),
    click.option(
        "--charts-dir",
        type=param_types.DIRECTORY,
        help="The directory of charts that you gave to `trimtab apply`, if NAME is a set whose Instances need it.",
    ),
    options.cluster_and_state,
    options.other_clusters,
    options.health_rules,
    options.group_as("change_options", ChangeOptions),
)
"""Gives `change_options`."""
