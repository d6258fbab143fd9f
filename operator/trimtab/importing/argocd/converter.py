"""The converter of Argo CD's objects."""

import posixpath
import re
from fnmatch import fnmatchcase
from typing import Any, ClassVar

from trimtab.importing.argocd.application import FINALIZER, THIS_CLUSTER, convert_application
from trimtab.importing.argocd.application_set import convert_application_set
from trimtab.importing.argocd.charts import expand_templates
from trimtab.importing.argocd.secrets import ArgoSecrets
from trimtab.importing.argocd.steps import argo_cd_steps
from trimtab.importing.converter import Converter, PatchedObjects
from trimtab.importing.fields import Fields, Finding
from trimtab.importing.repository.document import RepositoryDocument, listed, name_of, type_of
from trimtab.importing.repository.files import RepositoryFiles
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

_GROUP = "argoproj.io"
# Argo Rollouts and Argo Workflows have kinds in the same group.
_KINDS = ("Application", "ApplicationSet", "AppProject")
_OVERRIDES = "overrides an Application's parameters, and is no longer read. Put them into the Instance"


class ArgoConverter(Converter):
    """Converts Applications and ApplicationSets."""

    tool = "Argo CD"
    kinds: ClassVar = {(_GROUP, "Application"): "Instance", (_GROUP, "ApplicationSet"): "Instance"}
    moved_fields: ClassVar = {
        "spec.destination.namespace": "spec.targetNamespace",
        "spec.source.helm.valuesObject": "spec.values",
        "spec.source.path": "spec.git.path",
    }

    def __init__(self, files: RepositoryFiles) -> None:
        self._expansions = expand_templates(files, self.is_mentioned_in)
        super().__init__(files)
        self._secrets = ArgoSecrets(files)

    def is_foreign(self, obj: Any) -> bool:
        return type_of(obj) in [(_GROUP, kind) for kind in _KINDS]

    def is_mentioned_in(self, text: str) -> bool:
        return f"{_GROUP}/" in text and bool(re.search(r"(?m)^\W*kind\W+Application(Set)?\b", text))

    def new_name(self, kind: str, name: str) -> str:
        # A release's name comes from the Application's, so it is the ApplicationSet that gives way.
        if kind != "ApplicationSet":
            return name
        is_taken = self.named("Application", name) or any(
            self._may_generate(each.value, name) for each in self.named(kind, name)
        )
        return f"{name}-set" if is_taken else name

    def stand_in(self, kind: str, name: str) -> Obj:
        spec = {
            "source": {"repoURL": "https://unknown.invalid"},
            "destination": {"server": THIS_CLUSTER[0]},
            "syncPolicy": {"automated": {"prune": True, "selfHeal": True}},
        }
        metadata = {"name": name, "finalizers": [FINALIZER]}
        return {"apiVersion": f"{_GROUP}/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}

    def translate(self, obj: Fields, patched: PatchedObjects) -> list[Obj]:
        if obj.text("kind") == "ApplicationSet":
            return convert_application_set(self, self._secrets, obj)
        return [convert_application(self, self._secrets, obj, {})]

    def finish(self) -> tuple[list[Finding], list[tuple[RepositoryDocument, Obj]]]:
        overrides = [
            Finding(documents[0], (), _OVERRIDES)
            for file, documents in self.files.documents.items()
            if posixpath.basename(file).startswith(".argocd-source")
        ]
        return self._expansions + overrides, []

    def next_steps(self) -> list[str]:
        return argo_cd_steps(self.layout, self.documents)

    def _may_generate(self, application_set: Obj, name: str) -> bool:
        """Whether one of its Applications has this name, as far as its lists and this repository's directories tell."""
        template = name_of(nested_get(application_set, "spec", "template"))
        if not (parameter := re.fullmatch(r"\{\{ *\.?([\w.]+) *\}\}", template)):
            return template == name
        namesakes = [each for each in self.files.directories if posixpath.basename(each) == name]
        return any(
            any(nested_get(each, parameter[1]) == name for each in listed(nested_get(generator, "list", "elements")))
            or any(
                fnmatchcase(directory, str(nested_get(each, "path")))
                for each in listed(nested_get(generator, "git", "directories"))
                for directory in namesakes
                if directory.count("/") == str(nested_get(each, "path")).count("/")
            )
            for generator in listed(nested_get(application_set, "spec", "generators"))
        )
