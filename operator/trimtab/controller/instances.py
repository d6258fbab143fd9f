"""Keeps a Reconciler for each Instance, and feeds it from the queue."""

import asyncio
import logging
import time
from dataclasses import dataclass
from functools import partial

from trimtab.controller.cached_resource import CachedResource, ResourceGone, StatusOverwritten, status_in
from trimtab.controller.continuity import Checkpoint
from trimtab.controller.observability.metrics import Metrics
from trimtab.engine.engine import Engine
from trimtab.engine.reconciler import Reconciler
from trimtab.githosts.repositories import PushedRepositories, polled_urls
from trimtab.kube.client import resource_version_of
from trimtab.kube.errors import ApiError
from trimtab.model import names
from trimtab.model.api.instance import Instance
from trimtab.model.api.status import Status
from trimtab.model.errors import Failure
from trimtab.model.identity import Obj, Owner, annotations_of, labels_of
from trimtab.model.runtime.backoff import backoff
from trimtab.model.runtime.fair_share import Tenant
from trimtab.reconcile.events import Event
from trimtab.reconcile.queue import Priority, WorkQueue

log = logging.getLogger(__name__)

_FOR_CLEAN_UP = ("serviceAccountName", "deletionPolicy", "cluster")
# How long an Instance is left to another operator after that one's last write.
_YIELD_SECONDS = 10
_MATCHED_AT_ONCE = 100
_ANOTHER_OPERATOR = (
    "another operator writes this Instance too, so this one leaves it alone until that one has been quiet for "
    f"{_YIELD_SECONDS} s. Run one operator, or start each with --leader-elect and the same --namespace for the Lease."
)


@dataclass
class _TrackedInstance:
    """What the controller keeps of one Instance."""

    resource: CachedResource
    reconciler: Reconciler | None = None
    errors: int = 0
    needs_refresh: bool = False
    """A write was refused, so the copy in hand may be out of date."""
    backs_off_until: float = 0.0
    """Until then, another operator is in charge of it."""
    warning_due: bool = False
    parsed: tuple[int, Instance, Failure | None] | None = None
    """The Instance as of that many edits. It is kept only while one pass follows another, as in a long rollout."""


