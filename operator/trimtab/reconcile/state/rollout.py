"""The target that is loaded, and how far its objects have come."""

import time
from collections.abc import Mapping
from typing import NamedTuple, Self

from trimtab.model.api.instance import Instance
from trimtab.model.api.status import HistoryEntry
from trimtab.reconcile.state.requests import requests_of
from trimtab.store.interface import Store
from trimtab.store.revision import ManifestReader
from trimtab.sync.desired.target import TargetRevision
from trimtab.sync.state import SyncState


class SyncKey(NamedTuple):
    """What a sync state was computed for. When any of it changes, the state is rebuilt."""

    revision: int
    digest: str
    commit: str | None
    generation: int
    requests: list[str | None]

    @classmethod
    def of(cls, entry: HistoryEntry, instance: Instance) -> Self:
        return cls(entry.revision, entry.digest, entry.commit, instance.generation, requests_of(instance))


class RolloutState:
    """The target revision as it is held in memory, with the sync state of its objects.

    None of it is stored. What has to survive a restart, such as which hooks have run, is the inventory's `Rollout`.
    """

    _entry: HistoryEntry | None
    _labels: Mapping[str, str]
    _recorded_for: SyncKey | None

    def __init__(self, store: Store) -> None:
        self._store = store
        self._drivers_polled_at = time.monotonic()
        self._waits_for_window, self._window_opened_at = False, 0.0
        self.clear()

    @property
    def entry(self) -> HistoryEntry | None:
        """The target's history entry as it was when it was loaded. While it is None, the target is empty."""
        return self._entry

    @property
    def target(self) -> TargetRevision:
        return self._target

    @property
    def labels(self) -> Mapping[str, str]:
        """The labels that mark the target's objects."""
        return self._labels

    @property
    def sync_state(self) -> SyncState:
        return self._sync_state

    @property
    def recorded_for(self) -> SyncKey | None:
        """What the sync state was computed for. It is None until the inventory lists the target's objects."""
        return self._recorded_for

    @property
    def drivers_polled_at(self) -> float:
        return self._drivers_polled_at

    @property
    def waits_for_window(self) -> bool:
        """Whether nothing but the closed window of a nested Instance holds the rollout up."""
        return self._waits_for_window

    @property
    def window_opened_at(self) -> float:
        """When that last ceased to be so, in seconds since the epoch. It is 0 if this process has not seen it."""
        return self._window_opened_at

    def record_window_wait(self, *, is_waiting: bool) -> None:
        if self._waits_for_window and not is_waiting:
            self._window_opened_at = time.time()
        self._waits_for_window = is_waiting

    def set_target(self, entry: HistoryEntry, target: TargetRevision, labels: Mapping[str, str]) -> None:
        """Hold this revision, with nothing known yet about its objects."""
        self._entry, self._target, self._labels = entry, target, labels
        self._sync_state, self._recorded_for = SyncState(), None

    def clear(self) -> None:
        """Hold no revision."""
        self._entry, self._target, self._labels = None, TargetRevision("", ManifestReader(self._store, "")), {}
        self._sync_state, self._recorded_for = SyncState(), None

    def mark_recorded(self, key: SyncKey) -> None:
        self._recorded_for = key

    def invalidate(self) -> None:
        """Have the sync state rebuilt in the next pass."""
        self._recorded_for = None

    def mark_drivers_polled(self) -> None:
        self._drivers_polled_at = time.monotonic()
