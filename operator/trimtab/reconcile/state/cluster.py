"""One Instance's link to the cluster that its `spec.cluster` names."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from trimtab.kube.client import Client
from trimtab.kube.watches.reader import WatchingReader
from trimtab.model.api.cluster_spec import ClusterSecretRef
from trimtab.model.api.status import ClusterStatus
from trimtab.model.errors import Failure, MissingObject, Reason
from trimtab.model.identity import Obj, Ref
from trimtab.reconcile.services import Services
from trimtab.sync.clusters.credentials import kubeconfig_in
from trimtab.sync.clusters.remote import RemoteCluster, RemoteConnection


class ClusterLink:
    """Watches the Secret, and holds the pool's cluster for the credentials in it. Without a Secret it is idle."""

    __slots__ = ("_admitted", "_connection", "_reader", "_remote", "_services", "_status", "_wake")

    def __init__(self, services: Services, status: ClusterStatus | None, wake: Callable[[], None]) -> None:
        self._services, self._status, self._wake = services, status, wake
        self._reader: WatchingReader | None = None
        self._admitted: tuple[Obj, str | None, Callable[[], None]] | None = None
        """The Secret and key that the cluster was acquired for, and the listener that holds it."""
        self._remote: RemoteCluster | None = None
        self._connection: RemoteConnection | None = None

    @property
    def status(self) -> ClusterStatus | None:
        """The server, and the version that it last had."""
        return self._status

    @property
    def connected_at(self) -> float:
        """When the connection was made, in seconds since the epoch. It is 0 without one."""
        return self._connection.since if self._connection else 0

    def confirm_answers_since(self, since: float) -> bool:
        """Whether the cluster has answered since that time. If not, it is asked now, and the caller looks again."""
        if self._connection is None or self._connection.transport.answered_at >= since:
            return True
        self._connection.transport.doubt()
        return False

    async def follow(self, namespace: str, secret_ref: ClusterSecretRef, client: Client) -> RemoteConnection | None:
        """The connection, or None while it is being made. Raises Failure if there is none to be had.

        `client` reads the Secret.
        """
        self._connection, ref = None, Ref("", "Secret", namespace, secret_ref.name)
        try:
            remote = self._acquire(await self._read(ref, client), secret_ref.key)
        except Failure:
            self._release()
            raise
        known = self._status.version if self._status and self._status.server == remote.server else None
        self._connection = remote.connection
        version = remote.connection.identity.version if remote.connection else known
        self._status = ClusterStatus(server=remote.server, version=version)
        if failure := remote.failure:
            raise failure.with_message(failure.message, subject="" if failure.retry else ref)
        return self._connection

    def during_pass(self) -> AbstractAsyncContextManager[None]:
        """A context that raises ConnectionEnded if the connection that `follow` gave ends meanwhile."""
        return self._remote.during_pass(self._connection) if self._remote and self._connection else nullcontext()

    def close(self) -> None:
        self._release()
        if self._reader:
            self._reader.close()
        self._reader = self._status = self._connection = None

    async def _read(self, ref: Ref, client: Client) -> Obj:
        reader = self._reader = self._reader or self._services.reader(self._wake)
        reader.begin(client)
        secret = await reader.get("v1", ref.kind, ref.namespace, ref.name)
        reader.end()
        if secret is None:
            raise MissingObject(Reason.DEPENDENCY_NOT_READY, ref, "spec.cluster")
        return secret

    def _acquire(self, secret: Obj, key: str | None) -> RemoteCluster:
        if not (self._remote and self._admitted and self._admitted[:2] == (secret, key)):
            pool, listener = self._services.remote_clusters, partial(self._wake)
            remote = pool.acquire(pool.policy.admit(kubeconfig_in(secret, key)), listener)
            self._release()
            self._remote, self._admitted = remote, (secret, key, listener)
        return self._remote

    def _release(self) -> None:
        if self._remote and self._admitted:
            self._services.remote_clusters.release(self._remote, self._admitted[2])
        self._remote = self._admitted = None
