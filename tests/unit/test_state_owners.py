"""What outlives a pass is changed only by the methods of its owner."""

import ast

import pytest

from tests.support.repository import ROOT

PACKAGE = ROOT / "operator/trimtab"
FOLDERS = ("actions", "commands", "controller", "engine", "reconcile", "revisions", "sync")
# The names by which that code reaches an InstanceState and its parts.
STATE = {"state", "sync_state", "rollout", "history", "inventory_writer", "entries", "entry", "live_cache", "owned"}
STATE |= {"render_task", "cluster_link", "requests", "revisions"}
OWNERS = {"sync/inventory_writer.py": {"rollout"}}


def assignments_through(names, source):
    """Each assignment to an attribute or item that is reached through one of these names."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            holder = node.value
            while isinstance(node, ast.Subscript) and isinstance(holder, ast.Subscript):
                holder = holder.value
            if isinstance(node, ast.Subscript):  # An item belongs to whoever has the collection.
                holder = holder.value if isinstance(holder, ast.Attribute) else None
            path = ast.walk(holder) if holder else ()
            if names & {getattr(each, "attr", None) or getattr(each, "id", None) for each in path}:
                found.append(ast.unparse(node))
    return found


@pytest.mark.parametrize(
    ("source", "is_found"),
    [
        ("request.state.destination = other", True),
        ("entries[ref].uid += 'x'", True),
        ("del context.sync_state.failures[ref]", True),
        ("self.state = InstanceState()", False),
        ("request.report.rollout = progress", False),
    ],
)
def test_an_assignment_from_outside_is_found(source, is_found):
    assert bool(assignments_through(STATE, source)) is is_found


def test_no_state_is_assigned_from_outside_its_owner():
    files = {str(path.relative_to(PACKAGE)): path for each in FOLDERS for path in (PACKAGE / each).rglob("*.py")}
    assert "engine/reconciler.py" in files
    found = {
        name: assignments_through(STATE - OWNERS.get(name, set()), path.read_text()) for name, path in files.items()
    }
    assert {name: each for name, each in found.items() if each} == {}
