"""A client that reads from an OCI registry, with the token exchange that most registries ask for."""

import hashlib
import math
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import orjson

from trimtab.model.errors import Failure
from trimtab.model.limits import MIB
from trimtab.sources.errors import invalid_content, unavailable
from trimtab.sources.remote.address import DEFAULT_PORTS, Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials, HttpLogin, is_valid_header_value, renewal_time_after
from trimtab.sources.remote.transfer import HttpSite

if TYPE_CHECKING:
    from trimtab.sources.remote.http import HttpResponse

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")

_ACCEPT = {
    "Accept": "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json"
}
_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]+))')
_NEXT_PAGE = re.compile(r'<([^>]*)>[^,]*?rel="?next\b')
# Not every registry answers 401 to a token that has expired, or that it takes only as a password.
_REJECTIONS = (400, 401, 403)
# The specification asks for 404 where there is no referrers API, but older registries know nothing of that.
_NOT_IMPLEMENTED = (400, 401, 403, 404, 405, 406, 501)
_MAX_REFERRER_PAGES = 10
_JSON_BYTES = 4 * MIB
_MAX_PAGES = 1000
_MAX_TAGS = 100_000


@dataclass(frozen=True, repr=False)
class _Authorization:
    """An Authorization header, with the challenge that it answers and the time at which to answer that again."""

    header: str | None
    challenge: str
    renew_at: float


