"""Sets the status of an Instance's commit at its Git host."""

from trimtab.githosts.client import GitHostClient
from trimtab.githosts.commit_status import CommitState, repository_of, set_commit_status
from trimtab.model.api.notifier import CommitStatusSpec
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.notifications.allow_list import NotifyAllowList
from trimtab.notifications.pacing import Message
from trimtab.notifications.summary import ReportedReadiness
from trimtab.sources.remote.context import FetchContext
from trimtab.sources.remote.credentials import Credentials

_STATES: dict[ReportedReadiness, CommitState] = {"ready": "success", "failing": "failure", "waiting": "pending"}


class CommitStatusReceiver:
    """The API of one Git host."""

    sets_commit_statuses = True

    def __init__(self, spec: CommitStatusSpec, secret: Obj, remote: FetchContext, allowed: NotifyAllowList) -> None:
        try:
            self._client = GitHostClient(spec.provider, spec.api_url, Credentials.from_secret(secret), remote)
        except Failure as failure:
            raise Failure(Reason.INVALID_SPEC, str(failure)) from None
        allowed.check_server(self._client.api)
        self.name = str(self._client.api)

    async def send(self, message: Message) -> None:
        (notice,) = message
        instance, state = notice.instance, notice.state
        try:
            await set_commit_status(
                self._client,
                repository_of(instance.git_url or "", self._client),
                state.commit or "",
                _STATES[state.readiness],
                context=f"trimtab/{instance.name}",
                description=f"{state.reason}: {state.message}",
            )
        except Failure as failure:
            raise failure.with_message(f"the commit of {instance.owner}: {failure.message}") from None
