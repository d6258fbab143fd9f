"""Runs the asynchronous part of a command."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from trimtab.kube.errors import ApiError
from trimtab.model.errors import Reason

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a command's work. What the API server refuses becomes a Failure of one line."""
    try:
        return asyncio.run(work)
    except ApiError as error:
        advice = {0: "Check that the cluster is up, and --kubeconfig and --context.", 401: "Log in again."}
        reason = Reason.CLUSTER_UNREACHABLE if error.status in advice else Reason.APPLY_FAILED
        raise error.to_failure(reason, advice=advice.get(error.status, "")) from None
