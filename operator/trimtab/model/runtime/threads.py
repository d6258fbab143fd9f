"""Keeps long computations off the event loop, in threads that are shared out by tenant."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

from trimtab.model.limits import KIB
from trimtab.model.runtime.fair_share import FairQueue, FairShare, Tenant
from trimtab.model.runtime.fair_slots import waiting_tenants

T = TypeVar("T")
P = ParamSpec("P")

_SMALL_BYTES = 16 * KIB
_THREADS = min(32, (os.cpu_count() or 1) + 4)  # As many as Python's own executor has.
_RESERVED_THREADS = 16


async def run_in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """`asyncio.to_thread`, except that cancelling waits for the thread, whose files are about to be removed."""
    running = asyncio.ensure_future(asyncio.to_thread(function, *args, **kwargs))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise


async def run_in_thread_if_large(work: Callable[[], T], size: float) -> T:
    """Run work on `size` bytes, in a thread unless the trip there and back would cost more than the work."""
    return await run_in_thread_if(size > _SMALL_BYTES, work)


async def run_in_thread_if(may_be_slow: bool, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if may_be_slow else work()


class FairExecutor(ThreadPoolExecutor):
    """A pool whose threads go to tenants by the rules of FairShare.

    As the loop's default executor it serves every `asyncio.to_thread`, so no caller has to know of it.
    """

    def __init__(self, capacity: int = _THREADS, reserve: int = _RESERVED_THREADS) -> None:
        super().__init__(capacity + reserve, thread_name_prefix="trimtab")
        self._share = FairShare(capacity, reserve)
        self._queue = FairQueue[tuple[Future[Any], Callable[[], object]]](self._share)
        self._lock = threading.Lock()

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future = Future[T]()
        with self._lock:
            tenant = min(waiting_tenants(), key=self._share.held_by)
            self._queue.add(tenant, (future, partial(function, *args, **kwargs)))
            while admitted := self._queue.admit_next():
                super().submit(self._run_admitted, [admitted])
        return future

    def _run_admitted(self, admitted: list[tuple[Tenant, tuple[Future[Any], Callable[[], object]]]]) -> None:
        """Run a call, and then the one that gets its slot. They come in a list, so that none is kept once it ran."""
        while admitted:
            tenant = admitted[0][0]
            _run_call(*admitted.pop()[1])
            with self._lock:
                self._share.release(tenant)
                admitted.extend(filter(None, [self._queue.admit_next()]))


def _run_call(future: Future[Any], call: Callable[[], object]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
            del future, call  # The traceback holds this frame, which would make a cycle.
