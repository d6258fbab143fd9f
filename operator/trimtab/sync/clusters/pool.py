"""The other clusters of one process, shared by the Instances that have equal credentials."""

import asyncio
from collections.abc import Callable

from trimtab.kube.auth.kubeconfig import KubeContext
from trimtab.kube.cluster import Cluster
from trimtab.model.encoding.digest import short_hash
from trimtab.sync.clusters.credentials import credentials_key
from trimtab.sync.clusters.policy import ClusterPolicy
from trimtab.sync.clusters.probe import read_uid
from trimtab.sync.clusters.remote import RemoteCluster
from trimtab.sync.destination import Destination

# A command lets go of a cluster between its dry run and its run.
_LINGER_SECONDS = 5


class RemoteClusterPool:
    """Connects to a cluster for its first listener, and closes the connection soon after the last has left."""

    def __init__(self, home: Destination, policy: ClusterPolicy | None = None, control_id: str | None = None) -> None:
        """`home` is the control cluster's Destination, on which the others are modelled."""
        self.policy = policy or ClusterPolicy()
        self._home, self._control_id = home, control_id
        self._control_uid: str | None = None
        self._remotes: dict[str, RemoteCluster] = {}

    def acquire(self, kube_context: KubeContext, listener: Callable[[], None]) -> RemoteCluster:
        """The cluster of a context that the policy has admitted."""
        key = credentials_key(kube_context)
        if key not in self._remotes:
            self._remotes[key] = RemoteCluster(kube_context, self._home.cluster.transport, self._destination_of)
        self._remotes[key].add_listener(listener)
        return self._remotes[key]

    def release(self, remote: RemoteCluster, listener: Callable[[], None]) -> None:
        remote.remove_listener(listener)
        if not remote.has_listeners:
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._close_if_unused, remote)

    async def control_id_for(self, uid: str) -> str:
        """What marks this control cluster's objects in the cluster of that UID. In itself, nothing does."""
        transport = self._home.cluster.transport
        if self._control_uid is None:
            self._control_uid = await read_uid(transport)
        if uid and uid == self._control_uid:
            return ""
        if known := self._control_id or self._control_uid:
            return known
        connection = await transport.connection()
        return short_hash(connection.authority or connection.server.encode())

    async def close(self) -> None:
        tasks, self._remotes = [remote.task for remote in self._remotes.values()], {}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _destination_of(self, cluster: Cluster) -> Destination:
        return Destination(cluster, self._home.tracker.for_cluster(cluster), self._home.scheme)

    def _close_if_unused(self, remote: RemoteCluster) -> None:
        if not remote.has_listeners:
            self._remotes = {key: each for key, each in self._remotes.items() if each is not remote}
            remote.task.cancel()
