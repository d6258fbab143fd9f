"""Delivers one receiver's notices: in order, at its pace, and again after a failure."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from trimtab.model.errors import Failure, Reason
from trimtab.model.runtime.backoff import backoff
from trimtab.notifications.outbox import Outbox
from trimtab.notifications.pacing import Message, MessagePacer, StatusRatePacer, StormPacer
from trimtab.notifications.receivers.receiver import Receiver

_SEND_SECONDS = 20
_LONGEST_PAUSE_SECONDS = 60
# Each commit is tried again on its own, and each attempt counts against the rate limit of the token.
_LONGEST_COMMIT_PAUSE_SECONDS = 300
# A long backlog is sent in parts, so that an edit of the Notifier or its Secret is seen in between.
_BATCH_SECONDS = 10


class _Retry(NamedTuple):
    """A failed delivery, and when to try again."""

    failure: Failure
    attempts: int
    at: float


class DeliveryChannel:
    """A receiver with its outbox, its pace and its failures."""

    def __init__(self, receiver: Receiver, outbox: Outbox) -> None:
        self.receiver, self.outbox = receiver, outbox
        self._pacer: MessagePacer = StatusRatePacer() if receiver.sets_commit_statuses else StormPacer()
        self._retries: dict[str, _Retry] = {}
        """By retry key. A failure holds back only the messages that have its key."""

    @property
    def failure(self) -> Failure | None:
        return next((each.failure for each in self._retries.values()), None)

    @property
    def due_at(self) -> float | None:
        """When `deliver` has something to do, by `time.monotonic`."""
        keys = {self._retry_key([each]) for each in self.outbox.waiting()}
        soonest = min((self._retries[each].at if each in self._retries else 0 for each in keys), default=None)
        return None if soonest is None else max(soonest, self._pacer.open_at())

    async def deliver(self, may_send: Callable[[], bool], on_delivered: Callable[[], Awaitable[None]]) -> None:
        """Send what is due. `on_delivered` stores each delivery before the next is begun."""
        started, due_at = time.monotonic(), self.due_at
        if due_at is not None and due_at <= started:
            held = {key for key, retry in self._retries.items() if retry.at > started}
            for message in self._pacer.next_messages(self.outbox, started):
                if not may_send() or time.monotonic() > started + _BATCH_SECONDS:
                    break
                if self._retry_key(message) in held:
                    continue
                if await self._send(message):
                    await on_delivered()
                else:
                    held.add(self._retry_key(message))
        keys = {self._retry_key([each]) for each in self.outbox.waiting()}
        self._retries = {key: retry for key, retry in self._retries.items() if key in keys}

    def _retry_key(self, message: Message) -> str:
        """The key by which a message is retried.

        Each Instance's commit has its own, as one repository may refuse what another accepts.
        """
        return message[0].instance.id if self.receiver.sets_commit_statuses else ""

    async def _send(self, message: Message) -> bool:
        key, failure = self._retry_key(message), await self._attempt(message)
        self._pacer.record(message, time.monotonic(), delivered=failure is None)
        earlier = self._retries.pop(key, None)
        if failure is None:
            for notice in message:
                self.outbox.acknowledge(notice)
            return True
        attempts = earlier.attempts + 1 if earlier else 1
        pause = backoff(attempts, longest=_LONGEST_COMMIT_PAUSE_SECONDS if key else _LONGEST_PAUSE_SECONDS)
        self._retries[key] = _Retry(failure, attempts, time.monotonic() + pause)
        if key:
            self.outbox.collapse(key)  # A commit that is refused for good must not hold back the next one.
        return False

    async def _attempt(self, message: Message) -> Failure | None:
        try:
            async with asyncio.timeout(_SEND_SECONDS):
                await self.receiver.send(message)
            return None
        except TimeoutError:
            cause = f"gave no answer within {_SEND_SECONDS} s"
        except Failure as failure:
            cause = failure.message
        return Failure(Reason.DELIVERY_FAILED, cause, subject=self.receiver.name, retry=True)
