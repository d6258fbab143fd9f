"""Keeps a fault of one nested Instance or provider from failing its parent's whole render.

A stand-in with the cause takes its place in the revision. That is never applied, so the live object stays as it was.
"""

from collections.abc import Callable, Sequence

from trimtab.model import kinds, names
from trimtab.model.encoding.digest import canonical_json
from trimtab.model.errors import Failure
from trimtab.model.hooks import is_hook
from trimtab.model.identity import GroupKind, Owner, Ref
from trimtab.model.masking import Masker
from trimtab.model.unstructured import nested_get
from trimtab.render.manifest import Manifest, map_collecting_failures, render_failure
from trimtab.render.validation import validate_manifest


class ChildRefusals:
    """Runs the checks of one render, and replaces the children that fail them."""

    def __init__(self, parent: Owner, masker: Masker) -> None:
        self._parent, self._masker = parent, masker
        self._causes: dict[Ref, Failure] = {}

    def screen(self, manifests: Sequence[Manifest]) -> list[Manifest]:
        """The manifests, less the children that are malformed or declared twice. All have their names."""
        first: dict[Ref, Manifest] = {}
        for manifest in filter(self._is_child, manifests):
            try:
                validate_manifest(manifest)
                earlier = first.setdefault(Ref.of(manifest.obj), manifest)
                if not is_hook(manifest.obj) and canonical_json(earlier.obj) != canonical_json(manifest.obj):
                    raise render_failure(manifest.location, f"is declared differently in {earlier.location} too")
            except Failure as failure:
                self._causes.setdefault(Ref.of(manifest.obj), failure)
        return self._without_refused(manifests)

    def run(self, manifests: Sequence[Manifest], step: Callable[[Manifest], None]) -> list[Manifest]:
        """Take each manifest through a step, and leave out the children that fail it. Other failures are raised."""

        def attempt(manifest: Manifest) -> None:
            try:
                step(manifest)
            except Failure as failure:
                if not self._is_child(manifest) or is_hook(manifest.obj):
                    raise
                self._causes[Ref.of(manifest.obj)] = failure

        map_collecting_failures(manifests, attempt)
        return self._without_refused(manifests)

    def stand_ins(self) -> list[Manifest]:
        """One object for each child that was refused."""
        found = []
        for ref, cause in self._causes.items():
            annotations = {names.REFUSED: self._masker.mask(str(cause))}
            metadata = {"name": ref.name, "namespace": ref.namespace, "annotations": annotations}
            obj = {"apiVersion": names.API_VERSION, "kind": ref.kind, "metadata": metadata}
            found.append(Manifest(obj, cause.subject))
        return found

    def _without_refused(self, manifests: Sequence[Manifest]) -> list[Manifest]:
        return [each for each in manifests if not self._causes or Ref.of(each.obj) not in self._causes]

    def _is_child(self, manifest: Manifest) -> bool:
        """Whether it is a nested Instance or provider, which may fail alone.

        A set's files are the user's own input, and are refused as a whole.
        """
        obj = manifest.obj
        nested = GroupKind.of(obj) in (kinds.INSTANCE, kinds.INPUT_PROVIDER) and nested_get(obj, "metadata", "name")
        return bool(nested) and not self._parent.is_set and Ref.of(obj) != self._parent.ref
