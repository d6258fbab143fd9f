"""Asks a Docker credential helper for the login of a registry."""

import asyncio
import os
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import PIPE
from typing import NamedTuple

import orjson

from trimtab.sources.errors import unavailable
from trimtab.sources.remote.credentials import HttpLogin

_NOT_FOUND = b"credentials not found in native keychain"
_IDENTITY_TOKEN = "<token>"
_SECONDS = 30


class HelperOutput(NamedTuple):
    """How a program that hands out logins ended. What it printed may hold a secret."""

    code: int
    stdout: bytes


async def ask_helper(program: str, server: str) -> HttpLogin | None:
    """The helper's login for a server, or None if it has none. `program` may lack `docker-credential-`."""
    found = shutil.which(f"docker-credential-{program}") or program
    output = await run_helper([found, "get"], server)
    if output.code and _NOT_FOUND in output.stdout:
        return None
    subject = f"credential helper {program}"
    if output.code:
        # Tenants read this message, and what a helper says may tell of the operator's identity.
        raise unavailable(subject, f"exited with code {output.code}. To see why, run `echo {server} | {found} get`.")
    try:
        answer = orjson.loads(output.stdout)
        username, secret = str(answer.get("Username") or ""), str(answer["Secret"] or "")
    except (ValueError, KeyError, AttributeError):
        raise unavailable(subject, "its answer is no JSON with Username and Secret") from None
    if not secret:
        return None
    return HttpLogin(refresh_token=secret) if username == _IDENTITY_TOKEN else HttpLogin(username, secret)


async def run_helper(command: Sequence[str], stdin: str = "", environment: Mapping[str, str] = {}) -> HelperOutput:
    """Run a program with the process's environment, and with no terminal to prompt on."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env={**os.environ, **environment}, start_new_session=True
        )
    except OSError as error:
        raise unavailable(command[0], f"cannot be started to ask for a login: {error.strerror}") from None
    try:
        async with asyncio.timeout(_SECONDS):
            stdout, _ = await process.communicate(stdin.encode())
    except TimeoutError:
        raise unavailable(command[0], f"gave no login within {_SECONDS} s") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    return HelperOutput(process.returncode or 0, stdout)
