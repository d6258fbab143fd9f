"""Parses OCI manifests and indexes."""

from dataclasses import dataclass, field
from typing import Any

from trimtab.sources.errors import invalid_content
from trimtab.sources.oci.registry import DIGEST

# Helm wrote the second before 3.7, and still reads it.
_CHART_TYPES = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_MAX_LAYERS = 1000


@dataclass(frozen=True)
class Layer:
    """A layer as its manifest describes it."""

    digest: str
    size: int
    media_type: str
    title: str
    is_directory: bool
    annotations: dict[str, str] = field(compare=False)

    @property
    def is_tarball(self) -> bool:
        """Whether it is to be unpacked. oras calls every file a tar layer, so where there is a name, that decides."""
        if self.title:
            return self.is_directory or self.title.endswith((".tar", ".tar.gz", ".tgz")) or "gzip" in self.media_type
        return "tar" in self.media_type

    @property
    def is_chart(self) -> bool:
        return self.media_type in _CHART_TYPES

    @property
    def holds_files(self) -> bool:
        return self.is_tarball or bool(self.title)


def manifests_in(index: dict[str, Any], subject: str) -> list[str]:
    """The digests of the manifests that an index lists."""
    try:
        return [_digest_of(described) for described in index["manifests"]]
    except (KeyError, TypeError, ValueError):
        raise invalid_content(subject, "its index lists no valid manifests with sha256 digests") from None


def layers_in(manifest: dict[str, Any], subject: str) -> list[Layer]:
    """The layers that a manifest lists."""
    try:
        layers = [_parse_layer(described) for described in manifest["layers"]]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise invalid_content(subject, "its manifest lists no valid layers with sha256 digests") from None
    if len(layers) > _MAX_LAYERS:
        raise invalid_content(subject, f"has more than {_MAX_LAYERS:,} layers, which is the limit")
    return layers


def _digest_of(described: dict[str, Any]) -> str:
    if not DIGEST.fullmatch(described["digest"]):
        raise ValueError
    return str(described["digest"])


def _parse_layer(described: dict[str, Any]) -> Layer:
    digest = _digest_of(described)
    annotations = {key: str(value) for key, value in (described.get("annotations") or {}).items()}
    return Layer(
        digest,
        int(described["size"]),
        str(described["mediaType"]),
        annotations.get("org.opencontainers.image.title", ""),
        annotations.get("io.deis.oras.content.unpack") == "true",
        annotations,
    )
