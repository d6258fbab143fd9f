"""Changes what `apply` keeps. No operator would answer, so the set is applied again, from a stored revision."""

import contextlib
import tempfile
from dataclasses import replace
from pathlib import Path

import orjson

from trimtab.cli import options
from trimtab.cli.change_requests.flags import ChangeOptions
from trimtab.cli.engine_setup import diff_revision, open_services
from trimtab.cli.session import CliSession
from trimtab.cli.views import diff_view
from trimtab.cli.views.apply_view import ApplyProgress
from trimtab.commands.apply.run import apply_set
from trimtab.commands.change_requests import ChangeRequest
from trimtab.commands.local.record import LocalRecord
from trimtab.commands.local.request import ApplyRequest
from trimtab.commands.records import InstanceRecord
from trimtab.engine.engine import installed_actions
from trimtab.model import names
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj, Owner, labels_of
from trimtab.revisions.history import RevisionHistory
from trimtab.store.interface import StaleInventory
from trimtab.store.revision import UntrustedRevision, unpack

_PER_RUN_FIELDS = ("timeout", "wait", "suspend")


async def apply_change_locally(
    session: CliSession, record: InstanceRecord, change: ChangeRequest, change_options: ChangeOptions
) -> InstanceRecord:
    set_ = await _set_of(session, record)
    if change.spec and set_ is not record:
        message = f"its spec comes from the files of {set_.owner}. Change those, or name that set."
        raise Failure(Reason.INVALID_SPEC, message, subject=record.owner)
    if "suspend" in change.spec:
        await _suspend(session, set_.owner, bool(change.spec["suspend"]))
    if not change.spec.get("suspend"):
        await _apply_again(session, set_, change, change_options)
    return await session.records.get_local(record.owner) or record


async def _set_of(session: CliSession, record: InstanceRecord) -> InstanceRecord:
    if record.owner.is_set:
        return record
    inventory = await session.stores.peek(record.owner)
    root = LocalRecord.load(record.owner, inventory.local).root if inventory and inventory.local else ""
    namespace, _, name = root.removeprefix("Set/").partition("/")
    if name and (set_ := await session.records.get_local(Owner(namespace, name, is_set=True))):
        return set_
    raise Failure(Reason.INVALID_SPEC, "no set holds it any more. Apply its file again.", subject=record.owner)


async def _suspend(session: CliSession, owner: Owner, suspended: bool) -> None:
    with contextlib.closing(session.stores.open(owner, lambda: None)) as store:
        if (inventory := await store.load(expected=True)) and inventory.local:
            spec = inventory.local["object"].setdefault("spec", {})
            spec.pop("suspend", None)
            spec |= {"suspend": True} if suspended else {}
            try:
                await store.save(inventory)
            except StaleInventory:
                raise Failure(Reason.APPLY_FAILED, "another run is writing it. Try again.", subject=owner) from None


async def _apply_again(
    session: CliSession, set_: InstanceRecord, change: ChangeRequest, change_options: ChangeOptions
) -> None:
    wanted = change.spec.get("pinRevision")
    revision = wanted if isinstance(wanted, int) else set_.status.revision or 0
    objects, approval = await _stored_objects(session, set_, revision), change.annotations.get(names.APPROVE)
    if not (approval and set_.status.plan and approval == set_.status.plan.digest):
        await _confirm_diff(session, set_, revision, change_options)
    policy = {key: value for key, value in set_.spec.items() if key not in _PER_RUN_FIELDS}
    wait = set_.spec.get("wait", True) and not change_options.no_wait
    request = ApplyRequest(
        set_.owner, (), policy, change_options.timeout, wait, approval, labels_of(set_.obj).get(names.BUNDLE)
    )
    with tempfile.TemporaryDirectory(prefix="trimtab-") as directory:
        file = Path(directory, f"revision-{revision}.json")
        file.write_bytes(orjson.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        async with (
            open_services(session, options.RenderOptions(change_options.charts_dir)) as services,
            ApplyProgress().display() as view,
        ):
            await apply_set(services, installed_actions(), replace(request, paths=[file]), view)


async def _confirm_diff(
    session: CliSession, set_: InstanceRecord, revision: int, change_options: ChangeOptions
) -> None:
    """Show what would change, and ask.

    Whoever can edit the inventory can forge a revision, and it would be applied with this user's rights.
    """
    changes = await diff_revision(session, set_, revision)
    if any(each.differences for each in changes):
        diff_view.show(changes)
        change_options.confirm(f"Apply this to {set_.owner}?")


async def _stored_objects(session: CliSession, set_: InstanceRecord, revision: int) -> list[Obj]:
    record = RevisionHistory(set_.status).get(revision)
    data = await session.stores.peek_revision(set_.owner, record.digest) if record else None
    with contextlib.suppress(UntrustedRevision):
        if record and data:
            return [obj for obj, _ in unpack(data, record.digest)]
    message = f"its stored revision {revision} is missing or has been altered. Run `trimtab apply` again."
    raise Failure(Reason.INVENTORY_UNREADABLE, message, subject=set_.owner)
