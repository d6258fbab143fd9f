"""The stream of server-sent events that tells a page when to read itself again. It carries no data of the cluster."""

import asyncio
from contextlib import suppress

from aiohttp import web

from trimtab.kube.errors import ApiError
from trimtab.model import limits
from trimtab.model.identity import Owner
from trimtab.ui.access.viewers import Viewer
from trimtab.ui.index import InstanceIndex
from trimtab.ui.pages.context import PageRequest
from trimtab.ui.summary import InstanceSummary

_HEARTBEAT_SECONDS = 5
_PAUSE_SECONDS = 0.5


async def live(request: PageRequest) -> web.StreamResponse:
    """Send `changed` when an Instance changes that the viewer may see and the page shows, and else a heartbeat."""
    namespace, _, name = request.http.query.get("instance", "").partition("/")
    shown, index = Owner(namespace, name) if name else None, request.site.index
    changed, woken = set[Owner](), asyncio.Event()

    def notice(row: InstanceSummary) -> None:
        if shown is None or _affects(shown, row, index):
            changed.add(row.owner)
            woken.set()

    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    await response.prepare(request.http)
    clock, heartbeat_at = asyncio.get_running_loop().time, 0.0
    with index.listening(notice), suppress(ConnectionError, ApiError):
        while request.session.is_valid:
            # Heartbeats keep their own time, or they would tell of changes that the viewer may not see.
            if clock() >= heartbeat_at:
                heartbeat_at = clock() + _HEARTBEAT_SECONDS
                await response.write(b"data: cluster-lost\n\n" if request.site.watch_error() else b"data: alive\n\n")
            with suppress(TimeoutError):
                async with asyncio.timeout(max(0, heartbeat_at - clock())):
                    await woken.wait()
            woken.clear()
            owners = set(changed)
            changed.clear()
            if owners and await _may_see_change(request.viewer, shown, owners):
                await response.write(b"data: changed\n\n")
                await asyncio.sleep(_PAUSE_SECONDS)
    return response


async def _may_see_change(viewer: Viewer, shown: Owner | None, changed: set[Owner]) -> bool:
    """Whether the viewer may know of these changes. Each also reveals something of the shown Instance."""
    if shown and viewer.identity and not await viewer.may("get", shown.namespace, shown.name):
        return False
    return shown in changed or await viewer.visible_among({each.namespace for each in changed}) != frozenset()


def _affects(shown: Owner, changed: InstanceSummary, index: InstanceIndex) -> bool:
    """Whether the changed Instance is the shown one, is nested in it, or is next to it in its graph."""
    own = index.get(shown)
    if shown.ref in changed.dependencies or (own and changed.owner.ref in own.dependencies):
        return True
    row: InstanceSummary | None = changed
    for _ in range(limits.NESTING_DEPTH):
        if row is None:
            break
        if row.owner == shown or row.parent == shown.as_in_labels:
            return True
        row = index.get(row.parent) if row.parent else None
    return False
