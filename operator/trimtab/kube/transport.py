"""HTTP to the API server: credentials that rotate, requests to try again, and lines of a watch."""

import asyncio
import logging
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

import aiohttp
import orjson

from trimtab.kube.auth.connection import Authenticator, Connection
from trimtab.kube.errors import ApiError
from trimtab.kube.proxy_session import ProxySession, proxy_fault
from trimtab.kube.warnings import parse_warning_headers
from trimtab.model.errors import Failure
from trimtab.model.identity import Obj
from trimtab.model.runtime.concurrency import AdaptiveConcurrency
from trimtab.model.runtime.fair_slots import for_all_tenants

log = logging.getLogger(__name__)

JSON = "application/json"
WATCH_SECONDS = 60

_LOGIN_SECONDS = 60
_FAILED_LOGIN_SECONDS = 5
_ATTEMPTS = 8
_REQUEST = aiohttp.ClientTimeout(total=70, sock_connect=10)
# The server reads an apply as YAML, which refuses or folds these characters unless they are escaped.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Transport:
    """Sends requests to one API server. It logs in on first use, so work without a cluster needs no kubeconfig."""

    def __init__(self, authenticator: Authenticator, watch_seconds: int = WATCH_SECONDS) -> None:
        self.watch_seconds = watch_seconds
        self.requests: Counter[tuple[str, int]] = Counter()
        """By method and status, which is 0 for no answer."""
        self.concurrency = AdaptiveConcurrency()
        self.retries_throttled = True
        """Whether a request that gets a 429 is sent again when the server says, or fails at once."""
        self.may_write: Callable[[], bool] = lambda: True
        self.before_write: Callable[[], Awaitable[None]] | None = None
        """It may hold a write back, or refuse it with an ApiError."""
        self.on_watch_end: Callable[[float], None] = lambda _: None
        """Told for how many seconds a watch lasted."""
        self.on_history_lost: Callable[[str], None] = lambda _: None
        """Told what a list showed to be older than a watch had delivered it."""
        self._authenticator = authenticator
        self._connection: Connection | None = None
        self._options: dict[str, Any] = {}
        self._renew_at = 0.0
        self._logging_in = asyncio.Lock()
        self._failed_login: Failure | None = None
        # On the links between a client and its control plane, gzip costs more than it saves.
        self._session = ProxySession(headers={"User-Agent": "trimtab", "Accept-Encoding": "identity"})

    @property
    def is_closed(self) -> bool:
        return self._session.is_closed

    @property
    def silent_seconds(self) -> int:
        """The time after which a watch that the server has not ended is given up."""
        return _with_grace(self.watch_seconds)

    @property
    def stuck_seconds(self) -> int:
        """The time without a request after which a watch is stuck. A healthy one asks sooner, even in an outage."""
        return self.watch_seconds + 240

    async def namespace(self) -> str:
        """The context's namespace. It takes no credentials, so no plug-in runs."""
        kube_context = (
            self._connection.kube_context
            if self._connection
            else await asyncio.to_thread(self._authenticator.kube_context)
        )
        return kube_context.namespace or "default"

    async def connection(self, *, rejected: Connection | None = None) -> Connection:
        """The server's address with current credentials.

        Raises Failure if there never was a login, and ApiError if nothing can replace the rejected one.
        """
        if self._connection and self._connection is not rejected and time.monotonic() < self._renew_at:
            return self._connection
        async with self._logging_in:
            # The requests that were rejected together share one attempt, and so one prompt.
            force_refresh = self._connection is not None and self._connection is rejected
            if not self._connection or (force_refresh and not self._failed_login) or time.monotonic() >= self._renew_at:
                with for_all_tenants():
                    self._connection = await self._log_in(force_refresh=force_refresh)
            if self._failed_login and self._connection is rejected:
                raise ApiError(401, f"the credentials were rejected, and there are no new ones. {self._failed_login}")
            return self._connection

    async def request(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        params: Mapping[str, str] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        user: str | None = None,
        warn: Callable[[str], None] | None = None,
    ) -> Obj:
        data = None if body is None else _encode(body)
        headers = {"Accept": accept, "Content-Type": content_type}
        try:
            async with await self._send(method, path, data, params, headers, user, _REQUEST) as response:
                answer: Obj = orjson.loads(await response.read())
                if warn:
                    for text in parse_warning_headers(response.headers.getall("Warning", ())):
                        warn(text)
                return answer
        except (aiohttp.ClientError, TimeoutError, orjson.JSONDecodeError) as error:
            raise self._unreachable(method, error) from None

    async def open(
        self, path: str, params: Mapping[str, str], accept: str = JSON, *, user: str | None = None
    ) -> aiohttp.ClientResponse:
        """A GET whose body is still to be read. A watch that outlives its `timeoutSeconds` has gone silent."""
        seconds = int(params.get("timeoutSeconds", 0))
        timeout = aiohttp.ClientTimeout(total=_with_grace(seconds), sock_connect=10) if seconds else _REQUEST
        try:
            return await self._send("GET", path, None, params, {"Accept": accept}, user, timeout)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._unreachable("GET", error) from None

    async def stream(self, path: str, params: Mapping[str, str], accept: str, seconds: int = 0) -> AsyncIterator[Obj]:
        """The events of a watch, until the server ends it after `seconds` or else the usual time."""
        seconds = seconds or self.watch_seconds
        params = {**params, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        try:
            async with await self.open(path, params, accept) as response:
                partial: list[bytes] = []
                async for chunk in response.content.iter_any():
                    *lines, rest = chunk.split(b"\n")
                    for line in lines:
                        yield orjson.loads(b"".join([*partial, line]))
                        partial = []
                    partial.append(rest)
        except (aiohttp.ClientError, TimeoutError, orjson.JSONDecodeError) as error:
            raise self._unreachable("GET", error) from None

    async def close(self) -> None:
        await self._session.close()

    async def _log_in(self, *, force_refresh: bool) -> Connection:
        try:
            found = await asyncio.to_thread(self._authenticator.connection, force_refresh=force_refresh)
            tls = await asyncio.to_thread(found.tls)
        except Failure as failure:
            if self._connection is None:
                raise
            # A file may be caught in the middle of its rotation.
            if str(failure) != str(self._failed_login):
                log.warning("%s. The earlier credentials stay in use.", str(failure).rstrip("."))
            self._failed_login, self._renew_at = failure, time.monotonic() + _FAILED_LOGIN_SECONDS
            return self._connection
        name = found.kube_context.cluster.tls_server_name if found.server.startswith("https:") else ""
        self._options = {"ssl": tls, "proxy": found.proxy, "server_hostname": name or None}
        lasts = min(_LOGIN_SECONDS, found.credential.renew_at - time.time())
        self._failed_login, self._renew_at = None, time.monotonic() + lasts
        return found

    async def _send(
        self,
        method: str,
        path: str,
        data: bytes | None,
        params: Mapping[str, str] | None,
        headers: dict[str, str],
        user: str | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        connection, attempt = await self.connection(), 0
        while True:
            attempt += 1
            async with self.concurrency.request():
                if method != "GET":
                    await self._check_may_write()
                response = await self._session.request(
                    method,
                    connection.server + path,
                    data=data,
                    params=params,
                    headers=[*headers.items(), *connection.headers(user)],
                    timeout=timeout,
                    allow_redirects=False,
                    **self._options,
                )
            self.requests[method, response.status] += 1
            if response.status != 429:
                self.concurrency.record_answer(throttled=False)
            if response.status < 300:
                return response
            error = await _response_error(response)
            if error.is_overloaded:
                self.concurrency.record_answer(throttled=True)
            if response.status == 429 and not self.retries_throttled:
                raise error
            if response.status == 401 and attempt == 1:
                connection = await self.connection(rejected=connection)
            elif attempt < _ATTEMPTS and (delay := _delay(error, response.headers.get("Retry-After", ""))) is not None:
                await asyncio.sleep(delay)
            else:
                raise error

    async def _check_may_write(self) -> None:
        if self.before_write:
            await self.before_write()
        if not self.may_write():
            raise ApiError(0, "this process no longer holds the Lease")

    def _unreachable(self, method: str, error: Exception) -> ApiError:
        self.requests[method, 0] += 1
        server = self._connection.server if self._connection else ""
        cause = proxy_fault(error) or getattr(error, "os_error", None) or str(error) or "no answer in time"
        return ApiError(0, f"cannot reach the API server at {server}: {cause}")


def _with_grace(seconds: int) -> int:
    return seconds + min(seconds, 10)


def _delay(error: ApiError, retry_after: str) -> int | None:
    """Seconds until the request is sent again, or None if it is not to be."""
    asked = min(int(retry_after), 60) if retry_after.isdecimal() else None
    if error.status == 429:
        return 1 if asked is None else asked
    # A version from the future may never come, as after a restore of etcd. The caller has to list again.
    return asked if error.status >= 500 and not error.is_future_version else None


def _encode(body: object) -> bytes:
    data = orjson.dumps(body)
    if data.isascii() and b"\x7f" not in data:
        return data
    return _NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()


async def _response_error(response: aiohttp.ClientResponse) -> ApiError:
    text = await response.read()
    try:
        status = orjson.loads(text)
        return ApiError(response.status, status["message"], status.get("reason", ""))
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return ApiError(response.status, f"HTTP {response.status}: {text[:200].decode(errors='replace').strip()}")
