"""What the controllers of InputProviders and Notifiers share: from events to passes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

from trimtab.controller.cached_resource import CachedResource
from trimtab.kube.client import Client
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.model.runtime.fair_share import Tenant
from trimtab.reconcile.queue import WorkQueue


@dataclass
class TrackedResource(ABC):
    """What a controller keeps of one object."""

    resource: CachedResource

    @abstractmethod
    def close(self) -> None:
        """Stop whatever watches or polls for the object."""


T = TypeVar("T", bound=TrackedResource)


class ResourceController(ABC, Generic[T]):
    """Tracks the objects of one kind, and queues a pass for each that is new or edited."""

    def __init__(self, client: Client, kind: GroupKind, workers: int) -> None:
        self.queue = WorkQueue[Ref](self._process, workers, lambda key: Tenant(key.namespace))
        self._client, self._kind = client, kind
        self._tracked: dict[Ref, T] = {}

    def on_event(self, event: str | None, body: Obj) -> None:
        key = Ref(*self._kind, body["metadata"]["namespace"], body["metadata"]["name"])
        tracked = self._tracked.get(key)
        if tracked and (event == "DELETED" or tracked.resource.uid != body["metadata"]["uid"]):
            self._drop(key)
        if event == "DELETED":
            return
        if key not in self._tracked:
            self._tracked[key] = self._track(key, CachedResource(self._client, body))
            self.queue.add(key)
        elif self._tracked[key].resource.update(body):
            self._on_edit(key)

    @abstractmethod
    def _track(self, key: Ref, resource: CachedResource) -> T:
        """What to keep of an object that is new."""

    @abstractmethod
    async def _process(self, key: Ref) -> None:
        """Run one pass."""

    def _on_edit(self, key: Ref) -> None:
        self.queue.add(key)

    def _drop(self, key: Ref) -> None:
        self.queue.drop(key)
        if tracked := self._tracked.pop(key, None):
            tracked.close()
