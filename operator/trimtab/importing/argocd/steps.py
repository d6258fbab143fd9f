"""What the user has to do with the copy of an Argo CD repository. A step's first line is text, the others commands."""

import shlex
from collections.abc import Sequence

from trimtab.importing.layout import OverlayLayout, clean_path
from trimtab.importing.repository.document import RepositoryDocument, listed
from trimtab.model.unstructured import nested_get

_NO_FINALIZERS = """'{"metadata":{"finalizers":null}}'"""


def argo_cd_steps(layout: OverlayLayout, documents: Sequence[RepositoryDocument]) -> list[str]:
    converted = [each for each in documents if each.replacement]
    namespace = shlex.quote(
        str(nested_get(converted[0].value, "metadata", "namespace") or "argocd") if converted else "argocd"
    )
    kubectl, roots = f"kubectl -n {namespace}", _roots(layout, converted)
    return [
        "Give each Instance of a private repository a secretRef, and install Trimtab.",
        "Stop Argo CD before you push, or it prunes what the commit removes:\n"
        f"{kubectl} scale statefulset,deployment -l app.kubernetes.io/part-of=argocd --replicas=0",
        "\n".join(
            ["Commit and push the copy. Then apply the Instances that no other one renders:"]
            + [f"{kubectl} apply --server-side {each}" for each in roots or ["-f FILE"]]
        ),
        "When all is Ready, remove the Applications' finalizers, and then Argo CD. Keep its namespace.\n"
        f"{kubectl} get applications.argoproj.io -o name | xargs {kubectl} patch --type=merge -p {_NO_FINALIZERS}",
    ]


def _roots(layout: OverlayLayout, converted: Sequence[RepositoryDocument]) -> list[str]:
    """The arguments of kubectl for each object that is in the directory of no other."""
    rendered = set()
    for parent in converted:
        for source in [
            nested_get(parent.value, "spec", "source"),
            *listed(nested_get(parent.value, "spec", "sources")),
        ]:
            if nested_get(source, "path") and (path := clean_path(str(source["path"]))) in layout.files.directories:
                rendered |= {each.document for each in layout.build(path)} - {parent}
    overlays = {each.document: top for top in layout.outermost_directories() for each in layout.build(top)}
    arguments = (
        f"-k {shlex.quote(overlays[each])}" if each in overlays else f"-f {shlex.quote(each.file)}"
        for each in converted
        if each not in rendered
    )
    return list(dict.fromkeys(arguments))
