"""Runs the git program apart from the machine's own settings, and watched for silence and size."""

import asyncio
import errno
import os
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO

from trimtab.model.errors import Failure
from trimtab.model.limits import KIB
from trimtab.model.runtime.programs import find_program
from trimtab.sources.cache.space import size_of
from trimtab.sources.errors import unavailable
from trimtab.sources.remote.transfer import TIMEOUTS_PER_TRANSFER

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.attributesFile": os.devnull,
    "core.bigFileThreshold": "16m",
    "core.deltaBaseCacheLimit": "16m",
    "fetch.unpackLimit": "1",  # Keep the pack, so that the size on disk is the size of the download.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "pack.threads": "1",
    "http.followRedirects": "false",  # They have to pass the allow-list.
    "http.lowSpeedLimit": "1",  # So that a git whose operator was killed does not wait for ever.
    "http.lowSpeedTime": "600",
}
_INHERITED = ("path", "ld_library_path", "ssl_cert_dir")
_CHECK_SECONDS = 0.2


class GitError(Exception):
    """A git command has failed. The argument is the end of its standard error."""

    @property
    def is_unknown_object(self) -> bool:
        """Whether the server lacks the object that was asked for."""
        return "not our ref" in str(self)

    @property
    def needs_whole_refs(self) -> bool:
        """Whether the server is an older one, which hands out only whole branches and tags."""
        return "unadvertised object" in str(self) or "does not support shallow" in str(self)

    @property
    def refuses_filter(self) -> bool:
        """Whether the server does not allow the fetch's `--filter`."""
        return "filter" in str(self)


@dataclass(frozen=True, repr=False)
class GitAccess:
    """How git may reach a server. By default, not at all."""

    protocol: str = "none"
    settings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DiskQuota:
    """How much a command may write into a directory."""

    directory: Path
    max_bytes: int
    failure: Failure


@dataclass(frozen=True)
class GitProgram:
    """Runs git commands on the repository in one working directory."""

    work: Path
    subject: str
    timeout: float

    async def run(self, *arguments: str, quota: DiskQuota, output: Path, access: GitAccess) -> None:
        """Run git with its standard output in a file.

        Raises GitError if it fails, OSError if the disk is full, and Failure if it is stopped.
        """
        with output.open("wb") as stdout:
            child = _GitProcess([self._program(), *arguments], self.work, self._environment(access), stdout)
            try:
                await self._supervise(child, quota)
            finally:
                await child.kill()
        if child.ended.result():
            said = child.stderr_tail.decode(errors="replace")
            raise _disk_full_error(said) or GitError(said)

    async def _supervise(self, child: "_GitProcess", quota: DiskQuota) -> None:
        began = progressed = time.monotonic()
        progress, ended = None, False
        while not ended:
            ended = bool((await asyncio.wait([child.ended], timeout=_CHECK_SECONDS))[0])
            size, now = await asyncio.to_thread(size_of, quota.directory), time.monotonic()
            if size > quota.max_bytes:
                raise quota.failure
            if ended or progress != (size, child.stderr_tail):
                progress, progressed = (size, child.stderr_tail), now
            if now - progressed > self.timeout:
                raise unavailable(self.subject, f"timed out: the server was silent for {self.timeout:g} s")
            if now - began > (longest := self.timeout * TIMEOUTS_PER_TRANSFER):
                raise unavailable(self.subject, f"timed out: the transfer took more than {longest:g} s")

    def _program(self) -> str:
        try:
            return find_program("git")
        except Failure as failure:
            raise unavailable(failure.subject, failure.message) from None

    def _environment(self, access: GitAccess) -> dict[str, str]:
        """The environment for git. It carries the settings, because anyone can read a command line."""
        settings = {**_SETTINGS, **access.settings}
        environment = {name: value for name, value in os.environ.items() if name.lower() in _INHERITED}
        for index, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return environment | {
            "HOME": str(self.work),
            "LC_ALL": "C",
            "GIT_DIR": str(self.work / "repository"),
            "GIT_ALLOC_LIMIT": "256m",
            "GIT_ALLOW_PROTOCOL": access.protocol,
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": str(len(settings)),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }


def _disk_full_error(stderr: str) -> OSError | None:
    """The error of a git that ran out of room here. A server's full disk is not ours."""
    own = [line for line in stderr.splitlines() if not line.startswith(("remote:", "fatal: remote error:"))]
    codes = (code for code in (errno.ENOSPC, errno.EDQUOT) if any(os.strerror(code) in line for line in own))
    return next((OSError(code, os.strerror(code)) for code in codes), None)


class _GitProcess:
    """A running git. It has a session of its own, so it cannot prompt, and is killed with all its helpers."""

    def __init__(self, command: list[str], cwd: Path, environment: dict[str, str], stdout: IO[bytes]) -> None:
        start = asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=environment, stdin=DEVNULL, stdout=stdout, stderr=PIPE, start_new_session=True
        )
        self._started = asyncio.create_task(start)
        self.ended = asyncio.create_task(self._read_stderr())
        self.stderr_tail = b""

    async def kill(self) -> None:
        if not self.ended.done():
            with suppress(ProcessLookupError):
                os.killpg((await self._started).pid, signal.SIGKILL)
            await self.ended

    async def _read_stderr(self) -> int:
        process = await self._started
        while process.stderr and (chunk := await process.stderr.read(64 * KIB)):
            self.stderr_tail = (self.stderr_tail + chunk)[-8 * KIB :]
        return await process.wait()
