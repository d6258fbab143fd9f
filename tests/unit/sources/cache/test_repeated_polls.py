import asyncio
import time
from pathlib import Path

import pytest

from trimtab.model.errors import Failure, Reason
from trimtab.sources.cache import repeated_polls
from trimtab.sources.cache.repeated_polls import RepeatedPolls
from trimtab.sources.resolved import ResolvedSource


def at(digest):
    return ResolvedSource(None, digest, time.monotonic(), mutable=True, content=Path())


class Source:
    """Gives these answers in turn, and then never answers."""

    def __init__(self, *answers):
        self.answers, self.polls = list(answers), 0

    async def resolve(self, max_age):
        self.polls += 1
        if not self.answers:
            await asyncio.Event().wait()
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return at(answer)


@pytest.fixture
async def polls(monkeypatch):
    monkeypatch.setattr(repeated_polls, "_SHORTEST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(repeated_polls, "_SLOW_SECONDS", 0.01)
    polls = RepeatedPolls()
    yield polls
    await polls.close()


@pytest.mark.parametrize("news", [["b"], [Failure(Reason.SOURCE_FAILED, "down")], []], ids=["moved", "failed", "slow"])
async def test_subscribers_share_polls_and_hear_only_of_news(polls, news):
    source, heard = Source("a", "a", *news), asyncio.Queue()
    for _ in range(50):
        polls.subscribe("repo", source.resolve, 0, at("a"), lambda: heard.put_nowait(source.polls))
    assert [await heard.get() for _ in range(50)] == [3] * 50
    assert not polls._schedules


async def test_one_that_lags_is_told_alone_and_one_that_left_is_not_told(polls):
    source, heard = Source("b", "c"), asyncio.Queue()
    for name, seen in (("lags", "a"), ("current", "b")):
        polls.subscribe("repo", source.resolve, 0, at(seen), lambda name=name: heard.put_nowait((name, source.polls)))
    polls.subscribe("repo", source.resolve, 0, at("a"), lambda: heard.put_nowait("left"))()
    assert [await heard.get(), await heard.get()] == [("lags", 1), ("current", 2)]
    assert heard.empty()
