"""What the buttons do, and the pages that first show what will change."""

import logging
from contextlib import suppress

from aiohttp import web

from trimtab.commands import change_requests as changes
from trimtab.commands.diff.changes import InstanceDiff
from trimtab.commands.diff.cluster_differ import ClusterDiffer
from trimtab.commands.records import InstanceRecord
from trimtab.kube.errors import ApiError
from trimtab.model.errors import Failure
from trimtab.model.identity import Obj
from trimtab.model.masking import Masker
from trimtab.ui.access.sessions import redirect
from trimtab.ui.access.viewers import Viewer
from trimtab.ui.pages.change import diff_to_revision
from trimtab.ui.pages.context import PageRequest, instance_url, parse_number
from trimtab.ui.pages.section import section

log = logging.getLogger(__name__)

_SPEC_CHANGES: dict[str, Obj] = {
    "suspend": {"suspend": True},
    "resume": {"suspend": None},
    "unpin": {"pinRevision": None},
}


async def preview(request: PageRequest) -> web.Response:
    """Show what resuming, rolling back or unpinning would change, with the button that does it."""
    record, button, revision = await request.record(), request.http.match_info["button"], None
    if button != "resume":
        changes.refuse_if_suspended(record)
    if button == "rollback":
        revision = changes.choose_revision(record.status, request.number("revision"), record.owner)
        spec, reading = {"pinRevision": revision}, diff_to_revision(request.viewer, record, revision)
    else:
        spec = _SPEC_CHANGES[button]
        reading = _diff_after_release(request.viewer, record, spec)
    warnings = changes.fields_set_back(record, changes.ChangeRequest(spec=spec))
    return await request.render_instance(
        "preview", record, button=button, revision=revision, diffs=await section(reading), warnings=warnings
    )


async def press(request: PageRequest) -> web.Response:
    """Ask the operator for the change, as the command of the same name does."""
    record, button, form = await request.record(), request.http.match_info["button"], await request.http.post()
    if button not in ("suspend", "resume"):
        changes.refuse_if_suspended(record)
    if button == "approve":
        change = changes.approval_request(changes.pending_plan(record, str(form.get("digest", "")))[0])
    elif button == "rollback":
        wanted = parse_number(form.get("revision"), "revision")
        change = changes.ChangeRequest(
            spec={"pinRevision": changes.choose_revision(record.status, wanted, record.owner)}
        )
    elif button == "reconcile":
        await _check_source_above(request.viewer, record)
        change = changes.reconcile_request(record)
    else:
        change = changes.ChangeRequest(spec=_SPEC_CHANGES[button])
    await changes.send_change(request.viewer.client, record, change)
    identity = request.viewer.identity
    log.info("%s: %s, asked by %s", record.owner, button, identity.user if identity else "you")
    return redirect(f"{instance_url(record.owner)}?asked={button}")


async def _check_source_above(viewer: Viewer, record: InstanceRecord) -> None:
    """Have the Instance that polls for this one look now, if there is one and the viewer may."""
    try:
        if above := await changes.commit_ancestors(viewer.client, record):
            await changes.send_change(viewer.client, above[-1], changes.reconcile_request(above[-1]))
    except ApiError as error:
        if error.status != 403:
            raise


async def _diff_after_release(viewer: Viewer, record: InstanceRecord, spec: Obj) -> list[InstanceDiff]:
    """What the Instance would do once it follows its spec again.

    A shared server fetches and renders nothing, so there, as where the render fails, a stored revision stands in.
    """
    if viewer.identity is None:
        with (
            suppress(Failure),
            ClusterDiffer(viewer.services, viewer.records, Masker(), log.warning, local=False) as differ,
        ):
            return await differ.diff_edit(record, spec)
    newest = max((each.revision for each in record.status.history), default=None)
    revision = newest if "pinRevision" in spec else record.status.revision
    note = "The spec is not rendered for this preview, so what has changed in it or its source since is not shown."
    diffs = await diff_to_revision(viewer, record, revision) if revision else []
    return [InstanceDiff(None, notes=[f"This compares with the stored revision {revision or 'none'}. {note}"]), *diffs]
