"""Turns the source that a Flux object names into the `chart`, `git` or `oci` of an Instance."""

import posixpath
import re
from dataclasses import dataclass

from trimtab.importing.converter import PatchedObjects
from trimtab.importing.fields import Fields, present
from trimtab.importing.flux.index import BOOTSTRAP_NAME, FluxIndex, artifact_origin
from trimtab.importing.instances import read_metadata
from trimtab.importing.layout import clean_path
from trimtab.importing.repository.document import listed
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get


@dataclass
class SourceReader:
    """Reads the sources of one object. Each method gives fields of an Instance's spec."""

    index: FluxIndex
    user: Fields
    patched: PatchedObjects

    def directory(self, reference: Fields, path: str) -> Obj:
        """A directory of a GitRepository, an OCIRepository or an artifact that is copied from one."""
        kind, path = reference.text("kind"), clean_path(path)
        if kind == "ExternalArtifact":
            return self._artifact(reference, path)
        if kind == "OCIRepository":
            source = self.open(reference, kind)
            oci = {"url": source.text("url")} | present(ref=_first(source.sub("ref"), "digest", "semver", "tag"))
            return {"oci": oci | {"path": path} | self._registry_access(source)} | _polling(source)
        if kind != "GitRepository":
            raise reference.refuse("kind", f"is {kind or 'missing'}, which is no source of Trimtab's")
        if self.index.inherits_source(self.user.document, reference.text("name"), reference.text("namespace")):
            reference.copy("apiVersion")
            return {"git": {"path": path}}
        source = self.open(reference, kind)
        git = {"url": source.text("url"), "ref": _git_ref(source.sub("ref")), "path": path}
        git |= present(submodules=source.take("recurseSubmodules")) | self._access(source)
        source.needless("only what a render reads counts", "sparseCheckout", "gitImplementation")
        if "ignore" in source:
            source.skip("ignore", "has no equivalent. List what is no manifest in a .trimtabignore")
        return {"git": git} | _polling(source)

    def chart(self, template: Fields) -> Obj:
        """What a HelmRelease's `chart.spec` or a HelmChart's `spec` names."""
        reference, name = template.sub("sourceRef"), template.text("chart")
        if not name:
            raise template.refuse("chart", "is missing")
        template.needless("any change of the chart's content makes a revision", "reconcileStrategy")
        if reference.text("kind") != "HelmRepository":
            template.needless("a chart in a directory has one version", "version")
            return self.directory(reference, name) | _values_files(template, "/") | _polling(template)
        source = self.open(reference, "HelmRepository")
        source.needless("the URL tells", "type")
        source.needless("Flux does not act on it either", "accessFrom")
        chart = {"repo": source.text("url").rstrip("/"), "name": name} | present(version=template.text("version"))
        chart |= source.copy("insecure") | self._access(source) | _verification(template)
        return {"chart": chart} | _values_files(template, "") | _polling(source) | _polling(template)

    def chart_reference(self, reference: Fields) -> Obj:
        """What a HelmRelease's `chartRef` names."""
        kind = reference.text("kind")
        if kind == "HelmChart":
            return self.chart(self.open(reference, kind))
        if kind != "OCIRepository":
            return self.directory(reference, ".")
        source = self.open(reference, kind)
        repo, _, name = source.text("url").rstrip("/").rpartition("/")
        ref = source.sub("ref")
        version = _first(ref, "semver", "tag").replace("_", "+")
        if version and "semver" not in ref and not re.match(r"v?\d+\.\d+\.\d+|\$\{", version):
            ref.skip("tag", "is no version of a chart. Check chart.version")
        chart = {"repo": repo, "name": name} | present(version=version, digest=ref.text("digest"))
        # The dialect adds the digest to the chart's version, as Flux does for this kind of source alone.
        return {"chart": chart | self._registry_access(source), "dialect": "Flux"} | _polling(source)

    def open(self, reference: Fields, kind: str) -> Fields:
        """The spec of the object that a reference names."""
        reference.copy("apiVersion")
        name, namespace = reference.text("name"), reference.text("namespace")
        if not self.user.document.file:
            return Fields(self.user.tracker, self.user.document, ("source",), {"url": f"oci://unknown/{name}"})
        found = self.index.find(self.user.document, kind, name, namespace)
        if not found:
            raise reference.refuse("name", f"names the {kind} {name}, which is not in this repository")
        if len(found) > 1:
            reference.skip("name", f"fits different objects, in {found[0].file} and {found[1].file}. The first is used")
        source = self.user.tracker.open(found[0], self.patched.get(found[0], found[0].value))
        if "sops" in source:
            raise source.refuse("sops", "is encrypted")
        read_metadata(source)
        return source.sub("spec")

    def secret(self, source: Fields, key: str = "secretRef") -> Obj:
        """A source's Secret, which Trimtab looks for beside the Instance."""
        if not (name := source.sub(key).text("name")):
            return {}
        if not self.index.share_namespace(source.document, self.user.document):
            self.user.skip("spec", f"needs the Secret {name} of its source's namespace. Copy it to this object's")
        return {"secretRef": {"name": name}}

    def _artifact(self, reference: Fields, path: str) -> Obj:
        name = reference.text("name")
        reference.copy("apiVersion", "namespace")
        generator = self.index.generator_of(self.user.document, name)
        origin = generator and artifact_origin(generator.value, name)
        if not generator or not origin:
            raise reference.refuse("name", "names an artifact that is not a plain copy of one source's directories")
        obj = self.user.tracker.open(generator, generator.value)
        read_metadata(obj)
        spec = obj.sub("spec")
        spec.take("artifacts")
        number = next(n for n, each in enumerate(listed(spec.take("sources"))) if each == origin[0])
        source = Fields(obj.tracker, generator, ("spec", "sources", number), origin[0])
        source.take("alias")
        if nested_get(origin[0], "kind") == "ExternalArtifact":
            raise reference.refuse("name", "names an artifact that is made of another")
        return self.directory(source, posixpath.join(origin[1], path))

    def _registry_access(self, source: Fields) -> Obj:
        layer = source.sub("layerSelector")
        if "helm.chart" in layer.text("mediaType", "helm.chart"):
            layer.needless("a chart's layer is found by its type", "mediaType", "operation")
        else:
            layer.skip("mediaType", "has no equivalent. Every layer is unpacked")
        return source.copy("insecure") | self._access(source)

    def _access(self, source: Fields) -> Obj:
        source.needless("a fetch has limits of its own", "timeout")
        provider = source.text("provider", "generic")
        if provider not in ("generic", "github"):
            source.skip("provider", "needs a credential helper. Run the operator with --credential-helper")
        access = self.secret(source)
        if access and "certSecretRef" in source:
            source.skip("certSecretRef", "has no equivalent. Put its ca.crt into the Secret of secretRef")
        return (access or self.secret(source, "certSecretRef")) | _verification(source)


