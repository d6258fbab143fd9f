"""The options that several commands share. Each group reaches its command as one value."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import click

from trimtab.cli import param_types
from trimtab.model.limits import Limits
from trimtab.model.runtime.programs import RegisteredPrograms

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_LIMITS = {
    "download_mib": "Refuse a download of more than N MiB.",
    "unpacked_mib": "Refuse a source that unpacks to more than N MiB.",
    "files": "Refuse a source that has more than N files.",
    "render_mib": "Stop a render that produces more than N MiB.",
    "render_objects": "Stop a render that produces more than N objects.",
    "render_seconds": "Stop a render that takes more than N seconds.",
}


@dataclass(frozen=True)
class ClusterOptions:
    """Which cluster, and where state is kept. `cli.session.connect` opens both."""

    kubeconfig: Path | None = None
    context: str | None = None
    namespace: str | None = None
    state_dir: Path | None = None
    allowed_clusters: tuple[str, ...] = ()
    kubeconfig_programs: tuple[str, ...] = ()
    control_cluster_id: str | None = None


@dataclass(frozen=True)
class RenderOptions:
    """Where sources come from, and the limits on rendering them."""

    charts_dir: Path | None = None
    working_copies: Mapping[str, Path] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    programs: RegisteredPrograms = field(default_factory=dict)
    sops_operator_keys: bool = False
    credential_helpers: tuple[tuple[str, str], ...] = ()
    local_credentials: bool = False


@dataclass(frozen=True)
class SetPolicy:
    """The flags that are to a set what policy fields are to an Instance."""

    force: bool = False
    takeover: bool = False
    prune: str | None = None
    create_namespace: bool = False

    def spec(self) -> dict[str, Any]:
        """The policy as fields of an Instance's spec."""
        given = {"force": self.force, "takeover": self.takeover, "createNamespace": self.create_namespace}
        return given | {"prunePolicy": self.prune or "Guarded"}


def _use_health_rules(ctx: click.Context, param: click.Parameter, given: Sequence[Path]) -> None:
    if given and not ctx.resilient_parsing:
        from trimtab.health.catalogue import use_files

        use_files(given)
        ctx.find_root().call_on_close(lambda: use_files(()))


