"""`trimtab bootstrap`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.change_requests.flags import ChangeOptions
from trimtab.cli.change_requests.submit import submit_change
from trimtab.cli.lookup import NameArgument
from trimtab.cli.render_setup import assumed_capabilities, open_sources
from trimtab.cli.session import CliSession, connect
from trimtab.cli.views import terminal
from trimtab.commands.bootstrap.install import install_operator
from trimtab.commands.bootstrap.root import apply_root, credentials_secret, find_root
from trimtab.commands.change_requests import ChangeRequest, reconcile_request
from trimtab.commands.records import InstanceRecord
from trimtab.model.identity import Obj, Ref
from trimtab.model.limits import MIB
from trimtab.model.masking import Masker
from trimtab.render.pipeline import RenderPipeline

_IMAGE = param_types.PatternParamType(
    "image", r"[A-Za-z0-9][-\w.:/@]*", "write it as registry.example.com/trimtab:0.1.0"
)


def _read_secret_files(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict[str, bytes]:
    contents = {}
    for text in given:
        key, _, file = text.partition("=")
        if not re.fullmatch(r"[-\w.]+", key, re.ASCII) or not file or key in contents:
            raise click.BadParameter("write it as KEY=FILE, once for each key of the Secret.")
        try:
            with Path(file).expanduser().open("rb") as stream:
                contents[key] = stream.read(MIB + 1)
        except OSError as error:
            raise click.BadParameter(f"{file}: {error.strerror}.") from None
        if len(contents[key]) > MIB:
            raise click.BadParameter(f"{file} is larger than the 1 MiB that a Secret can hold.")
    return contents


@click.command("bootstrap")
@click.argument("path")
@click.option("--operator", "image", type=_IMAGE, help="Install the operator first, from this container image.")
@click.option(
    "--secret-from-file",
    "secret_data",
    metavar="KEY=FILE",
    multiple=True,
    callback=_read_secret_files,
    help="Store FILE under KEY in the Secret that holds the root's Git credentials. It can be repeated.",
)
@options.timeout
@options.no_wait
@options.cluster
def command(
    path: str,
    image: str | None,
    secret_data: Mapping[str, bytes],
    timeout: str,
    no_wait: bool,
    cluster_options: options.ClusterOptions,
) -> None:
    """Make a cluster follow a Git repository, by applying the root Instance and waiting until everything is Ready.

    PATH is the file of the root Instance, or a directory in which exactly one Instance has a Git URL. It is safe to run
    again. That also rescues a root which no longer gets new commits, because a bad commit changed its source or
    suspended it.
    """

    async def bootstrap() -> Ref:
        async with connect(cluster_options) as session:
            root = find_root(await _read_objects(path, session.namespace), path)
            secret = credentials_secret(root, secret_data) if secret_data else None
            if image:
                installed = await install_operator(session.cluster.client, image)
                terminal.say(f"Applied the operator: {len(installed)} objects.")
            for ref in await apply_root(session.cluster.client, root, secret):
                terminal.say(f"Applied {ref}.")
            return Ref.of(root)

    async def check_source(session: CliSession, record: InstanceRecord) -> ChangeRequest:
        return ChangeRequest() if record.spec.get("suspend") else reconcile_request(record)

    root = event_loop.run(bootstrap())
    in_namespace = replace(cluster_options, namespace=root.namespace)
    name = NameArgument(root.name, is_set=False)
    submit_change(ChangeOptions(name, in_namespace, timeout, no_wait, yes=True, charts_dir=None), check_source)


async def _read_objects(path: str, namespace: str) -> list[Obj]:
    render_options = options.RenderOptions()
    async with open_sources(render_options) as sources:
        pipeline = RenderPipeline(sources, render_options.limits)
        return await pipeline.read_paths([path], assumed_capabilities(None, ()), Masker(), namespace=namespace)
