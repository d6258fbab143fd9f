"""The guides that need only a sandbox and the example chart work as they are written."""

import subprocess
import sys

import pytest

from tests.support.cluster.operator import Operator
from tests.support.guides import Reader
from tests.support.repository import EXAMPLE_CHARTS, EXAMPLES
from tests.support.waiting import wait_for
from trimtab.sandbox.ports import HOST, free_port

pytestmark = pytest.mark.long


def reader_in_new_namespace(home, cluster, real=()):
    namespace = cluster.new_namespace()
    reader = Reader(home, cluster, real=real)
    reader.run(f"kubectl config set-context --current --namespace {namespace}")
    reader.printed_as[namespace] = "default"
    return reader


def test_first_app(own_cluster, tmp_path):
    """It shows a message that lists the embedded charts, and other tests add to those of `managed`."""
    with Operator(own_cluster, "--charts-dir", EXAMPLE_CHARTS):
        Reader(tmp_path, own_cluster).follow("first-app.md")


@pytest.mark.parametrize("guide", ["hot-fix.md", "backup.md"])
def test_guide(managed, tmp_path, guide):
    reader_in_new_namespace(tmp_path, managed).follow(guide)


def test_alerts(managed, tmp_path):
    port = free_port()
    reader = reader_in_new_namespace(tmp_path, managed, {"127.0.0.1:8099": f"{HOST}:{port}"})
    messages = tmp_path / "trimtab/messages.txt"
    command = [sys.executable, EXAMPLES / "alerts/chat.py", str(port)]
    with messages.open("w") as output, subprocess.Popen(command, stdout=output) as chat:
        try:
            wait_for(messages.read_text, "the stand-in chat to listen")
            reader.follow("alerts.md")
        finally:
            chat.kill()


def test_tenants(own_cluster, tmp_path):
    with Operator(own_cluster, "--charts-dir", EXAMPLE_CHARTS, "--require-service-account"):
        Reader(tmp_path, own_cluster).follow("tenants.md")
