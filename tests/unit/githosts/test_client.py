"""The API client, against a server that answers as GitHub's and GitLab's documentation says."""

import json
import time
from urllib.parse import parse_qs

import pytest

from tests.support.servers.web import Response, WebServer, redirect
from trimtab.githosts.client import ApiRefusal, GitHostClient, RateLimited
from trimtab.model.errors import Failure
from trimtab.sources.manager import SourceManager
from trimtab.sources.remote.allow_list import AllowList
from trimtab.sources.remote.credentials import Credentials


@pytest.fixture
async def remote(tmp_path):
    sources = SourceManager(cache_dir=tmp_path, timeout=10)
    yield sources.remote
    await sources.close()


@pytest.fixture
def host():
    with WebServer() as server:
        yield server


@pytest.fixture
def client(host, remote):
    return GitHostClient("GitHub", host.origin, Credentials(token="t0ken"), remote)


def paged(items):
    def answer(request):
        end = int(parse_qs(request.query)["page"][0]) * 100
        body = json.dumps(items[end - 100 : end]).encode()
        etag = f'"{hash(body)}"'
        if request.headers["If-None-Match"] == etag:
            return Response(304)
        link = '<http://127.0.0.1:1/elsewhere>; rel="next"' if end < len(items) else None
        return Response(body=body, headers={"ETag": etag, "Link": link})

    return answer


async def test_every_page_is_read_and_then_asked_for_by_its_etag(host, client):
    items = [{"n": n} for n in range(200)]
    host.intercept = paged(items)
    assert await client.get_all("things") == items
    items.append({"n": 200})
    assert await client.get_all("things") == items
    assert [bool(each.headers["If-None-Match"]) for each in host.requests] == [False, False, True, False, False]
    assert {(each.path, each.headers["Authorization"]) for each in host.requests} == {
        ("/api/v3/things", "Bearer t0ken")
    }


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (Response(404, b"private words"), "answered 404"),
        (Response(body=b"<html>"), "not JSON"),
        (Response(body=b"{}"), "not a list"),
        (Response(body=b""), "not a list"),
        (Response(body=b"[]", headers={"Content-Length": 9}), "cut off"),
        (Response(body=b"[]", headers={"X-Total": 101}), "incomplete"),
        (Response(body=b"[]", headers={"Link": '<x>; rel="next"'}), "more than 50 pages"),
    ],
)
async def test_a_part_of_a_list_is_a_failure(host, client, second, said):
    first = paged([{}] * 101)
    host.intercept = lambda request: first(request) if request.query.endswith("&page=1") else second
    with pytest.raises(Failure, match=said) as raised:
        await client.get_all("things")
    assert "private words" not in str(raised.value)


@pytest.mark.parametrize("status", [403, 429])
async def test_nothing_is_asked_while_the_rate_limit_is_used_up(host, client, status):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 600}
    host.intercept = lambda _: Response(status, headers=headers)
    for _ in range(2):
        with pytest.raises(RateLimited) as raised:
            await client.get("things")
    assert (host.request_count, 400 < raised.value.seconds <= 600) == (1, True)


async def test_a_secondary_limit_that_only_the_body_names_gets_growing_pauses(host, client):
    headers = {"X-RateLimit-Remaining": 4000, "X-RateLimit-Reset": int(time.time()) + 3000}
    host.intercept = lambda _: Response(403, b'{"message": "Resource not accessible by integration"}', headers)
    with pytest.raises(ApiRefusal, match="what the token in secretRef may do"):
        await client.send("POST", "things")
    host.intercept = lambda _: Response(403, b'{"message": "You have exceeded a secondary rate limit."}', headers)
    for least in (60, 120, 240):
        with pytest.raises(RateLimited) as raised:
            await client.send("POST", "things")
        assert least <= raised.value.seconds <= 1.25 * least
        (await client._login_state()).paused_until = 0


async def test_a_redirect_takes_neither_the_token_nor_a_write_elsewhere(host, client):
    with WebServer(intercept=lambda _: Response(body=b"1")) as other:
        host.intercept = lambda _: redirect(other.origin)
        assert await client.get("things") == 1
        with pytest.raises(ApiRefusal, match="302"):
            await client.send("POST", "things", {"a": 1})
        assert [each.headers["Authorization"] for each in other.requests] == [None]
    assert host.requests[-1].body == b'{"a":1}'


async def test_the_allow_list_bounds_it(host, remote):
    bounded = remote.with_allow_list(AllowList([f"{host.origin}/other/*"]))
    with pytest.raises(Failure, match="allow-source"):
        await GitHostClient("Gitea", host.origin, Credentials(), bounded).get("version")
    assert not host.requests


@pytest.mark.parametrize(
    ("kind", "url", "repository", "expected"),
    [
        ("GitHub", None, "a/b", "https://api.github.com/repos/a/b"),
        ("GitHub", "https://git.example.com", "a/b.git", "https://git.example.com/api/v3/repos/a/b"),
        ("GitLab", None, "a/b/c", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
        ("Gitea", "https://example.com/git/api/v1/", "a/b", "https://example.com/git/api/v1/repos/a/b"),
    ],
)
async def test_where_a_repository_is(remote, kind, url, repository, expected):
    client = GitHostClient(kind, url, Credentials(), remote)
    assert client.api.child(client.repository_path(repository)).url == expected


@pytest.mark.parametrize("repository", ["a", "a/b/c", "../b", "a/b?c", "a/%2e%2e", ""])
async def test_a_repository_cannot_lead_elsewhere(client, repository):
    with pytest.raises(Failure, match="owner/name"):
        client.repository_path(repository)


async def test_a_real_gitea(gitea, remote):
    repository = gitea.user().repository(private=True)
    client = GitHostClient("Gitea", gitea.origin, Credentials(token=repository.owner.token), remote)
    path = client.repository_path(repository.full_name)
    commit = repository.commit({"a.txt": "a"}, "topic")
    number = repository.open_pull_request("topic", labels=["preview"])
    await client.send("POST", f"{path}/statuses/{commit}", {"state": "success", "context": "test"})
    assert [each["status"] for each in await client.get_all(f"{path}/statuses/{commit}")] == ["success"]
    assert [each["number"] for each in await client.get_all(f"{path}/pulls")] == [number]
    with pytest.raises(ApiRefusal, match="404"):
        await GitHostClient("Gitea", gitea.origin, Credentials(), remote).get(path)
