"""One import of a repository, from its files to the report."""

from dataclasses import dataclass, field

from trimtab.importing.converter import Converter
from trimtab.importing.fields import Finding
from trimtab.importing.overlays.kustomizations import rewrite_kustomizations
from trimtab.importing.repository.document import RepositoryDocument, describe, listed, type_of
from trimtab.model.identity import Obj
from trimtab.model.unstructured import nested_get


@dataclass
class ImportReport:
    """What was converted, what needs a hand, and what Trimtab has no need of."""

    converted: list[Obj] = field(default_factory=list)
    skipped: list[Obj] = field(default_factory=list)
    needless: list[Obj] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)

    def add_converted(self, document: RepositoryDocument, result: Obj) -> None:
        entry = {"from": describe(document.value), "to": describe(result), "file": document.file}
        if entry not in self.converted:
            self.converted.append(entry)


def convert_repository(converter: Converter) -> ImportReport:
    """Decide what replaces each document. Nothing is written."""
    report, findings = ImportReport(), list[Finding]()
    converter.layout.outermost_directories()  # It builds every overlay, which records what each patch applies to.
    convertible = [each for each in converter.documents if type_of(each.value) in converter.kinds]
    # A patch of a source has to know all who use it, which the first round finds out.
    for document in convertible:
        converter.convert(document, document.value, {})
    for document in convertible:
        conversion = converter.convert(document, document.value, {})
        findings += conversion.findings
        if conversion.objects:
            document.replace(conversion.objects)
        for each in conversion.objects:
            report.add_converted(document, each)
    findings += rewrite_kustomizations(converter)
    for document, users in converter.absorbed_by.items():
        names = sorted({describe(each) for user, each in users.items() if user.file})
        where = ", ".join(names) if 0 < len(names) < 4 else "the objects that used it"
        document.replace([], f"{describe(document.value)} is now part of {where}.")
        for user, result in users.items():
            if user.file:
                report.add_converted(document, result)
    further_findings, further = converter.finish()
    for document, result in further:
        report.add_converted(document, result)
    findings += further_findings
    findings += _left_over(converter, {each.document for each in findings})
    _report_findings(report, findings)
    report.next_steps = converter.next_steps()
    return report


def _left_over(converter: Converter, reported: set[RepositoryDocument]) -> list[Finding]:
    """A finding for each of the tool's objects that stays, and has none yet."""
    findings = []
    for document in converter.files:
        if document.replacement is not None or document in reported:
            continue
        kind = type_of(document.value)[1]
        if kind in converter.absorbed_kinds and converter.is_foreign(document.value):
            findings.append(Finding(document, (), "is used by nothing that was converted, and is left as it is"))
        elif converter.is_foreign(document.value):
            findings.append(Finding(document, (), "has no equivalent, and is left as it is"))
        elif document.error and converter.is_mentioned_in(document.text):
            findings.append(Finding(document, (), f"is not plain YAML ({document.error}), and is left as it is"))
        elif any(map(converter.is_foreign, listed(nested_get(document.value, "items")))):
            findings.append(Finding(document, ("items",), "holds objects to convert. Give each a document of its own"))
    return findings


def _report_findings(report: ImportReport, findings: list[Finding]) -> None:
    in_files = (each for each in dict.fromkeys(findings) if each.document.file)
    for found in sorted(in_files, key=lambda each: (each.document.file, each.document.line_of(each.path))):
        document = found.document
        entry = {"object": describe(document.value), "field": found.field, "file": document.file}
        entry_with_line: Obj = entry | {"line": document.line_of(found.path), "why": found.why}
        (report.skipped if found.needs_hand else report.needless).append(entry_with_line)
        if found.needs_hand and document.replacement is not None:
            document.remarks.append(f"TODO(trimtab import): {found.field} {found.why}.")
