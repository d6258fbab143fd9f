"""The report of an import as text."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from trimtab.cli.views import terminal
from trimtab.importing.run import ImportReport


def results(report: ImportReport) -> Iterator[Text]:
    """What was converted, and what the user has to convert."""
    rows = [[each["from"], each["to"], each["file"]] for each in report.converted]
    yield from terminal.table(rows, ("FROM", "TO", "FILE")) if rows else ()
    if report.skipped:
        yield from (Text(), terminal.text(f"Needs a hand ({len(report.skipped)}):", "yellow"))
    for each in report.skipped:
        subject = " ".join(filter(None, [each["object"], each["field"]])) or "The file"
        yield terminal.text(f"  {each['file']}:{each['line']}: {subject} {each['why']}.")


def advice(report: ImportReport, out: Path) -> Iterator[Text]:
    """The fields that Trimtab has no need of, and the next steps."""
    if report.needless:
        yield from (Text(), terminal.text("Not needed here:"))
    for (field, why), count in sorted(Counter((each["field"], each["why"]) for each in report.needless).items()):
        yield terminal.text(f"  {field} ({count}): {why}.", "dim")
    yield from (Text(), terminal.text("Next steps:"))
    for number, step in enumerate([f"Review the copy in {out}.", *report.next_steps], 1):
        first, *commands = step.split("\n")
        yield terminal.text(f"  {number}. {first}")
        yield from (Text("       ") + terminal.text(each, "bold") for each in commands)
