"""An Instance's objects as a tree of text."""

from collections.abc import Iterator

from rich.text import Text

from trimtab.cli.views.status_view import display_phase
from trimtab.cli.views.terminal import hanging_indent, text
from trimtab.commands.tree import TreeNode
from trimtab.commands.wording import own_holds, rollout_progress, version
from trimtab.health.verdict import HealthState

_MARKS = {
    HealthState.CURRENT: ("✓", "green"),
    HealthState.IN_PROGRESS: ("…", "yellow"),
    HealthState.FAILED: ("✗", "red"),
}


def lines(node: TreeNode, stem: str = "", below: str = "") -> Iterator[Text]:
    """The lines for a node and all below it. `stem` leads to its own line, and `below` to those after it."""
    mark, colour = _MARKS[node.health.state]
    under = text(below + ("│ " if node.children else "  "), "dim")
    yield from hanging_indent(Text.assemble((stem, "dim"), (f"{mark} ", colour)), _title(node, colour), under)
    # What an Instance says of one of its objects stands again at that object.
    if node.health.message and all(child.healthy for child in node.children):
        yield from hanging_indent(under, text(node.health.message, "dim"), under)
    for note in node.notes:
        yield from hanging_indent(under, text(note, "dim"), under)
    for child in node.children:
        last = child is node.children[-1]
        yield from lines(child, below + ("└─ " if last else "├─ "), below + ("   " if last else "│  "))


def _title(node: TreeNode, colour: str) -> Text:
    if node.record:
        parts = [text(node.ref, "bold"), display_phase(node.record), text(version(node.record.status), "dim")]
        parts.append(text(f"in {cluster.server}" if (cluster := node.record.status.cluster) else "", "dim"))
        parts.append(text(", ".join(own_holds(node.record)), "yellow"))
        parts.append(text(rollout_progress(node.record.status), "cyan"))
    else:
        parts = [text(node.ref), text("" if node.health.healthy else node.health.reason, colour)]
    return Text("  ").join(part for part in parts if part)
