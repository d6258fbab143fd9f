"""The credentials in a source's Secret, as a value that can key a cache and that never prints."""

import base64
import hashlib
import re
import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from typing import Self

import orjson

from trimtab.model.identity import Obj
from trimtab.sources.errors import invalid_content, subject_of
from trimtab.sources.remote.address import Address
from trimtab.sources.secret_data import secret_entry

_KEYS = ("username", "password", "token", ".dockerconfigjson", "identity", "known_hosts", "ca.crt")
_APP_KEYS = ("githubAppID", "githubAppInstallationID", "githubAppPrivateKey", "githubAppBaseURL")
_DOCKER_HUB = ("index.docker.io", "registry-1.docker.io")
_RENEWAL_MARGIN_SECONDS = 600


@dataclass(frozen=True, repr=False)
class HttpLogin:
    """The name and password, or the token, for one HTTP server. An anonymous one is false."""

    username: str = ""
    password: str = ""
    token: str = ""
    refresh_token: str = ""

    def __bool__(self) -> bool:
        return any(astuple(self))

    @property
    def basic(self) -> str | None:
        """A Basic Authorization header. Hosts that take a token as a password mostly ignore the name."""
        if not (self.username or self.password or self.token):
            return None
        pair = f"{self.username or 'x-access-token'}:{self.password or self.token}"
        return "Basic " + base64.b64encode(pair.encode()).decode()

    @property
    def bearer(self) -> str | None:
        """The Authorization header of the Bearer scheme, for a token without a name."""
        return f"Bearer {self.token}" if self.token and not self.username else None


@dataclass(frozen=True, repr=False)
class IssuedLogin:
    """A login, with the `time.monotonic()` from which a new one is asked for."""

    login: HttpLogin
    renew_at: float

    @classmethod
    def lasting(cls, login: HttpLogin, seconds: float) -> Self:
        return cls(login, renewal_time_after(seconds))


def renewal_time_after(seconds: float) -> float:
    """When to renew a token that lasts this long, by `time.monotonic`: ten minutes early, or half way if sooner."""
    return time.monotonic() + seconds - min(seconds / 2, _RENEWAL_MARGIN_SECONDS)


@dataclass(frozen=True, repr=False)
class GitHubApp:
    """One installation of a GitHub App."""

    app_id: str
    installation_id: str
    private_key: str
    base_url: str


@dataclass(frozen=True, repr=False)
class Credentials:
    """All that a source's Secret holds. `Credentials()` is anonymous."""

    username: str = ""
    password: str = ""
    token: str = ""
    registries: tuple[tuple[str, HttpLogin], ...] = ()
    identity: str = ""
    known_hosts: str = ""
    ca: str = ""
    github_app: GitHubApp | None = None

    def __repr__(self) -> str:
        return "Credentials()" if self == Credentials() else "Credentials(***)"

    @classmethod
    def from_secret(cls, secret: Obj) -> Self:
        subject = subject_of("Secret", secret)
        values = {key: _secret_value(secret, key, subject) for key in (*_KEYS, *_APP_KEYS)}
        if problem := _validation_error(values):
            raise invalid_content(subject, problem)
        try:
            config = values[".dockerconfigjson"]
            registries = tuple(registry_logins(orjson.loads(config)["auths"])) if config else ()
        except (ValueError, TypeError, KeyError, AttributeError):
            raise invalid_content(
                subject, '.dockerconfigjson is not JSON of the form {"auths": {"<host>": {…}}}'
            ) from None
        return cls(
            username=values["username"],
            password=values["password"],
            token=values["token"],
            registries=registries,
            identity=values["identity"],
            known_hosts=values["known_hosts"],
            ca=values["ca.crt"],
            github_app=GitHubApp(*(values[key].strip() for key in _APP_KEYS)) if values["githubAppID"] else None,
        )

    @property
    def fingerprint(self) -> str:
        """The digest of the credentials, for keys of the disk cache. A field that is None leaves it as it was."""
        return hashlib.sha256(orjson.dumps([each for each in astuple(self) if each is not None])).hexdigest()

    def with_url_fallback(self, address: Address) -> Self:
        """The credentials with the name and password of a URL, if the Secret gives none."""
        if self.password or self.token or not (address.user or address.password):
            return self
        return replace(self, username=address.user, password=address.password)

    def login(self, address: Address) -> HttpLogin:
        """The most specific entry of a Docker configuration for this place, or else the plain keys."""
        matching = [
            entry
            for entry in self.registries
            if _matches_registry(entry[0], canonical_registry(address.authority), address.path)
        ]
        if matching:
            return max(matching, key=lambda entry: len(entry[0]))[1]
        return HttpLogin(self.username, self.password, self.token)


