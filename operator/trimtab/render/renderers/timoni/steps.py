"""Turns the apply steps of a Timoni module into objects with Trimtab's annotations."""

from trimtab.model import names
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get
from trimtab.render.budget import RenderBudget
from trimtab.render.manifest import Manifest, render_failure

_ACTIONS = {
    ("action.timoni.sh/force", "enabled"): (names.FORCE, "enabled"),
    ("action.timoni.sh/one-off", "enabled"): (names.APPLY, "if-not-present"),
    ("action.timoni.sh/prune", "disabled"): (names.PRUNE, "disabled"),
    ("action.timoni.sh/wait", "disabled"): (names.WAIT, "disabled"),
}


def manifests_of_steps(budget: RenderBudget, steps: object, file: str) -> list[Manifest]:
    """The objects of `timoni.apply`. Each step is a wave, counted from 0."""
    if not isinstance(steps, dict) or not all(isinstance(each, list) for each in steps.values()):
        raise render_failure(file, "timoni.apply must map the name of each step to a list of objects")
    manifests: list[Manifest] = []
    for wave, (step, documents) in enumerate(steps.items()):
        for index, document in enumerate(documents):
            if document is not None:
                for manifest in budget.collect_objects(document, f"{file} apply.{step}[{index}]"):
                    _annotate(manifest.obj, wave)
                    manifests.append(manifest)
    return manifests


def _annotate(obj: Obj, wave: int) -> None:
    """Give the object its wave, and Trimtab's annotations for Timoni's actions.

    Timoni takes an action from a label too. An annotation of Trimtab's that the module wrote itself wins.
    """
    added = {names.WAVE: str(wave)} if wave else {}
    for (action, value), (name, own_value) in _ACTIONS.items():
        if any(str(nested_get(obj, "metadata", field, action)).lower() == value for field in ("annotations", "labels")):
            added[name] = own_value
    metadata = obj.get("metadata")
    if added and isinstance(metadata, dict) and isinstance(annotations := metadata.get("annotations") or {}, dict):
        metadata["annotations"] = added | annotations
