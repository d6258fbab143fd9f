"""Which inventories and slices exist, from one metadata-only watch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from trimtab.kube.client import resource_version_of
from trimtab.kube.watches.watch import WatchHandler, WatchScope
from trimtab.model import names
from trimtab.model.identity import Obj, Owner, Ref, labels_of
from trimtab.store.slices import SLICE_PREFIX, STORE_LABEL

_Key = tuple[str, str]


@dataclass(slots=True)
class OwnerSecrets:
    """The inventory and the slices of one owner, as the watch shows them."""

    version: int = 0
    """When the inventory last changed or went; 0 if it was never seen."""
    present: bool = False
    slices: set[str] = field(default_factory=set)
    on_change: Callable[[], None] | None = None

    def add_slices(self, slices: Iterable[str]) -> None:
        """Note slices that exist, though the watch may not have shown them yet."""
        self.slices.update(slices)

    def forget_slice(self, name: str) -> None:
        self.slices.discard(name)


class SecretIndex:
    """Keeps the names and versions of every owner's Secrets, so that a new Instance need not ask for its own."""

    def __init__(self) -> None:
        self._owner_secrets: dict[_Key, OwnerSecrets] = {}

    def subscribe(self, owner: Owner, changed: Callable[[], None]) -> OwnerSecrets:
        owner_secrets = self._owner_secrets.setdefault(_key(owner), OwnerSecrets())
        owner_secrets.on_change = changed
        return owner_secrets

    def unsubscribe(self, owner: Owner) -> None:
        self._owner_secrets[_key(owner)].on_change = None
        _drop_if_unused(self._owner_secrets, _key(owner))

    def watch_handler(self, scope: WatchScope) -> "_SecretIndexHandler":
        return _SecretIndexHandler(self._owner_secrets, scope.namespace)


class _SecretIndexHandler(WatchHandler):
    """Feeds the index from one watch."""

    wants_list = True

    def __init__(self, owner_secrets: dict[_Key, OwnerSecrets], namespace: str) -> None:
        self._owner_secrets = owner_secrets
        self._namespace = namespace

    def update(self, obj: Obj, *, deleted: bool) -> None:
        ref, store = Ref.of(obj), labels_of(obj).get(STORE_LABEL, "")
        owner_secrets = self._owner_secrets.setdefault((ref.namespace, store), OwnerSecrets())
        if ref.name.startswith(SLICE_PREFIX):
            (owner_secrets.slices.discard if deleted else owner_secrets.slices.add)(ref.name)
        elif names.label_value(ref.name) == store:
            _set_inventory_version(owner_secrets, resource_version_of(obj), present=not deleted)
        _drop_if_unused(self._owner_secrets, (ref.namespace, store))

    def listed(self, present: set[Ref], version: int) -> None:
        keys = {(ref.namespace, names.label_value(ref.name)) for ref in present}
        for key, owner_secrets in self._owner_secrets.items():
            if owner_secrets.present and key not in keys and self._namespace in ("", key[0]):
                _set_inventory_version(owner_secrets, version, present=False)

    def closed(self) -> None:
        for key, owner_secrets in list(self._owner_secrets.items()):
            if self._namespace in ("", key[0]) and not owner_secrets.on_change:
                del self._owner_secrets[key]


def _key(owner: Owner) -> _Key:
    return owner.namespace, names.label_value(owner.secret_name)


def _set_inventory_version(owner_secrets: OwnerSecrets, version: int, *, present: bool) -> None:
    owner_secrets.version, owner_secrets.present = max(owner_secrets.version, version), present
    if owner_secrets.on_change:
        owner_secrets.on_change()


def _drop_if_unused(by_owner: dict[_Key, OwnerSecrets], key: _Key) -> None:
    if not (by_owner[key].on_change or by_owner[key].present or by_owner[key].slices):
        del by_owner[key]