def _secret_value(secret: Obj, key: str, subject: str) -> str:
    """A key's text, less the line end that `echo` and editors add."""
    try:
        return secret_entry(secret, key).decode().replace("\r\n", "\n").rstrip("\n")
    except ValueError:
        raise invalid_content(subject, f"{key} is not base64 of UTF-8 text") from None


def _validation_error(values: dict[str, str]) -> str | None:
    if values["identity"] and not values["known_hosts"]:
        return "has identity but no known_hosts. Add the output of ssh-keyscan for the server."
    if values["username"] and not (values["password"] or values["token"] or values["identity"]):
        return "has username but no password"
    if not is_valid_header_value(values["token"]):
        return "token must be one line of ASCII text"
    if any(values[key] for key in _APP_KEYS):
        return _github_app_error(values)
    if not any(values[key] for key in ("password", "token", ".dockerconfigjson", "identity", "ca.crt")):
        return (
            "holds no credentials. Give username and password, token, .dockerconfigjson, "
            "identity and known_hosts, the keys of a GitHub App, or ca.crt."
        )
    return None


def _github_app_error(values: dict[str, str]) -> str | None:
    if missing := [key for key in _APP_KEYS[:3] if not values[key].strip()]:
        return f"is for a GitHub App, but has no {' and no '.join(missing)}"
    if not re.fullmatch(r"[0-9]{1,18}|[A-Za-z][A-Za-z0-9.]{0,63}", values["githubAppID"].strip()):
        return "githubAppID must be the App's number or its client ID"
    if not re.fullmatch(r"[0-9]{1,18}", values["githubAppInstallationID"].strip()):
        return "githubAppInstallationID must be a number"
    return None


def is_valid_header_value(token: str) -> bool:
    """Whether a token can be sent in an HTTP header as it is."""
    return token.isascii() and token.isprintable()


def registry_logins(auths: Obj) -> Iterator[tuple[str, HttpLogin]]:
    """Each registry in the `auths` of a Docker configuration, with its login."""
    for address, entry in sorted(auths.items()):
        username, password, token, refresh_token, pair = (
            str(entry.get(key) or "") for key in ("username", "password", "registrytoken", "identitytoken", "auth")
        )
        if pair:
            username, _, password = base64.b64decode(pair).decode().rstrip("\r\n").partition(":")
        if not is_valid_header_value(token):
            raise ValueError
        authority, _, path = address.split("://")[-1].strip("/").partition("/")
        registry = f"{canonical_registry(authority.lower())}/{'' if path in ('v1', 'v2') else path}"
        yield registry, HttpLogin(username, password, token, refresh_token)


def canonical_registry(authority: str) -> str:
    """The one name of a registry that has several."""
    return "docker.io" if authority in _DOCKER_HUB else authority.removesuffix(":443")


def _matches_registry(entry: str, authority: str, path: str) -> bool:
    """Whether an entry is for this place. As for the kubelet, `*` is one label of the host, and the path a prefix."""
    pattern, _, prefix = entry.partition("/")
    glob = pattern.replace("[", "[[]")
    same_host = pattern.count(".") == authority.count(".") and fnmatchcase(authority, glob)
    return same_host and (not prefix or f"{path.strip('/')}/".startswith(f"{prefix}/"))
