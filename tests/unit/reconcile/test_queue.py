import asyncio
import random
import time
from collections import Counter

import pytest

from trimtab.model.runtime.fair_share import Tenant, current_tenant, give_back_worker
from trimtab.reconcile.queue import Priority, WorkQueue


class Desk:
    """Work that ends only when the test says so."""

    def __init__(self, workers):
        self.queue = WorkQueue(self._work, workers)
        self.begun, self.cancelled, self.open = [], [], {}

    async def _work(self, key):
        assert key not in self.open
        self.begun.append(key)
        self.open[key] = asyncio.get_running_loop().create_future()
        try:
            await self.open[key]
        except asyncio.CancelledError:
            self.cancelled.append(key)
            raise
        finally:
            del self.open[key]

    async def finish(self, key):
        self.open[key].set_result(None)
        await turns()

    async def drain(self):
        await turns()
        while self.open:
            await self.finish(next(iter(self.open)))


async def turns():
    for _ in range(5):
        await asyncio.sleep(0)


@pytest.fixture
async def desk():
    desk = Desk(workers=1)
    yield desk
    await desk.queue.stop()


async def busy_with(desk, *keys):
    for key in keys:
        desk.queue.add(key)
    desk.queue.start()
    await turns()


async def test_lanes_go_in_order_and_a_key_only_moves_up(desk):
    asked = [
        ("old", Priority.BACKLOG),
        ("a", Priority.NORMAL),
        ("b", Priority.BACKLOG),
        ("b", Priority.NORMAL),
        ("a", Priority.BACKLOG),
    ]
    for key, priority in [*asked, ("repair", Priority.URGENT)]:
        desk.queue.add(key, priority)
    assert (desk.queue.depth, desk.begun) == (4, [])
    desk.queue.start()
    await desk.drain()
    assert (desk.queue.depth, desk.begun) == (0, ["repair", "a", "b", "old"])


async def test_a_key_asked_for_during_its_work_runs_once_more_behind_the_others(desk):
    await busy_with(desk, "a", "b")
    desk.queue.add("a")
    desk.queue.add("a")
    await desk.drain()
    assert desk.begun == ["a", "b", "a"]


async def test_an_urgent_key_needs_no_free_worker(desk):
    await busy_with(desk, "a", "b")
    desk.queue.add("repair", Priority.URGENT)
    await turns()
    assert desk.begun == ["a", "repair"]


async def test_a_timer_replaces_the_earlier_one(desk):
    desk.queue.start()
    for key, then in (("put off", time.monotonic() + 3600), ("withdrawn", None), ("due", time.monotonic())):
        desk.queue.add_at(key, time.monotonic())
        desk.queue.add_at(key, then)
    await desk.drain()
    assert desk.begun == ["due"]


async def test_a_dropped_key_is_interrupted_and_forgotten(desk):
    await busy_with(desk, "a", "b", "c")
    desk.queue.add("a")
    desk.queue.add_at("b", time.monotonic())
    desk.queue.drop("b")
    desk.queue.drop("a")
    await desk.drain()
    assert (desk.begun, desk.cancelled) == (["a", "c"], ["a"])


async def test_an_error_is_logged_and_frees_the_worker(desk, caplog):
    await busy_with(desk, "a", "b")
    desk.open["a"].set_exception(KeyError("bug"))
    await turns()
    assert desk.begun == ["a", "b"]
    assert "a: the pass failed unexpectedly" in caplog.text


async def test_stopping_waits_as_long_as_it_is_told_and_starts_nothing(desk):
    await busy_with(desk, "a", "b")
    stopping = asyncio.create_task(desk.queue.stop(grace_seconds=3600))
    await turns()
    await desk.finish("a")
    await stopping
    assert (desk.begun, desk.cancelled) == (["a"], [])
    await busy_with(desk)
    await desk.queue.stop()
    assert desk.cancelled == ["b"]


@pytest.mark.parametrize("seed", range(5))
async def test_no_request_is_lost_and_no_key_overlaps_itself(seed, caplog):
    rng, desk, asked_at = random.Random(seed), Desk(workers=2), {}
    desk.queue.start()
    for _ in range(300):
        key, choice = rng.choice("abcdefghij"), rng.random()
        if choice < 0.55:
            asked_at[key] = len(desk.begun)
            desk.queue.add(key, rng.choice(list(Priority)))
        elif choice < 0.65:
            asked_at.pop(key, None)
            desk.queue.drop(key)
        elif key in desk.open:
            await desk.finish(key)
        await turns()
        assert len(desk.open) <= 6
    await desk.drain()
    assert all(key in desk.begun[start:] for key, start in asked_at.items())
    assert (desk.queue.depth, caplog.text) == (0, "")


@pytest.mark.parametrize("priority", list(Priority))
async def test_a_tenant_whose_passes_hang_leaves_workers_for_another(priority):
    tenants = {}

    async def work(key):
        tenants[key] = current_tenant.get().namespace
        await asyncio.Event().wait()

    queue = WorkQueue(work, 16, lambda key: Tenant(key[0]))
    queue.start()
    for number in range(40):
        queue.add(("stuck", number), Priority.URGENT)
    queue.add(("other", 0), priority)
    await turns()
    assert Counter(tenants.values()) == {"stuck": 20, "other": 1}
    await queue.stop()


async def test_work_that_gives_back_its_worker_lets_the_next_begin_and_still_never_overlaps():
    begun, ended = [], asyncio.Event()

    async def work(key):
        begun.append(key)
        if key == "waits":
            give_back_worker.get()()
            give_back_worker.get()()
        await ended.wait()

    queue = WorkQueue(work, 1)
    queue.start()
    for key in ("waits", "second", "third", "waits"):
        queue.add(key)
    await turns()
    assert begun == ["waits", "second"]
    ended.set()
    for _ in range(3):
        await turns()
    assert begun == ["waits", "second", "third", "waits"]
