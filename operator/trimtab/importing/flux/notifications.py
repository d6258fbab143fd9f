"""Turns an Alert with its Provider into a Notifier, and a Receiver into a label on its Secret."""

from urllib.parse import urlsplit

from trimtab.importing.fields import Fields, present
from trimtab.importing.flux.index import FluxIndex
from trimtab.importing.flux.sources import SourceReader
from trimtab.importing.repository.document import RepositoryDocument, listed, name_of, type_of
from trimtab.model.identity import Obj
from trimtab.model.names import label_value
from trimtab.model.unstructured import nested_get

_GIT_HOSTS = {"github": ("GitHub", "/api/v3"), "gitlab": ("GitLab", "/api/v4"), "gitea": ("Gitea", "/api/v1")}
_CHATS = ("slack", "discord", "msteams", "rocket", "googlechat", "telegram", "matrix", "lark", "webex", "zulip")
_CHATS_AND_PAGERS = (*_CHATS, "pagerduty", "opsgenie")
_WORKLOADS = ("Kustomization", "HelmRelease")
_RECEIVERS = ("github", "gitlab", "bitbucket", "harbor")


def notifier_spec(sources: SourceReader, spec: Fields, name: str) -> Obj:
    if spec.take("suspend"):
        raise spec.refuse("suspend", "is set, and a Notifier cannot be suspended")
    result = _channel(sources.open(spec.sub("providerRef"), "Provider"))
    if spec.text("eventSeverity", "info") == "error":
        result["events"] = ["Failed"]
    selectors = []
    for source in spec.each("eventSources"):
        kind, labels, namespace = source.text("kind"), source.mapping("matchLabels"), source.text("namespace")
        if namespace and namespace not in (sources.index.namespaces(spec.document) or {namespace}):
            source.skip("namespace", "is covered only as far as its Instances are nested under this namespace's")
        if source.text("name") != "*" and kind in _WORKLOADS:
            selectors.append(_alert_label(name))
        elif kind in _WORKLOADS:
            selectors.append(labels)
        else:
            source.needless("an Instance reports the failures of its source", "kind")
    if selectors and all(selectors):
        if any(each != selectors[0] for each in selectors):
            spec.skip("eventSources", "has several selectors, and a Notifier has one. It covers the whole namespace")
        else:
            result["selector"] = {"matchLabels": selectors[0]}
    return result


def alert_labels(index: FluxIndex, document: RepositoryDocument) -> Obj:
    """The labels by which Notifiers select an object that their Alerts named."""
    labels: Obj = {}
    for alert in index.of_kind("Alert"):
        named = [
            (nested_get(each, "kind"), nested_get(each, "name"))
            for each in listed(nested_get(alert.value, "spec", "eventSources"))
        ]
        if (type_of(document.value)[1], name_of(document.value)) in named:
            labels |= _alert_label(name_of(alert.value))
    return labels


def receiver_secret(spec: Fields) -> str:
    """The name of a Receiver's Secret, which is all that is left of it."""
    if spec.text("type") not in _RECEIVERS:
        spec.skip("type", "is not told apart. Have it send the token as a bearer token, and the repository's url")
    spec.needless("whatever follows the repository checks it", "events", "resources", "interval")
    if not (name := spec.sub("secretRef").text("name")):
        raise spec.refuse("secretRef", "is missing")
    return name


def _alert_label(alert: str) -> Obj:
    return {f"notify/{label_value(alert)}": "true"}


def _channel(provider: Fields) -> Obj:
    type_, secret = provider.text("type"), provider.sub("secretRef").text("name")
    reference = {"secretRef": {"name": secret or name_of(provider.document.value)}}
    provider.needless("a delivery has limits of its own", "interval", "timeout")
    if type_ in _GIT_HOSTS:
        (host, suffix), address = _GIT_HOSTS[type_], provider.text("address")
        try:
            parts = urlsplit(address)
        except ValueError:
            raise provider.refuse("address", "is no URL") from None
        origin = f"{'http' if parts.scheme == 'http' else 'https'}://{parts.netloc.rpartition('@')[2]}"
        api = "https://api.github.com" if parts.hostname == "github.com" else origin + suffix
        return {"commitStatus": present(provider=host, apiUrl=parts.netloc and api) | reference}
    holder = f"the Secret {reference['secretRef']['name']}"
    if type_ in _CHATS_AND_PAGERS:
        provider.copy("address", "channel", "username")
        provider.skip("type", f"needs an Apprise URL, with the address and channel, in the key urls of {holder}")
        return {"chat": reference}
    if type_ in ("generic", "generic-hmac"):
        provider.take("address")
        provider.skip("type", f"needs the address in the key url of {holder}, and gets Trimtab's JSON")
        return {"webhook": reference}
    raise provider.refuse("type", f"is {type_}, which has no equivalent")
