"""`trimtab list`."""

from collections.abc import Callable

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.lookup import find_all, find_resources, is_in_bundle, report_unreadable
from trimtab.cli.session import connect
from trimtab.cli.views import resource_view, terminal
from trimtab.cli.views.growing_table import GrowingTable
from trimtab.cli.views.status_view import display_phase
from trimtab.cli.watching import Record, RecordWatcher
from trimtab.commands.records import InstanceRecord
from trimtab.commands.resource_records import ResourceRecord
from trimtab.commands.wording import NOT_OBSERVED, own_holds, ready_count, rollout_progress, version
from trimtab.model import names
from trimtab.model.api.status import Condition
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Ref, labels_of

_COLUMNS = ("NAMESPACE", "NAME", "KIND", "PHASE", "OBJECTS", "CLUSTER", "BUNDLE", "VERSION", "ROLLOUT", "HELD", "WHY")
_OPTIONAL_COLUMNS = ("CLUSTER", "BUNDLE", "ROLLOUT", "HELD", "WHY")
_WATCH_WIDTHS = {"NAME": 16, "KIND": len("Instance"), "PHASE": len("Reconciling")}
_WHY_LENGTH = 160


@click.command("list")
@click.option("-A", "--all-namespaces", "everywhere", is_flag=True, help="Look in every namespace.")
@click.option("--bundle", type=param_types.BUNDLE, help=f"Show only those whose {names.BUNDLE} label has this value.")
@click.option("-w", "--watch", is_flag=True, help="Keep running, and print a row again whenever it changes.")
@options.cluster_and_state
@options.output
def command(
    everywhere: bool, bundle: str | None, watch: bool, cluster_options: options.ClusterOptions, output: str | None
) -> None:
    """List Instances, sets, InputProviders and Notifiers, and say why any of them is not Ready.

    A set is a group of objects that `trimtab apply` has deployed under one name.
    """
    if cluster_options.state_dir and not cluster_options.state_dir.is_dir():
        raise Failure(Reason.INVALID_SPEC, "does not exist. Check --state-dir.", subject=cluster_options.state_dir)
    event_loop.run((_watch if watch else _show_once)(cluster_options, everywhere, bundle, output))


async def _show_once(
    cluster_options: options.ClusterOptions, everywhere: bool, bundle: str | None, output: str | None
) -> None:
    unreadable: list[Failure] = []
    async with connect(cluster_options) as session:
        records: list[Record] = [
            *await find_all(session, everywhere=everywhere, bundle=bundle, unreadable=unreadable),
            *await find_resources(session, everywhere=everywhere, bundle=bundle, unreadable=unreadable),
        ]
    if output:
        terminal.show_data([each.dump() for each in records], output)
    elif records:
        _table(everywhere).show([_row(each) for each in records])
    else:
        terminal.say(_nothing_found(None if everywhere else session.namespace, bundle))
    report_unreadable(unreadable)


async def _watch(
    cluster_options: options.ClusterOptions, everywhere: bool, bundle: str | None, output: str | None
) -> None:
    """Print everything, and then each record whose row has changed. With `output`, any change of its data counts."""
    table, before, is_first = _table(everywhere, _WATCH_WIDTHS), dict[Ref, Record](), True
    form: Callable[[Record], Obj] = (lambda record: record.dump()) if output else _row
    gone: Obj = {"deleted": True} if output else {"PHASE": "Gone", "OBJECTS": "-", "WHY": "-"}
    async with connect(cluster_options) as session:
        async for records in RecordWatcher(session, everywhere=everywhere).records():
            now = {ref: each for ref, each in records.items() if is_in_bundle(each.obj, bundle)}
            changed = [
                form(each)
                for ref, each in now.items()
                if ref not in before or (each is not before[ref] and form(each) != form(before[ref]))
            ]
            changed += [form(each) | gone for ref, each in before.items() if ref not in now]
            if output:
                terminal.show_items(changed, output, streaming=True)
            elif is_first and not now:
                terminal.say(_nothing_found(None if everywhere else session.namespace, bundle))
            else:
                table.show(changed)
            before, is_first = now, False


def _nothing_found(namespace: str | None, bundle: str | None) -> str:
    within = f" in the namespace {namespace}" if namespace else ""
    return f"No Instance or set{f' of the bundle {bundle}' if bundle else ''}{within}."


def _table(everywhere: bool, min_widths: dict[str, int] | None = None) -> GrowingTable:
    return GrowingTable(_COLUMNS if everywhere else _COLUMNS[1:], _OPTIONAL_COLUMNS, min_widths)


def _row(record: Record) -> dict[str, terminal.Cell]:
    return _instance_row(record) if isinstance(record, InstanceRecord) else _resource_row(record)


def _resource_row(record: ResourceRecord) -> dict[str, terminal.Cell]:
    return {
        "NAMESPACE": record.ref.namespace,
        "NAME": record.ref.name,
        "KIND": record.ref.kind,
        "PHASE": resource_view.display_phase(record),
        "BUNDLE": labels_of(record.obj).get(names.BUNDLE, "-"),
        "WHY": _why(record.condition),
    }


def _instance_row(record: InstanceRecord) -> dict[str, terminal.Cell]:
    return {
        "NAMESPACE": record.owner.namespace,
        "NAME": record.owner.name,
        "KIND": record.owner.ref.kind,
        "PHASE": display_phase(record),
        "OBJECTS": ready_count(record.status),
        "CLUSTER": record.status.cluster.server if record.status.cluster else "-",
        "BUNDLE": labels_of(record.obj).get(names.BUNDLE, "-"),
        "VERSION": version(record.status) or "-",
        "ROLLOUT": rollout_progress(record.status) or "-",
        "HELD": ", ".join([*own_holds(record), *(each.description for each in record.status.held or ())]) or "-",
        "WHY": _why(record.status.condition("Ready") if record.is_observed else None),
    }


def _why(ready: Condition | None) -> str:
    """The reason and the start of the message. `ready` is None until an operator has looked at the present spec."""
    if ready is None:
        return NOT_OBSERVED
    if ready.status == "True":
        return "-"
    why = " ".join(f"{ready.reason}: {ready.message}".split())
    return why if len(why) <= _WHY_LENGTH else f"{why[: _WHY_LENGTH - 1]}…"
