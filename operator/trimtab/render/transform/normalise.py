"""Brings rendered objects into the one form in which they are stored, compared and applied. No I/O."""

from collections.abc import Callable, Sequence

from trimtab.model import kinds
from trimtab.model.api.spec import Dialect
from trimtab.model.encoding.digest import canonical_json
from trimtab.model.hooks import hook_events
from trimtab.model.identity import GroupKind, Ref
from trimtab.model.reader import Capabilities
from trimtab.model.unstructured import nested_get
from trimtab.render.manifest import Manifest, map_collecting_failures, render_failure
from trimtab.render.transform.dialects import apply_dialect
from trimtab.render.transform.sanitise import sanitise
from trimtab.render.validation import validate_identity, validate_manifest, validate_named


def assign_namespaces(manifests: Sequence[Manifest], cluster: Capabilities, namespace: str) -> list[Manifest]:
    """The first half of `normalise`, after which a patch's target can be told. Changes the objects in place."""
    manifests = list(manifests)
    map_collecting_failures(manifests, validate_identity)
    declared = _declared_scopes(manifests)
    for obj, _ in manifests:
        kind, metadata = GroupKind.of(obj), obj["metadata"]
        if kind in cluster.driver_kinds:
            continue
        if declared.get(kind, cluster.namespaced.get(kind, True)):
            metadata["namespace"] = metadata.get("namespace") or namespace
        else:
            metadata.pop("namespace", None)
    return manifests


def normalise(
    manifests: Sequence[Manifest],
    cluster: Capabilities,
    namespace: str,
    warn: Callable[[str], None],
    dialect: Dialect = "Trimtab",
) -> list[Manifest]:
    """Validate the objects and bring them into the normal form, in place and in their order."""
    map_collecting_failures(manifests, validate_manifest)
    manifests = assign_namespaces(manifests, cluster, namespace)
    apply_dialect(manifests, dialect, warn)
    map_collecting_failures(manifests, validate_named)
    for obj, _ in manifests:
        if GroupKind.of(obj) not in cluster.driver_kinds:
            for warning in sanitise(obj):
                warn(f"{Ref.of(obj)}: {warning}")
    return _drop_duplicates(manifests)


def _declared_scopes(manifests: Sequence[Manifest]) -> dict[GroupKind, bool]:
    specs = [each.obj.get("spec") for each in manifests if GroupKind.of(each.obj) == kinds.CRD]
    return {
        GroupKind(str(nested_get(spec, "group")), str(nested_get(spec, "names", "kind"))): nested_get(spec, "scope")
        != "Cluster"
        for spec in specs
    }


def _drop_duplicates(manifests: Sequence[Manifest]) -> list[Manifest]:
    """The manifests without exact copies. A hook exists only around its events, so at other times its name is free."""
    first: dict[tuple[Ref, str], Manifest] = {}

    def is_first(manifest: Manifest) -> bool:
        ref = Ref.of(manifest.obj)
        for event in sorted(hook_events(manifest.obj)) or [""]:
            earlier = first.setdefault((ref, event), manifest)
            if earlier is manifest:
                continue
            if canonical_json(earlier.obj) == canonical_json(manifest.obj):
                return False
            raise render_failure(
                ref, f"is declared twice with different content: in {earlier.location} and in {manifest.location}"
            )
        return True

    return [each for each, keep in zip(manifests, map_collecting_failures(manifests, is_first), strict=True) if keep]
