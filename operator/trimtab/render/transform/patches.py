"""Applies `spec.patches` in order. Trimtab picks each patch's objects, and the real Kustomize changes them."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from glob import escape

from trimtab.model.api.spec import ObjectSelector, Patch
from trimtab.model.derived.object_selector import matches_object
from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.encoding.yaml_writer import dump
from trimtab.model.identity import Obj, Ref, group_of
from trimtab.model.unstructured import nested_get
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import Manifest, map_collecting_failures, render_failure
from trimtab.render.process.runner import ProgramRunner
from trimtab.render.renderers.kustomize import program as kustomize
from trimtab.render.transform.sanitise import drop_nulls
from trimtab.render.validation import validate_identity

# Kustomize takes no object without a name, so a hook's generateName with this suffix stands in.
_UNNAMED = "trimtab-unnamed"
# Its time grows with the square of the number of objects.
_BATCH = 100


async def apply_patches(
    runner: ProgramRunner, budget: RenderBudget, manifests: list[Manifest], patches: Sequence[Patch]
) -> list[Manifest]:
    parts = map_collecting_failures(enumerate(patches), lambda each: _split_patch(each[1], f"spec.patches[{each[0]}]"))
    for subject, target, text in (part for each in parts for part in each):
        batches = await asyncio.to_thread(_batches, target, manifests)
        if not batches:
            budget.warn(f"{subject} matches no object")
        results: dict[int, list[Manifest]] = {}
        for batch in batches:
            patched = await _patch(runner, budget, [manifests[index] for index in batch], text, subject)
            results |= zip(batch, patched, strict=True)
        manifests = [after for index, before in enumerate(manifests) for after in results.get(index, [before])]
    return manifests


async def override_namespace(
    runner: ProgramRunner, budget: RenderBudget, manifests: list[Manifest], namespace: str
) -> list[Manifest]:
    """Move the objects to this namespace by Kustomize's `namespace`, which also follows references to them."""
    subject = "spec.targetNamespace"
    objects = await asyncio.to_thread(map_collecting_failures, manifests, _for_kustomize)
    moved = await kustomize.transform(runner, budget, objects, {"namespace": namespace}, subject) if objects else []
    return await _restored(manifests, moved, subject)


def _split_patch(patch: Patch, subject: str) -> list[tuple[str, ObjectSelector, str]]:
    """The patch's documents, each with its subject and its target.

    Without a target, each document is a strategic merge that names its own object.
    """
    documents = load_documents(patch.patch, f"{subject}.patch")
    if not documents or not all(isinstance(each, dict | list) for each in documents):
        raise render_failure(subject, "patch must be YAML text: an object to merge, or a list of JSON patch operations")
    if patch.target is None:
        return [(subject, _selector_from_patch(each, subject), dump(each)) for each in documents]
    return [(subject, patch.target, dump(_with_placeholder_identity(each))) for each in documents]


def _selector_from_patch(document: object, subject: str) -> ObjectSelector:
    api_version, kind, name = (
        nested_get(document, "apiVersion"),
        nested_get(document, "kind"),
        nested_get(document, "metadata", "name"),
    )
    if not kind or not name:
        raise render_failure(subject, "needs a target, unless it is a strategic merge with kind and metadata.name")
    namespace = nested_get(document, "metadata", "namespace")
    return ObjectSelector(
        group=group_of(str(api_version)) if api_version else None,
        kind=str(kind),
        name=escape(str(name)),
        namespace=str(namespace) if namespace else None,
    )


def _with_placeholder_identity(document: Obj | list[object]) -> object:
    """The strategic merge with a kind and a name, which Kustomize wants even where it uses neither."""
    if not isinstance(document, dict) or not isinstance(metadata := document.get("metadata", {}), dict):
        return document
    return {"kind": "Any"} | document | {"metadata": {"name": "any"} | metadata}


def _is_target(target: ObjectSelector, obj: Obj) -> bool:
    labels = nested_get(obj, "metadata", "labels")
    texts = {key: value for key, value in labels.items() if isinstance(value, str)} if isinstance(labels, dict) else {}
    return matches_object(target, Ref.of(obj), texts)


def _batches(target: ObjectSelector, manifests: list[Manifest]) -> list[list[int]]:
    """The indices of the targets. Kustomize refuses two objects of one name, which hooks may be, in one run."""
    seen: Counter[Ref] = Counter()
    rounds = defaultdict(list)
    for index, (obj, _) in enumerate(manifests):
        if _is_target(target, obj):
            ref = Ref.of(obj)
            seen[ref] += 1
            rounds[seen[ref]].append(index)
    return [each[start : start + _BATCH] for each in rounds.values() for start in range(0, len(each), _BATCH)]


async def _patch(
    runner: ProgramRunner, budget: RenderBudget, batch: list[Manifest], text: str, subject: str
) -> list[list[Manifest]]:
    """What becomes of each: one object, or none."""
    objects = await asyncio.to_thread(map_collecting_failures, batch, _for_kustomize)
    patched = await kustomize.patch(runner, budget, objects, text, subject)
    return [[each] for each in await _restored(batch, patched, subject)] if patched else [[] for _ in batch]


async def _restored(batch: list[Manifest], patched: list[Obj], subject: str) -> list[Manifest]:
    """Kustomize's output as manifests, each with the location of the one that it was made from."""
    if len(patched) != len(batch):
        raise render_failure(
            subject, "Kustomize drops some of its objects, as it does those that are marked as local-config"
        )
    await asyncio.to_thread(map_collecting_failures, patched, lambda obj: _from_kustomize(obj, subject))
    return [before._replace(obj=obj) for obj, before in zip(patched, batch, strict=True)]


def _for_kustomize(manifest: Manifest) -> Obj:
    metadata = manifest.obj["metadata"]
    drop_nulls(metadata)  # It would turn a null annotation into text.
    metadata["name"] = metadata.get("name") or metadata["generateName"] + _UNNAMED
    return manifest.obj


def _from_kustomize(obj: Obj, subject: str) -> None:
    if str(nested_get(obj, "metadata", "name")).endswith(_UNNAMED):
        del obj["metadata"]["name"]
    validate_identity(Manifest(obj, subject))
