"""Tells whether two URLs name one repository, over SSH, HTTPS or OCI."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from trimtab.model.derived.git_refs import is_commit
from trimtab.model.errors import Failure
from trimtab.model.identity import Obj
from trimtab.sources.remote.address import Address

_MAX_URL_LENGTH = 1000
_MAX_REPOSITORIES = 50
_ANY = "*"


@dataclass(frozen=True, order=True)
class RepositoryName:
    """A repository's place, less the protocol, the login and whatever else two of its URLs may differ in."""

    host: str
    port: str
    """Empty for the protocol's own. `*` for SSH, whose port says nothing of the one for HTTP."""
    path: str

    @classmethod
    def of_url(cls, url: object) -> Self | None:
        if not isinstance(url, str) or len(url) > _MAX_URL_LENGTH:
            return None
        try:
            address = Address.from_spec(url, "https", "http", "ssh", "oci")
        except Failure:
            return None
        # Bitbucket Data Center has /scm in its HTTP URLs alone.
        path = unquote(address.path).lower().strip("/").removesuffix(".git").removeprefix("scm/")
        if address.scheme == "ssh":
            return cls(address.host.removeprefix("ssh.").removeprefix("altssh."), _ANY, path)
        return cls(address.host, address.port, path)

    def is_same(self, other: "RepositoryName") -> bool:
        same_port = self.port == other.port or _ANY in (self.port, other.port)
        return same_port and (self.host, self.path) == (other.host, other.path)


@dataclass(frozen=True)
class PushedRepositories:
    """The repositories that may have changed."""

    names: frozenset[RepositoryName] = frozenset()
    unknown: bool = False
    """It may be any repository."""

    @classmethod
    def of_urls(cls, urls: Iterable[object]) -> "PushedRepositories":
        return cls() | cls(frozenset(filter(None, map(RepositoryName.of_url, urls))))

    def __bool__(self) -> bool:
        return self.unknown or bool(self.names)

    def __or__(self, other: "PushedRepositories") -> "PushedRepositories":
        names = self.names | other.names
        unknown = self.unknown or other.unknown or len(names) > _MAX_REPOSITORIES
        return PushedRepositories(unknown=True) if unknown else PushedRepositories(names)

    def includes_any(self, urls: Iterable[object]) -> bool:
        followed = filter(None, map(RepositoryName.of_url, urls))
        return any(self.unknown or any(map(each.is_same, self.names)) for each in followed)


def polled_urls(obj: Obj) -> Iterator[object]:
    """The URLs at which a push could change something for an Instance or an InputProvider."""
    spec = obj.get("spec") or {}
    for git in (spec.get("git"), *(each.get("git") for each in spec.get("valuesFiles") or ())):
        if git and not is_commit(git.get("ref") or ""):
            yield git.get("url")
    for field in ("oci", "ociTags", "gitBranches", "gitTags", "gitDirectories", "gitFiles"):
        yield (spec.get(field) or {}).get("url")
    if chart := spec.get("chart"):
        yield from _chart_urls(chart.get("repo") or "", chart.get("name"))
    if requests := spec.get("pullRequests"):
        yield _web_url(requests)
    for further in (obj.get("status") or {}).get("furtherSources") or ():
        if not further.get("pinned"):
            yield from _chart_urls(further.get("url") or "", further.get("name"))


def _chart_urls(repo: str, name: str | None) -> list[str]:
    return [f"{repo.rstrip('/')}/{name}"] if name and repo.startswith("oci://") else [repo]


def _web_url(requests: Obj) -> str:
    """The URL of the repository whose pull requests are listed."""
    api = requests.get("apiUrl") or f"https://{str(requests.get('provider')).lower()}.com"
    site = api.rstrip("/").rpartition("/api/v")[0] or api.rstrip("/").replace("://api.", "://")
    return f"{site}/{requests.get('repository')}"
