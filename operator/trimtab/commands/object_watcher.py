"""Reads objects for a command that waits until they have changed."""

import asyncio

from trimtab.kube.cluster import Cluster
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Ref


class ObjectWatcher:
    """Reads objects, and waits for a change of any that it has read. It has to be closed."""

    def __init__(self, cluster: Cluster) -> None:
        self._changed = asyncio.Event()
        self._reader = cluster.new_reader(self._changed.set)

    async def get(self, ref: Ref) -> Obj | None:
        return await self._reader.get_by_ref(ref)

    async def get_existing(self, ref: Ref) -> Obj:
        """The object, which was there when the command began. If it has gone, that is a Failure."""
        if (obj := await self.get(ref)) is None:
            raise Failure(Reason.DELETING, "was deleted in the meantime", subject=ref)
        return obj

    async def wait_for_change(self) -> None:
        """Wait until something has changed since the last wait. A change during a read is not missed."""
        await self._changed.wait()
        self._changed.clear()

    def close(self) -> None:
        self._reader.close()
