"""A client for the REST API of GitHub, GitLab or Gitea. Forgejo has Gitea's."""

import http
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, urlencode

import orjson
from cachetools import LRUCache

from trimtab.model.api.source_spec import GitHostKind
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.model.limits import MIB
from trimtab.model.runtime.backoff import backoff
from trimtab.sources.errors import invalid_spec, unavailable
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials, HttpLogin, is_valid_header_value
from trimtab.sources.remote.login_methods.github_app import GITHUB_API, GITHUB_HEADERS
from trimtab.sources.remote.transfer import HttpSite, seconds_in

if TYPE_CHECKING:  # `build` must start without aiohttp.
    from trimtab.sources.remote.http import HttpResponse

MAX_PAGES = 50
SMALLEST_PAGE = 50
"""The items on a full page of Gitea's. The other hosts give more."""
_MAX_ANSWER_BYTES = 16 * MIB
_REMEMBERED_BYTES = 32 * MIB
_PUBLIC_APIS = {"GitHub": GITHUB_API, "GitLab": "https://gitlab.com/api/v4"}
_API_PATHS = {"GitHub": "api/v3", "GitLab": "api/v4", "Gitea": "api/v1"}
_PAGE_SIZES = {"GitHub": {"per_page": "100"}, "GitLab": {"per_page": "100"}, "Gitea": {"limit": str(SMALLEST_PAGE)}}
_NEXT_LINK = re.compile(r'<([^>]*)>\s*;\s*rel="?next"?')
_SHORTEST_PAUSE, _USUAL_PAUSE, _LONGEST_PAUSE = 1, 60, 3600
_MOVED = "If the repository was renamed or moved, give its new name."
_ADVICE = {
    301: _MOVED,
    307: _MOVED,
    401: "Check the token in secretRef.",
    403: "Check what the token in secretRef may do.",
    404: "Check apiUrl and the repository, and that the token in secretRef may see it.",
}


class ApiRefusal(Failure):
    """The host answered with an error. Its body stays out, as a tenant may point `apiUrl` at any server."""

    def __init__(self, address: Address, status: int) -> None:
        self.status = status
        phrase = next((each.phrase for each in http.HTTPStatus if each == status), "")
        message = f"answered {status} {phrase}".rstrip() + f". {_ADVICE.get(status, '')}".rstrip()
        super().__init__(Reason.SOURCE_FAILED, message, subject=address, retry=True)


class RateLimited(Failure):
    """The host takes no more requests with this login for `seconds`."""

    def __init__(self, api: Address, seconds: float) -> None:
        self.seconds = seconds
        message = "the rate limit is used up, so nothing is asked until the host lifts it"
        super().__init__(Reason.SOURCE_FAILED, message, subject=api, retry=True)


@dataclass(frozen=True)
class _ApiAnswer:
    """A successful answer, with the headers that matter later."""

    address: Address
    body: bytes
    etag: str
    link: str
    total: str

    def json(self) -> Any:
        try:
            return orjson.loads(self.body) if self.body else None
        except orjson.JSONDecodeError:
            raise unavailable(self.address, "the answer is not JSON. Is apiUrl that of the API?") from None


@dataclass
class _LoginState:
    """What is remembered between the requests of one login at one host."""

    paused_until: float = 0.0
    pauses: int = 0
    """How often in a row the host has said that the rate limit is used up."""
    answers: LRUCache[str, _ApiAnswer] = field(
        default_factory=lambda: LRUCache(_REMEMBERED_BYTES, lambda answer: len(answer.body) + 1000)
    )


