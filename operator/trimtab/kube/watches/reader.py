"""Reads objects under an account, and watches what it read."""

from collections.abc import Callable
from dataclasses import dataclass, field

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError, UnknownKind
from trimtab.kube.watches.subscriptions import Subscription, WatchSubscriptions
from trimtab.model.api.selector import matches_selector
from trimtab.model.errors import Reason
from trimtab.model.identity import Obj, Ref, group_of, labels_of

_ReadKey = tuple[Ref, str | None, str]


@dataclass
class _CachedRead:
    """The answer to one get or list, and the subscription that outdates it."""

    subscription: Subscription
    found: list[Obj] = field(default_factory=list)
    refs: set[Ref] | None = None
    """What was found; None while the answer is unknown or out of date."""
    changes: int = 0


class WatchingReader:
    """Reads objects, and answers from memory until a watch says that they have changed.

    The watch is only a signal: every byte that an Instance sees was read with its own account.
    """

    def __init__(self, client: Client, watch_subscriptions: WatchSubscriptions, wake: Callable[[], None]) -> None:
        self.changed = False
        """Something that was read has changed since `begin`."""
        self._client = client
        self._watch_subscriptions = watch_subscriptions
        self._wake = wake
        self._reads: dict[_ReadKey, _CachedRead] = {}
        self._used: set[_ReadKey] = set()

    def begin(self, client: Client) -> None:
        """Start a round of reads."""
        if client.user != self._client.user:
            self.close()
        self._client, self._used, self.changed = client, set(), False

    def end(self) -> None:
        """Stop watching what this round did not read."""
        for key in self._reads.keys() - self._used:
            self._watch_subscriptions.cancel(self._reads.pop(key).subscription)

    def close(self) -> None:
        self._used = set()
        self.end()

    async def get(self, api_version: str, kind: str, namespace: str, name: str) -> Obj | None:
        return await self.get_by_ref(Ref(group_of(api_version), kind, namespace, name), api_version)

    async def get_by_ref(self, ref: Ref, api_version: str | None = None) -> Obj | None:
        return next(iter(await self._read(ref, api_version, "")), None)

    async def _read(self, ref: Ref, api_version: str | None, selector: str) -> list[Obj]:
        try:
            ref = await self._scoped(ref)
            read = self._cache_entry((ref, api_version, selector))
            if read.refs is None:
                await self._watch_subscriptions.subscribe(read.subscription)
                changes = read.changes
                read.found = await self._fetch(ref, api_version, selector)
                read.refs = {Ref.of(obj) for obj in read.found} if changes == read.changes else None
            return read.found
        except ApiError as error:
            raise error.to_failure(Reason.DEPENDENCY_NOT_READY, ref if ref.name else ref.kind) from None

    async def _scoped(self, ref: Ref) -> Ref:
        discovery = self._client.discovery
        if (await discovery.capabilities()).namespaced.get(ref.group_kind) is None:
            # Until the kind exists its scope is unknown, so every one of its objects is a signal.
            signal = self._cache_entry((ref._replace(namespace="", name=""), None, ""))
            await self._watch_subscriptions.subscribe(signal.subscription)
        resource = discovery.cached_resource(ref.group_kind)
        return ref._replace(namespace="") if resource and not resource.namespaced else ref

    def _cache_entry(self, key: _ReadKey) -> _CachedRead:
        self._used.add(key)
        if key not in self._reads:
            self._reads[key] = _CachedRead(Subscription(key[0], lambda obj: self._on_change(key, obj)))
        return self._reads[key]

    async def _fetch(self, ref: Ref, api_version: str | None, selector: str) -> list[Obj]:
        try:
            if ref.name:
                found = [obj] if (obj := await self._client.get(ref, api_version)) else []
            else:
                found = await self._client.list(ref.group_kind, ref.namespace, api_version=api_version, labels=selector)
        except UnknownKind:
            if ref.name:
                return []
            raise  # An empty list would prune whatever was made from the objects.
        for obj in found:
            obj["metadata"].pop("managedFields", None)
        return sorted(found, key=Ref.of)

    def _on_change(self, key: _ReadKey, obj: Obj | None) -> None:
        read = self._reads.get(key)
        if read and (
            obj is None or read.refs is None or Ref.of(obj) in read.refs or matches_selector(key[2], labels_of(obj))
        ):
            read.refs, read.changes, self.changed = None, read.changes + 1, True
            self._wake()

    async def list(self, api_version: str, kind: str, namespace: str | None, selector: str = "") -> list[Obj]:
        return await self._read(Ref(group_of(api_version), kind, namespace or "", ""), api_version, selector)
