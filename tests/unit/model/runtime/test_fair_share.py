import asyncio
import random
import threading
from collections import Counter

import pytest

from tests.support.tenants import start_as, turns
from trimtab.model.runtime.fair_share import FairQueue, FairShare, Tenant
from trimtab.model.runtime.fair_slots import BlockingFairSlots, FairSlots, for_all_tenants
from trimtab.model.runtime.threads import FairExecutor
from trimtab.sources.cache.single_flight import SingleFlight


def admit_all(queue):
    return Counter(tenant.namespace for tenant, _ in iter(queue.admit_next, None))


def enqueue(queue, namespace, count=100):
    for number in range(count):
        queue.add(Tenant(namespace), number)


def test_a_tenant_alone_gets_the_capacity_and_each_later_one_some_of_the_reserve():
    queue, admitted = FairQueue(FairShare(16, reserve=16)), Counter()
    for namespace in "abcdefghijk":
        enqueue(queue, namespace)
        admitted += admit_all(queue)
    assert list(admitted.values()) == [16, 4, 3, 2, 2, 1, 1, 1, 1, 1]


def test_freed_slots_go_to_the_tenant_that_holds_the_fewest():
    share = FairShare(8, reserve=0)
    queue = FairQueue(share)
    enqueue(queue, "first")
    assert admit_all(queue) == {"first": 8}
    enqueue(queue, "second")
    for _ in range(8):
        share.release(Tenant("first"))
        admit_all(queue)
    assert (share.held_by(Tenant("first")), share.held_by(Tenant("second"))) == (4, 4)


def test_equals_take_turns_and_a_destination_is_a_tenant_of_its_own():
    share, tenants, order = FairShare(1, reserve=0), [Tenant("a"), Tenant("a", "edge"), Tenant("b")], []
    queue = FairQueue(share)
    for tenant in tenants:
        queue.add(tenant, 1)
        queue.add(tenant, 2)
    while admitted := queue.admit_next():
        order.append(admitted[0])
        share.release(admitted[0])
    assert order == tenants * 2


@pytest.mark.parametrize("seed", range(5))
async def test_no_slot_is_lost_or_given_twice_whenever_tasks_are_cancelled(seed):
    rng, slots, tasks, inside = random.Random(seed), FairSlots(2, reserve=2), [], set()

    async def hold():
        async with slots.slot():
            inside.add(asyncio.current_task())
            try:
                await asyncio.Event().wait()
            finally:
                inside.remove(asyncio.current_task())

    for _ in range(400):
        if rng.random() < 0.5 or not tasks:
            tasks.append(start_as(rng.choice("abcdef"), hold()))
        else:
            tasks.pop(rng.randrange(len(tasks))).cancel()
        for _ in range(rng.randrange(3)):
            await asyncio.sleep(0)
        assert len(inside) <= 4
    for task in tasks:
        task.cancel()
    await turns()
    tasks = [start_as("a", hold()) for _ in range(3)]
    await turns()
    assert len(inside) == 2
    for task in tasks:
        task.cancel()


async def test_shared_work_does_not_wait_behind_the_tenant_that_started_it():
    slots, flights = FairSlots(1, reserve=1), SingleFlight()

    async def poll():
        async with slots.slot():
            pass

    await start_as("stalled", slots.acquire())
    first = start_as("stalled", flights.join("repository", poll))
    await turns()
    assert not first.done()
    second = start_as("other", flights.join("repository", poll))
    await turns()
    assert first.done() and second.done()


async def test_one_tenant_cannot_take_every_thread():
    asyncio.get_running_loop().set_default_executor(FairExecutor(2, reserve=2))
    go_on = threading.Event()
    slow = [start_as("slow", asyncio.to_thread(go_on.wait, 60)) for _ in range(10)]
    try:
        with pytest.raises(ValueError, match="invalid literal"):
            await start_as("other", asyncio.to_thread(int, "x"))
        assert not any(each.done() for each in slow)
    finally:
        go_on.set()
    assert await asyncio.gather(*slow) == [True] * 10


async def test_one_tenant_cannot_take_every_slot_that_threads_wait_for():
    slots, entered, go_on = BlockingFairSlots(1, reserve=1), threading.Semaphore(0), threading.Event()

    def hold(seconds):
        with slots.slot():
            entered.release()
            return go_on.wait(seconds)

    slow = [start_as("slow", asyncio.to_thread(hold, 60)) for _ in range(3)]
    await asyncio.to_thread(entered.acquire)
    await start_as("other", asyncio.to_thread(hold, 0))
    assert [entered.acquire(blocking=False) for _ in range(2)] == [True, False]
    go_on.set()
    assert await asyncio.gather(*slow) == [True] * 3


async def test_work_for_all_tenants_does_not_wait_behind_the_one_that_needs_it_first():
    slots = FairSlots(1, reserve=1)

    async def log_in():
        await slots.acquire()
        with for_all_tenants():
            during = slots.available
        return during, slots.available

    assert await start_as("busy", log_in()) == (True, False)
