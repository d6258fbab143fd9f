"""Puts the engine together for `apply` and for the commands that compare with the cluster."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from trimtab.cli.options import ClusterOptions, RenderOptions, SetPolicy
from trimtab.cli.render_setup import decryption_settings, open_sources
from trimtab.cli.session import CliSession, connect
from trimtab.cli.views import terminal
from trimtab.commands.apply.files import offline_if_possible, read_files
from trimtab.commands.diff.changes import InstanceDiff
from trimtab.commands.diff.cluster_differ import ClusterDiffer
from trimtab.commands.local.request import ApplyObserver, ApplyRequest
from trimtab.commands.records import InstanceRecord
from trimtab.model.identity import Owner
from trimtab.model.masking import Masker
from trimtab.reconcile.services import Services
from trimtab.render.pipeline import RenderPipeline
from trimtab.sync.backends.scheme import Scheme
from trimtab.sync.clusters.policy import ClusterPolicy
from trimtab.sync.clusters.pool import RemoteClusterPool
from trimtab.sync.destination import Destination
from trimtab.sync.live.tracker import ObjectTracker


@asynccontextmanager
async def open_services(
    session: CliSession, render_options: RenderOptions, *, preview: bool = False
) -> AsyncIterator[Services]:
    """The services of a command. A `preview` applies nothing, so it may mask what it has no key for."""
    async with open_sources(render_options, stored=True) as sources:
        destination = Destination(session.cluster, ObjectTracker(session.cluster, shared=False), Scheme.installed())
        decryption = decryption_settings(render_options, preview=preview)
        renderer = RenderPipeline(
            sources, render_options.limits, programs=render_options.programs, decryption=decryption
        )
        given = session.options
        policy = ClusterPolicy(given.allowed_clusters, given.kubeconfig_programs)
        remote_clusters = RemoteClusterPool(destination, policy, given.control_cluster_id)
        try:
            yield Services(destination, session.stores, sources, renderer, remote_clusters)
        finally:
            await remote_clusters.close()


@asynccontextmanager
async def open_services_for(session: CliSession, record: InstanceRecord) -> AsyncIterator[Services]:
    """The services for a look at what is stored. A set of which drivers keep every object needs no cluster."""
    async with open_services(session, RenderOptions()) as services:
        yield await offline_if_possible(services, record.owner)


async def diff_revision(session: CliSession, record: InstanceRecord, revision: int) -> list[InstanceDiff]:
    """What moving to a stored revision would do."""
    async with open_services_for(session, record) as services:
        with ClusterDiffer(services, session.records, Masker(), terminal.warn, local=not record.in_cluster) as differ:
            return await differ.diff_revision(record, revision)


async def diff_files(
    paths: Sequence[str],
    name: str | None,
    policy: SetPolicy,
    cluster_options: ClusterOptions,
    render_options: RenderOptions,
) -> list[InstanceDiff]:
    """What the files would do to the cluster: as the set `name`, or else as Instances of an operator."""
    async with connect(cluster_options) as session, open_services(session, render_options, preview=True) as services:
        owner, masker = Owner(session.namespace, name or "release-name", is_set=True), Masker()
        request = ApplyRequest(owner, paths, policy.spec())
        given, services = await read_files(services, request, masker, _WarningObserver())
        with ClusterDiffer(services, session.records, masker, terminal.warn, local=bool(name)) as differ:
            if name:
                return await differ.diff_set(request.set_of(given), request.instance_of)
            return await differ.diff_instances(given)


class _WarningObserver(ApplyObserver):
    """Prints warnings, and nothing else of a run."""

    def warn(self, message: str) -> None:
        terminal.warn(message)
