"""The API server as Helm sees it during one render: a read-only stand-in on loopback.

Without a server, Helm claims every API version that it was built with. With the real one, it would miss the chart's
`crds/`, which `helm install` applies before it renders. So discovery is answered from the render's facts, and each
`lookup` is passed on as the Instance's account. Helm gets no credentials.
"""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

import orjson
from aiohttp import web

from trimtab.kube.errors import ApiError
from trimtab.model import kinds
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import GroupKind, Obj, group_of
from trimtab.model.reader import Capabilities
from trimtab.model.unstructured import nested_get
from trimtab.render.renderers.helm.discovery import HelmDiscovery

if TYPE_CHECKING:
    from trimtab.kube.client import Client

_HOST = "127.0.0.1"
_LOOKUP = re.compile(
    r"/(?:api/|apis/(?P<group>[^/]+)/)(?P<version>[^/]+)(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<kind>[^/]+)(?:/(?P<name>[^/]+))?"
)
_REASONS = {403: "Forbidden", 404: "NotFound"}


class HelmServer:
    """The stand-in API server for one run of Helm."""

    def __init__(self, cluster: Capabilities, client: "Client | None", pending: Sequence[Obj]) -> None:
        """`pending` are the CRDs that will exist by the time the render is applied."""
        self.looked_up = False
        self._discovery, self._client, self._pending = HelmDiscovery(cluster), client, pending

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Serve on loopback, and yield the URL.

        Helm sends no token over plain HTTP, so a secret path keeps the machine's other users out.
        """
        secret = secrets.token_hex(16)
        handler = web.Server(partial(self._handle, secret), access_log=None, handler_cancellation=True)
        try:
            listener = await asyncio.get_running_loop().create_server(handler, _HOST, 0)
        except OSError as error:
            message = f"cannot listen on {_HOST} to tell it of the cluster: {error.strerror}"
            raise Failure(Reason.RENDER_FAILED, message, subject="helm", retry=True) from None
        try:
            yield f"http://{_HOST}:{listener.sockets[0].getsockname()[1]}/{secret}"
        finally:
            listener.close()
            for connection in handler.connections:
                if connection.transport:
                    connection.transport.abort()

    async def _handle(self, secret: str, request: web.BaseRequest) -> web.Response:
        given, slash, rest = request.path[1:].partition("/")
        if request.method != "GET" or not secrets.compare_digest(given.encode(errors="replace"), secret.encode()):
            return _error_response(403, "forbidden")
        try:
            # Of Helm's clients, only the one for discovery sets a timeout.
            if "timeout" in request.query or rest == "version":
                return self._discover(slash + rest, request.headers.get("Accept", ""))
            return _json(await self._look_up(slash + rest))
        except ApiError as error:
            return _error_response(error.status or 503, error.message)
        except Failure as failure:
            return _error_response(503, str(failure))

    def _discover(self, path: str, accept: str) -> web.Response:
        if answer := self._discovery.answer(path, accept):
            return _json(*answer)
        self.looked_up = True
        if self._client:
            return _error_response(404, "the server could not find the requested resource")
        return _json({"kind": "APIResourceList", "resources": []})  # The cluster that it is meant for may have it.

    async def _look_up(self, path: str) -> Obj:
        self.looked_up = True
        if not (asked := _LOOKUP.fullmatch(path)):
            raise ApiError(404, "no such kind")
        api_version, name = "/".join(filter(None, asked.group("group", "version"))), asked["name"] or ""
        kind = GroupKind(group_of(api_version), asked["kind"])
        pending = {nested_get(each, "metadata", "name"): each for each in self._pending} if kind == kinds.CRD else {}
        found = await self._read(kind, api_version, asked["namespace"], name)
        if name:
            if found := found or pending.get(name):
                return found
        elif found or pending or self._client:
            found = found or {"apiVersion": api_version, "kind": f"{kind.kind}List", "metadata": {}}
            items = found.get("items") or []
            there = {each["metadata"]["name"] for each in items} if pending else set()
            return found | {"items": [*items, *(crd for key, crd in pending.items() if key not in there)]}
        raise ApiError(404, "not found")

    async def _read(self, kind: GroupKind, api_version: str, namespace: str | None, name: str) -> Obj | None:
        if not (client := self._client):
            return None
        try:
            resource = await client.discovery.resource(kind, api_version)
            return await client.transport.request("GET", resource.path(namespace, name), user=client.user)
        except ApiError as error:
            if error.status != 404:
                raise
            return None


def _json(body: Obj, content_type: str = "application/json", status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, headers={"Content-Type": content_type})


def _error_response(status: int, message: str) -> web.Response:
    fields = {"status": "Failure", "code": status, "reason": _REASONS.get(status, ""), "message": message}
    return _json({"apiVersion": "v1", "kind": "Status", **fields}, status=status)
