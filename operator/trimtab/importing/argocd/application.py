"""Turns the spec of an Application into an Instance's."""

import re

from trimtab.importing.argocd.secrets import ArgoSecrets
from trimtab.importing.argocd.sources import ApplicationSources
from trimtab.importing.converter import Converter
from trimtab.importing.fields import Fields, present
from trimtab.importing.instances import escape_expressions, new_object, read_metadata
from trimtab.importing.repository.document import listed
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

THIS_CLUSTER = ("https://kubernetes.default.svc", "https://kubernetes.default.svc:443", "in-cluster")
FINALIZER = "resources-finalizer.argocd.argoproj.io"
_SYNC_OPTIONS: dict[str, Obj] = {
    "CreateNamespace=true": {"createNamespace": True},
    "Force=true": {"force": True},
    "Delete=false": {"deletionPolicy": "Orphan"},
    "Prune=false": {"prunePolicy": "Never"},
}
_ALWAYS_SO = (
    "ServerSideApply=true",
    "ApplyOutOfSyncOnly=true",
    "PruneLast=true",
    "RespectIgnoreDifferences=true",
    "FailOnSharedResource=true",
    "SkipDryRunOnMissingResource=true",
    "Validate=true",
    "Prune=true",
)
_OTHER_CONTROLLERS = ("argocd-image-updater.argoproj.io/", "notifications.argoproj.io/")
_ARGO_CD_NAMES = ("argocd", "argo-cd")


def convert_application(converter: Converter, secrets: ArgoSecrets, obj: Fields, clusters: dict[str, str]) -> Obj:
    """The Instance. `clusters` gives the Secret for some texts of `destination`, or none for this cluster."""
    metadata, spec = read_metadata(obj), obj.sub("spec")
    if any(key.startswith(_OTHER_CONTROLLERS) for key in metadata.get("annotations", {})):
        obj.skip("metadata", "has annotations for Argo CD's notifications or image updater, which Trimtab ignores")
    destination = spec.sub("destination")
    namespace = destination.text("namespace")
    if spec.data.get("sources"):
        spec.needless("sources wins", "source")
    sources = spec.each("sources") or [spec.sub("source")]
    references = {each.text("ref"): each for each in sources if each.text("ref")}
    reader = ApplicationSources(converter, secrets, references)
    rendered = [
        reader.read(each) for each in sources if not each.text("ref") or each.text("path") or each.text("chart")
    ]
    if not rendered:
        raise spec.refuse("sources", "has nothing to render")
    if any(map(_installs_argo_cd, rendered)) or metadata["name"] in _ARGO_CD_NAMES:
        obj.skip("metadata", "seems to install Argo CD itself, which would then start again. Remove it before you push")
    project = spec.text("project", "default")
    if projects := converter.named("AppProject", project):
        is_limited = not all(_allows_everything(each.value) for each in projects)
    else:
        is_limited = project != "default"
    if is_limited:
        spec.skip("project", "limits the Application. Give the Instance a serviceAccountName with those rights")
    spec.needless("it is only shown in Argo CD's page", "info")
    shared = present(targetNamespace=namespace) | {"dialect": "ArgoCD"} | _cluster(secrets, destination, clusters)
    shared |= present(ignore=_ignore_rules(spec), historyLimit=spec.take("revisionHistoryLimit"))
    cascades = any(str(each).startswith(FINALIZER) for each in listed(nested_get(obj.data, "metadata", "finalizers")))
    deletion = {} if cascades else {"deletionPolicy": "Orphan"}
    shared |= deletion | _sync_policy(spec.sub("syncPolicy")) | {"takeover": True}
    specs = [escape_expressions(each) | shared for each in rendered]
    if len(specs) == 1:
        return new_object("Instance", metadata, specs[0])
    # An Instance has one source, so the Application becomes the parent of one for each.
    spec.needless("each source is a nested Instance", "sources")
    children = [
        new_object("Instance", {"name": f"{metadata['name']}-{number}"}, {"releaseName": metadata["name"]} | each)
        for number, each in enumerate(specs, 1)
    ]
    return new_object("Instance", metadata, {"resources": children} | deletion)


def _installs_argo_cd(spec: Obj) -> bool:
    return nested_get(spec, "chart", "name") in _ARGO_CD_NAMES


def _allows_everything(project: Obj) -> bool:
    spec = nested_get(project, "spec")
    return (
        "*" in listed(nested_get(spec, "sourceRepos"))
        and any(
            nested_get(each, "namespace") == "*" and "*" in (nested_get(each, "server"), nested_get(each, "name"))
            for each in listed(nested_get(spec, "destinations"))
        )
        and {"group": "*", "kind": "*"} in listed(nested_get(spec, "clusterResourceWhitelist"))
        and "!" not in str([spec["sourceRepos"], spec["destinations"]])
        and not any(spec.get(key) for key in ("clusterResourceBlacklist", "namespaceResourceBlacklist", "syncWindows"))
        and spec.get("namespaceResourceWhitelist") in (None, [{"group": "*", "kind": "*"}])
        and not spec.get("signatureKeys")
    )


def _cluster(secrets: ArgoSecrets, destination: Fields, clusters: dict[str, str]) -> Obj:
    key = "server" if destination.text("server") else "name"
    destination.needless("server names the cluster", *(["name"] if key == "server" else []))
    given = destination.text(key)
    if not given:
        raise destination.refuse("", "names no cluster")
    if given.rstrip("/") in THIS_CLUSTER or clusters.get(given) == "":
        return {}
    if not (secret := clusters.get(given) or secrets.cluster(key, given)):
        secret = re.sub(r"[^a-z0-9]+", "-", given.lower().removeprefix("https://")).strip("-")
        destination.skip(key, "is another cluster. Check that cluster.secretRef names Argo CD's Secret for it")
    return {"cluster": {"secretRef": {"name": secret}}}


def _sync_policy(policy: Fields) -> Obj:
    result: Obj = {}
    automated = policy.sub("automated")
    prunes, repairs = automated.take("prune"), automated.take("selfHeal")
    if "automated" not in policy or automated.take("enabled") is False:
        result |= {"approval": "Manual", "driftPolicy": "Report"}
    else:
        result |= present(prunePolicy=not prunes and "Never", driftPolicy=not repairs and "Report")
        result |= present(prunePolicy=automated.take("allowEmpty") and prunes and "Always")
    policy.needless("a failure is tried again, with back-off", "retry")
    for option in map(str, policy.items("syncOptions")):
        if option in _SYNC_OPTIONS:
            result |= _SYNC_OPTIONS[option]
        elif option in _ALWAYS_SO or option.endswith("=false") or option.startswith("PrunePropagationPolicy=f"):
            policy.needless("some options say what Trimtab does anyway", "syncOptions")
        else:
            policy.skip("syncOptions", f"has {option}, which has no equivalent")
    return result


def _ignore_rules(spec: Fields) -> list[Obj]:
    rules = []
    for entry in spec.each("ignoreDifferences"):
        target = {"group": entry.text("group")} | entry.copy("kind", "name", "namespace")
        target = {key: value for key, value in target.items() if value != "*"}
        paths = list(entry.items("jsonPointers"))
        for expression in map(str, entry.items("jqPathExpressions")):
            if re.fullmatch(r"(\.\w+)+", expression):
                paths.append(expression.replace(".", "/"))
            else:
                entry.skip("jqPathExpressions", f"has {expression}. Write it as JSON pointers in ignore")
        rules += [present(target=target, paths=paths)] if paths else []
    return rules
