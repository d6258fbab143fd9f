"""`spec.images`: changes the names, tags and digests of images, as Kustomize's `images` does."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from trimtab.model import kinds
from trimtab.model.api.spec import Image
from trimtab.model.identity import GroupKind, Obj
from trimtab.model.unstructured import mappings_in, nested_get
from trimtab.render.manifest import Manifest

_CONTAINER_LISTS = ("containers", "initContainers")
_POD_SPECS = (("spec",), ("spec", "template", "spec"), ("spec", "jobTemplate", "spec", "template", "spec"))


def set_images(manifests: Sequence[Manifest], images: Sequence[Image], warn: Callable[[str], None]) -> None:
    """Apply each entry in order, in place, and warn of each that matches nothing."""
    places = [place for obj, _ in manifests for place in _image_fields(obj)] if images else []
    for index, image in enumerate(images):
        matching = [(holder, key) for holder, key in places if _matches(holder[key], image.name)]
        if not matching:
            warn(f"spec.images[{index}]: no container has the image {image.name}")
        for holder, key in matching:
            holder[key] = _changed(holder[key], image)


def _image_fields(obj: Obj) -> Iterator[tuple[Obj, str]]:
    """Each mapping that names an image, with the key under which it does."""
    if GroupKind.of(obj) == kinds.CRD:
        return
    volumes = (each for path in _POD_SPECS for each in mappings_in(nested_get(obj, *path, "volumes")))
    places = [*((each, "image") for each in _containers(obj)), *((each.get("image"), "reference") for each in volumes)]
    yield from (
        (holder, key) for holder, key in places if isinstance(holder, dict) and isinstance(holder.get(key), str)
    )


def _containers(value: Any) -> Iterator[Obj]:
    """The containers at any depth, so that those of a custom resource count too."""
    if isinstance(value, list):
        for item in value:
            yield from _containers(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _containers(item)
            if key in _CONTAINER_LISTS:
                yield from mappings_in(item)


def _matches(reference: str, wanted: str) -> bool:
    """Whether the image is the wanted one.

    Kustomize takes a regular expression. Only `.*` counts here, since a tenant's could take any time to match.
    """
    glob = "*".join(part.replace("[", "[[]") for part in wanted.split(".*"))
    return any(fnmatchcase(each, glob) for each in (_split(reference)[0], reference.partition("@")[0], reference))


def _changed(reference: str, image: Image) -> str:
    name, tag, digest = _split(reference)
    if image.new_tag or image.digest:
        tag, digest = image.new_tag or "", image.digest or ""
    return (image.new_name or name) + (f":{tag}" if tag else "") + (f"@{digest}" if digest else "")


def _split(reference: str) -> tuple[str, str, str]:
    """The name, tag and digest. A colon before the first slash is that of a port."""
    rest, _, digest = reference.partition("@")
    name, colon, tag = rest.rpartition(":")
    return (name, tag, digest) if colon and "/" not in tag else (rest, "", digest)
