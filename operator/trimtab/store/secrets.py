"""State in the cluster: an inventory Secret beside the Instance, and slices for what does not fit in it."""

import asyncio
from collections.abc import Callable, Collection, Sequence

from trimtab.kube.client import Client, resource_version_of
from trimtab.kube.cluster import Cluster
from trimtab.kube.errors import ApiError
from trimtab.kube.watches.pool import WatchPool
from trimtab.kube.watches.watch import WatchScope
from trimtab.model import names
from trimtab.model.encoding.digest import short_hash
from trimtab.model.identity import Obj, Owner, annotations_of, labels_of
from trimtab.model.kinds import SECRET
from trimtab.store import inventory as format_
from trimtab.store.interface import StaleInventory
from trimtab.store.inventory import Inventory
from trimtab.store.secret_index import OwnerSecrets, SecretIndex
from trimtab.store.slices import SLICE_BYTES, STORE_LABEL, Slices, data_of

INVENTORY_TYPE = "trimtab.dev/inventory"

_OWNER_NAME = "trimtab.dev/owner"
_SMALL = 500


class SecretStoreProvider:
    """Opens stores in Secrets. `namespaces` bounds where other owners are looked for; by default, everywhere."""

    def __init__(self, cluster: Cluster, *, shard: str | None = None, namespaces: Sequence[str] = ()) -> None:
        self._client = cluster.client
        self._shard = shard
        self._namespaces = namespaces
        self._index = SecretIndex()
        self._pool = cluster.new_watch_pool(self._index.watch_handler)

    def open(self, owner: Owner, wake: Callable[[], None]) -> "SecretStore":
        return SecretStore(self._client, owner, self._shard, self._pool, self._index, wake)

    async def owners(self, namespace: str | None = None) -> list[Owner]:
        found = []
        for within in [namespace] if namespace else self._namespaces or [""]:
            for secret in await self._client.list(SECRET, within, fields=f"type={INVENTORY_TYPE}", full=False):
                prefix, _, name = secret["metadata"]["name"].partition(".")
                name = annotations_of(secret).get(_OWNER_NAME, name)
                found.append(Owner(secret["metadata"]["namespace"], name, is_set=prefix == "trimtab-set"))
        return sorted(found)

    async def peek(self, owner: Owner) -> Inventory | None:
        slices = Slices(self._client, owner, None)
        secret = await self._client.get(slices.ref(owner.secret_name))
        return await _read_inventory(secret, slices) if secret else None

    async def peek_revision(self, owner: Owner, digest: str) -> bytes | None:
        return await Slices(self._client, owner, None).get(digest)


