"""Takes out of one object what server-side apply would refuse, or what a controller would fight over for ever."""

import base64
from collections.abc import Callable, Iterator
from typing import Any

from trimtab.model import kinds, names
from trimtab.model.encoding.digest import canonical_json
from trimtab.model.identity import GroupKind, Obj
from trimtab.model.unstructured import mappings_in, nested_get

_SERVER_SET = (
    *("uid", "resourceVersion", "creationTimestamp", "managedFields", "generation", "selfLink"),
    *("deletionTimestamp", "deletionGracePeriodSeconds"),
)
_POD_SPECS = (
    ("spec",),
    ("template", "spec"),
    ("spec", "template", "spec"),
    ("spec", "jobTemplate", "spec", "template", "spec"),
)
_SCHEMA_DATA = ("default", "enum", "example")


def sanitise(obj: Obj) -> list[str]:
    """Clean the object in place, and return warnings."""
    kind = GroupKind.of(obj)
    obj.pop("status", None)
    _sanitise_metadata(obj["metadata"])
    repeated = _keep_last(obj["metadata"], "finalizers", lambda each: each)
    warnings = [f"lists the finalizer {each} twice; one is kept" for each in repeated]
    if kinds.is_custom(kind.group):
        return warnings
    drop_nulls(obj, _SCHEMA_DATA if kind == kinds.CRD else ())
    if rule := _BY_KIND.get(kind.kind):
        rule(obj)
    return [*warnings, *_drop_duplicates(obj)]


def _sanitise_metadata(metadata: Obj) -> None:
    drop_nulls(metadata)
    for field in _SERVER_SET:
        metadata.pop(field, None)
    for label in names.TRACKING_LABELS:
        metadata.get("labels", {}).pop(label, None)
    for field in ("labels", "annotations", "name", "generateName"):
        if not metadata.get(field):
            metadata.pop(field, None)


def drop_nulls(value: Any, kept: tuple[str, ...] = (), *, names_fields: bool = False) -> None:
    """Remove nulls in place, except below the keys in `kept`, unless those are the names of a schema's properties."""
    if isinstance(value, list):
        value[:] = [item for item in value if item is not None]
        for item in value:
            drop_nulls(item, kept)
    elif isinstance(value, dict):
        for key, item in list(value.items()):
            if key in kept and not names_fields:
                continue
            if item is None:
                del value[key]
            elif not isinstance(item, str):
                drop_nulls(item, kept, names_fields=key == "properties" and not names_fields)


def _drop_duplicates(obj: Obj) -> Iterator[str]:
    for path in _POD_SPECS:
        for field in ("initContainers", "containers"):
            for container in mappings_in(nested_get(obj, *path, field)):
                subject = f"container {container.get('name')}"
                for variable in _keep_last(container, "env", lambda each: nested_get(each, "name")):
                    yield f"{subject} sets the variable {nested_get(variable, 'name')} twice; the last one is kept"
                for port in _keep_last(container, "ports", lambda each: each):
                    yield f"{subject} lists the port {nested_get(port, 'containerPort')} twice; one is kept"
    if obj["kind"] == "Service":
        for port in _keep_last(obj.get("spec"), "ports", lambda each: each):
            yield f"lists the port {nested_get(port, 'port')} twice; one is kept"


def _keep_last(parent: Any, field: str, identity: Callable[[Any], object]) -> list[Any]:
    """Keep the last of the list's items with each identity, and return those that were dropped."""
    items = nested_get(parent, field)
    if not isinstance(items, list):
        return []
    kept = set({canonical_json(identity(item)): index for index, item in enumerate(items)}.values())
    parent[field] = [item for index, item in enumerate(items) if index in kept]
    return [item for index, item in enumerate(items) if index not in kept]


def _secret(obj: Obj) -> None:
    """Turn `stringData` into `data`. The server would keep a key for ever that was once written there."""
    if texts := obj.pop("stringData", None):
        encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        obj["data"] = obj.get("data", {}) | encoded


def _cluster_role(obj: Obj) -> None:
    if obj.get("aggregationRule") and obj.get("rules") == []:
        del obj["rules"]


def _network_policy(obj: Obj) -> None:
    for field in ("ingress", "egress"):
        if nested_get(obj, "spec", field) == []:
            del obj["spec"][field]


def _webhooks(obj: Obj) -> None:
    for webhook in mappings_in(obj.get("webhooks")):
        _drop_placeholder_ca_bundle(webhook.get("clientConfig"))


def _drop_placeholder_ca_bundle(parent: Any) -> None:
    """Remove a `caBundle` without a certificate, which is there for an injector to fill in."""
    bundle = nested_get(parent, "caBundle")
    if not isinstance(bundle, str) or "-----BEGIN" in bundle:
        return
    try:
        placeholder = b"-----BEGIN" not in base64.b64decode(bundle + "==")
    except ValueError:
        placeholder = True
    if placeholder:
        del parent["caBundle"]


_BY_KIND: dict[str, Callable[[Obj], None]] = {
    "Secret": _secret,
    "ClusterRole": _cluster_role,
    "NetworkPolicy": _network_policy,
    "MutatingWebhookConfiguration": _webhooks,
    "ValidatingWebhookConfiguration": _webhooks,
    "APIService": lambda obj: _drop_placeholder_ca_bundle(obj.get("spec")),
    "CustomResourceDefinition": lambda obj: _drop_placeholder_ca_bundle(
        nested_get(obj, "spec", "conversion", "webhook", "clientConfig")
    ),
}
