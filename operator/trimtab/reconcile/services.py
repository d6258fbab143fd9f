"""What all Instances in a process share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from trimtab.kube.client import Client
from trimtab.kube.cluster import Cluster
from trimtab.kube.watches.reader import WatchingReader
from trimtab.reconcile.dependencies.dependents import DependentsIndex
from trimtab.reconcile.dependencies.waiting import WaitGraph
from trimtab.reconcile.events import EventStream
from trimtab.reconcile.handover.index import PeerIndex
from trimtab.render.pipeline import RenderPipeline
from trimtab.revisions.rendering.inherited_secrets import InheritanceChecker, InputReader
from trimtab.sources.manager import SourceManager
from trimtab.store.interface import StoreProvider
from trimtab.sync.clusters.pool import RemoteClusterPool
from trimtab.sync.destination import Destination


@dataclass(frozen=True)
class Services:
    """The connections, caches and settings of one operator or one command."""

    destination: Destination
    """The control cluster as the place that objects go to."""
    stores: StoreProvider
    sources: SourceManager
    renderer: RenderPipeline
    """The whole way from inputs to objects, of which a `Renderer` is one step."""
    remote_clusters: RemoteClusterPool
    shard: str | None = None
    require_account: bool = False
    dependents: DependentsIndex | None = None
    """It is None where the Instances are not objects in the cluster."""
    peer_index: PeerIndex | None = None
    """It is None where no object is handed over, as in a dry run."""
    readers: Callable[[Callable[[], None]], WatchingReader] | None = None
    """Makes the reader of an Instance's inputs and dependencies, given whom to wake. By default, the cluster's."""
    events: EventStream = field(default_factory=EventStream)
    wait_graph: WaitGraph = field(default_factory=WaitGraph)

    @property
    def cluster(self) -> Cluster:
        """The control cluster, which holds the Instances, their inputs and their inventories."""
        return self.destination.cluster

    def reader(self, wake: Callable[[], None]) -> WatchingReader:
        return (self.readers or self.cluster.new_reader)(wake)

    @property
    def instances_in_cluster(self) -> bool:
        """Whether the Instances are objects in the cluster, as the operator's are and a command's are not."""
        return self.dependents is not None

    def input_reader(self, wake: Callable[[], None]) -> InputReader:
        return InputReader(partial(self.reader, wake), self.control_client, self._inheritance)

    @cached_property
    def _inheritance(self) -> InheritanceChecker | None:
        return InheritanceChecker(self.cluster.client, self.stores) if self.instances_in_cluster else None

    def account(self, name: str | None) -> str | None:
        """The ServiceAccount that an Instance or provider runs as, given the one that it names."""
        return name or ("default" if self.require_account else None)

    def control_client(self, namespace: str, account: str | None) -> Client:
        """A client of the control cluster for an Instance or provider that names this account."""
        return self.cluster.client.impersonating(namespace, self.account(account))