def bootstrap_source(url: str, ref: str | None, path: str) -> Obj:
    """The `git` of the root that `flux bootstrap` would have made."""
    secret = None if url.startswith("http") else {"name": BOOTSTRAP_NAME}
    return present(url=url, ref=ref, path=path, secretRef=secret)


def _polling(source: Fields) -> Obj:
    return source.copy("interval") | present(suspend=source.take("suspend"))


def _first(ref: Fields, *keys: str) -> str:
    """The field that counts, of several that are in the order of their precedence."""
    given = [key for key in keys if ref.text(key)]
    ref.needless("another part of the ref wins", *given[1:])
    return ref.text(given[0]) if given else ""


def _git_ref(ref: Fields) -> str:
    return _first(ref, "commit", "name", "semver", "tag", "branch") or "master"


def _values_files(template: Fields, root: str) -> Obj:
    paths = [clean_path(str(each)) for each in template.items("valuesFiles")]
    optional = present(optional=template.take("ignoreMissingValuesFiles"))
    if paths and not any(posixpath.basename(each) == "values.yaml" for each in paths):
        template.skip("valuesFiles", "replaces the chart's values.yaml in Flux, and is merged over it here")
    return present(valuesFiles=[{"path": root + each} | optional for each in paths])


def _verification(source: Fields) -> Obj:
    if "verify" not in source:
        return {}
    verify = source.sub("verify")
    if verify.text("provider", "cosign") != "cosign":
        verify.skip("provider", "has no equivalent. The source will be refused until it has a cosign signature")
    if verify.text("mode", "HEAD").lower() != "head":
        verify.skip("mode", "has no equivalent. A signature of either the commit or its tag suffices")
    identities = [
        {"issuer": _pattern_as_glob(each, "issuer"), "subject": _pattern_as_glob(each, "subject")}
        for each in verify.each("matchOIDCIdentity")
    ]
    if not identities and "secretRef" not in verify:
        verify.skip("", "trusts any keyless signature. Name the signer in verify.identities")
        identities = [{"issuer": "TODO", "subject": "TODO"}]  # It matches nobody, so nothing unverified is applied.
    return {"verify": verify.copy("secretRef") | present(identities=identities)}


def _pattern_as_glob(identity: Fields, key: str) -> str:
    pattern = identity.text(key)
    glob = re.sub(r"\\([./-])", r"\1", pattern.removeprefix("^").removesuffix("$").replace(".*", "*"))
    if re.search(r"[\\()\[\]|+?{]", glob) or (key == "issuer" and "*" in glob):
        identity.skip(key, "is a regular expression. Write the issuer exactly, and the subject as a glob")
    return glob + "*" if key == "subject" and not pattern.endswith(("$", ".*")) else glob
