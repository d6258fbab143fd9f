import shlex

import pytest

from trimtab.model.errors import Failure
from trimtab.sources.remote.credentials import HttpLogin
from trimtab.sources.remote.login_methods.credential_helper import ask_helper


def helper(directory, output, code):
    program = directory / "helper"
    program.write_text(f"#!/bin/sh\ncat >/dev/null\necho {shlex.quote(output)}\nexit {code}\n")
    program.chmod(0o755)
    return str(program)


@pytest.mark.parametrize(
    ("output", "code", "login"),
    [
        ('{"Username": "ci", "Secret": "hunter2"}', 0, HttpLogin("ci", "hunter2")),
        ('{"Username": "<token>", "Secret": "hunter2"}', 0, HttpLogin(refresh_token="hunter2")),
        ('{"Username": "", "Secret": ""}', 0, None),
        ("credentials not found in native keychain", 1, None),
    ],
)
async def test_a_helpers_answer_is_read_as_docker_reads_it(tmp_path, output, code, login):
    assert await ask_helper(helper(tmp_path, output, code), "registry.test") == login


@pytest.mark.parametrize(
    ("output", "code", "cause"),
    [("hunter2", 3, "exited with code 3"), ("hunter2", 0, "no JSON"), ('["hunter2"]', 0, "no JSON")],
)
async def test_a_helpers_failure_does_not_repeat_its_output(tmp_path, output, code, cause):
    with pytest.raises(Failure, match=cause) as raised:
        await ask_helper(helper(tmp_path, output, code), "registry.test")
    assert "hunter2" not in str(raised.value)
