"""Bytes of any length, kept in immutable Secrets."""

import base64
import binascii

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.model import names
from trimtab.model.encoding.digest import short_hash
from trimtab.model.identity import Obj, Owner, Ref
from trimtab.model.limits import KIB

SLICE_TYPE = "trimtab.dev/slice"
SLICE_PREFIX = "trimtab-slice."
STORE_LABEL = "trimtab.dev/store"

# With its other keys, a slice stays within 512 KiB.
SLICE_BYTES = 511 * KIB


class Slices:
    """Writes, reads and removes the slices of one owner."""

    def __init__(self, client: Client, owner: Owner, shard: str | None) -> None:
        self.labels = {STORE_LABEL: names.label_value(owner.secret_name)}
        self.labels |= {names.INSTANCE_SHARD: shard} if shard else {}
        self._client = client
        self._owner = owner

    def prefix(self, key: str) -> str:
        """The name of each slice of `key`, less its number."""
        unique = short_hash(f"{self._owner.secret_name} {key}".encode())[:16]
        return f"{SLICE_PREFIX}{names.shorten(self._owner.name, 200)}.{unique}"

    def ref(self, name: str) -> Ref:
        return Ref("", "Secret", self._owner.namespace, name)

    async def put(self, key: str, data: bytes, *, with_finalizer: bool = False) -> list[str]:
        """Store the bytes.

        `with_finalizer` gives the slices the finalizer, so that they outlive a terminating namespace's purge.
        """
        parts = [data[start : start + SLICE_BYTES] for start in range(0, len(data), SLICE_BYTES)]
        made = [f"{self.prefix(key)}.{number}" for number in range(len(parts))]
        for name, part in zip(made, parts, strict=True):
            secret = self.secret(
                name, SLICE_TYPE, {"data": part, "parts": str(len(parts)).encode()}, with_finalizer=with_finalizer
            )
            await self._create(secret | {"immutable": True})
        return made

    async def get(self, key: str, start: int = 0, end: int | None = None) -> bytes | None:
        first = start // SLICE_BYTES
        parts: list[bytes] = []
        while True:
            secret = await self._client.get(self.ref(f"{self.prefix(key)}.{first + len(parts)}"))
            data = data_of(secret) if secret else {}
            if "data" not in data or not data.get("parts", b"").isdigit():
                return None
            parts.append(data["data"])
            reached = first + len(parts)
            if reached >= int(data["parts"]) or (end is not None and reached * SLICE_BYTES >= end):
                offset = first * SLICE_BYTES
                return b"".join(parts)[start - offset : None if end is None else end - offset]

    async def delete(self, name: str) -> None:
        if await self._client.delete(self.ref(name)):
            await self._client.patch(self.ref(name), {"metadata": {"finalizers": None}}, full=False)

    def secret(self, name: str, type_: str, data: dict[str, bytes], *, with_finalizer: bool) -> Obj:
        meta: Obj = {"namespace": self._owner.namespace, "name": name, "labels": self.labels}
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": meta | ({"finalizers": [names.FINALIZER]} if with_finalizer else {}),
            "type": type_,
            "data": {key: base64.b64encode(value).decode() for key, value in data.items()},
        }

    async def _create(self, secret: Obj) -> None:
        try:
            await self._client.create(secret, full=False)
        except ApiError as error:
            if error.status != 409:
                raise
            # Left by an earlier try, or forged.
            there = await self._client.get(Ref.of(secret))
            if not there or there.get("data") != secret["data"]:
                await self.delete(secret["metadata"]["name"])
                await self._client.create(secret, full=False)


def data_of(secret: Obj) -> dict[str, bytes]:
    try:
        return {key: base64.b64decode(value) for key, value in (secret.get("data") or {}).items()}
    except binascii.Error:
        return {}
