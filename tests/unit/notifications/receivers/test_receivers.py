"""What each kind of receiver sends, to servers on loopback, and what it refuses."""

import hmac

import pytest

from tests.support.objects.notifiers import COMMIT, notifier, receiver_secret, summary
from tests.support.servers.receivers import GitHubStatuses, GitLabStatuses, WebhookServer
from tests.support.servers.web import Response, redirect
from trimtab.model.api.notifier import NotifierSpec
from trimtab.model.errors import Failure, Reason
from trimtab.notifications.allow_list import NotifyAllowList
from trimtab.notifications.channel import DeliveryChannel
from trimtab.notifications.notices import Aspect, Notice
from trimtab.notifications.outbox import Outbox
from trimtab.notifications.receivers.factory import ReceiverFactory
from trimtab.sources.manager import SourceManager


@pytest.fixture
async def receivers(tmp_path):
    sources, factories = SourceManager(cache_dir=tmp_path), []

    async def make(kind, options=None, allowed=(), required=False, **data):
        factories.append(ReceiverFactory(sources.remote, NotifyAllowList(allowed, required=required)))
        spec = NotifierSpec.parse(notifier(kind=kind, options=options)["spec"])
        return await factories[-1].receivers(spec, receiver_secret(**data))

    yield make
    for each in (*factories, sources):
        await each.close()


@pytest.fixture
def server():
    with WebhookServer() as running:
        yield running


def notice(readiness="failing", name="web", **fields):
    instance = summary(readiness, name, **fields)
    return Notice(instance, instance.state, Aspect.FAILURE, readiness, "Failed")


async def test_a_webhook_gets_signed_json(receivers, server):
    (webhook,) = await receivers("webhook", url=f"{server.origin}/hook\n", token="key")
    await webhook.send([notice()])
    await webhook.send([notice(name=f"app-{number}") for number in range(500)])
    one, many = server.messages
    assert list(one) == ["event", "instance", "reason", "message", "revision", "source", "time"]
    assert (one["instance"], one["reason"], one["source"]["digest"]) == ("apps/web", "Unhealthy", COMMIT)
    assert many["count"] == len(many["instances"]) == 500 and many["message"].endswith("and 490 more")
    request = server.requests[0]
    assert request.headers["X-Trimtab-Signature"] == "sha256=" + hmac.new(b"key", request.body, "sha256").hexdigest()


async def test_a_webhook_follows_no_redirect(receivers, server):
    server.intercept = lambda _: redirect("/elsewhere")
    (webhook,) = await receivers("webhook", url=f"{server.origin}/hook")
    with pytest.raises(Failure, match="answered 302"):
        await webhook.send([notice()])
    assert server.request_count == 1


async def test_a_chat_gets_text_that_mentions_nobody(receivers, server):
    urls = f"json://127.0.0.1:{server.port}/a\nmmost://127.0.0.1:{server.port}/token"
    for chat in await receivers("chat", urls=urls, allowed=["*://127.0.0.1:*"]):
        await chat.send([notice(message="@channel <!here> [click](http://127.0.0.1/) \x1b[31m")])
    plain, mattermost = server.messages
    assert (plain["title"], plain["type"]) == ("Failed: apps/web", "failure")
    for text in (plain["message"], mattermost["text"]):
        assert "channel" in text and not any(each in text for each in ("@channel", "<!", "](", "\x1b"))
    server.status = 400
    with pytest.raises(Failure, match="refused"):
        await chat.send([notice()])


@pytest.mark.parametrize(
    ("kind", "url", "limits", "reason"),
    [
        ("webhook", "http://127.0.0.1:1/hunter2", {"required": True}, Reason.FORBIDDEN),
        ("webhook", "http://127.0.0.1:1/hunter2", {"allowed": ["http://127.0.0.1:1/team/*"]}, Reason.FORBIDDEN),
        ("webhook", "ftp://127.0.0.1/hunter2", {}, Reason.INVALID_SPEC),
        ("webhook", "", {}, Reason.INVALID_SPEC),
        ("chat", "json://127.0.0.1:1/hunter2", {"required": True}, Reason.FORBIDDEN),
        ("chat", "json://127.0.0.1:1/hunter2", {"allowed": ["json://127.0.0.1:2/*"]}, Reason.FORBIDDEN),
        ("chat", "json://127.0.0.1:1/hunter2?method=put", {"allowed": ["json://*"]}, Reason.FORBIDDEN),
        ("chat", "json://127.0.0.1:1/hunter2?%74emplate=a", {}, Reason.FORBIDDEN),
        ("chat", "nothing://127.0.0.1/hunter2", {}, Reason.INVALID_SPEC),
        ("chat", "hunter2", {}, Reason.INVALID_SPEC),
    ],
)
async def test_a_refused_address_is_not_repeated(receivers, kind, url, limits, reason):
    with pytest.raises(Failure) as refusal:
        await receivers(kind, url=url, urls=url, **limits)
    assert refusal.value.reason is reason and "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("provider", "host", "git_url", "failure"),
    [
        ("GitHub", GitHubStatuses, "git@127.0.0.1:acme/shop.git", "failure"),
        ("GitLab", GitLabStatuses, "http://127.0.0.1/acme/team/shop.git", "failed"),
    ],
)
async def test_commit_statuses_suit_the_host(receivers, provider, host, git_url, failure):
    with host() as server:
        options = {"provider": provider, "apiUrl": server.origin}
        (receiver,) = await receivers("commitStatus", options, [f"{server.origin}/api/*"], token="the-token")
        for readiness in ("waiting", "waiting", "failing", "ready"):
            await receiver.send([notice(readiness, git_url=git_url, message="🐛 long\n" * 100)])
    states = ("pending", failure, "success")
    assert list(dict.fromkeys(server.statuses)) == [(COMMIT, "trimtab/apps/web", each) for each in states]


async def test_a_refused_repository_holds_back_no_other_and_a_rate_limit_is_kept(receivers):
    async def stored():
        pass

    with GitHubStatuses() as server:
        (receiver,) = await receivers(
            "commitStatus", {"provider": "GitHub", "apiUrl": server.origin}, token="the-token"
        )
        channel = DeliveryChannel(receiver, Outbox())
        channel.outbox.add(notice(name="other", git_url="http://127.0.0.1/acme/other"))
        channel.outbox.add(notice())
        await channel.deliver(lambda: True, stored)
        assert len(server.statuses) == 1 and "apps/other: answered 404" in channel.failure.message
        server.intercept = lambda _: Response(403, headers={"Retry-After": "60"})
        for name in "abc":
            channel.outbox.add(notice(name=name))
        before = server.request_count
        await channel.deliver(lambda: True, stored)
        assert server.request_count == before + 1 and len(channel.outbox.waiting()) == 4
