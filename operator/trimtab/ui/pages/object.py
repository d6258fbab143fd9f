"""The Object view: desired beside live, Events, and a Pod's logs."""

from aiohttp import web

from trimtab.commands.inspection.object import inspect_object
from trimtab.model import kinds
from trimtab.model.identity import GroupKind, Ref
from trimtab.ui.pages.context import PageRequest
from trimtab.ui.pages.section import section


async def object_page(request: PageRequest) -> web.Response:
    record, given, query = await request.record(), request.http.match_info, request.http.query
    ref = Ref(*GroupKind.parse(given["kind"]), "" if given["within"] == "-" else given["within"], given["object"])
    found = await inspect_object(request.viewer.services, record, ref)
    if found.live is None and found.desired is None:
        raise web.HTTPNotFound(text=f"{ref} does not exist.")
    container, logs = query.get("container") or next(iter(found.containers), ""), None
    if ref.group_kind == kinds.POD and found.live:
        logs = await section(found.logs(container, previous=bool(query.get("previous"))))
    events = await section(found.events())
    return await request.render_instance(
        "object", record, ref=ref, found=found, events=events, logs=logs, container=container
    )
