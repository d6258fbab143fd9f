"""The HTTP client of sources. It checks every hop against the allow-list, and keeps credentials to their server."""

import asyncio
import hashlib
import http.client
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import aiohttp
from yarl import URL

from trimtab.kube.proxy_session import ProxySession, proxy_fault
from trimtab.model.limits import KIB, MIB, Limits
from trimtab.model.runtime.threads import run_in_thread
from trimtab.sources.errors import invalid_content, unavailable
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.allow_list import AllowList
from trimtab.sources.remote.transfer import TIMEOUTS_PER_TRANSFER, HttpSite, RetryPolicy, download_too_large, proxy_of

_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10


class HttpResponse:
    """A response whose body is read within the limits."""

    def __init__(self, response: aiohttp.ClientResponse, address: Address, limits: Limits) -> None:
        self.status, self.headers, self.address = response.status, response.headers, address
        self._response, self._limits = response, limits

    def raise_for_status(self, subject: object) -> None:
        """Raise unless the status is 200. The body stays out, as a tenant may point a source at any server."""
        if self.status != 200:
            advice = ". Check the credentials in secretRef." if self.status in (401, 403) else ""
            phrase = http.client.responses.get(self.status, "")
            raise unavailable(subject, f"{self.address} answered {self.status} {phrase}".rstrip() + advice)

    async def read(self, max_bytes: int) -> bytes:
        body = bytearray()
        async for chunk in self._response.content.iter_chunked(256 * KIB):
            body += chunk
            if len(body) > max_bytes:
                raise invalid_content(
                    self.address, f"the answer is larger than {max_bytes // KIB} KiB, which is the limit"
                )
        return bytes(body)

    async def save(self, path: Path) -> str:
        """Write the body to a file, and return its digest."""
        max_bytes, digest = self._limits.download_mib * MIB, hashlib.sha256()
        if (self._response.content_length or 0) > max_bytes:
            raise download_too_large(self.address, self._limits)
        with path.open("wb") as file:
            async for chunk in self._response.content.iter_chunked(256 * KIB):
                if file.tell() + len(chunk) > max_bytes:
                    raise download_too_large(self.address, self._limits)
                digest.update(chunk)
                await run_in_thread(file.write, chunk)
        return f"sha256:{digest.hexdigest()}"


class HttpClient:
    """Sends requests with timeouts, retries and proxies, and turns their errors into Failures."""

    def __init__(self, allowed: AllowList, limits: Limits, timeout: float) -> None:
        self._allowed, self._limits, self._timeout = allowed, limits, timeout
        self._session = ProxySession(
            headers={"User-Agent": "trimtab", "Accept-Encoding": "identity"},
            timeout=aiohttp.ClientTimeout(total=timeout * TIMEOUTS_PER_TRANSFER, connect=timeout, sock_read=timeout),
        )

    @asynccontextmanager
    async def request(
        self,
        site: HttpSite,
        address: Address,
        *,
        authorization: str | None = None,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        form: Mapping[str, str] | None = None,
        body: bytes | None = None,
        retries: bool = True,
    ) -> AsyncIterator[HttpResponse]:
        """Send a request and follow its redirects, unless it has a form or a body, which may hold a secret."""
        data = form or body
        for _ in range(_MAX_REDIRECTS):
            if not address.is_within(site.base):
                self._allowed.check(replace(address, path=address.path.removesuffix(site.tail)), reached_from=site.base)
            own = {"Authorization": authorization} if authorization and address.origin == site.base.origin else {}
            send = partial(self._send, method, address, site.ca, {**(headers or {}), **own}, data)
            with self._translate_errors(address):
                async with await (self._retried(send) if retries else send()) as response:
                    if data or response.status not in _REDIRECTS or "Location" not in response.headers:
                        yield HttpResponse(response, address, self._limits)
                        return
            address = address.resolve_reference(response.headers["Location"])
        raise unavailable(site.base, f"more than {_MAX_REDIRECTS} redirects")

    async def close(self) -> None:
        await self._session.close()

    async def _retried(self, send: Callable[[], Awaitable[aiohttp.ClientResponse]]) -> aiohttp.ClientResponse:
        retries = RetryPolicy(self._timeout)
        while True:
            response = await send()
            if (pause := retries.pause_after(response.status, response.headers.get("Retry-After", ""))) is None:
                return response
            response.close()
            await asyncio.sleep(pause)

    async def _send(
        self, method: str, address: Address, ca: str, headers: Mapping[str, str], data: Mapping[str, str] | bytes | None
    ) -> aiohttp.ClientResponse:
        tls = await asyncio.to_thread(_tls_context, ca) if address.scheme == "https" else None
        try:
            return await self._session.request(
                method,
                URL(address.url, encoded=True),  # A signed URL must not be spelled anew.
                headers=headers,
                data=data,
                allow_redirects=False,
                # Object stores often call a .tgz gzip-encoded, and its digest is that of the packed bytes.
                auto_decompress=headers.get("Accept-Encoding") == "gzip",
                ssl=tls or True,
                proxy=proxy_of(address),
            )
        except UnicodeError:
            raise invalid_content(address, "is no valid host name") from None

    @contextmanager
    def _translate_errors(self, address: Address) -> Iterator[None]:
        try:
            yield
        except (TimeoutError, aiohttp.ClientError) as error:
            raise unavailable(address, proxy_fault(error) or self._explain_error(error)) from None

    def _explain_error(self, error: Exception) -> str:
        """The error in plain words. aiohttp's own can hold the query, a proxy's password or the server's bytes."""
        match error:
            case aiohttp.ServerTimeoutError():
                return f"timed out: the server was silent for {self._timeout:g} s"
            case TimeoutError():
                return f"timed out: the transfer took more than {self._timeout * TIMEOUTS_PER_TRANSFER:g} s"
            case aiohttp.ClientConnectorCertificateError():
                why = getattr(error.certificate_error, "verify_message", "")
                return f"its certificate is not trusted: {why}. A private CA goes in the secretRef's ca.crt."
            case aiohttp.ClientSSLError():
                return "the TLS handshake failed. For plain HTTP, use http:// or set insecure."
            case aiohttp.ClientConnectorError():
                number = error.errno or 0
                return f"cannot connect: {os.strerror(number) if number > 0 else error.os_error}"
            case aiohttp.ClientPayloadError() | aiohttp.ClientConnectionError():
                return "the download was cut off"
        return "the answer is not valid HTTP"


@lru_cache(maxsize=16)
def _tls_context(ca: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # From Python 3.13 on, the default refuses private CAs that Helm, Git and containerd accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        if ca:
            context.load_verify_locations(cadata=ca.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise invalid_content("secretRef", "ca.crt holds no PEM certificate") from None
    return context
