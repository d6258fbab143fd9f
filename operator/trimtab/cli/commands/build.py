"""`trimtab build`."""

from collections.abc import Sequence
from functools import partial

import click

from trimtab.cli import event_loop, options, param_types
from trimtab.cli.render_setup import assumed_capabilities, open_builder
from trimtab.cli.views import terminal
from trimtab.commands.diff.masking import is_secret, mask_object
from trimtab.commands.offline.builder import BuildResult, ObjectGroup
from trimtab.model import kinds, names
from trimtab.model.encoding.yaml_writer import dump
from trimtab.model.identity import GroupKind, Obj, annotations_of
from trimtab.model.masking import MASK
from trimtab.render.decryption.ciphertext import ENCODED_MASK


@click.command("build")
@options.paths
@click.option(
    "-n",
    "--namespace",
    type=param_types.NAMESPACE,
    default="default",
    help="The namespace for objects that name none. The default is `default`.",
)
@click.option("--show-secrets", is_flag=True, help="Print the values of Secrets instead of ***.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["json", "yaml"]),
    help="Print YAML documents, which is the default, or one JSON List.",
)
@click.option(
    "--allow-missing",
    is_flag=True,
    help="If a ConfigMap, a Secret or a lookup is missing, print a warning and skip the Instances that need it.",
)
@options.offline_cluster
@options.rendering
def command(
    paths: Sequence[str],
    namespace: str,
    show_secrets: bool,
    output: str | None,
    allow_missing: bool,
    kube_version: str | None,
    api_versions: Sequence[str],
    render_options: options.RenderOptions,
) -> None:
    """Print the objects that your files render to. It needs no cluster.

    PATH is a file, a directory, or - for standard input. Each Instance in it is rendered, and so are the Instances that
    it creates. If an Instance reads a ConfigMap, a Secret or another object, that object has to be in your files or
    among the rendered objects.
    """

    async def render() -> BuildResult:
        cluster = assumed_capabilities(kube_version, api_versions)
        async with open_builder(
            render_options, cluster, namespace, terminal.warn, {}, allow_missing=allow_missing
        ) as builder:
            return await builder.build(paths)

    with terminal.spinner("Rendering"):
        build = event_loop.run(render())
    show = _revealed_objects if show_secrets else partial(_masked_objects, build=build)
    shown = [(group.owner, show(group)) for group in build.groups]
    shown = [(owner, [obj for obj in objects if _is_applied(obj)]) for owner, objects in shown]
    if output == "json":
        items = [obj for _, objects in shown for obj in objects]
        terminal.show_data({"apiVersion": "v1", "kind": "List", "items": items}, output)
        return
    for owner, objects in shown:
        heading = f"# {terminal.text(owner)}\n" if owner else ""
        click.echo((heading + "".join(f"---\n{dump(obj)}" for obj in objects)).encode(), nl=False)


def _is_applied(obj: Obj) -> bool:
    return annotations_of(obj).get(names.APPLY, "").strip().lower() != "never"


def _revealed_objects(group: ObjectGroup) -> list[Obj]:
    """The group's objects with their secrets. An entry that had no key is the bare mask, which no server stores."""

    def reveal(obj: Obj) -> Obj:
        if not (is_secret(obj) and obj.get("data")):
            return obj
        return obj | {"data": {key: MASK if value == ENCODED_MASK else value for key, value in obj["data"].items()}}

    return [*map(reveal, group.objects)]


def _masked_objects(group: ObjectGroup, build: BuildResult) -> list[Obj]:
    """The group's objects without the secrets that they may hold.

    A Secret's `user: postgres` must not garble every image of that name. But an Instance hands values to Secrets.
    """
    own = build.secrets.only_decrypted()
    own.merge(group.secrets_read)
    return [mask_object(obj, build.secrets if GroupKind.of(obj) == kinds.INSTANCE else own) for obj in group.objects]
