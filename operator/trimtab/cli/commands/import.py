"""`trimtab import`."""

from collections.abc import Callable
from pathlib import Path

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.options import ClusterOptions
from trimtab.cli.session import connect
from trimtab.cli.views import import_view, terminal
from trimtab.importing.argocd.converter import ArgoConverter
from trimtab.importing.converter import Converter
from trimtab.importing.flux.converter import FluxConverter
from trimtab.importing.helm_release import instance_for, read_release
from trimtab.importing.repository.files import RepositoryFiles, check_output_directory
from trimtab.importing.repository.rewrite import dump_in_order
from trimtab.importing.run import convert_repository
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj

_REPOSITORY = param_types.PatternParamType(
    "repository", r"(https?|oci)://.+", "it starts with https://, http:// or oci://"
)
_copy_options = options.combine(
    click.argument("path", type=param_types.DIRECTORY),
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        required=True,
        help="Write the converted copy to this directory, which has to be new or empty.",
    ),
    options.output,
)


@click.group("import")
def command() -> None:
    """Convert what Flux, Argo CD or Helm deploys into Instances."""


@command.command("flux")
@_copy_options
@click.option(
    "--url",
    metavar="URL",
    help="The Git URL of the repository. It is needed to write a root Instance if there is no gotk-sync.yaml.",
)
@click.option(
    "--ref",
    metavar="REF",
    help="The branch that this root Instance follows. The default is the repository's default branch.",
)
def flux(path: Path, out: Path, output: str | None, url: str | None, ref: str | None) -> None:
    """Write a copy of a repository in which Flux's objects have become Trimtab's.

    PATH is the root of the repository. It needs no network and no cluster. Anything that it cannot convert is listed
    with its file and line, and the exit code is then 1.
    """
    _import_repository(lambda files: FluxConverter(files, url, ref), path, out, output)


@command.command("argocd")
@_copy_options
def argocd(path: Path, out: Path, output: str | None) -> None:
    """Write a copy of a repository in which Argo CD's Applications and ApplicationSets have become Instances.

    PATH is the root of the repository. It needs no network and no cluster. Anything that it cannot convert is listed
    with its file and line, and the exit code is then 1.
    """
    _import_repository(ArgoConverter, path, out, output)


@command.command("helm")
@click.argument("release", type=param_types.NAME)
@click.option(
    "--repo",
    type=_REPOSITORY,
    metavar="URL",
    required=True,
    help="The URL of the Helm repository or OCI registry that has the release's chart.",
)
@options.cluster
@options.output
def helm(release: str, repo: str, cluster_options: ClusterOptions, output: str | None) -> None:
    """Print an Instance that takes over an installed Helm release.

    The output contains the release's values, including any secrets, so check it before you commit it.
    """

    async def read() -> Obj:
        async with connect(cluster_options) as session:
            record = await read_release(session.cluster.client, session.namespace, release)
            if record["status"] != "deployed":
                terminal.warn(
                    f"No revision of the release is deployed. This is the latest, which is {record['status']}."
                )
            return instance_for(record, session.namespace, release, repo)

    instance = event_loop.run(read())
    if output == "json":
        terminal.show_data(instance, output)
    else:
        click.echo(dump_in_order(instance), nl=False)
    terminal.say("Next: save this, check it with `trimtab diff FILE`, and run `kubectl apply --server-side -f FILE`.")


def _import_repository(make: Callable[[RepositoryFiles], Converter], path: Path, out: Path, output: str | None) -> None:
    try:
        check_output_directory(path, out)
        converter = make(RepositoryFiles(path))
        report = convert_repository(converter)
        if not report.converted and not report.skipped:
            raise Failure(Reason.INVALID_SPEC, f"holds no object of {converter.tool}'s.", subject=path)
        converter.files.write_copy(out)
    except OSError as error:
        raise Failure(Reason.INVALID_SPEC, error.strerror or str(error), subject=error.filename or out) from None
    if output:
        terminal.show_data({"converted": report.converted, "skipped": report.skipped}, output)
        for line in import_view.advice(report, out):
            terminal.say(line)
    else:
        terminal.show([*import_view.results(report), *import_view.advice(report, out)])
    click.get_current_context().exit(1 if report.skipped else 0)