def _complete(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from trimtab.cli import completion  # It takes the API client, which `build` does without.

    return (completion.complete_contexts if param.name == "context" else completion.complete_namespaces)(
        ctx, incomplete
    )


def combine(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, each: each(inner), reversed(decorators), command)


def group_as(name: str, type_: type) -> Decorator:
    """Passes the options that are fields of `type_` as one argument."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**given: Any) -> Any:
            parts = {each.name: given.pop(each.name) for each in fields(type_) if each.name in given}
            return command(**given, **{name: type_(**parts)})

        return call

    return decorate


paths = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False)
)
output = click.option("-o", "--output", type=click.Choice(["json", "yaml"]), help="Print JSON or YAML instead of text.")
timeout = click.option(
    "--timeout",
    type=param_types.DURATION,
    default="5m",
    show_default=True,
    help="How long to wait for the result, such as 30s or 10m.",
)
no_wait = click.option("--no-wait", is_flag=True, help="Return at once, without waiting for the result.")
health_rules = click.option(
    "--health-rules",
    type=param_types.PathListType(exists=True, path_type=Path),
    metavar="PATH",
    multiple=True,
    envvar="TRIMTAB_HEALTH_RULES",
    expose_value=False,
    callback=_use_health_rules,
    help="Read your own health rules from this file or directory. They take precedence over the built-in ones. "
    "It can be repeated.",
)
renderers = click.option(
    "--renderer",
    "programs",
    type=param_types.LineListType(),
    metavar="NAME=COMMAND",
    multiple=True,
    envvar="TRIMTAB_RENDERER",
    callback=param_types.parse_renderers,
    help="Let Instances render with your own program, which they name in spec.renderer. It can be repeated.",
)

_cluster = combine(
    click.option(
        "--kubeconfig",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The kubeconfig file to use. The default is $KUBECONFIG, or else ~/.kube/config.",
    ),
    click.option("--context", metavar="NAME", shell_complete=_complete, help="The kubeconfig's context to use."),
    click.option(
        "-n",
        "--namespace",
        type=param_types.NAMESPACE,
        shell_complete=_complete,
        help="The namespace to work in. The default is that of the kubeconfig's context.",
    ),
)
_state_dir = click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory in which `trimtab apply` keeps its state. Without it, the state is in Secrets.",
)

cluster = combine(_cluster, group_as("cluster_options", ClusterOptions))
"""Gives `cluster_options`."""

cluster_and_state = combine(_cluster, _state_dir, group_as("cluster_options", ClusterOptions))
"""Gives `cluster_options`, with --state-dir."""

other_clusters = combine(
    click.option(
        "--allow-cluster",
        "allowed_clusters",
        type=param_types.CommaSeparated(click.STRING),
        metavar="GLOB",
        multiple=True,
        envvar="TRIMTAB_ALLOW_CLUSTER",
        help="Let an Instance's spec.cluster connect only to the servers and proxies that match this pattern. It can "
        "be repeated.",
    ),
    click.option(
        "--allow-kubeconfig-exec",
        "kubeconfig_programs",
        type=param_types.CommaSeparated(click.STRING),
        metavar="PROGRAM",
        multiple=True,
        envvar="TRIMTAB_ALLOW_KUBECONFIG_EXEC",
        help="Let the kubeconfig in an Instance's spec.cluster run this credential plug-in. It can be repeated.",
    ),
    click.option(
        "--control-cluster-id",
        type=param_types.CLUSTER_ID,
        metavar="ID",
        envvar="TRIMTAB_CONTROL_CLUSTER_ID",
        help="The ID that labels objects in other clusters as managed from this one. It applies only to new "
        "installations. The default is the UID of the kube-system namespace.",
    ),
)
"""Adds to `cluster_options` what `spec.cluster` may name."""

limits = combine(
    *(
        click.option(
            f"--max-{name.replace('_', '-')}",
            name,
            metavar="N",
            type=click.IntRange(min=1),
            default=getattr(Limits, name),
            help=f"{text} The default is {getattr(Limits, name)}.",
        )
        for name, text in _LIMITS.items()
    ),
    group_as("limits", Limits),
)
"""Gives `limits`."""

own_identity = combine(
    click.option(
        "--sops-operator-keys",
        is_flag=True,
        help="Decrypt SOPS files that use KMS, Vault or PGP, by running sops with the credentials of this process.",
    ),
    click.option(
        "--credential-helper",
        "credential_helpers",
        type=param_types.CommaSeparated(click.STRING),
        metavar="HOST=PROGRAM",
        multiple=True,
        callback=param_types.parse_helpers,
        help="Get the login for a registry from this Docker credential helper. HOST may contain wildcards. It can be "
        "repeated.",
    ),
)
"""Gives `sops_operator_keys` and `credential_helpers`."""

rendering = combine(
    click.option(
        "--charts-dir",
        type=param_types.DIRECTORY,
        help="The directory that holds the charts which Instances name without a repository.",
    ),
    click.option(
        "--source",
        "working_copies",
        metavar="URL=DIR",
        multiple=True,
        callback=param_types.parse_sources,
        help="Read the Git repository at URL from the local directory DIR, with your uncommitted edits. It can be "
        "repeated.",
    ),
    click.option("--local-credentials", is_flag=True, help="Use your own Git, SSH, Docker and Helm logins."),
    own_identity,
    renderers,
    limits,
    group_as("render_options", RenderOptions),
)
"""Gives `render_options`."""

offline_cluster = combine(
    click.option(
        "--kube-version", metavar="VERSION", help="The Kubernetes version to render for, when no cluster is asked."
    ),
    click.option(
        "--api-versions",
        metavar="GROUP/VERSION[/KIND]",
        multiple=True,
        help="Render as if the cluster served this API as well as the built-in ones. It can be repeated.",
    ),
)

set_policy = combine(
    click.option(
        "--force",
        is_flag=True,
        help="Delete and recreate an object if an immutable field changes. Objects that hold data are never recreated.",
    ),
    click.option("--takeover", is_flag=True, help="Adopt objects that exist already and belong to no Instance or set."),
    click.option(
        "--prune",
        type=click.Choice(["Guarded", "Always", "Never"], case_sensitive=False),
        help="What to do with objects that are no longer in the files. Guarded, the default, deletes them once what "
        "changed is healthy, and asks for approval of a large deletion. Always deletes them without either guard. "
        "Neither deletes data, such as volume claims.",
    ),
    click.option("--create-namespace", is_flag=True, help="Create the namespace if it is missing."),
    group_as("policy", SetPolicy),
)
"""Gives `policy`."""
