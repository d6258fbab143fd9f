"""`trimtab version`."""

from importlib.metadata import version

import click

from trimtab.cli import event_loop, options
from trimtab.cli.session import connect
from trimtab.cli.views import terminal
from trimtab.model.errors import Failure
from trimtab.model.names import API_VERSION


@click.command("version")
@click.option("--client", is_flag=True, help="Print only Trimtab's version, without contacting the cluster.")
@options.cluster
@options.output
def command(client: bool, cluster_options: options.ClusterOptions, output: str | None) -> None:
    """Print the versions of Trimtab and of the cluster, and say whether Trimtab's CRDs are installed.

    If the cluster cannot be reached, that is only a warning, unless you chose it with --kubeconfig or --context.
    """
    versions = {"client": version("trimtab")}
    try:
        versions |= {} if client else event_loop.run(_cluster_versions(cluster_options))
    except Failure as failure:
        if cluster_options.kubeconfig or cluster_options.context:
            raise
        terminal.warn(str(failure))
    if output:
        terminal.show_data(versions, output)
    else:
        titles = {"client": "Client:", "server": "Server:", "crds": "CRDs:"}
        terminal.show(terminal.table([(titles[key], value) for key, value in versions.items()]))


async def _cluster_versions(cluster_options: options.ClusterOptions) -> dict[str, str]:
    async with connect(cluster_options) as session:
        capabilities = await session.cluster.discovery.capabilities()
    return {
        "server": capabilities.version,
        "crds": API_VERSION if API_VERSION in capabilities.api_versions else "not installed",
    }
