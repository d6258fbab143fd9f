"""The Change view: the plan that waits, the history, and the diff between two revisions."""

from aiohttp import web

from trimtab.commands.change_requests import pending_plan
from trimtab.commands.diff.changes import InstanceDiff
from trimtab.commands.diff.cluster_differ import ClusterDiffer
from trimtab.commands.diff.revisions import diff_stored_revisions
from trimtab.commands.records import InstanceRecord
from trimtab.model.masking import Masker
from trimtab.ui.access.viewers import Viewer
from trimtab.ui.pages.context import PageRequest
from trimtab.ui.pages.section import section


async def change(request: PageRequest) -> web.Response:
    record, before, after = await request.record(), request.number("from"), request.number("to")
    plan = await section(_diff_plan(request.viewer, record)) if record.status.plan else None
    stores = request.viewer.services.stores
    compared = await section(diff_stored_revisions(stores, record, before, after)) if before and after else None
    return await request.render_instance("change", record, plan=plan, compared=compared, before=before, after=after)


async def _diff_plan(viewer: Viewer, record: InstanceRecord) -> list[InstanceDiff]:
    return await diff_to_revision(viewer, record, pending_plan(record, None)[1])


async def diff_to_revision(viewer: Viewer, record: InstanceRecord, revision: int) -> list[InstanceDiff]:
    """What moving to a stored revision would do, by dry run, with any warnings as notes."""
    warnings: list[str] = []
    with ClusterDiffer(viewer.services, viewer.records, Masker(), warnings.append, local=False) as differ:
        return [*await differ.diff_revision(record, revision), InstanceDiff(None, notes=warnings)]
