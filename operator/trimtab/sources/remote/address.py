"""Parses URLs into one spelling, so that the place that is checked is the place that is dialled.

What is handed to aiohttp, git or ssh is put together from the parsed parts, never taken from the text as it came.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote, unquote, urljoin

from trimtab.sources.errors import invalid_spec, unavailable

DEFAULT_PORTS = {"http": "80", "https": "443", "ssh": "22"}
SCP_LIKE = re.compile(r"(?:(?P<user>[^@/:]+)@)?(?P<host>[^@/:\[]+|\[[^\]/]+\]):(?!//|:)(?P<path>.+)")

_URL = re.compile(r"(?P<scheme>[A-Za-z]+)://(?:(?P<user>[^/?#]*)@)?(?P<authority>[^/?#]*)(?P<rest>.*)", re.DOTALL)
_AUTHORITY = re.compile(r"(?P<host>[a-z0-9_][a-z0-9._-]*|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?")
_SSH_USER = re.compile(r"([A-Za-z0-9_][A-Za-z0-9._@+-]*)?")
_CLIMBS = re.compile(r"(^|[/\\])\.\.($|[/\\;?#\0])")
_RESERVED = "%/:@!$&'()*+,;=?[]"


@dataclass(frozen=True)
class Address:
    """A URL that has been parsed and checked."""

    scheme: str
    host: str
    port: str
    """Empty for the scheme's own."""
    path: str
    """It starts with `/`, except in ssh's `host:path`, where it starts from the home directory."""
    query: str = field(default="", repr=False)
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def from_spec(cls, text: str, *schemes: str) -> Self:
        """Parse a URL from a spec. A Failure never repeats what could be a password."""
        try:
            if re.match(r"[^/]*//[^/?#]*[:@][^/?#]*[/?#].*@", text):
                raise ValueError("has an @ after its host. Percent-encode a password, or better, use secretRef")
            scp = SCP_LIKE.fullmatch(text) if "ssh" in schemes else None
            return cls._scp_like(scp) if scp else cls._parse(text, schemes)
        except ValueError as error:
            raise invalid_spec(repr(_redacted(text)), f"the URL {error}") from None

    def resolve_reference(self, reference: str) -> Self:
        """The address that a redirect or a link on this server leads to."""
        try:
            return self._parse(urljoin(self.url, reference), ("http", "https"))
        except ValueError as error:
            raise unavailable(self, f"points to {_redacted(reference)!r}, which {error}") from None

    def child(self, name: str) -> Self:
        return replace(self, path=f"{self.path.rstrip('/')}/{name}")

    def is_within(self, base: "Address") -> bool:
        return self.origin == base.origin and f"{self.path}/".startswith(base.child("").path)

    def shares_credentials_with(self, other: "Address", *, insecure: bool = False) -> bool:
        """Whether credentials for here may go there: to the same host and port, and with no step down to plain HTTP."""
        return self.authority == other.authority and (other.scheme != "http" or self.scheme == "http" or insecure)

    @property
    def authority(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def url(self) -> str:
        """The URL to dial. It holds no password."""
        if self.scheme != "ssh":
            return f"{self}?{self.query}" if self.query else str(self)
        login = f"{self.user}@" if self.user else ""
        if self.path.startswith("/"):
            return f"ssh://{login}{self.authority}{self.path}"
        return f"{login}{self.host}:{self.path}"

    def __str__(self) -> str:
        """The URL to show. The query is left out, as it can hold a signature."""
        return self.url if self.scheme == "ssh" else self.origin + self.path

    @classmethod
    def _parse(cls, text: str, schemes: tuple[str, ...]) -> Self:
        match = _URL.fullmatch(text)
        if not match or (scheme := match["scheme"].lower()) not in schemes:
            raise ValueError(f"must start with {' or '.join(f'{each}://' for each in schemes)}")
        if not text.isprintable() or "\\" in text:
            raise ValueError("holds a control character or a backslash")
        path, _, query = match["rest"].partition("#")[0].partition("?")
        user, _, password = (match["user"] or "").partition(":")
        host, port = _host_and_port(match["authority"], scheme)
        path = _without_dots(quote(path, _RESERVED)) if scheme != "ssh" else path or "/"
        return cls(scheme, host, port, path, quote(query, _RESERVED), unquote(user), unquote(password))._checked()

    @classmethod
    def _scp_like(cls, match: re.Match[str]) -> Self:
        if not match.string.isprintable() or "@" in match["path"] or match["host"].lower() in ("file", *DEFAULT_PORTS):
            raise ValueError("must be https://host/path, ssh://user@host/path or user@host:path")
        host, _ = _host_and_port(match["host"], "ssh")
        return cls("ssh", host, "", match["path"], user=match["user"] or "")._checked()

    def _checked(self) -> Self:
        # Servers and their proxies differ in how often they decode.
        if _CLIMBS.search(unquote(unquote(unquote(self.path)))):
            raise ValueError("has a path that climbs with ..")
        if self.scheme == "ssh" and (self.path.startswith("-") or not _SSH_USER.fullmatch(self.user)):
            raise ValueError("has a user or a path that could be read as a flag")
        if self.scheme == "ssh" and self.password:
            raise ValueError("holds a password, which SSH does not take. Use a secretRef with identity")
        return self


def _host_and_port(authority: str, scheme: str) -> tuple[str, str]:
    match = _AUTHORITY.fullmatch(authority.lower()) if authority.isascii() else None
    if not match or not 0 < int(match["port"] or 1) < 65536:
        raise ValueError("could be read as a flag" if authority.startswith("-") else "has no valid host and port")
    port = (match["port"] or "").lstrip("0")
    return match["host"], "" if port == DEFAULT_PORTS.get(scheme) else port


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join(kept)


def _redacted(text: str) -> str:
    return re.sub(r"^([A-Za-z+]+://)?.*@", r"\1***@", text, flags=re.DOTALL).partition("?")[0][:200]