class RegistryClient:
    """Reads one repository of a registry with one set of credentials."""

    def __init__(self, address: Address, credentials: Credentials, insecure: bool, remote: FetchContext) -> None:
        host = "registry-1.docker.io" if address.host in ("docker.io", "index.docker.io") else address.host
        scheme = "http" if insecure else "https"
        port = "" if address.port == DEFAULT_PORTS[scheme] else address.port
        self._site = HttpSite(Address(scheme, host, port, f"/v2{address.path}/"), credentials.ca)
        self._address, self._remote = address, remote
        self._logins = remote.logins.for_registry(address, credentials, insecure=insecure)
        self.poll_key = (self._site.base, credentials)

    async def tags(self) -> list[str]:
        tags: list[str] = []
        page = self._site.base.child("tags/list")
        for _ in range(_MAX_PAGES):
            async with self._request("GET", page) as response:
                response.raise_for_status(self._address)
                listed = _list_in(_parse_json_object(await response.read(_JSON_BYTES), response.address), "tags")
            tags += [tag for tag in listed if isinstance(tag, str)]
            if len(tags) > _MAX_TAGS:
                break
            if not (following := _next_page(response)):
                return tags
            page = following
        raise invalid_content(
            self._address, f"has more than {_MAX_TAGS:,} tags or {_MAX_PAGES:,} pages, which is the limit"
        )

    async def digest(self, tag: str) -> str | None:
        """The digest of a tag, or None if there is no such tag. HEAD goes first, for only GET counts as a pull."""
        async with self._request("HEAD", self._site.base.child(f"manifests/{tag}")) as response:
            if response.status == 200 and DIGEST.fullmatch(digest := response.headers.get("Docker-Content-Digest", "")):
                return digest
            if response.status == 404:
                return None
            if response.status not in (200, 405):
                response.raise_for_status(self._address)
        return _digest(await self._manifest(tag))

    async def manifest(self, digest: str) -> dict[str, Any]:
        body = await self._manifest(digest)
        self._verify(digest, _digest(body))
        return _parse_json_object(body, self._address)

    async def blob(self, digest: str, path: Path) -> None:
        async with self._request("GET", self._site.base.child(f"blobs/{digest}")) as response:
            response.raise_for_status(self._address)
            self._verify(digest, await response.save(path))

    async def read_blob(self, digest: str, max_bytes: int) -> bytes:
        """A small blob's content."""
        async with self._request("GET", self._site.base.child(f"blobs/{digest}")) as response:
            response.raise_for_status(self._address)
            body = await response.read(max_bytes)
        self._verify(digest, _digest(body))
        return body

    async def referrers(self, digest: str) -> dict[str, str]:
        """The artifact type of each manifest whose subject is this one, by digest."""
        listed = await self._listed_referrers(digest)
        # A registry without the referrers API leaves it to its clients to keep an index under this tag.
        if not listed and (index := await self.digest(digest.replace(":", "-"))):
            listed = _list_in(await self.manifest(index), "manifests")
        types = {str(each.get("digest")): each.get("artifactType") for each in listed if isinstance(each, dict)}
        return {referrer: str(kind or "") for referrer, kind in types.items() if DIGEST.fullmatch(referrer)}

    async def _listed_referrers(self, digest: str) -> list[Any]:
        listed: list[Any] = []
        page: Address | None = self._site.base.child(f"referrers/{digest}")
        for _ in range(_MAX_REFERRER_PAGES):
            if page is None:
                break
            async with self._request("GET", page) as response:
                if response.status in _NOT_IMPLEMENTED:
                    break
                response.raise_for_status(self._address)
                listed += _list_in(_parse_json_object(await response.read(_JSON_BYTES), response.address), "manifests")
            page = _next_page(response)
        return listed

    async def _manifest(self, reference: str) -> bytes:
        async with self._request("GET", self._site.base.child(f"manifests/{reference}")) as response:
            response.raise_for_status(self._address)
            return await response.read(_JSON_BYTES)

    def _verify(self, expected: str, found: str) -> None:
        if found != expected:
            raise unavailable(self._address, f"what was sent has the digest {found}, but {expected} was expected")

    @asynccontextmanager
    async def _request(self, method: str, address: Address) -> AsyncIterator["HttpResponse"]:
        """Send a request with the last Authorization, which is renewed before it expires or once it is rejected."""
        send = partial(self._remote.http.request, self._site, address, method=method, headers=_ACCEPT)
        known: _Authorization | None = self._remote.polls.latest(self.poll_key, "authorization")
        if known and known.renew_at <= time.monotonic():
            known = await self._authorize(known.challenge)
        authorization = (known and known.header) or self._logins.fixed.bearer
        async with send(authorization=authorization) as response:
            rejected = response.status in _REJECTIONS and response.address.origin == self._site.base.origin
            challenge = self._challenge_in(response)
            if not rejected or not (challenge or authorization or self._logins.fixed.basic):
                yield response
                return
        if authorization and not challenge:
            async with send() as anonymous:
                challenge = self._challenge_in(anonymous)
        if authorization:
            self._logins.reject(await self._logins.get())
        async with send(authorization=(await self._authorize(challenge)).header) as response:
            yield response

    async def _authorize(self, challenge: str) -> _Authorization:
        answer = partial(self._authenticate, challenge)
        return (await self._remote.polls.get(self.poll_key, "authorization", answer, 0)).value

    def _challenge_in(self, response: "HttpResponse") -> str:
        """The response's challenge, if it is the registry's own. No other server may say where credentials go."""
        return response.headers.get("WWW-Authenticate", "") if response.address.origin == self._site.base.origin else ""

    async def _authenticate(self, challenge: str) -> _Authorization:
        issued = await self._logins.get()
        if not challenge.lower().startswith("bearer"):
            return _Authorization(issued.login.basic, challenge, issued.renew_at)
        given = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(challenge)}
        wanted = {"service": given.get("service", ""), "scope": f"repository:{self._address.path[1:]}:pull"}
        try:
            body = await self._request_token(self._realm(given.get("realm", "")), wanted, issued.login)
        except Failure:
            self._logins.reject(issued)
            raise
        token = body.get("token") or body.get("access_token")
        if not (token and isinstance(token, str) and is_valid_header_value(token)):
            raise unavailable(self._address, "the registry's token service gave no token")
        seconds = body.get("expires_in")
        renew_at = renewal_time_after(seconds) if isinstance(seconds, int) and seconds > 0 else math.inf
        return _Authorization(f"Bearer {token}", challenge, renew_at)

    def _realm(self, url: str) -> Address:
        """The token service's address. One on another origin than the registry has to be allowed."""
        realm = self._site.base.resolve_reference(url)
        if realm.origin != self._site.base.origin:
            self._remote.allowed.check(realm, reached_from=self._address)
        if (self._site.base.scheme, realm.scheme) == ("https", "http"):
            raise unavailable(self._address, f"the registry asks for a login over plain HTTP, at {realm}")
        return realm

    async def _request_token(self, realm: Address, wanted: dict[str, str], login: HttpLogin) -> dict[str, Any]:
        send = partial(self._remote.http.request, HttpSite(realm, self._site.ca))
        if refresh_token := login.refresh_token:
            form = wanted | {"grant_type": "refresh_token", "refresh_token": refresh_token, "client_id": "trimtab"}
            request = send(realm, method="POST", form=form)
        else:
            query = "&".join(filter(None, (realm.query, urlencode(wanted))))
            request = send(replace(realm, query=query), authorization=login.basic)
        async with request as response:
            response.raise_for_status(self._address)
            return _parse_json_object(await response.read(_JSON_BYTES), realm)


def _parse_json_object(body: bytes, subject: Address) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        if isinstance(parsed := orjson.loads(body), dict):
            return parsed
    raise unavailable(subject, "the answer is no JSON object. Is this an OCI registry?")


def _list_in(parsed: dict[str, Any], key: str) -> list[Any]:
    return found if isinstance(found := parsed.get(key), list) else []


def _next_page(response: "HttpResponse") -> Address | None:
    link = _NEXT_PAGE.search(",".join(response.headers.getall("Link", ())))
    return response.address.resolve_reference(link[1]) if link else None


def _digest(body: bytes) -> str:
    return f"sha256:{hashlib.sha256(body).hexdigest()}"
