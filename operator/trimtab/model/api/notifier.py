"""A Notifier's spec and status."""

from typing import Literal, Self, get_args

from pydantic import model_validator

from trimtab.model.api.schema import Name, Schema, Text, cel_count_set, cel_validations
from trimtab.model.api.selector import LabelSelector
from trimtab.model.api.source_spec import GitHostKind
from trimtab.model.api.status import ConditionedStatus, StatusSchema

EventName = Literal["Deployed", "Failed", "Recovered", "ApprovalRequired", "Drifted"]

_ONE_KIND = "give exactly one of webhook, chat and commitStatus"


class ReceiverSecretRef(Schema):
    """The Secret that says where notifications go, or holds the login for that."""

    name: Name
    """A Secret in the same namespace."""


class WebhookSpec(Schema):
    """JSON for a server of your own."""

    secret_ref: ReceiverSecretRef
    """Has `url`, and optionally `token` to sign with and `ca.crt`."""


class ChatSpec(Schema):
    """Messages for people, through Apprise."""

    secret_ref: ReceiverSecretRef
    """Has `urls`: up to 10 Apprise URLs, one on each line."""


class CommitStatusSpec(Schema):
    """A status on the commit of each top-level Instance."""

    provider: GitHostKind
    """The kind of Git host. Forgejo is `Gitea`."""
    api_url: Text | None = None
    """The host's API. Default: that of github.com or gitlab.com."""
    secret_ref: ReceiverSecretRef
    """Has `token` or the keys of a GitHub App, and optionally `ca.crt`."""


class NotifierSpec(Schema):
    """Which Instances to report on, and to whom."""

    model_config = cel_validations((f"{cel_count_set('webhook', 'chat', 'commitStatus')} == 1", _ONE_KIND))

    selector: LabelSelector | None = None
    """Which Instances of this namespace, each with all that is nested under it. Default: all."""
    events: list[EventName] = []
    """Which changes `webhook` and `chat` send. Default: all."""
    webhook: WebhookSpec | None = None
    """Post JSON to a URL."""
    chat: ChatSpec | None = None
    """Send a message to Slack, Teams, Discord, ntfy, e-mail and the like."""
    commit_status: CommitStatusSpec | None = None
    """Mark the commit as pending, success or failure."""
    service_account_name: Name | None = None
    """Read the Secret as this ServiceAccount of the Notifier's namespace."""

    @property
    def wanted_events(self) -> frozenset[EventName]:
        return frozenset(self.events or get_args(EventName))

    @property
    def secret_name(self) -> str:
        return next(each.secret_ref.name for each in (self.webhook, self.chat, self.commit_status) if each)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.webhook, self.chat, self.commit_status)) != 1:
            raise ValueError(_ONE_KIND)
        return self


class DeliveryRecord(StatusSchema):
    """What some receivers have been told."""

    receivers: list[int]
    """The receivers that have been told the same, by their position among the Secret's URLs."""
    instances: dict[str, str] = {}
    """Short digests of the state that was sent, by the start of each Instance's UID."""


class NotifierStatus(ConditionedStatus):
    """What has been delivered, and whether anything fails."""

    instances: int | None = None
    """How many Instances it covers."""
    last_delivered: str | None = None
    """When a receiver last accepted a message."""
    delivered: list[DeliveryRecord] | None = None
    """What a restarted operator need not send again."""
