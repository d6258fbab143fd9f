"""One run, from the files to the outcome."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial

from trimtab.commands.apply.files import offline_if_possible, read_files
from trimtab.commands.apply.namespaces import create_inventory_namespaces
from trimtab.commands.apply.object_status import object_statuses, ready_transitions
from trimtab.commands.apply.outcome import Outcome, outcome_of
from trimtab.commands.apply.preflight import run_preflight
from trimtab.commands.apply.wait import wait_until_settled
from trimtab.commands.apply.wait_for_render import WaitForRender
from trimtab.commands.expansion.instance_tree import TRIMTAB_KINDS
from trimtab.commands.local.api import LocalAPI
from trimtab.commands.local.backend import LocalBackend
from trimtab.commands.local.expected_tree import ExpectedTree
from trimtab.commands.local.manager import LocalManager
from trimtab.commands.local.notifier import LocalNotifierBackend
from trimtab.commands.local.peers import LocalPeerIndex
from trimtab.commands.local.reader import LocalReader
from trimtab.commands.local.reconciler import LocalReconciler
from trimtab.commands.local.request import ApplyObserver, ApplyRequest
from trimtab.commands.records import InstanceRecords
from trimtab.engine.engine import Engine
from trimtab.kube.errors import ApiError
from trimtab.model import kinds
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Owner
from trimtab.model.masking import Masker
from trimtab.reconcile.action import Action
from trimtab.reconcile.services import Services
from trimtab.store.files import FileStoreProvider
from trimtab.store.interface import StaleInventory, StoreProvider
from trimtab.store.revision import UntrustedRevision


async def apply_set(
    services: Services, plugins: Sequence[Action], request: ApplyRequest, observer: ApplyObserver
) -> Outcome:
    """Reconcile the files as one set, until they have settled.

    Bad input is raised as a Failure, with nothing written. Whatever goes wrong later is in the outcome.
    """
    masker, earlier = Masker(), await InstanceRecords(None, services.stores).get_local(request.owner)
    if earlier and earlier.spec.get("suspend"):
        raise Failure(Reason.SUSPENDED, "is suspended. Run `trimtab resume` first.", subject=request.owner)
    given, services = await read_files(services, request, masker, observer)
    set_ = request.set_of(given)
    expected = await run_preflight(services, request, given, masker)
    if not isinstance(services.stores, FileStoreProvider):
        await create_inventory_namespaces(services.cluster.client, request, expected)
    async with _open_local_api(services, plugins, request, expected, observer) as local_api:
        await local_api.start(set_)
        return await _wait_for_outcome(local_api, request)


async def delete_owner(
    services: Services, plugins: Sequence[Action], request: ApplyRequest, observer: ApplyObserver
) -> Outcome:
    """Delete a set, or an Instance that `apply` keeps, with all that it holds."""
    services = await offline_if_possible(services, request.owner)
    async with _open_local_api(services, plugins, request, ExpectedTree(), observer) as local_api:
        await local_api.remove(request.owner)
        return await _wait_for_outcome(local_api, request)


async def _wait_for_outcome(local_api: LocalAPI, request: ApplyRequest) -> Outcome:
    in_time = await wait_until_settled(local_api, request)
    return outcome_of(local_api.manager, request, timed_out=not in_time)


@contextlib.asynccontextmanager
async def _open_local_api(
    services: Services,
    plugins: Sequence[Action],
    request: ApplyRequest,
    expected: ExpectedTree,
    observer: ApplyObserver,
) -> AsyncIterator[LocalAPI]:
    manager = LocalManager(observer)

    def planned(owner: Owner) -> None:
        if reconciler := manager.reconciler(owner.ref):
            observer.on_planned(reconciler)

    def make_engine(local_api: LocalAPI) -> Engine:
        return Engine(_served_by(local_api, services, request.owner), plugins, before_apply=[WaitForRender(planned)])

    local_api = LocalAPI(make_engine, request, expected, manager)
    with contextlib.closing(manager):
        if not services.destination.offline:
            await local_api.engine.start_watches(manager.wake, manager.wake_all)
        try:
            yield local_api
        except BaseException:
            # What is stored already lets the next run carry on. This only saves it some work.
            with contextlib.suppress(Failure, ApiError, StaleInventory, UntrustedRevision):
                await _persist(manager, services.stores)
            raise
        await _persist(manager, services.stores)


def _served_by(local_api: LocalAPI, services: Services, root: Owner) -> Services:
    """The services with Instances, providers and Notifiers kept in this process, and not in the cluster."""
    reconciled = dict.fromkeys(TRIMTAB_KINDS, partial(LocalBackend, local_api))
    return replace(
        services,
        destination=replace(services.destination, backends={**reconciled, kinds.NOTIFIER: LocalNotifierBackend}),
        peer_index=LocalPeerIndex(local_api, services.stores, root),
        readers=partial(LocalReader, services, local_api),
    )


async def _persist(manager: LocalManager, stores: StoreProvider) -> None:
    await manager.stop()
    for reconciler in manager.reconcilers:
        if isinstance(stores, FileStoreProvider) and reconciler.state.rollout.entry and not reconciler.gone:
            await _write_files(reconciler, stores)
        if not reconciler.store_failure:
            with contextlib.suppress(StaleInventory):  # Our own write, which the end of the run has cut off.
                await reconciler.save()


async def _write_files(reconciler: LocalReconciler, stores: FileStoreProvider) -> None:
    """Write each object's manifest and status into the state directory.

    An object that could not be applied keeps the manifest that it had.
    """
    state, statuses = reconciler.state, object_statuses(reconciler)
    target, entries = state.rollout.target, state.inventory_writer.entries
    applied = [
        desired
        for ref, desired in target.objects.items()
        if ref in entries and entries[ref].content == desired.offset.content
    ]
    manifests = {desired.ref: await target.manifest(desired) for desired in applied}
    await stores.write_objects(reconciler.instance.owner, manifests, statuses)
    reconciler.record_transitions(ready_transitions(statuses))
