"""`trimtab delete`."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.engine_setup import open_services
from trimtab.cli.lookup import NAME_ARGUMENT, NameArgument, find, find_all
from trimtab.cli.session import CliSession, connect
from trimtab.cli.views import terminal
from trimtab.cli.views.apply_view import ApplyProgress, report_outcome
from trimtab.commands.apply.run import delete_owner
from trimtab.commands.local.backend import dependents_of
from trimtab.commands.local.record import LocalRecord
from trimtab.commands.local.request import ApplyRequest
from trimtab.commands.object_watcher import ObjectWatcher
from trimtab.commands.records import InstanceRecord
from trimtab.engine.engine import installed_actions
from trimtab.health.conditions import find_condition
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Owner, labels_of
from trimtab.model.runtime.clock import duration_seconds


@click.command("delete")
@click.argument("name", type=NAME_ARGUMENT, required=False)
@click.option(
    "--bundle", type=param_types.BUNDLE, help="Delete every Instance and set of this bundle in the namespace."
)
@options.timeout
@click.option(
    "--no-wait",
    is_flag=True,
    help="Do not wait until the operator has deleted an Instance. Deleting a set always waits.",
)
@options.cluster_and_state
@options.other_clusters
@click.pass_context
def command(
    ctx: click.Context,
    name: NameArgument | None,
    bundle: str | None,
    timeout: str,
    no_wait: bool,
    cluster_options: options.ClusterOptions,
) -> None:
    """Delete an Instance or a set, and its objects.

    Objects that hold data, such as volume claims, are kept unless they are marked for pruning. The exit code is 0 when
    the deletion has finished, 1 if it has not, and 2 after an error.
    """
    if (name is None) == (bundle is None):
        raise click.UsageError("Give either NAME or --bundle.")

    async def delete() -> int:
        async with connect(cluster_options) as session:
            chosen = [await find(session, name)] if name else await _find_bundle(session, bundle)
            _warn_of_parents(chosen)
            in_cluster = [each for each in chosen if each.in_cluster]
            local = [each for each in chosen if not each.in_cluster]
            exit_code = await _delete_in_cluster(session, in_cluster, timeout, not no_wait)
            return max(exit_code, await _delete_local(session, local, timeout))

    ctx.exit(event_loop.run(delete()))


async def _find_bundle(session: CliSession, bundle: str | None) -> list[InstanceRecord]:
    if records := await find_all(session, bundle=bundle):
        return records
    message = f"no Instance or set in the namespace {session.namespace} is in this bundle"
    raise Failure(Reason.INVALID_SPEC, message, subject=bundle)


def _warn_of_parents(chosen: Sequence[InstanceRecord]) -> None:
    going = {each.owner.as_in_labels for each in chosen}
    for record in chosen:
        if (parent := Owner.from_labels(labels_of(record.obj))) and parent not in going:
            terminal.warn(f"{parent} declares {record.owner}, and will create it again unless you remove it there")


async def _delete_in_cluster(session: CliSession, chosen: Sequence[InstanceRecord], timeout: str, wait: bool) -> int:
    """Delete an operator's Instances, and wait until they have gone.

    All are deleted first, since the operator orders only those that are going together.
    """
    for record in chosen:
        await session.cluster.client.delete(record.owner.ref, uid=record.obj["metadata"]["uid"])
    if not (wait and chosen):
        terminal.show(f"{record.owner} is being deleted" for record in chosen)
        return 0
    with terminal.spinner("Waiting for the operator"):
        remaining = await asyncio.gather(
            *(_wait_until_gone(session, record, duration_seconds(timeout)) for record in chosen)
        )
    for record, obj in zip(chosen, remaining, strict=True):
        if obj:
            terminal.say(f"{record.owner} is still there after {timeout}: {_blocking_message(obj)}")
        else:
            terminal.show([f"{record.owner} deleted"])
    return int(any(remaining))


async def _wait_until_gone(session: CliSession, record: InstanceRecord, timeout: float) -> Obj | None:
    """The Instance, if it has not gone in time."""
    ref, uid, last = record.owner.ref, record.obj["metadata"]["uid"], record.obj
    with contextlib.closing(ObjectWatcher(session.cluster)) as watcher, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while (obj := await watcher.get(ref)) and obj["metadata"]["uid"] == uid:
                last = obj
                await watcher.wait_for_change()
            return None
    return last


def _blocking_message(obj: Obj) -> str:
    ready = find_condition(obj, "Ready")
    observed = ready.generation == obj["metadata"].get("generation")
    return ready.message if observed else "no operator has looked at it. Is one running?"


async def _delete_local(session: CliSession, chosen: Sequence[InstanceRecord], timeout: str) -> int:
    """Delete what `apply` keeps, one after another.

    It stops at the first that does not go, since the rest may be what that one needs.
    """
    for owner in _in_deletion_order(chosen):
        if await session.records.get_local(owner):  # It may have gone with a set.
            async with open_services(session, options.RenderOptions()) as services, ApplyProgress().display() as view:
                outcome = await delete_owner(services, installed_actions(), ApplyRequest(owner, timeout=timeout), view)
            if not outcome.ready:
                return report_outcome(outcome, timeout)
        terminal.show([f"{owner} deleted"])
    return 0


def _in_deletion_order(chosen: Sequence[InstanceRecord]) -> Iterator[Owner]:
    """Sets first, and then each Instance ahead of those that it depends on."""
    needs = {record.owner: LocalRecord(record, "").needs for record in chosen}
    while needs:
        owner = min(
            (each for each in needs if not dependents_of(each, needs)), key=lambda each: (not each.is_set, each)
        )
        del needs[owner]
        yield owner
