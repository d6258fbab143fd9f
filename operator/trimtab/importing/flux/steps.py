"""What the user has to do with the copy of a Flux repository. A step's first line is text, the others commands."""

import shlex
from collections.abc import Sequence

from trimtab.importing.flux.index import BOOTSTRAP_NAME, FluxIndex
from trimtab.importing.repository.document import RepositoryDocument, name_of
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get

_NO_ROOT = (
    "The repository has no root. Import again with --url, or write an Instance with git.url, "
    "the cluster's directory as git.path, dialect: Flux and takeover: true, and bootstrap that."
)


def flux_steps(index: FluxIndex, written_roots: Sequence[RepositoryDocument], webhooks: Sequence[str]) -> list[str]:
    """The steps of the move, with their commands.

    Flux goes before the push, as it would take each converted object for a removed one and delete its workloads.
    """
    roots = [*written_roots, *_roots(index)]
    paths = {index.applied_path(each): nested_get(_spec(each), "git", "url") for each in roots}
    previews = [["trimtab", "diff", path, *(["--source", f"{url}=."] if url else [])] for path, url in paths.items()]
    applies = [_apply(path, [each for each in roots if index.applied_path(each) == path]) for path in paths]
    removal = [["flux", "uninstall", "--keep-namespace"]]
    if index.of_kind("FluxInstance") or any(name_of(each.value) == "flux-operator" for each in _releases(index)):
        removal.insert(0, ["kubectl", "-n", BOOTSTRAP_NAME, "scale", "deployment", "flux-operator", "--replicas=0"])
    steps = [
        _step("Install Trimtab. In the copy, see what will change. A change in a Pod template is a restart:", previews)
        or "Install Trimtab.",
        _step("Before you push, remove Flux from every cluster that follows the branch. No workload goes:", removal),
        _step("Commit and push the copy. Then apply each cluster's root:", applies) or _NO_ROOT,
        *webhooks,
        _step("When all is Ready, delete the release records that Trimtab does not find:", _stray_records(index)),
    ]
    if others := _other_repositories(index, roots):
        steps.insert(0, f"If they hold Flux's objects, import these too, and push them with this one: {others}.")
    return list(filter(None, steps))


def _apply(path: str, roots: Sequence[RepositoryDocument]) -> list[str]:
    """`bootstrap` takes one root."""
    if len(roots) == 1:
        return ["trimtab", "bootstrap", path]
    return ["kubectl", "apply", "--server-side", "-f" if path == roots[0].file else "-k", path]


def _step(text: str, commands: Sequence[Sequence[str]]) -> str:
    return "\n".join([text, *dict.fromkeys(map(shlex.join, commands))]) if commands else ""


def _spec(document: RepositoryDocument) -> Obj:
    return nested_get(document.replacement[0], "spec") or {} if document.replacement else {}


def _releases(index: FluxIndex) -> list[RepositoryDocument]:
    return [each for each in index.of_kind("HelmRelease") if each.replacement]


def _url(document: RepositoryDocument) -> str:
    return str(nested_get(_spec(document), "git", "url") or nested_get(_spec(document), "oci", "url") or "")


def _roots(index: FluxIndex) -> list[RepositoryDocument]:
    return [each for each in index.of_kind("Kustomization") if _url(each) and set(index.parents[each]) <= {each}]


def _other_repositories(index: FluxIndex, roots: Sequence[RepositoryDocument]) -> str:
    urls = {_url(each) for each in index.of_kind("Kustomization")} - {"", *map(_url, roots)}
    return ", ".join(sorted(urls))


def _stray_records(index: FluxIndex) -> list[list[str]]:
    """The commands that delete the release records which Trimtab would miss.

    Flux keeps a release's record beside the HelmRelease, and Trimtab deletes it only in the release's namespace.
    """
    commands = []
    for document in _releases(index):
        spec, storage = _spec(document), nested_get(document.value, "spec", "storageNamespace")
        selector = f"owner=helm,name={spec.get('releaseName') or name_of(document.value)}"
        for namespace in sorted(index.namespaces(document)):
            if str(storage or namespace) != spec.get("targetNamespace", namespace) and "cluster" not in spec:
                commands.append(["kubectl", "-n", str(storage or namespace), "delete", "secret", "-l", selector])
    return commands
