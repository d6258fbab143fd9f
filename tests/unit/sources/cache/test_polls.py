import asyncio

import pytest

from trimtab.model.errors import Failure
from trimtab.sources.cache.polls import PollCache
from trimtab.sources.errors import unavailable


class Server:
    """Answers with the number of the look, when let."""

    def __init__(self):
        self.polls, self.looks, self.down = PollCache(), 0, False
        self.reached, self.gate = asyncio.Event(), asyncio.Event()

    def ask(self, max_age):
        return asyncio.create_task(self.polls.get("place", "what", self._look, max_age))

    async def _look(self):
        self.looks += 1
        self.reached.set()
        await self.gate.wait()
        if self.down:
            raise unavailable("place", "down")
        return self.looks


async def test_a_forced_look_does_not_settle_for_one_that_began_before_it():
    server = Server()
    first = server.ask(0)
    await server.reached.wait()
    later = [server.ask(600), server.ask(0), server.ask(0)]
    server.gate.set()
    assert [answer.value for answer in await asyncio.gather(first, *later)] == [1, 1, 2, 2]


async def test_one_caller_that_leaves_does_not_take_the_poll_along():
    server = Server()
    leaving, staying = server.ask(0), server.ask(0)
    await server.reached.wait()
    leaving.cancel()
    await asyncio.wait([leaving])
    server.gate.set()
    assert (await staying).value == 1


async def test_a_failure_is_shared_until_someone_forces_a_look(monkeypatch):
    monkeypatch.setattr("trimtab.sources.cache.polls.FAILURE_SECONDS", 600)
    server = Server()
    server.gate.set()
    server.down = True
    for _ in range(3):
        with pytest.raises(Failure, match="down"):
            await server.ask(600)
    server.down = False
    assert (await server.ask(0)).value == 2
