"""Finds the root Instance among files, and applies it over whatever the cluster has of it."""

import base64
from collections.abc import Mapping, Sequence

from trimtab.kube.client import Client
from trimtab.kube.errors import UnknownKind
from trimtab.model import kinds, names
from trimtab.model.api.instance import Instance
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj, Owner, Ref, labels_of
from trimtab.sources.errors import list_some
from trimtab.sources.remote.credentials import Credentials
from trimtab.sync.live.namespaces import is_missing


def find_root(objects: Sequence[Obj], path: str) -> Obj:
    """The one Instance that needs no parent. Among several, it is the one with a Git URL."""
    instances = [obj for obj in objects if GroupKind.of(obj) == kinds.INSTANCE]
    with_url = [obj for obj in instances if isinstance(git := _spec_of(obj).get("git"), dict) and git.get("url")]
    match with_url or [obj for obj in instances if "git" not in _spec_of(obj)]:
        case [root]:
            Instance.parse(root)
            return root
        case []:
            cause = "holds no Instance with a source of its own. A root needs a git.url."
        case several:
            cause = f"holds several Instances: {list_some([str(Ref.of(each)) for each in several])}."
            cause += " Name a file that has only the root."
    raise Failure(Reason.INVALID_SPEC, cause, subject=path)


def credentials_secret(root: Obj, contents: Mapping[str, bytes]) -> Obj:
    """The Secret that the root's source names, with these keys. Raises Failure unless they are credentials."""
    instance = Instance.parse(root)
    source = instance.spec.git or instance.spec.oci or instance.spec.chart
    if source is None or source.secret_ref is None:
        message = "names no Secret for --secret-from-file to make. Give its source a secretRef, and commit that."
        raise Failure(Reason.INVALID_SPEC, message, subject=instance.owner)
    metadata = {"namespace": instance.owner.namespace, "name": source.secret_ref.name}
    data = {key: base64.b64encode(value).decode() for key, value in contents.items()}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
    Credentials.from_secret(secret)
    return secret


async def apply_root(client: Client, root: Obj, secret: Obj | None) -> list[Ref]:
    """Apply the root, after its Namespace and its Secret. Returns what was applied.

    It is applied under the operator's field manager, so that it also replaces what the root has written to itself.
    """
    ref = Ref.of(root)
    try:
        live = await client.get(ref, full=False)
    except UnknownKind:
        message = "the cluster has no Trimtab. Install it, or give --operator IMAGE."
        raise Failure(Reason.APPLY_FAILED, message, subject=ref) from None
    labels = labels_of(live or {})
    if (parent := Owner.from_labels(labels)) not in (None, Owner(ref.namespace, ref.name).as_in_labels):
        message = f"belongs to {parent}, so it is no root. Change it there."
        raise Failure(Reason.OWNERSHIP_CONFLICT, message, subject=ref)
    tracking = {key: labels[key] for key in names.TRACKING_LABELS if key in labels}
    objects = [*filter(None, [secret]), root | {"metadata": root["metadata"] | {"labels": labels_of(root) | tracking}}]
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ref.namespace}}
    if live is None and await is_missing(client, ref.namespace):
        objects.insert(0, namespace)
    for obj in objects:
        await client.apply(obj, full=False)
    return [Ref.of(obj) for obj in objects]


def _spec_of(obj: Obj) -> Obj:
    return spec if isinstance(spec := obj.get("spec"), dict) else {}
