"""A status as text."""

from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from trimtab.cli.views.terminal import Cell, hanging_indent, phase, table, text
from trimtab.commands.records import InstanceRecord
from trimtab.commands.wording import age, facts, not_ready_message, own_holds, phase_of
from trimtab.model.api.status import DriftDetail, Plan
from trimtab.model.identity import Ref
from trimtab.sync.managed_fields.added_fields import AddedField


def headline(record: InstanceRecord) -> Text:
    return Text.assemble(text(record.owner, "bold"), "  ", display_phase(record))


def display_phase(record: InstanceRecord) -> Text:
    return phase(phase_of(record))


def outcome(record: InstanceRecord) -> list[Text]:
    """The state in a line or two."""
    return [headline(record), *hanging_indent("  ", not_ready_message(record) or record.status.summary or "")]


def attention(record: InstanceRecord) -> list[Text]:
    """The outcome, with any pin."""
    return [*outcome(record), *(line for hold in own_holds(record) for line in hanging_indent("  ", hold))]


def lines(record: InstanceRecord) -> Iterator[Text]:
    status = record.status
    yield from outcome(record)
    if rows := [(text(f"{name}:", "dim"), value) for name, value in facts(record) if value]:
        yield from [Text(), *table(rows, indent="  ")]
    unready = [(each.object, f"{each.reason}: {each.message}".rstrip(": ")) for each in status.unready or ()]
    yield from _section("Not ready", "yellow", unready)
    yield from _section("Held", "yellow", [(each.description, "") for each in status.held or ()])
    yield from _section("Drift", "yellow", [_drift(each) for each in (status.drift.details if status.drift else ())])
    yield from _section("Retained", "blue", [(each, "") for each in status.retained or ()])
    yield from _plan(status.plan, record) if status.plan else ()


def additions(added: Mapping[Ref, Sequence[AddedField]]) -> Iterator[Text]:
    if added:
        yield from [Text(), text("Added by hand, and left alone", "bold yellow")]
    for ref, fields in added.items():
        yield from hanging_indent("  ", str(ref))
        for field in fields:
            yield from hanging_indent("    ", text(f"{field.path}, by {field.manager}", "dim"))


def _drift(detail: DriftDetail) -> tuple[str, str]:
    what = f"{', '.join(detail.fields)} changed" if detail.fields else "deleted"
    by = f" by {detail.by}" if detail.by else ""
    return detail.object, f"{what}{by} {age(detail.time)} ago; {'repaired' if detail.repaired else 'not repaired'}"


def _plan(plan: Plan, record: InstanceRecord) -> Iterator[Text]:
    yield from [Text(), text("Waiting", "bold magenta")]
    for sign, style, objects in (("+", "green", plan.create), ("~", "yellow", plan.update), ("-", "red", plan.delete)):
        for each in objects:
            yield from hanging_indent(text(f"  {sign} ", style), text(each, style))
    command = f"trimtab approve -n {record.owner.namespace} {record.owner.name}"
    # Deletions may be waiting for successors that fail. An approval is then no cure, and removes what still works.
    only_deletes = plan.delete and not (plan.create or plan.update)
    effect = "delete these objects without waiting" if only_deletes else "review and release it"
    yield from hanging_indent("  ", text(f"To {effect}: {command}", "dim"))


def _section(title: str, style: str, rows: Sequence[tuple[Cell, str]]) -> Iterator[Text]:
    if rows:
        yield from [Text(), text(title, f"bold {style}")]
    for subject, detail in rows:
        yield from hanging_indent("  ", subject)
        yield from hanging_indent("    ", text(detail, "dim")) if detail else ()
