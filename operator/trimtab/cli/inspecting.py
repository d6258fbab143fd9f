"""What `events` and `logs` share: the tree of Instances that they look at, and what they could not read of it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field

import click

from trimtab.cli import options
from trimtab.cli.engine_setup import open_services_for
from trimtab.cli.lookup import NameArgument, find, report_unreadable
from trimtab.cli.session import connect
from trimtab.cli.views import terminal
from trimtab.commands.inspection.dependents import InstanceObjects, ObjectName, follow_objects
from trimtab.commands.inspection.instances import InstanceInspector
from trimtab.kube.watches.lister import Lister
from trimtab.model.errors import Failure, Failures, Reason
from trimtab.model.identity import Owner


def _parse_object(ctx: click.Context, param: click.Parameter, given: str | None) -> ObjectName | None:
    kind, _, name = (given or "").partition("/")
    if given is not None and (not kind or not name or "/" in name):
        raise click.BadParameter("write it as KIND/NAME, such as deployment/web.")
    return ObjectName(kind, name) if given else None


for_object = click.option(
    "--for",
    "only",
    metavar="KIND/NAME",
    callback=_parse_object,
    help="Look only at this object and its Pods, such as deployment/web.",
)


@dataclass
class InspectedTree:
    """The Instance that the command line names, with those nested in it."""

    root: Owner
    only: ObjectName | None
    inspector: InstanceInspector
    lister: Lister
    _warned: set[str] = field(default_factory=set)

    async def objects(self) -> AsyncIterator[list[InstanceObjects]]:
        """The objects once, or after each change. A command that goes on only warns of what it cannot read."""
        is_first = True
        async for tree in follow_objects(self.inspector, self.lister, self.root, self.only):
            if is_first:
                self._check_for(tree)
            yield tree
            is_first = False
            for key, failure in self.inspector.failures.items() if self.lister.is_watching else ():
                if key not in self._warned:
                    self._warned.add(key)
                    terminal.warn(str(failure))

    def report_failures(self, *, has_shown: bool) -> None:
        """Raise what could not be read. A missing right is only a warning if there was something else to show."""
        failures = list(self.inspector.failures.values())
        if failures and not has_shown:
            raise Failures(failures)
        report_unreadable(failures)

    def _check_for(self, tree: list[InstanceObjects]) -> None:
        if self.only and not any(each.refs or self.only.matches(each.instance.record.owner.ref) for each in tree):
            self.report_failures(has_shown=False)
            message = f"has no object {'/'.join(self.only)}. `trimtab tree {self.root.name}` shows its objects."
            raise Failure(Reason.INVALID_SPEC, message, subject=self.root)


@asynccontextmanager
async def inspect_tree(
    cluster_options: options.ClusterOptions, name: NameArgument, only: ObjectName | None, *, watch: bool
) -> AsyncIterator[InspectedTree]:
    async with connect(cluster_options) as session:
        record = await find(session, name)
        async with open_services_for(session, record) as services:
            with InstanceInspector(services, session.records) as inspector, closing(Lister(watch=watch)) as lister:
                yield InspectedTree(record.owner, only, inspector, lister)
