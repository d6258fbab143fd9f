"""`trimtab apply`."""

from collections.abc import Sequence

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.engine_setup import open_services
from trimtab.cli.session import connect
from trimtab.cli.views import terminal
from trimtab.cli.views.apply_view import ApplyProgress, report_outcome, summary
from trimtab.commands.apply.files import check_state_dir_outside_files
from trimtab.commands.apply.outcome import Outcome
from trimtab.commands.apply.run import apply_set
from trimtab.commands.local.request import ApplyRequest
from trimtab.engine.engine import installed_actions
from trimtab.model.identity import Owner


@click.command("apply")
@options.paths
@click.option(
    "--name",
    type=param_types.NAME,
    required=True,
    help="The name of the set. Objects that an earlier run applied under this name are deleted if the files no "
    "longer have them.",
)
@options.set_policy
@click.option(
    "--approve",
    metavar="DIGEST",
    help="Approve the changes that an earlier run held back. That run printed their digest.",
)
@click.option(
    "--bundle",
    type=param_types.BUNDLE,
    help="Put the set in this bundle, so that `list --bundle` and `delete --bundle` find it.",
)
@options.timeout
@click.option(
    "--no-wait",
    is_flag=True,
    help="Do not wait for objects to become healthy, unless a later wave or a dependent object needs them to be.",
)
@options.cluster_and_state
@options.other_clusters
@options.rendering
@options.health_rules
@click.pass_context
def command(
    ctx: click.Context,
    paths: Sequence[str],
    name: str,
    policy: options.SetPolicy,
    approve: str | None,
    bundle: str | None,
    timeout: str,
    no_wait: bool,
    cluster_options: options.ClusterOptions,
    render_options: options.RenderOptions,
) -> None:
    """Deploy your files, wait until they are healthy, and delete what they no longer contain.

    It needs no operator and no CRDs. PATH is a file, a directory, or - for standard input. The objects are recorded as
    a set under --name, which is how the next run knows what to delete. Instances among them are reconciled by this
    command itself. It is safe to interrupt, and the next run continues where it stopped.

    The exit code is 0 if everything is Ready, 1 if not, and 2 after an error.
    """

    async def apply() -> Outcome:
        async with (
            connect(cluster_options) as session,
            open_services(session, render_options) as services,
            ApplyProgress().display() as view,
        ):
            owner = Owner(session.namespace, name, is_set=True)
            request = ApplyRequest(owner, paths, policy.spec(), timeout, not no_wait, approve, bundle)
            return await apply_set(services, installed_actions(), request, view)

    if cluster_options.state_dir:
        check_state_dir_outside_files(cluster_options.state_dir, paths)
    try:
        outcome = event_loop.run(apply())
    except KeyboardInterrupt:
        terminal.say("Interrupted. The next run carries on.")
        raise
    terminal.show(summary(outcome))
    ctx.exit(report_outcome(outcome, timeout))
