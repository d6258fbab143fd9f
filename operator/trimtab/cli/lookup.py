"""Finds Instances and applied sets: those in the cluster, and those that `apply` keeps beside their inventory."""

import asyncio
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click
from click.shell_completion import CompletionItem

from trimtab.cli import options, param_types
from trimtab.cli.completion import complete_instances
from trimtab.cli.session import CliSession, connect
from trimtab.cli.views import terminal
from trimtab.commands.records import InstanceRecord
from trimtab.commands.resource_records import RESOURCE_KINDS, ResourceRecord, get_resource, list_resources
from trimtab.kube.errors import ApiError, UnknownKind
from trimtab.model import kinds, names
from trimtab.model.errors import Failure, Failures, Reason
from trimtab.model.identity import GroupKind, Obj, Owner, Ref, labels_of

_PREFIXES = {"set": True, "instance": False, "inst": False}
_RESOURCE_PREFIXES = {
    "inputprovider": kinds.INPUT_PROVIDER,
    "provider": kinds.INPUT_PROVIDER,
    "notifier": kinds.NOTIFIER,
}
_CONCURRENCY = 16


@dataclass(frozen=True)
class NameArgument:
    """The NAME of a command, which may say whether an Instance or a set is meant."""

    name: str
    is_set: bool | None = None
    """None where the command line does not say."""
    resource_kind: GroupKind | None = None
    """It is set where the command line names an InputProvider or a Notifier."""


class NotAnInstance(Failure):
    """The name is that of an InputProvider or a Notifier, which only some commands take."""

    def __init__(self, record: ResourceRecord) -> None:
        self.record = record
        super().__init__(Reason.INVALID_SPEC, "this command takes only an Instance or a set", subject=record.ref)


class _NameParamType(click.types.StringParamType):
    """Parses and completes a NAME."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        prefix, slash, name = str(value).rpartition("/")
        if kind := _RESOURCE_PREFIXES.get(prefix.lower()):
            return NameArgument(param_types.NAME.convert(name, param, ctx), resource_kind=kind)
        if slash and prefix.lower() not in _PREFIXES:
            self.fail(f"write {value!r} as NAME, instance/NAME or set/NAME, and the namespace with -n.", param, ctx)
        return NameArgument(param_types.NAME.convert(name, param, ctx), _PREFIXES.get(prefix.lower()))

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return [CompletionItem(name) for name in complete_instances(ctx, incomplete)]


NAME_ARGUMENT = _NameParamType()
"""The type of a command's NAME: `web`, `instance/web` or `set/web`."""


async def find(session: CliSession, named: NameArgument) -> InstanceRecord:
    """The Instance or set of this name. A set that holds an Instance of its own name stands for both."""
    records = [] if named.resource_kind else await _find_by_name(session, named)
    if not records:
        await _raise_if_resource(session, named)
        what = {None: "Instance or set", True: "set", False: "Instance"}[named.is_set]
        what = named.resource_kind.kind if named.resource_kind else what
        hint = "Check --state-dir and -n." if session.in_files else "`trimtab list -A` shows what there is."
        message = f"there is no {what} of this name in the namespace {session.namespace}. {hint}"
        raise Failure(Reason.INVALID_SPEC, message, subject=named.name)
    if len(records) > 1 and records[1].in_cluster:
        message = f"is both a set and an Instance. Write set/{named.name} or instance/{named.name}."
        raise Failure(Reason.INVALID_SPEC, message, subject=named.name)
    return records[0]


async def connect_and_find(cluster_options: options.ClusterOptions, named: NameArgument) -> InstanceRecord:
    async with connect(cluster_options) as session:
        return await find(session, named)


async def find_all(
    session: CliSession, *, everywhere: bool = False, bundle: str | None = None, unreadable: list[Failure] | None = None
) -> list[InstanceRecord]:
    """Every Instance and set, by namespace and name. What cannot be read goes to `unreadable`, or else is raised."""
    namespace, records = None if everywhere else session.namespace, list[InstanceRecord]()
    objects = await _list_instances(session, namespace)
    in_cluster = {Owner(obj["metadata"]["namespace"], obj["metadata"]["name"]) for obj in objects}
    for obj in objects:
        with _collecting(unreadable):
            records.append(InstanceRecord.from_cluster(obj))
    records += await find_local(session, namespace, in_cluster, unreadable)
    records.sort(key=lambda each: each.owner)
    return [each for each in records if is_in_bundle(each.obj, bundle)]