class SecretStore:
    """One owner's inventory and revisions, in Secrets of its namespace."""

    def __init__(
        self,
        client: Client,
        owner: Owner,
        shard: str | None,
        pool: WatchPool,
        index: SecretIndex,
        wake: Callable[[], None],
    ) -> None:
        self._client = client
        self._owner = owner
        self._shard = shard
        self._pool = pool
        self._index = index
        self._wake = wake
        self._slices = Slices(client, owner, shard)
        self._ref = self._slices.ref(owner.secret_name)
        self._owner_secrets: OwnerSecrets = index.subscribe(owner, self._changed)
        self._metadata: Obj | None = None
        """Of the inventory Secret, as last read or written."""
        self._version = 0
        self._overflow: str | None = None
        self._busy = self._needs_rewrite = self._was_refused = False

    @property
    def name(self) -> str:
        return self._owner.secret_name

    @property
    def stale(self) -> bool:
        return self._owner_secrets.version > self._version

    @property
    def needs_rewrite(self) -> bool:
        return self._needs_rewrite

    async def load(self, *, expected: bool) -> Inventory | None:
        selector = f"{STORE_LABEL},{names.shard_selector(names.INSTANCE_SHARD, self._shard)}"
        watch = await self._pool.acquire(self, WatchScope(SECRET, self._owner.namespace, selector))
        self._version = self._owner_secrets.version
        # The watch does not show an inventory that another shard has written.
        may_exist = expected or self._version or self._was_refused or not watch.has_synced
        secret = await self._client.get(self._ref) if may_exist else None
        self._metadata, self._overflow, self._needs_rewrite = None, None, False
        if secret is None:
            return None
        self._remember(secret)
        inventory = await _read_inventory(secret, self._slices)
        self._overflow = data_of(secret).get("slices", b"").decode() or None
        # It comes from another shard, or from the command line: our watch must see it from now on.
        self._needs_rewrite = labels_of(secret) | self._slices.labels != labels_of(secret) or (
            labels_of(secret).get(names.INSTANCE_SHARD) != self._shard
        )
        if self._needs_rewrite or not watch.has_synced:
            await self._relabel_slices()
        return inventory

    async def save(self, inventory: Inventory) -> None:
        def pack() -> bytes:
            return format_.compress(format_.encode(inventory))

        packed = pack() if len(inventory.entries) < _SMALL else await asyncio.to_thread(pack)
        data, overflow = {"inventory": packed}, None
        if len(packed) > SLICE_BYTES:
            overflow = f"inventory {short_hash(packed)}"
            self._owner_secrets.add_slices(await self._slices.put(overflow, packed, with_finalizer=True))
            data = {"slices": overflow.encode()}
        await self._write({"format": str(inventory.format).encode(), **data})
        self._needs_rewrite, self._overflow = False, overflow

    async def put_revision(self, digest: str, data: bytes) -> None:
        self._owner_secrets.add_slices(await self._slices.put(digest, data))

    async def get_revision(self, digest: str, start: int = 0, end: int | None = None) -> bytes | None:
        return await self._slices.get(digest, start, end)

    async def keep_revisions(self, digests: Collection[str]) -> None:
        wanted = {self._slices.prefix(key) for key in (*digests, self._overflow) if key}
        for name in [name for name in self._owner_secrets.slices if name.rpartition(".")[0] not in wanted]:
            await self._slices.delete(name)
            self._owner_secrets.forget_slice(name)

    async def remove(self) -> None:
        """Remove all of the owner's Secrets.

        The inventory is emptied first and goes last, so that a crash leaves neither a torn one nor stray slices.
        """
        if self._overflow:
            await self.save(Inventory())
        await self.keep_revisions(())
        if self._metadata:
            await self._slices.delete(self.name)
            self._metadata = None

    def close(self) -> None:
        self._pool.release(self)
        self._index.unsubscribe(self._owner)

    async def _write(self, data: dict[str, bytes]) -> None:
        secret = self._slices.secret(self.name, INVENTORY_TYPE, data, with_finalizer=True)
        meta, old = secret["metadata"], self._metadata or {}
        meta["labels"] = {k: v for k, v in old.get("labels", {}).items() if k != names.INSTANCE_SHARD} | meta["labels"]
        meta["annotations"] = old.get("annotations", {}) | {_OWNER_NAME: self._owner.name}
        self._busy = True
        try:
            if self._metadata:
                meta["resourceVersion"] = old["resourceVersion"]
                meta["finalizers"] = sorted({*old.get("finalizers", ()), names.FINALIZER})
                self._remember(await self._client.replace(secret, full=False))
            else:
                self._remember(await self._client.create(secret, full=False))
        except ApiError as error:
            if error.status == 409 or (error.status == 404 and self._metadata):
                self._was_refused = True
                raise StaleInventory from None
            raise
        finally:
            self._busy = False
        self._changed()

    def _remember(self, secret: Obj) -> None:
        meta = secret["metadata"]
        self._metadata = {
            key: meta[key] for key in ("labels", "annotations", "finalizers", "resourceVersion") if key in meta
        }
        self._version = max(self._version, resource_version_of(secret))

    def _changed(self) -> None:
        # The event for our own write may overtake its response.
        if self.stale and not self._busy:
            self._wake()

    async def _relabel_slices(self) -> None:
        """Find the slices that the watch does not show, and bring them under it."""
        selector = f"{STORE_LABEL}={self._slices.labels[STORE_LABEL]}"
        for secret in await self._client.list(SECRET, self._owner.namespace, labels=selector, full=False):
            if (name := secret["metadata"]["name"]) != self.name:
                self._owner_secrets.add_slices([name])
                if labels_of(secret).get(names.INSTANCE_SHARD) != self._shard:
                    patch = {"metadata": {"labels": {names.INSTANCE_SHARD: self._shard}}}
                    await self._client.patch(self._slices.ref(name), patch, full=False)


async def _read_inventory(secret: Obj, slices: Slices) -> Inventory:
    location, data = str(slices.ref(secret["metadata"]["name"])), data_of(secret)
    if secret.get("type") != INVENTORY_TYPE:
        raise format_.unreadable(location, f"its type is not {INVENTORY_TYPE}")
    format_.check_format(int(data["format"]) if data.get("format", b"").isdigit() else None, location)
    packed = await slices.get(data["slices"].decode(errors="replace")) if "slices" in data else data.get("inventory")
    if packed is None:
        raise format_.unreadable(location, "a part of it is missing")

    def unpack() -> Inventory:
        inventory = format_.decode(format_.decompress(packed, location), location)
        format_.check_names_cluster(int(data["format"]), location, named=inventory.cluster is not None)
        return inventory

    return unpack() if len(packed) < 16 * _SMALL else await asyncio.to_thread(unpack)