class GitHostClient:
    """Sends requests to one host's API with one login. It is cheap to make: what must last is kept in `remote`.

    `api_url` may be just the host's origin, or None for github.com and gitlab.com. Paths are relative to the API, and
    already quoted. Each method raises only Failures, and trying again is left to the caller.
    """

    def __init__(self, kind: GitHostKind, api_url: str | None, credentials: Credentials, remote: FetchContext) -> None:
        address = _api_address(kind, api_url)
        self.kind, self.api = kind, replace(address, user="", password="", query="")
        self._credentials, self._remote = credentials.with_url_fallback(address), remote

    def repository_path(self, repository: str) -> str:
        """The path of a repository such as `acme/shop`. GitLab's can have more groups, or be a number."""
        parts = repository.strip("/").removesuffix(".git").split("/")
        well_formed = all(re.fullmatch(r"[\w.+-]+", part) and part.strip(".") for part in parts)
        if not well_formed or (self.kind != "GitLab" and len(parts) != 2):
            raise invalid_spec(f"repository {repository[:200]!r}", "must be of the form owner/name")
        if self.kind == "GitLab":
            return f"projects/{quote('/'.join(parts), safe='')}"
        return f"repos/{quote('/'.join(parts))}"

    async def get(self, path: str, query: Mapping[str, str] | None = None) -> Any:
        """The JSON at a path. It is asked for by its ETag, which costs nothing of GitHub's rate limit."""
        return (await self._request("GET", self._address(path, query))).json()

    async def get_all(self, path: str, query: Mapping[str, str] | None = None) -> list[Obj]:
        """The items of every page of a list. It raises rather than return a part of them."""
        query = {**(query or {}), **_PAGE_SIZES[self.kind]}
        items: list[Obj] = []
        totals: set[str] = set()
        # Pages are asked for by number: a host behind a proxy often names another origin in its links.
        for number in range(1, MAX_PAGES + 1):
            address = self._address(path, query | {"page": str(number)})
            answer = await self._request("GET", address)
            page = answer.json()
            if not isinstance(page, list) or not all(isinstance(item, dict) for item in page):
                raise unavailable(address, "the answer is not a list. Is apiUrl that of the API?")
            items += page
            totals.add(answer.total)
            if not _NEXT_LINK.search(answer.link):
                if any(total.isdecimal() and int(total) != len(items) for total in totals):
                    raise unavailable(address, "the list is incomplete, or changed while it was read")
                return items
        raise unavailable(self._address(path, None), f"the list has more than {MAX_PAGES} pages, which is the limit")

    async def send(self, method: Literal["POST", "PUT", "PATCH", "DELETE"], path: str, body: Obj | None = None) -> Any:
        """Write something, and return the answer's JSON, if any. No redirect is followed."""
        return (await self._request(method, self._address(path, None), orjson.dumps(body or {}))).json()

    def _address(self, path: str, query: Mapping[str, str] | None) -> Address:
        return replace(self.api.child(path), query=urlencode(query or {}))

    async def _request(self, method: str, address: Address, body: bytes | None = None) -> _ApiAnswer:
        self._remote.allowed.check(address)
        state = await self._login_state()
        if (seconds := state.paused_until - time.monotonic()) > 0:
            raise RateLimited(self.api, seconds)
        known = state.answers.get(address.url) if body is None else None
        headers = dict(GITHUB_HEADERS) if self.kind == "GitHub" else {"Accept": "application/json"}
        headers |= {"If-None-Match": known.etag} if known else {}
        headers |= {"Content-Type": "application/json"} if body else {}
        logins = self._remote.logins.for_api(self.api, self._credentials)
        issued = await logins.get()
        async with self._remote.http.request(
            HttpSite(self.api, self._credentials.ca),
            address,
            method=method,
            authorization=self._authorization(issued.login),
            headers=headers,
            body=body,
            retries=False,  # A write may have been done all the same, and hosts punish those who insist.
        ) as response:
            if await _is_rate_limited(response):
                state.pauses += 1
                pause = _rate_limit_pause(response.headers, state.pauses)
                state.paused_until = time.monotonic() + pause
                raise RateLimited(self.api, pause)
            state.pauses = 0
            if response.status == 401:
                logins.reject(issued)
            link = ", ".join(response.headers.getall("Link", ()))
            total = response.headers.get("X-Total") or response.headers.get("X-Total-Count", "")
            if known and response.status == 304:
                return replace(known, link=link or known.link, total=total)
            if not 200 <= response.status < 300:
                raise ApiRefusal(address, response.status)
            content = await response.read(_MAX_ANSWER_BYTES)
            answer = _ApiAnswer(address, content, response.headers.get("ETag", ""), link, total)
        # The ETag is that of the body, so a full last page would not show that another has come after it.
        if body is None and answer.etag and not _is_full_last_page(answer):
            state.answers[address.url] = answer
        else:
            state.answers.pop(address.url, None)
        return answer

    async def _login_state(self) -> _LoginState:
        async def new() -> _LoginState:
            return _LoginState()

        return (await self._remote.polls.get(("api", self.api, self._credentials), "state", new, math.inf)).value

    def _authorization(self, login: HttpLogin) -> str | None:
        """The Authorization header for a login.

        Only Gitea takes a real password. For the others, the password of a Secret for Git is a token.
        """
        if self.kind == "Gitea" and login.password and not login.token:
            return login.basic
        token = login.token or login.password
        if not is_valid_header_value(token):
            raise invalid_spec("secretRef", "password must be a token: one line of ASCII text")
        return f"Bearer {token}" if token else None


def _api_address(kind: GitHostKind, api_url: str | None) -> Address:
    url = api_url or _PUBLIC_APIS.get(kind)
    if not url:
        raise invalid_spec("apiUrl", f"is required for {kind}, such as https://git.example.com/api/v1")
    address = Address.from_spec(url, "https", "http")
    if address.host == "github.com":
        return replace(address, host="api.github.com", path="/")
    is_api = address.path.strip("/") or (kind == "GitHub" and address.host.startswith("api."))
    return address if is_api else address.child(_API_PATHS[kind])


def _is_full_last_page(answer: _ApiAnswer) -> bool:
    if "page=" not in answer.address.query or _NEXT_LINK.search(answer.link):
        return False
    page = answer.json()
    return isinstance(page, list) and len(page) >= SMALLEST_PAGE


async def _is_rate_limited(response: "HttpResponse") -> bool:
    """GitHub says so with 403 too, and of a secondary limit it may speak only in the body."""
    if response.status != 403:
        return response.status == 429
    if "Retry-After" in response.headers or _limit_header(response.headers, "Remaining") == "0":
        return True
    return b"rate limit" in (await response.read(_MAX_ANSWER_BYTES)).lower()


def _rate_limit_pause(headers: Mapping[str, str], pauses: int) -> float:
    """The seconds for which no request is to be sent. Where the host names no time, GitHub asks for growing ones."""
    if "Retry-After" in headers:
        seconds = seconds_in(headers["Retry-After"])
    elif _limit_header(headers, "Remaining") == "0" and (reset := _limit_header(headers, "Reset")).isdecimal():
        seconds = float(reset) - time.time()
    else:
        seconds = backoff(pauses, first=_USUAL_PAUSE, longest=_LONGEST_PAUSE)
    return min(max(seconds, _SHORTEST_PAUSE), _LONGEST_PAUSE)


def _limit_header(headers: Mapping[str, str], name: str) -> str:
    """GitHub's header of this name, or GitLab's."""
    return headers.get(f"X-RateLimit-{name}") or headers.get(f"RateLimit-{name}", "")
