"""What comes before the chain: finding the Instance's cluster, and checking that the inventory describes it."""

from trimtab.model.errors import Failure, MissingObject, Reason, first_few
from trimtab.reconcile.operations.removal import wants_orphaning
from trimtab.reconcile.request import Request
from trimtab.store.inventory import ClusterRecord, is_same_cluster
from trimtab.sync.live.namespaces import is_terminating

_NAMED_OBJECTS = 10


async def connect(request: Request) -> bool:
    """Point the state and the request at the Instance's cluster. Returns False while the connection is being made.

    Raises Failure if the cluster cannot be used.
    """
    state, services, spec = request.state, request.services, request.instance.spec
    if spec.cluster is None:
        state.cluster_link.close()
        state.attach(services.destination, None)
        return True
    connection = None
    try:
        namespace = request.instance.owner.namespace
        connection = await state.cluster_link.follow(namespace, spec.cluster.secret_ref, request.control_client)
    finally:
        if connection is None:
            state.render_task.stop()  # It may be waiting for the cluster, and holding a slot meanwhile.
    if connection and (status := state.cluster_link.status):
        uid = connection.identity.uid
        record = ClusterRecord(status.server, uid, await services.remote_clusters.control_id_for(uid))
        state.attach(connection.destination, record)
        request.use_destination()
    return connection is not None


async def load_inventory(request: Request) -> bool:
    """Load the inventory, and begin a new installation if it describes another cluster. Returns whether it does."""
    state, instance = request.state, request.instance
    await state.load_inventory(instance)
    recorded, present = state.inventory_writer.cluster, state.cluster
    moved = not is_same_cluster(recorded, present)
    if moved:
        rebuilt = bool(recorded and present and recorded.server == present.server)
        request.report.warnings += _describe_move(request, recorded, rebuilt=rebuilt)
        # Revisions were rendered for the other cluster. Only those stay that a new render could not replace at once.
        state.begin_installation(
            keep_history=bool(instance.spec.pin_revision or (rebuilt and instance.spec.needs_permission))
        )
    if recorded or present:
        state.record_cluster()
        request.use_recorded_cluster()
    return moved


async def leave_objects(request: Request, cause: Failure) -> bool:
    """End the deletion of an Instance whose cluster cannot be used, if it need not wait. Returns whether it has."""
    state, owner, services = request.state, request.instance.owner, request.services
    stored = await services.stores.peek(owner)
    count = len(stored.entries) if stored else state.status.inventory.objects if state.status.inventory else 0
    if count and not (await _has_secret_gone(request, cause) or await wants_orphaning(request)):
        return False
    await state.load_inventory(request.instance)
    await state.inventory_writer.remove()
    if count:
        where = _name_of(stored.cluster) if stored else "its cluster"
        request.report.warnings.append(f"its objects ({count}) are left in {where}: {state.describe(cause)}")
    return True


async def _has_secret_gone(request: Request, cause: Failure) -> bool:
    """Whether the Secret is missing. A terminating namespace takes it, and the right to see that it has gone."""
    client, namespace = request.services.cluster.client, request.instance.owner.namespace
    return isinstance(cause, MissingObject) or (
        cause.reason is Reason.FORBIDDEN and await is_terminating(client, namespace)
    )


def _describe_move(request: Request, recorded: ClusterRecord | None, *, rebuilt: bool) -> list[str]:
    entries = request.state.inventory_writer.entries
    if not (left := sorted(str(ref) for ref, entry in entries.items() if not entry.borrowed)):
        return []
    before = "the cluster that had this address" if rebuilt else _name_of(recorded)
    now = _name_of(request.state.cluster)
    change = f"{now} has been rebuilt, or is another cluster now" if rebuilt else f"it now points at {now}"
    listed = first_few(left, _NAMED_OBJECTS)
    return [f"{change}, so this is a new installation. Nothing is deleted. Left in {before}: {listed}"]


def _name_of(cluster: ClusterRecord | None) -> str:
    return cluster.server if cluster else "the control cluster"
