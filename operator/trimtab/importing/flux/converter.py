"""The converter of Flux's objects."""

import posixpath
import re
import shlex
from typing import Any, ClassVar

from trimtab.importing.converter import Converter, PatchedObjects
from trimtab.importing.fields import Fields, FieldTracker, Finding, Unconvertible, present
from trimtab.importing.flux import notifications
from trimtab.importing.flux.index import BOOTSTRAP_NAME, SYNC_FILE, FluxIndex
from trimtab.importing.flux.installation import INSTALLS_FLUX, installs_flux, leave_out_controllers
from trimtab.importing.flux.sources import SourceReader, bootstrap_source
from trimtab.importing.flux.steps import flux_steps
from trimtab.importing.flux.unread_files import unread_files
from trimtab.importing.flux.workloads import helm_release_spec, kustomization_spec
from trimtab.importing.instances import escape_expressions, merge, new_object, read_metadata
from trimtab.importing.repository.document import RepositoryDocument, name_of, type_of
from trimtab.importing.repository.files import RepositoryFiles
from trimtab.model import names
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

_GROUP = r"[a-z]+\.(?:toolkit|extensions)\.fluxcd\.io|helm\.fluxcd\.io|fluxcd\.controlplane\.io"
_SAME_FIELDS = ("values", "valuesFrom", "targetNamespace", "serviceAccountName", "releaseName", "suspend", "timeout")


