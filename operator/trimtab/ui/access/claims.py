"""Which user and groups a token's claims stand for. It is pure."""

from dataclasses import dataclass, field

from yarl import URL

from trimtab.model.identity import Obj
from trimtab.model.runtime.hosts import is_loopback_host
from trimtab.ui.access.sessions import ViewerIdentity


@dataclass(frozen=True)
class OidcSettings:
    """The OpenID provider, this client of it, and how its claims become Kubernetes names."""

    issuer: str
    client_id: str
    external_url: str
    client_secret: str = field(default="", repr=False)
    username_claim: str = "email"
    groups_claim: str = "groups"
    username_prefix: str = ""
    groups_prefix: str = ""
    only_groups: tuple[str, ...] = ()
    """The only groups to impersonate, with their prefix. With none, all are."""


def identity_from(claims: Obj, settings: OidcSettings) -> ViewerIdentity:
    """The identity to impersonate. A user name that may not be raises ValueError, and such a group is left out."""
    name, groups = claims.get(settings.username_claim), claims.get(settings.groups_claim)
    if not isinstance(name, str) or not name:
        raise ValueError(f"it has no claim {settings.username_claim}")
    if settings.username_claim == "email" and claims.get("email_verified", True) not in (True, "true"):
        raise ValueError("its e-mail address is not verified")
    if not _may_impersonate(user := settings.username_prefix + name):
        raise ValueError(f"the name {user!r} is never impersonated")
    listed = groups if isinstance(groups, list) else [groups]
    prefixed = {settings.groups_prefix + each for each in listed if isinstance(each, str) and each}
    wanted = prefixed & set(settings.only_groups) if settings.only_groups else prefixed
    return ViewerIdentity(user, tuple(sorted(filter(_may_impersonate, wanted))))


def _may_impersonate(name: str) -> bool:
    # HTTP drops the spaces around a header's value, which would make another name of it.
    return name.isprintable() and name == name.strip() and not name.lower().startswith("system:")


def is_protected_url(text: str) -> bool:
    """Whether a URL is HTTPS, or stays on this machine."""
    try:
        url = URL(text)
        return bool(url.host) and (url.scheme == "https" or (url.scheme == "http" and is_loopback_host(str(url.host))))
    except ValueError:
        return False
