"""Reads the cluster with the run's own Instances and providers in it."""

from collections.abc import Callable

from trimtab.commands.expansion.instance_tree import TRIMTAB_KINDS
from trimtab.commands.local.api import LocalAPI, owner_of
from trimtab.commands.local.runnable import UNOBSERVED
from trimtab.kube.watches.reader import WatchingReader
from trimtab.model import kinds
from trimtab.model.api.selector import matches_selector
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Ref, labels_of
from trimtab.reconcile.services import Services


class LocalReader(WatchingReader):
    """A reader that finds Instances and providers in this run first, and then in the cluster."""

    def __init__(self, services: Services, local_api: LocalAPI, wake: Callable[[], None]) -> None:
        super().__init__(services.cluster.client, services.cluster.subscriptions, wake)
        self._services, self._local_api, self._manager = services, local_api, local_api.manager
        self._asked: set[Ref] = set()

    def close(self) -> None:
        super().close()
        self._manager.remove_listener(self._on_local_change)

    async def _read(self, about: Ref, api_version: str | None, selector: str) -> list[Obj]:
        if about.group_kind not in TRIMTAB_KINDS:
            return await super()._read(about, api_version, selector)
        self._asked.add(about)
        self._manager.add_listener(self._on_local_change)
        own = self._read_local(about)
        if about.name and own:
            return list(own.values())
        found = await self._read_cluster(about, api_version, selector)
        found |= {ref: obj for ref, obj in own.items() if matches_selector(selector, labels_of(obj))}
        return [found[ref] for ref in sorted(found)]

    def _read_local(self, about: Ref) -> dict[Ref, Obj]:
        """The run's own matching objects. One that has yet to start is there, and not Ready."""
        expected, runnables = self._local_api.expected, self._manager.runnables
        for ref in sorted(expected.unrendered_providers - runnables.keys() - self._manager.removed):
            if _matches(about, ref):
                raise Failure(Reason.DEPENDENCY_NOT_READY, "has not been rendered yet", subject=ref)
        coming = {ref: obj for ref, obj in expected.declarations.items() if ref not in self._manager.removed}
        own = {ref: obj | {"status": UNOBSERVED} for ref, obj in coming.items() if _matches(about, ref)}
        return own | {ref: runnable.api_object for ref, runnable in runnables.items() if _matches(about, ref)}

    async def _read_cluster(self, about: Ref, api_version: str | None, selector: str) -> dict[Ref, Obj]:
        """An operator's matching objects, or else an Instance as the last run of another set left it."""
        served = about.group_kind in (await self._services.destination.capabilities()).namespaced
        found = {Ref.of(obj): obj for obj in (await super()._read(about, api_version, selector) if served else ())}
        self._local_api.record_read_from_cluster(found)
        if not found and about.name and about.group_kind == kinds.INSTANCE:
            record = await self._local_api.record(owner_of(about))
            return {about: record.stored.obj | {"status": record.stored.status.dump()}} if record else {}
        return found

    def _on_local_change(self, ref: Ref) -> None:
        if any(_matches(about, ref) for about in self._asked):
            self.changed = True
            self._wake()


def _matches(about: Ref, ref: Ref) -> bool:
    return (
        about.group_kind == ref.group_kind and about.namespace in ("", ref.namespace) and about.name in ("", ref.name)
    )
