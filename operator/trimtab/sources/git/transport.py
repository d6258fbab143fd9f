"""Connects git to a server with keys, passwords, certificates and redirects, and explains its errors."""

import asyncio
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

from trimtab.sources.errors import invalid_content, unavailable
from trimtab.sources.git.program import DiskQuota, GitAccess, GitError, GitProgram
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials, IssuedLogin
from trimtab.sources.remote.login_methods import local_logins
from trimtab.sources.remote.transfer import HttpSite, RetryPolicy, proxy_of

FETCH = ["fetch", "--progress", "--no-tags", "--no-recurse-submodules"]
ALL_REFS = ["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"]
"""What to fetch from a server that hands out no single object."""

_REDIRECTED = re.compile(r"returned error: 30[12378]")
_UNAUTHORISED = re.compile(r"could not read Username|Authentication failed|returned error: 40[13]")
_STATUS = re.compile(r"(?:returned error:|RPC failed; HTTP) (\d{3})")
_ADVICE = {
    r"Host key verification failed": "the server's host key is not in the secretRef's known_hosts",
    r"Permission denied \(": "the server refused the key. Check identity in secretRef; it must have no passphrase.",
    r"certificate (verif|problem)": "its certificate is not trusted. A private CA goes in the secretRef's ca.crt.",
    r"curl 18 |bytes of body are still expected|early EOF": "the download was cut off",
}
_SSH_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=600",
    "ServerAliveInterval=200",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "PreferredAuthentications=publickey",
    "StrictHostKeyChecking=yes",
    "UpdateHostKeys=no",
    "CheckHostIP=no",
    f"GlobalKnownHostsFile={os.devnull}",
    # Relative to git's working directory: ssh would expand a `%` in a longer path, and split it at a space.
    "IdentityFile=./identity",
    "UserKnownHostsFile=./known_hosts",
)


class GitTransport:
    """Runs the git commands that talk to one server, with its credentials and with retries."""

    def __init__(self, address: Address, credentials: Credentials, remote: FetchContext, git: GitProgram) -> None:
        self._address, self._credentials, self._remote, self._git = address, credentials, remote, git
        self._logins = remote.logins.for_git(address, credentials)
        self._issued: IssuedLogin | None = None
        self._authorizations: list[str] = []
        self._at = address

    async def run(self, command: list[str], refs: list[str], quota: DiskQuota, output: Path) -> None:
        """Run `git COMMAND -- URL REFS`."""
        retries, renewed = RetryPolicy(self._remote.timeout), False
        while True:
            issued = await self._log_in()
            try:
                async with self._remote.slot(self._at.origin, 8):
                    arguments = [*command, "--", self._at.url, *refs]
                    return await self._git.run(*arguments, quota=quota, output=output, access=await self._access())
            except GitError as error:
                if _REDIRECTED.search(str(error)) and self._at is self._address:
                    self._at = await self._follow_redirects()
                elif _UNAUTHORISED.search(str(error)) and len(self._authorizations) > 1:
                    del self._authorizations[0]
                elif _UNAUTHORISED.search(str(error)) and not renewed and self._logins.reject(issued):
                    renewed = True
                elif (status := _STATUS.search(str(error))) and (pause := retries.pause_after(int(status[1]))):
                    await asyncio.sleep(pause)
                else:
                    raise

    async def _log_in(self) -> IssuedLogin:
        """Take the present login. Hosts disagree on how a token is sent, so both ways are tried."""
        issued = await self._logins.get()
        if issued != self._issued:
            self._issued = issued
            self._authorizations = [each for each in (issued.login.basic, issued.login.bearer) if each]
        return issued

    async def _access(self) -> GitAccess:
        if self._at.scheme == "ssh":
            return GitAccess("ssh", {"core.sshCommand": await self._ssh_command(), "ssh.variant": "ssh"})
        # Left to itself, git would ignore HTTP_PROXY, read NO_PROXY by other rules, and resolve names for SOCKS.
        proxy = proxy_of(self._at, fallback="ALL_PROXY") or ""
        settings = {"http.proxy": proxy.replace("socks5://", "socks5h://", 1)}
        if self._authorizations and self._at.origin == self._address.origin:
            settings["http.extraHeader"] = f"Authorization: {self._authorizations[0]}"
        if self._credentials.ca:
            settings["http.sslCAInfo"] = str(self._write("ca.crt", self._credentials.ca))
        elif bundle := os.environ.get("SSL_CERT_FILE"):
            settings["http.sslCAInfo"] = bundle
        return GitAccess(self._at.scheme, settings)

    async def _ssh_command(self) -> str:
        if not self._credentials.identity and self._remote.login_settings.local:
            return await local_logins.ssh_command()
        if not self._credentials.identity:
            raise invalid_content(self._address, "SSH needs a secretRef with identity and known_hosts")
        self._write("identity", self._credentials.identity)
        self._write("known_hosts", self._credentials.known_hosts)
        user = [] if self._address.user else ["-l", self._credentials.username or "git"]
        return shlex.join(["ssh", "-F", os.devnull, *user, *(f"-o{option}" for option in _SSH_OPTIONS)])

    def _write(self, name: str, text: str) -> Path:
        path = self._git.work / name
        path.touch(mode=0o600)
        path.write_text(f"{text}\n", encoding="utf-8")
        return path

    async def _follow_redirects(self) -> Address:
        """The address at which the server's redirects end. git cannot check each hop against the allow-list."""
        first = replace(self._address.child("info/refs"), query="service=git-upload-pack")
        site = HttpSite(self._address, self._credentials.ca, tail="/info/refs")
        async with self._remote.http.request(
            site, first, authorization=next(iter(self._authorizations), None)
        ) as response:
            last = response.address
        if not last.path.endswith("/info/refs"):
            raise unavailable(self._address, f"redirects to {last}, which is no Git repository")
        return replace(last, path=last.path.removesuffix("/info/refs"), query="")


def explain_git_error(error: GitError) -> str:
    """A message for git's error. What the server printed (`remote:`) is left out, as it may be any internal page."""
    said = str(error)
    if _UNAUTHORISED.search(said):
        return "authentication failed. Check the URL, and the credentials in secretRef."
    lines = [line.strip() for line in said.splitlines() if line.strip() and not line.startswith("remote:")]
    complaints = [line for line in lines if re.match(r"(?i)(fatal|error|ssh):|No user exists", line)] or lines[-1:]
    complaint = " ".join(re.sub(r"^fatal: (unable to access '[^']*': )?", "", line) for line in complaints[:2])
    advice = next((advice for words, advice in _ADVICE.items() if re.search(words, said)), None)
    return advice or "".join(filter(str.isprintable, complaint))[:400] or "git failed"