class FluxConverter(Converter):
    """Converts Kustomizations and HelmReleases with their sources, Alerts with their Providers, and Receivers."""

    tool = "Flux"
    kinds: ClassVar = {
        ("kustomize.toolkit.fluxcd.io", "Kustomization"): "Instance",
        ("helm.toolkit.fluxcd.io", "HelmRelease"): "Instance",
        ("notification.toolkit.fluxcd.io", "Alert"): "Notifier",
    }
    absorbed_kinds = frozenset(
        {"GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "ArtifactGenerator", "Provider"}
    )
    moved_fields: ClassVar = {f"spec.{key}": f"spec.{key}" for key in (*_SAME_FIELDS, "dependsOn")} | {
        "spec.postBuild": "spec",
        "spec.path": "spec.git.path",
        "spec.chart.spec.version": "spec.chart.version",
        "spec.chart.spec.chart": "spec.chart.name",
        "spec.kubeConfig": "spec.cluster",
    }

    def __init__(self, files: RepositoryFiles, url: str | None = None, ref: str | None = None) -> None:
        """`url` and `ref` say where the repository is, for one that has no root of its own."""
        super().__init__(files)
        self._index = FluxIndex(self.layout, self.documents)
        self._url, self._ref = url, ref
        self._converting: list[RepositoryDocument] = []
        self._written_roots: dict[str, RepositoryDocument] = {}
        self._webhook_steps: list[str] = []

    def is_foreign(self, obj: Any) -> bool:
        return bool(re.fullmatch(_GROUP, type_of(obj)[0]))

    def is_mentioned_in(self, text: str) -> bool:
        return bool(re.search(rf"apiVersion\W+({_GROUP})/", text))

    def new_name(self, kind: str, name: str) -> str:
        # The release's name comes from the HelmRelease's, so it is the Kustomization that gives way.
        if kind != "Kustomization" or name not in self._index.renamed:
            return name
        name += "-manifests"
        while self.named("Kustomization", name) or self.named("HelmRelease", name):
            name += "-2"
        return name

    def stand_in(self, kind: str, name: str) -> Obj:
        source = {"kind": "GitRepository" if kind == "Kustomization" else "HelmRepository", "name": "unknown"}
        specs: dict[str, Obj] = {
            "Kustomization": {"sourceRef": source, "prune": True, "wait": True},
            "HelmRelease": {"chart": {"spec": {"chart": "unknown", "sourceRef": source}}},
        }
        group = next(group for group, each in self.kinds if each == kind)
        return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name}, "spec": specs.get(kind, {})}

    def translate(self, obj: Fields, patched: PatchedObjects) -> list[Obj]:
        kind, metadata, spec = obj.text("kind"), read_metadata(obj), obj.sub("spec")
        name, sources = str(metadata["name"]), SourceReader(self._index, obj, patched)
        if kind == "Alert":
            return [new_object("Notifier", metadata, notifications.notifier_spec(sources, spec, name))]
        if kind == "HelmRelease":
            result = helm_release_spec(self, sources, spec, name)
        else:
            # A root renders itself, so its patches may lead back here.
            build = [] if obj.document in self._converting else self._index.rendered_by(obj.document, obj.data)
            self._converting.append(obj.document)
            try:
                result = kustomization_spec(self, sources, spec, build)
            finally:
                self._converting.pop()
        if installs_flux(name, result):
            obj.skip("metadata", INSTALLS_FLUX)
        self._check_account(spec)
        labels = present(labels=notifications.alert_labels(self._index, obj.document))
        metadata = merge(metadata, {"name": self.new_name(kind, name)} | labels)
        return [new_object("Instance", metadata, escape_expressions(result) | {"takeover": True})]

    def finish(self) -> tuple[list[Finding], list[tuple[RepositoryDocument, Obj]]]:
        findings, converted = leave_out_controllers(self.layout) + unread_files(self.files, self._index), []
        for document in self._index.of_kind("Receiver"):
            tracker = FieldTracker()
            try:
                converted.append((document, self._label_secret(tracker.open(document, document.value))))
                findings += tracker.close()
            except Unconvertible as refusal:
                findings.append(refusal.finding)
        for document in self.files:
            if self._url and f"/{document.file}".endswith(f"/{SYNC_FILE}") and not self.files.read(document.file):
                self._write_root(document, self._url)
        return findings, converted

    def next_steps(self) -> list[str]:
        return flux_steps(self._index, list(self._written_roots.values()), self._webhook_steps)

    def _check_account(self, spec: Fields) -> None:
        """Report an Instance that would inherit an account by mistake.

        Flux acts as itself where no account is named. A nested Instance takes its parent's account's name.
        """
        for parent in [] if "serviceAccountName" in spec else self._index.parents[spec.document]:
            account = nested_get(parent.value, "spec", "serviceAccountName")
            if account and not self._index.share_namespace(parent, spec.document):
                spec.skip("serviceAccountName", f"is missing, so it acts as {account} of its own namespace. Name one")

    def _write_root(self, document: RepositoryDocument, url: str) -> None:
        if document.file not in self._written_roots:
            git = bootstrap_source(url, self._ref, posixpath.dirname(document.directory) or ".")
            spec = {"git": git, "interval": "1m", "dialect": "Flux", "takeover": True}
            document.replace([new_object("Instance", {"name": BOOTSTRAP_NAME, "namespace": BOOTSTRAP_NAME}, spec)])
            self._written_roots[document.file] = document

    def _label_secret(self, receiver: Fields) -> Obj:
        read_metadata(receiver)
        name = notifications.receiver_secret(receiver.sub("spec"))
        namespace = min(self._index.namespaces(receiver.document), default=BOOTSTRAP_NAME)
        label = f"{names.WEBHOOK}=true"
        command = "\n" + shlex.join(["kubectl", "-n", namespace, "label", "secret", name, label])
        for each in self.files:
            is_secret = (type_of(each.value), name_of(each.value)) == (("", "Secret"), name)
            if is_secret and "sops" not in each.value and self._index.share_namespace(each, receiver.document):
                each.replace([merge(each.value, {"metadata": {"labels": {names.WEBHOOK: "true"}}})])
                command = ""
        path = f"/hooks/{namespace}/{name}"
        receiver.document.replace([], f"Receiver/{name_of(receiver.data)} is now the path {path} of the operator.")
        self._webhook_steps.append(
            f"Point the Git host's webhook at {path} of the operator's --webhook-address.{command}"
        )
        return {"kind": "Secret", "metadata": {"name": name, "namespace": namespace}}
