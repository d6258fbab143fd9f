"""Turns the spec of a Kustomization or a HelmRelease into an Instance's."""

import hashlib
import re

from trimtab.importing.converter import Converter
from trimtab.importing.fields import Fields, present
from trimtab.importing.flux.sources import SourceReader
from trimtab.importing.layout import Build
from trimtab.importing.overlays.instance_patches import instance_patches, object_selectors
from trimtab.importing.repository.document import type_of
from trimtab.importing.repository.rewrite import dump_in_order
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

_RETRIES = "a failure is tried again, with back-off"
_RELEASE_NAME_LENGTH = 53


def kustomization_spec(converter: Converter, sources: SourceReader, spec: Fields, build: Build) -> Obj:
    """The spec of the Instance for a Kustomization.

    `build` is what the Kustomization renders, as far as that is in the repository.
    """
    result = sources.directory(spec.sub("sourceRef"), spec.text("path"))
    if build and all(type_of(each.obj)[1] in (*converter.absorbed_kinds, "Receiver") for each in build):
        result = {"resources": []}  # It held only sources, and others may still depend on it.
    result |= {"dialect": "Flux"} | _common(converter, spec, "Kustomization", result)
    result |= spec.copy("components", "images", "force")
    for key in ("namePrefix", "nameSuffix"):
        if spec.take(key):
            spec.skip(key, "has no equivalent. Set it in an overlay, or a second set of objects is deployed")
    spec.needless(_RETRIES, "retryInterval")
    spec.needless("the server validates every object", "validation")
    post_build = spec.sub("postBuild")
    result |= present(**post_build.copy("substitute", "substituteFrom"))
    if post_build.text("substituteStrategy") == "Always" and "substituteFrom" not in result:
        result.setdefault("substitute", {})
    result |= present(patches=instance_patches(converter, spec.each("patches"), build) + _common_metadata(spec))
    result |= present(ignore=_ignore_rules(spec))
    if "decryption" in spec:
        decryption = spec.sub("decryption")
        decryption.needless("there is only SOPS", "provider")
        result["decryption"] = decryption.copy("secretRef") or {"verifyMac": True}
        if "secretRef" not in decryption:
            decryption.skip("", "uses the controller's own keys. Run the operator with --sops-operator-keys")
    prunes, deletion = spec.take("prune", False), spec.text("deletionPolicy", "MirrorPrune")
    if not prunes:
        result["prunePolicy"] = "Never"
    if deletion == "Orphan" or (deletion == "MirrorPrune" and not prunes):
        result["deletionPolicy"] = "Orphan"
    spec.needless("every object's health counts", "healthChecks")
    is_root = spec.document in sources.index.parents[spec.document]
    if "wait" in spec or not (spec.take("healthChecks") or is_root):
        result["wait"] = spec.take("wait", False) or bool(spec.take("healthChecks"))
    return result


def helm_release_spec(converter: Converter, sources: SourceReader, spec: Fields, name: str) -> Obj:
    if "chartRef" in spec:
        result = sources.chart_reference(spec.sub("chartRef"))
    elif "chart" in spec:
        chart = spec.sub("chart")
        chart.needless("there is no HelmChart object", "metadata")
        result = sources.chart(chart.sub("spec"))
    else:
        raise spec.refuse("chart", "is missing")
    result |= _release_name(sources, spec, name) | _common(converter, spec, "HelmRelease", result)
    result |= present(valuesFrom=[_values_from(each, spec) for each in spec.each("valuesFrom")]) | spec.copy("values")
    patches, images = [], []
    for renderer in spec.each("postRenderers"):
        kustomize = renderer.sub("kustomize")
        patches += instance_patches(converter, kustomize.each("patches"), [])
        patches += [{"patch": dump_in_order(each)} for each in kustomize.items("patchesStrategicMerge")]
        for each in kustomize.each("patchesJson6902"):
            text = dump_in_order(each.items("patch"))
            patches += [{"patch": text, "target": one} for one in object_selectors(each, each.mapping("target"))]
        images += kustomize.items("images")
    result |= present(patches=patches + _common_metadata(spec), images=images)
    drift = spec.sub("driftDetection")
    policy = {"warn": "Report", "disabled": "Ignore"}.get(drift.text("mode"))
    result |= present(driftPolicy=policy, ignore=_ignore_rules(drift), historyLimit=spec.take("maxHistory"))
    spec.needless("revisions are stored beside the Instance", "storageNamespace")
    spec.needless("there is no Helm client", "persistentClient")
    spec.needless("each kind has its health rule", "waitStrategy")
    if spec.text("postRenderStrategy") == "nohooks" and (patches or images):
        spec.skip("postRenderStrategy", "has no equivalent. Patches and images reach hooks too")
    return result | _actions(spec)


