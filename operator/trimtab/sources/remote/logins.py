"""Chooses the login for a request, and renews those that expire.

A token never becomes a part of `Credentials`, so its renewal changes no cache key and causes no fetch.
"""

import math
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING

from trimtab.model.runtime.hosts import is_loopback_host
from trimtab.sources.cache.polls import PollCache
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.allow_list import AllowList
from trimtab.sources.remote.credentials import Credentials, HttpLogin, IssuedLogin
from trimtab.sources.remote.login_methods import local_logins
from trimtab.sources.remote.login_methods.credential_helper import ask_helper
from trimtab.sources.remote.login_methods.github_app import installation_login

if TYPE_CHECKING:
    from trimtab.sources.remote.http import HttpClient

# A helper does not say when its token ends. Those of ECR, GAR and ACR last an hour or more.
_HELPER_SECONDS = 600


@dataclass(frozen=True)
class LoginSettings:
    """Which of the process's own logins a source without one may use. By default, none."""

    helpers: tuple[tuple[str, str], ...] = ()
    """Pairs of a glob for a registry's host and a Docker credential helper. The first that matches counts."""
    local: bool = False
    """The user's own Git, SSH, Docker and Helm logins."""


@dataclass(frozen=True)
class LoginSource:
    """The login for one server, as one source may have it."""

    fixed: HttpLogin
    """What the Secret or the URL gives."""
    _polls: PollCache
    _key: Hashable = None
    _issue: Callable[[], Awaitable[IssuedLogin]] | None = None

    async def get(self) -> IssuedLogin:
        """The login to use now. All who share an issued one share one request for it."""
        if self._issue is None:
            return IssuedLogin(self.fixed, math.inf)
        known: IssuedLogin | None = self._polls.latest(self._key, "login")
        if known and known.renew_at <= time.monotonic():
            self._polls.expire(self._key, "login")
        return (await self._polls.get(self._key, "login", self._issue, math.inf)).value

    def reject(self, issued: IssuedLogin) -> bool:
        """Forget a login that the server refused. Returns whether there may be another."""
        if self._issue and self._polls.latest(self._key, "login") is issued:
            self._polls.expire(self._key, "login")
        return self._issue is not None


class LoginProvider:
    """Gives each source its `LoginSource`. What the source's Secret holds comes before the process's own logins."""

    def __init__(
        self, settings: LoginSettings, polls: PollCache, allowed: AllowList, http: Callable[[], "HttpClient"]
    ) -> None:
        self.settings, self._polls, self._allowed, self._http = settings, polls, allowed, http

    def for_git(self, address: Address, credentials: Credentials) -> LoginSource:
        local = self.settings.local and address.scheme != "ssh"
        return self._choose(address, credentials, address, partial(local_logins.git_login, address) if local else None)

    def for_helm_repository(self, address: Address, credentials: Credentials) -> LoginSource:
        find = partial(local_logins.helm_repository_login, address) if self.settings.local else None
        return self._choose(address, credentials, ("helm", address), find)

    def for_api(self, address: Address, credentials: Credentials) -> LoginSource:
        return self._choose(address, credentials, address, None)

    def for_registry(self, address: Address, credentials: Credentials, *, insecure: bool) -> LoginSource:
        """The login source for a registry.

        Whoever writes an Instance chooses `insecure` and `ca.crt`, so neither may expose a helper's token.
        """
        exposed = (insecure or bool(credentials.ca)) and not is_loopback_host(address.host)
        helpers = () if exposed else self.settings.helpers
        program = next((program for glob, program in helpers if _matches(glob, address)), None)
        if program:
            server = local_logins.registry_server(address)
            return self._choose(address, credentials, (program, server), partial(ask_helper, program, server))
        find = partial(local_logins.registry_login, address) if self.settings.local else None
        return self._choose(address, credentials, address, find)

    def _choose(
        self,
        address: Address,
        credentials: Credentials,
        key: Hashable,
        find: Callable[[], Awaitable[HttpLogin | None]] | None,
    ) -> LoginSource:
        fixed, app = credentials.login(address), credentials.github_app
        if app:
            return LoginSource(
                fixed,
                self._polls,
                (app, credentials.ca),
                lambda: installation_login(app, credentials.ca, self._http(), self._allowed),
            )
        if fixed or find is None:
            return LoginSource(fixed, self._polls)

        async def issue() -> IssuedLogin:
            return IssuedLogin.lasting(await find() or fixed, _HELPER_SECONDS)

        return LoginSource(fixed, self._polls, key, issue)


def _matches(glob: str, address: Address) -> bool:
    """Whether a glob matches the address. Only the host and port count, so that no path can satisfy a `*`."""
    return fnmatchcase(address.authority.removesuffix(":443"), glob.lower().removesuffix(":443").replace("[", "[[]"))
