"""`objects`: one input for each live object that matches."""

from trimtab.model import kinds, names
from trimtab.model.api.provider import ObjectInputs
from trimtab.model.identity import GroupKind, Obj, annotations_of, labels_of
from trimtab.model.masking import Masker
from trimtab.providers.context import ProviderContext

# Each holds a copy of the whole object, a Secret's data included, and inputs stand in a status that many may read.
_COPIES = frozenset({names.LAST_APPLIED, "kapp.k14s.io/original"})


async def find(spec: ObjectInputs, context: ProviderContext) -> list[Obj]:
    """An input for each matching object, by name.

    An object that is being deleted is left out: nothing can be created in a terminating namespace.
    """
    namespace = spec.namespace or context.namespace
    found = await context.reader.list(spec.api_version, spec.kind, namespace, str(spec.selector or ""))
    return [_input(obj) for obj in found if not obj["metadata"].get("deletionTimestamp")]


def _input(obj: Obj) -> Obj:
    annotations = {key: text for key, text in annotations_of(obj).items() if key not in _COPIES}
    return {
        "name": obj["metadata"]["name"],
        "namespace": obj["metadata"].get("namespace") or "",
        "labels": dict(labels_of(obj)),
        "annotations": _without_values(annotations, obj) if GroupKind.of(obj) == kinds.SECRET else annotations,
    }


def _without_values(annotations: dict[str, str], secret: Obj) -> dict[str, str]:
    """A Secret's annotations, with its values masked.

    Any other tool's copy holds the data as it is stored, in base64.
    """
    masker = Masker()
    masker.add(secret.get("data"))
    return {key: masker.mask(text) for key, text in annotations.items()}
