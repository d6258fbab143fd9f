"""Kubernetes Events."""

import logging
import time

from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.model.errors import truncate
from trimtab.model.identity import Obj
from trimtab.model.runtime.clock import timestamp

log = logging.getLogger(__name__)

_MAX_MESSAGE_LENGTH = 1024


async def post_event(client: Client, involved_object: Obj, reason: str, message: str, *, warning: bool) -> None:
    """Post an Event. One that cannot be posted fails nothing."""
    meta, now = involved_object["metadata"], timestamp()
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": meta["namespace"], "name": f"{meta['name'][:230].rstrip('.-')}.{time.time_ns():x}"},
        "involvedObject": {
            **{key: involved_object[key] for key in ("apiVersion", "kind")},
            **{key: meta[key] for key in ("namespace", "name", "uid")},
        },
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": truncate(message, _MAX_MESSAGE_LENGTH),
        "source": {"component": "trimtab"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        await client.create(event, full=False)
    except ApiError as error:
        log.debug("no Event for %s/%s: %s", meta["namespace"], meta["name"], error)
