import subprocess
import sys

import click
import pytest
import yaml
from click.testing import CliRunner

from trimtab.cli.main import COMMANDS, trimtab
from trimtab.model.api.openapi.crd import crds
from trimtab.model.errors import Failure, Failures, Reason


def test_help_lists_every_command_and_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "trimtab", "-h"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert all(text in done.stdout for text in COMMANDS.values())
    assert "click" in imported
    assert not imported & {"aiohttp", "kopf", "kubernetes", "pydantic", "rich", "asyncio", "cryptography", "yaml"}


@pytest.mark.parametrize(("typed", "ending"), [("stauts", "Did you mean 'status'?"), ("zzz", "No such command 'zzz'.")])
def test_an_unknown_command_gets_the_nearest_one_if_any_is_near(typed, ending):
    result = CliRunner().invoke(trimtab, [typed])
    assert result.exit_code == 2 and result.output.strip().endswith(ending)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists(name):
    result = CliRunner().invoke(trimtab, [name, "--help"])
    assert result.exit_code == 0
    assert f"trimtab {name}" in result.stdout


def test_an_unknown_command_is_an_error():
    result = CliRunner().invoke(trimtab, ["main"])
    assert result.exit_code == 2
    assert "No such command" in result.stderr


def test_each_fault_is_one_line(monkeypatch):
    @click.command()
    def failing():
        first = Failure(Reason.RENDER_FAILED, "found a tab", subject="app.yaml:14")
        raise Failures([first, Failure(Reason.INVALID_SPEC, "no source")])

    monkeypatch.setattr("trimtab.cli.commands.crds.command", failing)
    result = CliRunner().invoke(trimtab, ["crds"])
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr == "RenderFailed: app.yaml:14: found a tab\nInvalidSpec: no source\n"


def test_crds_prints_them():
    assert list(yaml.safe_load_all(CliRunner().invoke(trimtab, ["crds"]).stdout)) == crds()
