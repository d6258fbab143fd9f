"""From the options of the commands that render to the parts that do it. It imports nothing of the cluster."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from trimtab.cli.options import RenderOptions
from trimtab.commands.offline.builder import OfflineBuilder
from trimtab.commands.offline.expander import RenderCache
from trimtab.model.reader import Capabilities
from trimtab.model.runtime.programs import cache_home
from trimtab.render.decryption.keyring import DecryptionSettings, MaskedFiles
from trimtab.render.inputs.offline import offline_capabilities
from trimtab.sources.manager import SourceManager
from trimtab.sources.remote.logins import LoginSettings
from trimtab.sync.backends.scheme import Scheme


@asynccontextmanager
async def open_sources(render_options: RenderOptions, *, stored: bool = False) -> AsyncIterator[SourceManager]:
    """The command's sources. `stored` says that there are stored revisions, which an edited working copy outdates."""
    sources = SourceManager(
        cache_dir=cache_home(),
        charts_dir=render_options.charts_dir,
        limits=render_options.limits,
        working_copies=render_options.working_copies,
        track_working_copies=stored,
        logins=LoginSettings(render_options.credential_helpers, render_options.local_credentials),
    )
    try:
        yield sources
    finally:
        await sources.close()


@asynccontextmanager
async def open_builder(
    render_options: RenderOptions,
    cluster: Capabilities,
    namespace: str,
    warn: Callable[[str], None],
    renders: RenderCache,
    *,
    allow_missing: bool,
) -> AsyncIterator[OfflineBuilder]:
    """The builder of `build`, and of each side of `diff --against`."""
    async with open_sources(render_options) as sources:
        yield OfflineBuilder(
            sources,
            render_options.limits,
            cluster,
            namespace,
            warn,
            renders,
            allow_missing=allow_missing,
            programs=render_options.programs,
            decryption=decryption_settings(render_options, preview=True),
        )


def decryption_settings(render_options: RenderOptions, *, preview: bool) -> DecryptionSettings:
    """How a command decrypts. Only a `preview`, which applies nothing, may do without a key."""
    masked = MaskedFiles() if preview else None
    return DecryptionSettings(command_line=True, masked=masked, operator_keys=render_options.sops_operator_keys)


def assumed_capabilities(kube_version: str | None, api_versions: Sequence[str]) -> Capabilities:
    return replace(offline_capabilities(kube_version, api_versions), driver_kinds=Scheme.installed().kinds)
