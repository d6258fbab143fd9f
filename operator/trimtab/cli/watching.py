"""The records that `list --watch` shows, after each change."""

from collections.abc import AsyncIterator
from contextlib import closing

from trimtab.cli.lookup import find_local
from trimtab.cli.session import CliSession
from trimtab.cli.views import terminal
from trimtab.commands.records import InstanceRecord
from trimtab.commands.resource_records import RESOURCE_KINDS, ResourceRecord
from trimtab.kube.errors import ApiError, UnknownKind
from trimtab.kube.watches.lister import Lister
from trimtab.kube.watches.watch import WatchScope
from trimtab.model import kinds
from trimtab.model.errors import Failure
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.store.slices import SLICE_PREFIX, STORE_LABEL

Record = InstanceRecord | ResourceRecord

_STATE_DIR_SECONDS = 1


class RecordWatcher:
    """Watches Instances, sets, InputProviders and Notifiers. A record stays the same object until it changes."""

    def __init__(self, session: CliSession, *, everywhere: bool) -> None:
        self._session, self._namespace = session, "" if everywhere else session.namespace
        self._lister, self._warned = Lister(watch=True), set[str]()
        self._parsed: dict[Ref, Record] = {}
        self._local: list[InstanceRecord] = []
        self._inventories: list[Obj] | None = None

    async def records(self) -> AsyncIterator[dict[Ref, Record]]:
        with closing(self._lister):
            while True:
                objects = [obj for kind in (kinds.INSTANCE, *RESOURCE_KINDS) for obj in await self._list(kind)]
                self._parsed = {Ref.of(obj): record for obj in objects if (record := self._parse(obj))}
                yield {each.owner.ref: each for each in await self._local_records()} | self._parsed
                await self._lister.wait_for_change(_STATE_DIR_SECONDS if self._session.in_files else None)

    def _parse(self, obj: Obj) -> Record | None:
        ref = Ref.of(obj)
        if (known := self._parsed.get(ref)) and known.obj is obj:
            return known
        if ref.group_kind != kinds.INSTANCE:
            return ResourceRecord(obj)
        try:
            return InstanceRecord.from_cluster(obj)
        except Failure as failure:
            self._warn(str(failure))
            return None

    async def _local_records(self) -> list[InstanceRecord]:
        """Sets and their Instances. They are read again when an inventory changes that is not an operator's."""
        operators = {each.owner for each in self._parsed.values() if isinstance(each, InstanceRecord)}
        theirs = {(owner.namespace, owner.secret_name) for owner in operators}
        inventories = [
            secret
            for secret in await self._list(kinds.SECRET)
            if Ref.of(secret)[2:] not in theirs and not secret["metadata"]["name"].startswith(SLICE_PREFIX)
        ]
        if self._session.in_files or inventories != self._inventories:
            unreadable: list[Failure] = []
            wanted = self._session.in_files or inventories
            self._local = (
                await find_local(self._session, self._namespace or None, operators, unreadable) if wanted else []
            )
            self._inventories = inventories
            for failure in unreadable:
                self._warn(str(failure))
        return self._local

    async def _list(self, kind: GroupKind) -> list[Obj]:
        is_secret = kind == kinds.SECRET
        scope = WatchScope(kind, self._namespace, STORE_LABEL if is_secret else "", full=not is_secret)
        try:
            return [] if self._session.in_files else await self._lister.list(self._session.cluster.client, scope)
        except UnknownKind:
            return []
        except ApiError as error:
            if error.status != 403 or kind == kinds.INSTANCE:
                raise
            what = "sets" if is_secret else f"{kind.kind}s"
            self._warn(f"{what} are left out, since this account may not list {kind.kind}s")
            return []

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            terminal.warn(message)