def is_in_bundle(obj: Obj, bundle: str | None) -> bool:
    """Whether the object is in the bundle. With no bundle, every object is."""
    return bundle in (None, labels_of(obj).get(names.BUNDLE))


async def find_local(
    session: CliSession, namespace: str | None, in_cluster: Set[Owner], unreadable: list[Failure] | None
) -> list[InstanceRecord]:
    """The sets and Instances that `apply` keeps: those with an inventory that are not `in_cluster`."""
    semaphore = asyncio.Semaphore(_CONCURRENCY)

    async def read(owner: Owner) -> InstanceRecord | None:
        with _collecting(unreadable):
            async with semaphore:
                return await session.records.get_local(owner)
        return None

    owners = [each for each in await _list_stored_owners(session, namespace, unreadable) if each not in in_cluster]
    return [each for each in await asyncio.gather(*map(read, owners)) if each]


@contextmanager
def _collecting(unreadable: list[Failure] | None) -> Iterator[None]:
    """Add a Failure to `unreadable` and go on. Without that list, raise it."""
    try:
        yield
    except Failure as failure:
        if unreadable is None:
            raise
        unreadable.append(failure)


def report_unreadable(unreadable: list[Failure]) -> None:
    """Warn of what this account may not read, and raise any other failure."""
    for failure in (each for each in unreadable if each.reason is Reason.FORBIDDEN):
        terminal.warn(str(failure))
    if faults := [each for each in unreadable if each.reason is not Reason.FORBIDDEN]:
        raise Failures(faults)


async def _find_by_name(session: CliSession, named: NameArgument) -> list[InstanceRecord]:
    """The set and the Instance of this name, in that order."""
    instance = None if named.is_set else await session.records.get(Owner(session.namespace, named.name))
    try:
        set_ = (
            None
            if named.is_set is False
            else await session.records.get_local(Owner(session.namespace, named.name, True))
        )
    except ApiError as error:
        if error.status != 403 or not instance:
            raise
        set_ = None  # Whoever may read Instances need not be one who may read Secrets.
    return [each for each in (set_, instance) if each]


async def _raise_if_resource(session: CliSession, named: NameArgument) -> None:
    """Raise `NotAnInstance` if an InputProvider or a Notifier is meant."""
    if session.in_files or named.is_set is not None:
        return
    found = []
    for kind in [named.resource_kind] if named.resource_kind else RESOURCE_KINDS:
        try:
            if record := await get_resource(session.cluster.client, Ref(*kind, session.namespace, named.name)):
                found.append(record)
        except ApiError as error:
            if error.status != 403 or named.resource_kind:
                raise
    if len(found) > 1:
        message = f"is both an InputProvider and a Notifier. Write inputprovider/{named.name} or notifier/{named.name}."
        raise Failure(Reason.INVALID_SPEC, message, subject=named.name)
    if found:
        raise NotAnInstance(found[0])


async def find_resources(
    session: CliSession, *, everywhere: bool, bundle: str | None, unreadable: list[Failure]
) -> list[ResourceRecord]:
    """Every InputProvider and Notifier. A kind that may not be listed goes to `unreadable`."""
    records = []
    for kind in () if session.in_files else RESOURCE_KINDS:
        try:
            records += await list_resources(session.cluster.client, kind, None if everywhere else session.namespace)
        except Failure as failure:
            unreadable.append(failure)
    return [each for each in records if is_in_bundle(each.obj, bundle)]


async def _list_instances(session: CliSession, namespace: str | None) -> list[Obj]:
    try:
        return [] if session.in_files else await session.cluster.client.list(kinds.INSTANCE, namespace)
    except UnknownKind:
        return []


async def _list_stored_owners(
    session: CliSession, namespace: str | None, unreadable: list[Failure] | None
) -> list[Owner]:
    try:
        return await session.stores.owners(namespace)
    except ApiError as error:
        if error.status != 403 or unreadable is None:
            raise
        unreadable.append(Failure(Reason.FORBIDDEN, "sets are left out, since this account may not list Secrets"))
        return []
