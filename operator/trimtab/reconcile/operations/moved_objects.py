"""Finds out whether another Instance carries on the application of one that is deleted, as after a rename."""

from trimtab.kube.errors import ApiError
from trimtab.model import kinds
from trimtab.model.identity import Ref
from trimtab.sync.context import SyncContext
from trimtab.sync.handover import Claims


def exclusive_objects(context: SyncContext) -> list[Ref]:
    """The target's recorded objects, less those that two Instances may declare without being one application."""
    return [
        ref
        for ref, desired in context.target.objects.items()
        if ref in context.inventory_writer.entries and not (desired.create_once or ref.group_kind in kinds.SHAREABLE)
    ]


async def first_moved(context: SyncContext, claims: Claims) -> Ref | None:
    """The first exclusive object that another Instance declares or has taken. With one, no delete hook runs."""
    refs = exclusive_objects(context)
    return next((ref for ref in refs if ref in claims.heirs), None) or await _first_taken(context, refs)


async def _first_taken(context: SyncContext, refs: list[Ref]) -> Ref | None:
    """The first of these objects that was this Instance's, and is another's now."""
    for ref in refs:
        entry = context.inventory_writer.entries[ref]
        if entry.content and entry.driver is None and context.client.discovery.cached_resource(ref.group_kind):
            try:
                observed = await context.live_cache.get(ref, context.client)
            except ApiError as error:
                if error.status != 403:
                    raise
                continue  # Removing the object says so, or leaves it if its namespace is terminating.
            if observed and observed.owner not in (None, context.live_cache.owned.owner):
                return ref
    return None