def _common(converter: Converter, spec: Fields, kind: str, source: Obj) -> Obj:
    result = spec.copy("targetNamespace", "serviceAccountName", "timeout")
    if spec.take("suspend") or not source.get("suspend"):
        result |= spec.copy("suspend")
    if "interval" in source:
        spec.needless("drift is noticed at once, and the source's interval is kept", "interval")
    else:
        result |= spec.copy("interval")
    dependencies = []
    for each in spec.each("dependsOn"):
        dependencies.append({"name": converter.new_name(kind, each.text("name"))} | each.copy("namespace"))
        if each.text("readyExpr"):
            each.skip("readyExpr", "reads Flux's objects. Write it as `ready`, over the Instance that is waited for")
    checks = [
        present(group=each.text("apiVersion").rpartition("/")[0]) | each.copy("kind") | _health_expressions(each)
        for each in spec.each("healthCheckExprs")
    ]
    if "kubeConfig" in spec:
        kubeconfig = spec.sub("kubeConfig")
        if "secretRef" not in kubeconfig:
            raise kubeconfig.refuse("", "has no Secret, which is the only way to name another cluster")
        result["cluster"] = kubeconfig.copy("secretRef")
    return result | present(dependsOn=dependencies, healthChecks=checks)


def _health_expressions(check: Fields) -> Obj:
    """A health check's expressions, with `self.` before each field of the object."""
    token = re.compile(
        r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?<![\w.?])(apiVersion|kind|metadata|spec|status|data)\b"""
    )
    expressions = check.copy("current", "inProgress", "failed")
    return {key: token.sub(lambda hit: hit[1] or f"self.{hit[2]}", str(text)) for key, text in expressions.items()}


def _common_metadata(spec: Fields) -> list[Obj]:
    metadata = spec.sub("commonMetadata").copy("labels", "annotations")
    return [{"patch": dump_in_order({"metadata": metadata}), "target": {"name": "*"}}] if metadata else []


def _ignore_rules(holder: Fields) -> list[Obj]:
    return [
        present(target=target) | rule.copy("paths")
        for rule in holder.each("ignore")
        for target in object_selectors(rule, rule.mapping("target"))
    ]


def _release_name(sources: SourceReader, spec: Fields, name: str) -> Obj:
    """The release's name as Flux makes it, wherever Trimtab would make another."""
    if "releaseName" in spec:
        return spec.copy("releaseName")
    release = "-".join(filter(None, [spec.text("targetNamespace"), name]))
    if len(release) > _RELEASE_NAME_LENGTH and "${" not in release:
        release = f"{release[:40]}-{hashlib.sha256(release.encode()).hexdigest()[:12]}"
    if release != name and spec.document in sources.index.affixed:
        spec.skip("targetNamespace", "makes the release's name, which an overlay extends. Set releaseName there")
    return {} if release == name else {"releaseName": release}


def _values_from(entry: Fields, spec: Fields) -> Obj:
    path = entry.text("targetPath")
    entry.needless("a targetPath always sets text", "literal")
    if path and nested_get(spec.data.get("values"), *path.split(".")) is not None:
        entry.skip("targetPath", "wins over values in Flux, and loses here. Remove the key from values")
    elif re.search(r"\[\d+\]", path):
        entry.skip("targetPath", "leads into a list, which it cannot here")
    return entry.copy("kind", "name") | present(key=entry.text("valuesKey")) | entry.copy("targetPath", "optional")


def _actions(spec: Fields) -> Obj:
    """What `install`, `upgrade`, `test`, `rollback` and `uninstall` come to."""
    install, upgrade, test = spec.sub("install"), spec.sub("upgrade"), spec.sub("test")
    rollback, uninstall = spec.sub("rollback"), spec.sub("uninstall")
    result = install.copy("createNamespace") | upgrade.copy("force")
    if "enable" in test:
        result["test"] = test.take("enable")
    if "timeout" not in spec:
        result |= install.copy("timeout") | upgrade.copy("timeout")
    if test.take("enable") and test.take("ignoreFailures"):
        result["test"] = False
        test.skip("ignoreFailures", "has no equivalent. A test that fails would fail the revision, so none is run")
    if any([install.take("disableWait"), upgrade.take("disableWait")]):
        result["wait"] = False
    remediation = upgrade.sub("remediation")
    retries_only = nested_get(upgrade.data, "strategy", "name") == "RetryOnFailure"
    if any([remediation.take("retries"), remediation.take("remediateLastFailure")]) and not retries_only:
        result["rollbackOnFailure"] = True
    if remediation.text("strategy", "rollback") != "rollback":
        remediation.skip("strategy", "has no equivalent. A failed revision is rolled back, and never uninstalled")
    install.needless(_RETRIES, "remediation", "strategy")
    install.needless("a release's name is never taken", "replace")
    upgrade.needless(_RETRIES, "strategy")
    rollback.needless("Flux does not act on it either", "recreate")
    rollback.needless("force and wait hold for a rollback too", "force", "disableWait")
    uninstall.needless("a deletion waits for the objects to go", "deletionPropagation", "disableWait")
    for action in (install, upgrade):
        if action.text("crds") == "Skip":
            action.skip("crds", "has no equivalent. A chart's CRDs are always applied")
        action.needless("a chart's CRDs are created and upgraded", *(["crds"] if action.text("crds") != "Skip" else []))
    for action in (install, upgrade, test, rollback, uninstall):
        if "timeout" in spec or action not in (install, upgrade):
            action.needless("one timeout serves every step", "timeout")
        action.needless("every apply is server-side", "serverSideApply")
        action.needless("what no revision has is pruned", "cleanupOnFail")
        action.needless("the server validates every object", "disableOpenAPIValidation")
    return result
