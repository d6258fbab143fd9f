"""Rewrites the kustomizations whose patches, replacements or name references name the other tool's objects."""

from collections.abc import Iterator
from typing import Any

from trimtab.importing.converter import Converter
from trimtab.importing.fields import Finding
from trimtab.importing.layout import PATCH_FIELDS, join, patch_entries
from trimtab.importing.overlays.patches import TargetedPatch, translate_patch
from trimtab.importing.repository.document import RepositoryDocument, listed
from trimtab.importing.repository.outline import DocumentPath
from trimtab.importing.repository.rewrite import dump_in_order, rewrite
from trimtab.model.identity import Obj
from trimtab.model.names import API_VERSION, GROUP
from trimtab.model.unstructured import nested_get


def rewrite_kustomizations(converter: Converter) -> list[Finding]:
    """Change each kustomization and the files that it names, and give what could not be carried over."""
    rewriter = _KustomizationRewriter(converter)
    for document in converter.layout.kustomizations.values():
        rewriter.rewrite(document)
    return rewriter.findings


def inline_entry(patch: TargetedPatch, original: RepositoryDocument) -> Obj:
    """An entry of `patches`, with the comments of the patch that it came from."""
    if patch.body == original.value:
        text = original.text
    elif type(patch.body) is type(original.value) and not original.file:
        text = rewrite(original.text, original.value, patch.body)
    else:
        text = dump_in_order(patch.body)
    return {"patch": text} | ({"target": patch.target} if patch.target else {})


def finding_in_patch(found: Finding, document: RepositoryDocument, path: DocumentPath) -> Finding:
    """A finding about a patched object, as one about the entry of `patches` that brought it about."""
    return Finding(document, path, f"{found.field} {found.why}".strip(), found.needs_hand)


class _KustomizationRewriter:
    """Rewrites kustomizations one by one, and collects the findings."""

    def __init__(self, converter: Converter) -> None:
        self._converter, self._layout = converter, converter.layout
        self.findings: list[Finding] = []

    def rewrite(self, document: RepositoryDocument) -> None:
        new = dict(document.value)
        patches: list[Obj] = []
        for field in PATCH_FIELDS:
            kept = []
            for number, entry in enumerate(patch_entries(document.value, field)):
                entries = self._entries(document, field, number, entry)
                if field != "patches" and entry in entries:
                    kept.append(document.value[field][number])
                patches += [each for each in entries if field == "patches" or each != entry]
            new[field] = kept
        new["patches"] = patches
        new = {key: value for key, value in new.items() if key not in PATCH_FIELDS or value}
        new |= {
            key: document.value[key] for key in PATCH_FIELDS if not document.value.get(key, True) and key not in new
        }
        if "replacements" in new:
            new["replacements"] = self._references(document, ("replacements",), new["replacements"])
        document.replace([new])
        named = [
            *listed(new.get("configurations")),
            *(nested_get(each, "path") for each in listed(new.get("replacements"))),
        ]
        for file in filter(None, [*named, *listed(new.get("transformers"))]):
            for each in self._layout.files.read(join(document.directory, file)):
                each.replace([self._references(each, (), each.value)])

    def _entries(self, document: RepositoryDocument, field: str, number: int, entry: Obj) -> list[Obj]:
        """The entries that replace one."""
        entries: list[Obj] = []
        bodies = self._layout.patch_documents(document.directory, entry)
        changed = False
        for part, body in enumerate(bodies):
            old = TargetedPatch(entry.get("target"), body.value)
            translation = translate_patch(
                self._converter, old, self._layout.inputs[document.directory, field, number, part]
            )
            for found in translation.findings:
                if body.file and isinstance(body.value, dict):
                    self.findings.append(Finding(body, found.path, found.why, found.needs_hand))
                else:
                    self.findings.append(finding_in_patch(found, document, (field, number)))
            patches = translation.patches
            changed |= patches != [old]
            stays = len(patches) == 1 and (len(bodies) == 1 or patches[0].target == old.target)
            if body.file and stays and body.replacement in (None, [patches[0].body]):
                body.replace([patches[0].body])
                in_file = entry | ({"target": patches[0].target} if patches[0].target else {})
                entries += [] if in_file in entries else [in_file]
                continue
            if body.file and body.replacement is None:
                outcome = f"is now in {document.file}" if patches else "changes nothing that Trimtab has"
                body.replace([], f"This patch {outcome}.")
            options = {key: value for key, value in entry.items() if key == "options"}
            entries += [inline_entry(each, body) | options for each in patches]
        return entries if changed else [entry]

    def _references(self, document: RepositoryDocument, path: DocumentPath, value: Any) -> Any:
        """Change the selectors and field paths in replacements and in the configurations of transformers."""
        if isinstance(value, list):
            return [self._references(document, (*path, n), each) for n, each in enumerate(value)]
        if not isinstance(value, dict):
            return value
        selector = value.get("select", value)
        old_kind, kinds = nested_get(selector, "kind"), self._converter.kinds
        new_kind = next((new for (_, kind), new in kinds.items() if kind == old_kind), None)
        if isinstance(old_kind, str) and old_kind in self._converter.absorbed_kinds:
            self.findings.append(Finding(document, path, f"names a {old_kind}, which is now part of an Instance"))
        if new_kind is None or "apiVersion" in selector:
            return {key: self._references(document, (*path, key), each) for key, each in value.items()}
        name = self._converter.new_name(old_kind, str(selector.get("name")))
        changes = {"kind": new_kind, "group": GROUP, "version": API_VERSION.partition("/")[2], "name": name}
        selector = {key: changes.get(key, each) for key, each in selector.items()}
        new = value | {"select": selector} if "select" in value else selector
        if "reject" in new:
            new["reject"] = self._references(document, (*path, "reject"), new["reject"])
        for key, separator in (("path", "/"), ("fieldPath", ".")):
            if key in new:
                new[key] = next(self._moved(document, (*path, key), [new[key]], separator))
        if "fieldPaths" in new:
            new["fieldPaths"] = list(self._moved(document, (*path, "fieldPaths"), listed(new["fieldPaths"]), "."))
        return new

    def _moved(
        self, document: RepositoryDocument, path: DocumentPath, fields: list[Any], separator: str
    ) -> Iterator[str]:
        moves = [
            (old.replace(".", separator), new.replace(".", separator))
            for old, new in {"metadata": "metadata", **self._converter.moved_fields}.items()
        ]
        for field in map(str, fields):
            move = next((each for each in moves if f"{field}{separator}".startswith(each[0] + separator)), None)
            if move is None:
                self.findings.append(Finding(document, path, f"names {field}, which an Instance does not have"))
            yield move[1] + field.removeprefix(move[0]) if move else field