class InstanceController:
    """Turns events about Instances into passes of their Reconcilers."""

    def __init__(self, engine: Engine, metrics: Metrics, workers: int) -> None:
        self.queue = WorkQueue[Owner](self._process, workers, self._tenant_of)
        self._engine, self._metrics = engine, metrics
        self._client, self._shard = engine.services.cluster.client, engine.services.shard
        self._tracked: dict[Owner, _TrackedInstance] = {}
        self._long_names: dict[Owner, Owner] = {}
        """The Instances whose names are cut in labels, by the cut name."""

    def on_event(self, event: str | None, body: Obj) -> None:
        """Take in an event, and queue a pass if it calls for one. `event` is None for what a list found."""
        key = Owner(body["metadata"]["namespace"], body["metadata"]["name"])
        if key in self._tracked and (event == "DELETED" or self._tracked[key].resource.uid != body["metadata"]["uid"]):
            self._drop(key)
        if key in self._tracked:
            self._update(key, event, body)
        elif event != "DELETED":
            self._tracked[key] = _TrackedInstance(CachedResource(self._client, body, exclusive=True))
            if key.as_in_labels != key:
                self._long_names[key.as_in_labels] = key
            self.queue.add(key, _initial_priority(event, body))

    def wake(self, key: Owner, *, urgent: bool = False) -> None:
        """Ask for a pass. A long name may be given cut, as labels spell it."""
        key = self._long_names.get(key, key)
        if key in self._tracked:
            self.queue.add(key, Priority.URGENT if urgent else Priority.NORMAL)

    def wake_all(self) -> None:
        for key in self._tracked:
            self.queue.add(key, Priority.BACKLOG)

    async def on_push(self, namespace: str, pushed: PushedRepositories, pushed_at: float) -> None:
        """Have the Instances of a namespace that follow one of these repositories poll it.

        For one that inherits its commit, the Instance above it does that, in whichever namespace.
        """
        keys = [key for key in self._tracked if key.namespace == namespace]
        seen = set(keys)
        for count, key in enumerate(keys, 1):  # Parents are appended meanwhile.
            if count % _MATCHED_AT_ONCE == 0:
                await asyncio.sleep(0)
            if not ((tracked := self._tracked.get(key)) and tracked.reconciler):
                continue
            body = tracked.resource.body
            if pushed.includes_any(polled_urls(body)):
                tracked.reconciler.state.render_task.poll_since(pushed_at)
            if (parent := self._giver_of_commit(body, pushed)) and parent not in seen:
                seen.add(parent)
                keys.append(parent)

    def _giver_of_commit(self, body: Obj, pushed: PushedRepositories) -> Owner | None:
        """The parent, if the Instance inherits from it a commit of one of these repositories."""
        url = ((body.get("spec") or {}).get("git") or {}).get("url")
        if names.INHERITED not in annotations_of(body) or not pushed.includes_any([url]):
            return None
        parent = Owner.from_labels(labels_of(body))
        return parent and self._long_names.get(parent, parent)

    def checkpoint(self) -> Checkpoint | None:
        """The newest version of any Instance that was seen or written."""
        newest = max(
            (tracked.resource for tracked in self._tracked.values()), key=lambda each: each.version, default=None
        )
        return Checkpoint(newest.ref.namespace, newest.ref.name, newest.uid, newest.version) if newest else None

    def statuses(self) -> list[tuple[Owner, Status]]:
        """The status of each Instance that has had a pass."""
        return [(key, tracked.reconciler.status) for key, tracked in self._tracked.items() if tracked.reconciler]

    def _tenant_of(self, key: Owner) -> Tenant:
        tracked = self._tracked.get(key)
        cluster = tracked.reconciler.status.cluster if tracked and tracked.reconciler else None
        # Only a cluster that has answered counts, or made-up addresses would multiply a namespace's share.
        return Tenant(key.namespace, cluster.server if cluster and cluster.version else "")

    def _update(self, key: Owner, event: str | None, body: Obj) -> None:
        tracked = self._tracked[key]
        written_by_other = resource_version_of(body) > tracked.resource.version
        changed = tracked.resource.update(body)
        if tracked.resource.overwritten:
            self._back_off_from_other_writer(key, tracked)
        elif changed:
            self.queue.add(key, Priority.URGENT if tracked.reconciler or event else Priority.BACKLOG)
        elif written_by_other and tracked.reconciler and not tracked.resource.writing:
            tracked.reconciler.observe_status(status_in(body, Status))
            self.queue.add(key)

    async def _process(self, key: Owner) -> None:
        if (tracked := self._tracked.get(key)) is None:
            return
        try:
            with self._metrics.passes.time():
                self.queue.add_at(key, await self._pass(key, tracked))
            tracked.errors = 0
        except asyncio.CancelledError:
            if self._tracked.get(key) is tracked and tracked.reconciler:
                # A pass that was broken off may have left its state half changed, so the next reads it again.
                tracked.reconciler.close()
                tracked.reconciler, tracked.needs_refresh = None, True
            raise
        except ResourceGone:
            self._drop(key)
        except StatusOverwritten:
            self._back_off_from_other_writer(key, tracked)
        except ApiError as error:
            tracked.errors, tracked.needs_refresh, conflict = tracked.errors + 1, True, error.status == 409
            log.log(logging.DEBUG if conflict else logging.WARNING, "%s: %s", key, error)
            self.queue.add_at(
                key, time.monotonic() + backoff(tracked.errors, first=0.01 if conflict else 0.5, longest=30)
            )

    async def _pass(self, key: Owner, tracked: _TrackedInstance) -> float | None:
        resource = tracked.resource
        if tracked.warning_due:
            tracked.warning_due = False
            event = Event(key.ref, resource.uid, "AnotherOperator", _ANOTHER_OPERATOR, warning=True)
            await self._engine.services.events.publish(event)
        if time.monotonic() < tracked.backs_off_until:
            return tracked.backs_off_until
        # Another shard's first act is to write the inventory, and its event may outrun the Instance's.
        if tracked.needs_refresh or (tracked.reconciler and tracked.reconciler.state.inventory_writer.store.stale):
            await resource.refresh(self._shard)
            tracked.needs_refresh = False
        if resource.overwritten:
            raise StatusOverwritten
        if not resource.has_finalizer:
            if "deletionTimestamp" in resource.metadata:
                return None
            await resource.set_finalizer(True)
        elif resource.would_miss_orphaning and _is_edited(resource.body):
            await resource.set_finalizer(True)  # It is from an earlier release, and an upgrade alone writes nothing.
        reconciler = tracked.reconciler = tracked.reconciler or self._open(key, resource)
        parsed, tracked.parsed = tracked.parsed, None
        if parsed is None or parsed[0] != resource.edits:
            parsed = resource.edits, *_parse(_with_cascade(resource))
        report = await reconciler.reconcile(*parsed[1:])
        if report.wake_at is not None and report.wake_at <= time.monotonic():
            tracked.parsed = parsed
        if report.removed:
            await resource.set_finalizer(False)
            log.info("%s: removed", key)
        return report.wake_at

    def _open(self, key: Owner, resource: CachedResource) -> Reconciler:
        async def write_status(status: Status) -> None:
            await resource.write_status(status.dump())

        resource.accept_status()
        return self._engine.open(key, status_in(resource.body, Status), write_status, partial(self.wake, key))

    def _back_off_from_other_writer(self, key: Owner, tracked: _TrackedInstance) -> None:
        """Leave the Instance to the operator that wrote its status, and later start from that, as after a restart.

        Otherwise each would insist on its own render, and a chart's random value would never come to rest.
        """
        tracked.resource.accept_status()
        tracked.backs_off_until, tracked.needs_refresh = time.monotonic() + _YIELD_SECONDS, True
        if tracked.reconciler:
            self.queue.drop(key)
            tracked.reconciler.close()
            tracked.reconciler, tracked.warning_due = None, True
        self.queue.add(key)

    def _drop(self, key: Owner) -> None:
        self.queue.drop(key)
        self._long_names.pop(key.as_in_labels, None)
        if (tracked := self._tracked.pop(key, None)) and tracked.reconciler:
            tracked.reconciler.close()


def _initial_priority(event: str | None, body: Obj) -> Priority:
    meta = body["metadata"]
    settled = body.get("status", {}).get("observedGeneration") == meta["generation"]
    return Priority.BACKLOG if event is None and settled else Priority.NORMAL


def _is_edited(body: Obj) -> bool:
    meta = body["metadata"]
    return "deletionTimestamp" not in meta and body.get("status", {}).get("observedGeneration") != meta["generation"]


def _with_cascade(resource: CachedResource) -> Obj:
    """The Instance, with `deletionPolicy: Orphan` if it was deleted with `--cascade=orphan`."""
    body = resource.body
    return body | {"spec": (body.get("spec") or {}) | {"deletionPolicy": "Orphan"}} if resource.orphaning else body


def _parse(body: Obj) -> tuple[Instance, Failure | None]:
    """The Instance, and why its spec cannot be read. One that is invalid must still be able to say so, and to go."""
    try:
        return Instance.parse(body), None
    except Failure as failure:
        spec = {key: value for key, value in (body.get("spec") or {}).items() if key in _FOR_CLEAN_UP}
        return Instance.parse(body | {"spec": spec | {"resources": []}}), failure
