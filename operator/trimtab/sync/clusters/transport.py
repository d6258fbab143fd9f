"""HTTP to another cluster, which tells its owner when the server is slow or does not answer."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from trimtab.kube.auth.connection import Authenticator
from trimtab.kube.errors import ApiError
from trimtab.kube.transport import Transport
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj

_SLOW_SECONDS = 0.5
_VERSION = "/version"
# What a load balancer or an access proxy answers when no API server is behind it.
_GATEWAY_STATUSES = (403, 404, 502, 503, 504)


class ClusterUnreachable(ApiError):
    """Another cluster gave no answer. That says nothing about the object that was asked for."""

    def __init__(self, message: str) -> None:
        super().__init__(0, message)

    def to_failure(self, reason: Reason, subject: object = "", advice: str = "") -> Failure:
        return Failure(Reason.CLUSTER_UNREACHABLE, self.message, subject=subject, retry=True)


class RemoteTransport(Transport):
    """Sends requests to another cluster. It writes only while the control cluster's transport may."""

    def __init__(self, authenticator: Authenticator, control: Transport, on_slow: Callable[[], None]) -> None:
        super().__init__(authenticator, control.watch_seconds)
        self.doubted = asyncio.Event()
        """It is set when something suggests that the cluster has gone, or is no longer the same."""
        self.history_lost = False
        self.answered_at = 0.0
        """When the last request that succeeded was sent, in seconds since the epoch."""
        self._control, self._on_slow = control, on_slow
        self._slow: set[object] = set()
        self.on_history_lost = self._note_history_lost

    @property
    def is_slow(self) -> bool:
        """Whether a request has been waiting for a while."""
        return bool(self._slow)

    def doubt(self) -> None:
        """Have the cluster asked at once whether it is still there, and still the same."""
        self.doubted.set()

    def clear_doubt(self) -> None:
        self.doubted.clear()

    async def request(self, method: str, path: str, **options: Any) -> Obj:
        token, sent_at = object(), time.time()
        timer = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self._note_slow, token)
        try:
            answer = await super().request(method, path, **options)
        except ApiError as error:
            await self._raise_if_unreachable(error, path)
            raise
        finally:
            timer.cancel()
            self._slow.discard(token)
        self.answered_at = max(self.answered_at, sent_at)
        return answer

    async def _raise_if_unreachable(self, error: ApiError, path: str) -> None:
        """Raise ClusterUnreachable unless the refusal is about what was asked for.

        A gateway's 404 must not pass for a missing object. Unlike the API server's, its refusals have no reason.
        """
        server = self._connection.server if self._connection else ""
        if error.status == 401:
            advice = f"There are no new ones: {self._failed_login.message}" if self._failed_login else "Renew them."
            message = f"the API server at {server} rejects the credentials. {advice}"
        elif error.reason or error.status not in _GATEWAY_STATUSES:
            return
        elif path == _VERSION:
            message = f"the server at {server} answers with the status {error.status}"
        else:
            await self.request("GET", _VERSION)
            return
        self.doubt()
        raise ClusterUnreachable(message) from None

    async def _check_may_write(self) -> None:
        await self._control._check_may_write()

    def _unreachable(self, method: str, error: Exception) -> ApiError:
        self.doubt()
        return ClusterUnreachable(super()._unreachable(method, error).message)

    def _note_slow(self, token: object) -> None:
        self._slow.add(token)
        self._on_slow()

    def _note_history_lost(self, _: str) -> None:
        self.history_lost = True
        self.doubt()
