"""`list`, and `status` with no name, say what needs attention."""

from tests.support.cli.invoke import config_map, instance
from tests.support.cli.workspace import CliWorkspace


def test_what_is_not_ready_shows_with_its_cause(managed, tmp_path):
    desk = CliWorkspace(managed, tmp_path)
    assert "No Instance or set in the namespace" in desk.run("status").stderr
    desk.install(instance("well", config_map("a")))
    assert "0 of 1 need attention" in desk.run("status").stderr and "WHY" not in desk.run("list").stdout

    desk.install(instance("waiting", config_map("b"), dependsOn=[{"name": "absent"}]), "DependencyNotReady")
    overview = desk.run("status", code=1).stdout
    assert "/waiting" in overview and "absent" in overview and "/well" not in overview
    assert "DependencyNotReady: " in desk.run("list").stdout

    spec = {"chat": {"secretRef": {"name": "absent"}}}
    desk.put({"apiVersion": "trimtab.dev/v1alpha1", "kind": "Notifier", "metadata": {"name": "chat"}, "spec": spec})
    overview = desk.run("status", code=1)
    assert f"Notifier/{desk.namespace}/chat" in overview.stdout and "2 of 3 need attention" in overview.stderr
