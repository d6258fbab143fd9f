"""Downloads and unpacks layers: the chart that `helm push` made, or the tarballs of `flux push` and `oras push`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trimtab.model.limits import MIB, Limits
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.errors import invalid_content, list_some
from trimtab.sources.oci.manifests import Layer, layers_in, manifests_in
from trimtab.sources.oci.registry import RegistryClient
from trimtab.sources.remote.transfer import download_too_large
from trimtab.sources.unpacked import archive
from trimtab.sources.unpacked.integrity import DirectoryContents

_MAX_MANIFESTS = 64


@dataclass(frozen=True)
class OciPull:
    """Turns one manifest into files."""

    registry: RegistryClient
    digest: str
    limits: Limits
    subject: str

    async def chart(self, into: Path, work_dir: Path) -> DirectoryContents:
        """Unpack the first chart layer."""
        lacking = "is no Helm chart. Its layers: {}. An artifact goes in spec.oci."
        charts = await self._layers(lambda layer: layer.is_chart, "chart.digest", lacking)
        await self._download(charts[:1], work_dir)
        return await run_in_thread(
            archive.unpack_chart, work_dir / charts[0].digest, into, self.limits, subject=self.subject
        )

    async def artifact(self, into: Path, work_dir: Path) -> DirectoryContents:
        """Unpack every layer into one directory, as with `oras pull`."""
        wanted = await self._layers(lambda layer: layer.holds_files, "oci.ref", "holds no tarball. Its layers: {}.")
        await self._download(wanted, work_dir)
        return await run_in_thread(self._unpack, wanted, into, work_dir)

    def _unpack(self, layers: list[Layer], into: Path, work_dir: Path) -> DirectoryContents:
        tree = archive.DirectoryWriter(into, self.limits, self.subject)
        for layer in layers:
            if layer.is_tarball:
                tree.add_archive(work_dir / layer.digest)
            else:
                tree.add_file(layer.title, work_dir / layer.digest)
        return tree.finish()

    async def _download(self, layers: list[Layer], work_dir: Path) -> None:
        if sum(layer.size for layer in layers) > self.limits.download_mib * MIB:
            raise download_too_large(self.subject, self.limits)
        for layer in layers:
            await self.registry.blob(layer.digest, work_dir / layer.digest)
            if (work_dir / layer.digest).stat().st_size != layer.size:
                raise invalid_content(
                    self.subject, f"the layer {layer.digest} is not of the size that the manifest gives"
                )

    async def _layers(self, is_wanted: Callable[[Layer], bool], field: str, lacking: str) -> list[Layer]:
        """The wanted layers of the manifest. Of an index's manifests, all that have any must have the same."""
        manifests = await self._manifests()
        choices = {tuple(filter(is_wanted, layers)): digest for digest, layers in manifests.items()}
        choices.pop((), None)
        if not choices:
            types = list_some([layer.media_type for layers in manifests.values() for layer in layers])
            raise invalid_content(self.subject, lacking.format(types))
        if len(choices) > 1:
            offered = list_some(list(choices.values()))
            raise invalid_content(
                self.subject, f"is an index of manifests that differ. Set {field} to one of: {offered}."
            )
        return list(next(iter(choices)))

    async def _manifests(self) -> dict[str, list[Layer]]:
        """The layers of the manifest, or of each manifest below an index, by digest."""
        found, digests = {}, [self.digest]
        for digest in digests:
            manifest = await self.registry.manifest(digest)
            if "manifests" in manifest:
                digests += [each for each in manifests_in(manifest, self.subject) if each not in digests]
            else:
                found[digest] = layers_in(manifest, self.subject)
            if len(digests) > _MAX_MANIFESTS:
                raise invalid_content(
                    self.subject, f"is an index of more than {_MAX_MANIFESTS} manifests, which is the limit"
                )
        return found
