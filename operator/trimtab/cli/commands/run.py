"""`trimtab run`: the operator."""

import tempfile
from pathlib import Path
from typing import Any

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.model.errors import Failure, Reason
from trimtab.model.limits import CACHE_MIB, Limits
from trimtab.model.runtime.programs import cache_home

_SHARD = param_types.PatternParamType(
    "shard", r"(?=.{1,55}$)[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "use up to 55 of a-z, 0-9, - and ."
)


class _CommandWithEnvFlags(click.Command):
    """A command whose every flag is also TRIMTAB_<FLAG>. A repeatable one takes a list that commas or spaces divide."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for param in self.params:
            param.envvar = "TRIMTAB_" + max(param.opts, key=len).lstrip("-").replace("-", "_").upper()


def _check_writable(directory: Path) -> None:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        message = f"cannot be the --cache-dir: {error.strerror}"
        raise Failure(Reason.INVALID_SPEC, message, subject=directory) from None


@click.command("run", cls=_CommandWithEnvFlags)
@options.cluster
@click.option(
    "--charts-dir",
    type=param_types.DIRECTORY,
    help="The directory that holds the charts which Instances name without a repository.",
)
@click.option(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory in which fetched sources are cached. The default is in the user's cache.",
)
@click.option(
    "--cache-mib",
    type=click.IntRange(min=1),
    default=CACHE_MIB,
    show_default=True,
    help="The size of that cache, in MiB.",
)
@click.option(
    "--watch-namespace",
    "watch_namespaces",
    type=param_types.CommaSeparated(param_types.NAMESPACE),
    multiple=True,
    help="Reconcile only the Instances in this namespace. It can be repeated.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    default=16,
    show_default=True,
    help="How many Instances of one namespace are reconciled at the same time. Other namespaces have a reserve.",
)
@click.option(
    "--watch-seconds",
    type=click.IntRange(1, 3600),
    default=60,
    show_default=True,
    help="How many seconds each watch request lasts. A connection that has gone silent is noticed soon after that.",
)
@click.option(
    "--leader-elect",
    is_flag=True,
    help="Elect a leader through a Lease in --namespace, so that only one replica writes.",
)
@click.option(
    "--shard",
    type=_SHARD,
    metavar="KEY",
    help="Reconcile only the Instances that have the label trimtab.dev/shard=KEY.",
)
@click.option(
    "--require-service-account",
    is_flag=True,
    help="Never use the operator's own rights for an Instance. One that names no ServiceAccount runs as "
    "`default` in its namespace.",
)
@click.option(
    "--allow-source",
    "allowed_sources",
    type=param_types.CommaSeparated(click.STRING),
    metavar="GLOB",
    multiple=True,
    help="Fetch sources only from URLs that match this pattern. It can be repeated.",
)
@click.option(
    "--allow-notify",
    "allowed_receivers",
    type=param_types.CommaSeparated(click.STRING),
    metavar="GLOB",
    multiple=True,
    help="Let Notifiers send only to addresses that match this pattern. With --require-service-account, no "
    "address is allowed until you give one. It can be repeated.",
)
@click.option(
    "--http-address",
    metavar="HOST:PORT",
    callback=param_types.parse_address,
    help="Serve /healthz, /readyz and /metrics on this address. Leave out HOST to listen on all addresses.",
)
@click.option(
    "--webhook-address",
    metavar="HOST:PORT",
    callback=param_types.parse_address,
    help="Listen on this address for the webhooks that a Git host or a registry sends after a push. Their path "
    "is /hooks/<namespace>/<name>.",
)
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="Write the log as text, or as one JSON object on each line.",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    show_default=True,
    help="Log only the messages of this level and above.",
)
@options.other_clusters
@options.own_identity
@options.health_rules
@options.renderers
@options.limits
def command(
    cluster_options: options.ClusterOptions,
    cache_dir: Path | None,
    log_format: str,
    log_level: str,
    limits: Limits,
    **flags: Any,
) -> None:
    """Run the operator. Each flag can also be set as an environment variable, such as TRIMTAB_CHARTS_DIR."""
    from trimtab.controller.observability.logs import configure_logs
    from trimtab.controller.operator import Operator, OperatorSettings
    from trimtab.kube.auth.connection import Authenticator
    from trimtab.sync.clusters.policy import ClusterPolicy

    async def operate() -> None:
        authenticator = Authenticator(cluster_options.kubeconfig, cluster_options.context)
        await Operator(
            OperatorSettings(
                authenticator,
                cache_dir or cache_home(),
                cluster_options.namespace,
                limits=limits,
                cluster_policy=ClusterPolicy(cluster_options.allowed_clusters, cluster_options.kubeconfig_programs),
                control_cluster_id=cluster_options.control_cluster_id,
                **flags,
            )
        ).run()

    if flags["sops_operator_keys"] and flags["require_service_account"]:
        raise click.UsageError(
            "--require-service-account refuses --sops-operator-keys, which lends the operator's keys to every tenant."
        )
    if cache_dir:
        _check_writable(cache_dir)
    configure_logs(log_format, log_level)
    event_loop.run(operate())
