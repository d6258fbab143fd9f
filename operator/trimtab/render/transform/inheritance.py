"""What the Instances in a render inherit from the Instance that renders them."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from trimtab.model import kinds, limits, names
from trimtab.model.api.instance import Instance
from trimtab.model.derived import inherited_secrets
from trimtab.model.identity import GroupKind, Obj, Ref
from trimtab.model.unstructured import mappings_in, nested_get
from trimtab.render.manifest import Manifest, render_failure

DEPTH = "trimtab.dev/depth"
_SOURCES = {"chart": "chart", "git": "git", "oci": "oci", "configMap": "config_map"}


def depth_of(instance: Instance) -> int:
    text = instance.annotations.get(DEPTH, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def inherited_inputs(parent: Instance) -> object:
    """All that `inherit` reads of the parent."""
    secrets = parent.annotations.get(inherited_secrets.ANNOTATION)
    decryption = parent.spec.decryption and [parent.spec.decryption.dump(), parent.spec.service_account_name]
    return [depth_of(parent), parent.spec.git.dump() if parent.spec.git else None, *filter(None, [secrets, decryption])]


def inputs_without_commit(parent: Instance) -> object:
    """`inherited_inputs`, less a commit that the parent has itself inherited."""
    if parent.spec.git is None or names.INHERITED not in parent.annotations:
        return inherited_inputs(parent)
    git = parent.spec.git.model_copy(update={"ref": None})
    return inherited_inputs(replace(parent, spec=parent.spec.model_copy(update={"git": git})))


def inherit(manifests: Sequence[Manifest], parent: Instance, commit: str | None, tag_object: str | None = None) -> None:
    """Hand the parent's source down to the Instances among the objects, in place. They have their namespaces."""
    for manifest in manifests:
        if GroupKind.of(manifest.obj) != kinds.INSTANCE:
            continue
        if not isinstance(manifest.obj.get("spec"), dict):
            raise render_failure(manifest.location, f"{Ref.of(manifest.obj)}: spec must be a mapping")
        if Ref.of(manifest.obj) == parent.owner.ref:
            _check_same_source(manifest, parent)
            # With the commit, it would pin itself and never see another.
            _inherit_git(manifest, parent, parent.spec.git.ref if parent.spec.git else None)
        else:
            annotations = manifest.obj["metadata"].setdefault("annotations", {})
            for key in (names.INHERITED, inherited_secrets.ANNOTATION):
                annotations.pop(key, None)  # Only the parent says what is inherited.
            taken = _inherit_git(manifest, parent, commit)
            if "ref" in taken:
                annotations[names.INHERITED] = "commit"
                _inherit_tag_object(manifest.obj["spec"]["git"], tag_object)
            if "secretRef" in taken:
                inherited_secrets.mark_inherited(manifest.obj, parent, "git")
            if "verify" in taken:
                inherited_secrets.mark_inherited(manifest.obj, parent, "verify")
            if "ref" not in taken:  # Otherwise it finds the files in its own source.
                _inherit_values_files(manifest, parent, commit)
            _inherit_decryption(manifest.obj, parent)
            _set_depth(manifest, parent)


def _check_same_source(manifest: Manifest, parent: Instance) -> None:
    own = next((field for field, attribute in _SOURCES.items() if getattr(parent.spec, attribute)), "resources")
    copy = next((field for field in _SOURCES if manifest.obj["spec"].get(field) is not None), "resources")
    if copy != own:
        message = f"{parent.owner} has a {own} source, and renders an Instance of its own name with a {copy} source"
        raise render_failure(manifest.location, f"{message}. Rename one of them.")


def _inherit_git(manifest: Manifest, parent: Instance, ref: str | None) -> set[str]:
    """Fill in a `git` that has no URL, and return the names of the fields that it took."""
    git: Obj | None = manifest.obj["spec"].get("git")
    if not isinstance(git, dict) or git.get("url"):
        return set()
    if parent.spec.git is None:
        message = "git has no url, which only an Instance that is rendered from Git may leave out"
        raise render_failure(manifest.location, f"{Ref.of(manifest.obj)}: {message}")
    own = parent.spec.git
    inherited: Obj = {"url": own.url, "ref": ref, "secretRef": own.secret_ref.dump() if own.secret_ref else None}
    inherited["submodules"] = own.submodules
    if own.verify:
        inherited["verify"] = own.verify.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    taken = {field: value for field, value in inherited.items() if value and not git.get(field)}
    git.update(taken)
    return set(taken)


def inherited_values_paths(objects: Sequence[Obj], parent: Instance) -> set[str]:
    """The files of the parent's repository that nested Instances take their values from."""
    children = (obj for obj in objects if GroupKind.of(obj) == kinds.INSTANCE) if parent.spec.git else ()
    files = (git for child in children for git in _values_repositories(child))
    named = (str(git.get("path")) for git in files if parent.spec.git and git.get("url") == parent.spec.git.url)
    return {posixpath.normpath(f"/{path}").lstrip("/") or "." for path in named}


def _values_repositories(child: Obj) -> list[Obj]:
    return mappings_in([entry.get("git") for entry in mappings_in(nested_get(child, "spec", "valuesFiles"))])


def _inherit_values_files(manifest: Manifest, parent: Instance, commit: str | None) -> None:
    """Fill in each `git` of `valuesFiles` that has no URL."""
    repositories = _values_repositories(manifest.obj)
    if not (incomplete := [git for git in repositories if not git.get("url")]):
        return
    if (own := parent.spec.git) is None:
        if manifest.obj["spec"].get("git"):
            return
        message = "valuesFiles has a git with no url, which only an Instance that is rendered from Git may leave out"
        raise render_failure(manifest.location, f"{Ref.of(manifest.obj)}: {message}")
    secret = own.secret_ref.dump() if own.secret_ref else None
    takes_secret = secret and any(not git.get("secretRef") for git in incomplete)
    for git in incomplete:
        inherited = {"url": own.url, "ref": commit, "secretRef": secret}
        git.update({field: value for field, value in inherited.items() if value and not git.get(field)})
    # All entries read their Secrets from one namespace, so the parent's must not be open to any other name or URL.
    with_secret = [git for git in repositories if git.get("secretRef")]
    if takes_secret and all((git["url"], git["secretRef"]) == (own.url, secret) for git in with_secret):
        inherited_secrets.mark_inherited(manifest.obj, parent, "valuesFiles")


def _inherit_decryption(child: Obj, parent: Instance) -> None:
    """Hand `decryption` down, unless the child names keys of its own or declines with `{}`."""
    own = child["spec"].get("decryption")
    only_options = isinstance(own, dict) and own and not own.get("secretRef")
    if parent.spec.decryption is None or not (own is None or only_options):
        return
    child["spec"]["decryption"] = parent.spec.decryption.dump() | (own or {})
    if parent.spec.decryption.secret_ref:
        inherited_secrets.mark_inherited(child, parent, "decryption")


def _inherit_tag_object(git: Obj, tag_object: str | None) -> None:
    """Hand down the tag with its commit, for the tag may be all that was signed."""
    if tag_object and isinstance(git.get("verify"), dict):
        git["verify"] = git["verify"] | {"tagObject": tag_object}


def _set_depth(manifest: Manifest, parent: Instance) -> None:
    depth = depth_of(parent) + 1
    if depth > limits.NESTING_DEPTH:
        message = f"Instances are nested deeper than the limit of {limits.NESTING_DEPTH}"
        raise render_failure(manifest.location, f"{Ref.of(manifest.obj)}: {message}")
    manifest.obj["metadata"].setdefault("annotations", {})[DEPTH] = str(depth)
