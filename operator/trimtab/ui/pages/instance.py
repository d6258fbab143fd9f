"""The Instance view: its cause, source, tree, dependencies, drift and Events."""

import asyncio

from aiohttp import web

from trimtab.commands.inspection.events import events_about
from trimtab.commands.tree import TreeBuilder
from trimtab.ui import graph
from trimtab.ui.pages.context import PageRequest
from trimtab.ui.pages.section import section
from trimtab.ui.summary import summarise

_TREE_OBJECTS = 150


async def instance(request: PageRequest) -> web.Response:
    record, viewer = await request.record(), request.viewer
    limit = None if request.http.query.get("all") else _TREE_OBJECTS
    builder = TreeBuilder(viewer.services, viewer.records, limit=limit, pods=True)
    tree, events = await asyncio.gather(
        section(builder.build(record)), section(events_about(viewer.client, record.obj))
    )
    rows = request.site.index.rows(await request.visible())
    return await request.render_instance(
        "instance",
        record,
        tree=tree,
        events=events,
        only_unhealthy=bool(request.http.query.get("unhealthy")),
        drawing=graph.draw_dependencies(summarise(record.obj), rows),
        box=(graph.BOX_WIDTH, graph.BOX_HEIGHT),
    )
