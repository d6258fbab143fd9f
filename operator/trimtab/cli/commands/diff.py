"""`trimtab diff`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.render_setup import assumed_capabilities, open_builder
from trimtab.cli.views import diff_markdown, diff_view, terminal
from trimtab.commands.diff.changes import InstanceDiff, diff_builds
from trimtab.commands.offline.builder import BuildResult
from trimtab.commands.offline.expander import RenderCache
from trimtab.model.errors import Failures
from trimtab.model.reader import Capabilities


@click.command("diff")
@options.paths
@click.option("--name", type=param_types.NAME, help="Show what `trimtab apply --name NAME` would do.")
@options.set_policy
@click.option(
    "--against",
    metavar="PATH",
    multiple=True,
    help="Compare with these older files instead of the cluster. It can be repeated.",
)
@click.option(
    "--against-source",
    metavar="URL=DIR",
    multiple=True,
    callback=param_types.parse_sources,
    help="Like --source, but for the older files. You can leave it out if they are at the same place in another "
    "checkout, as in `diff new/root.yaml --source URL=new --against old/root.yaml`.",
)
@click.option(
    "--allow-missing",
    is_flag=True,
    help="With --against, only warn if a ConfigMap, a Secret or a lookup is missing, and skip the Instances that "
    "need it.",
)
@options.offline_cluster
@click.option("--summary", "brief", is_flag=True, help="List only the objects that change, without their fields.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["json", "yaml", "markdown"]),
    help="Print JSON, YAML, or Markdown for a pull request's comment, instead of text.",
)
@options.cluster_and_state
@options.other_clusters
@options.rendering
@click.pass_context
def command(
    ctx: click.Context,
    paths: Sequence[str],
    name: str | None,
    policy: options.SetPolicy,
    against: Sequence[str],
    against_source: Mapping[str, Path],
    allow_missing: bool,
    kube_version: str | None,
    api_versions: Sequence[str],
    brief: bool,
    output: str | None,
    cluster_options: options.ClusterOptions,
    render_options: options.RenderOptions,
) -> None:
    """Show what your files would create, change and delete in the cluster. Nothing is written.

    PATH is a file, a directory, or - for standard input. By default, the diff shows what the operator would do with the
    Instances in it. With --name, it shows what `trimtab apply` would do. With --against, it compares two versions of
    your files and needs no cluster. Secrets are masked.

    The exit code is 0 if nothing differs and 1 if something does. It is 2 after an error, such as an object that the
    API server would refuse or that another Instance owns.
    """
    _require_flag(
        "--against",
        bool(against),
        against_source=against_source,
        allow_missing=allow_missing,
        kube_version=kube_version,
        api_versions=api_versions,
    )
    _require_flag("--name", bool(name), **vars(policy), state_dir=cluster_options.state_dir)
    if against and (name or ("-" in paths and "-" in against)):
        raise click.UsageError(
            "--against cannot be used with --name, and only one side can be read from standard input."
        )
    with terminal.spinner("Comparing"):
        if against:
            copies = {**_baseline_copies(paths, against, render_options.working_copies), **against_source}
            sides = (against, replace(render_options, working_copies=copies)), (paths, render_options)
            changes = event_loop.run(
                _diff_two_builds(
                    sides, assumed_capabilities(kube_version, api_versions), cluster_options.namespace, allow_missing
                )
            )
        else:
            from trimtab.cli.engine_setup import diff_files  # Two builds need no client.

            changes = event_loop.run(diff_files(paths, name, policy, cluster_options, render_options))
    if output == "markdown":
        click.echo(diff_markdown.markdown(changes, brief=brief), nl=False)
    elif output:
        terminal.show_data([each.dump() for each in changes if each.differences or each.notes], output)
    else:
        diff_view.show(changes, brief=brief)
    if failures := [failure for each in changes for failure in each.failures]:
        raise Failures(failures)
    ctx.exit(1 if any(each.differences for each in changes) else 0)


def _baseline_copies(paths: Sequence[str], against: Sequence[str], copies: Mapping[str, Path]) -> dict[str, Path]:
    """The working copies for the old build. With the same ones on both sides, nothing in them would differ."""
    found = dict(copies)
    for url, directory in copies.items():
        inside = (Path(path).resolve() for path in paths if Path(path).resolve().is_relative_to(directory.resolve()))
        for parts in (path.relative_to(directory.resolve()).parts for path in inside):
            for other in (Path(each).resolve().parts for each in against):
                if len(other) > len(parts) and other[len(other) - len(parts) :] == parts:
                    found[url] = Path(*other[: len(other) - len(parts)])
    return found


async def _diff_two_builds(
    sides: Sequence[tuple[Sequence[str], options.RenderOptions]],
    cluster: Capabilities,
    namespace: str | None,
    allow_missing: bool,
) -> list[InstanceDiff]:
    (_, before), (_, after) = sides
    for url, directory in after.working_copies.items():
        if before.working_copies[url].resolve() == directory.resolve():
            terminal.warn(f"both builds read {url} from {directory}. For another, give --against-source.")
    builds, renders, warned = list[BuildResult](), RenderCache(), set[str]()

    def warn_once(warning: str) -> None:
        if warning not in warned:
            warned.add(warning)
            terminal.warn(warning)

    for paths, render_options in sides:
        async with open_builder(
            render_options, cluster, namespace or "default", warn_once, renders, allow_missing=allow_missing
        ) as builder:
            builds.append(await builder.build(paths, baseline=not builds))
    return diff_builds(*builds)


def _require_flag(flag: str, present: bool, **others: object) -> None:
    if not present and (given := next((name for name, value in others.items() if value), None)):
        raise click.UsageError(f"--{given.replace('_', '-')} has no effect without {flag}.")
