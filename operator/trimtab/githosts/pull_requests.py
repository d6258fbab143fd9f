"""Lists a repository's open pull requests, in one form for every host."""

from dataclasses import dataclass

from trimtab.githosts.client import SMALLEST_PAGE, GitHostClient
from trimtab.model.identity import Obj
from trimtab.sources.errors import unavailable


@dataclass(frozen=True, order=True)
class PullRequest:
    """An open pull request, or GitLab's merge request."""

    number: int
    title: str
    branch: str
    commit: str
    """It is empty while the host does not know it."""
    author: str
    labels: tuple[str, ...]
    from_fork: bool
    """Its commits need not be from anyone who may push to the repository."""


async def open_pull_requests(client: GitHostClient, repository: str) -> list[PullRequest]:
    """The repository's open pull requests, by number. It raises rather than leave one out."""
    found = await _list(client, repository)
    # When a request on an earlier page is closed meanwhile, another moves up to that page, and is missed.
    if len(found) >= SMALLEST_PAGE:
        before, found = found, await _list(client, repository)
        if found.keys() != before.keys():
            raise unavailable(repository, "the pull requests changed while they were listed")
    return sorted(found.values())


async def _list(client: GitHostClient, repository: str) -> dict[int, PullRequest]:
    path = client.repository_path(repository)
    if client.kind == "GitLab":
        read, items = _from_gitlab, await client.get_all(f"{path}/merge_requests", {"state": "opened"})
    else:
        read, items = _from_github, await client.get_all(f"{path}/pulls", {"state": "open"})
    try:
        return {each.number: each for each in map(read, items)}
    except (KeyError, TypeError, ValueError, AttributeError):
        raise unavailable(client.api, f"the answer is not {client.kind}'s list of pull requests") from None


def _from_github(item: Obj) -> PullRequest:
    """Read a pull request of GitHub's or Gitea's, which have the same form."""
    head = item["head"]
    # A fork that was deleted is null. Gitea also lets any reader push a request with no branch, to refs/for/.
    own = head["repo"] and head["repo"]["id"] == item["base"]["repo"]["id"]
    return PullRequest(
        number=int(item["number"]),
        title=str(item["title"]),
        branch=head["ref"],
        commit=str(head["sha"] or ""),
        author=str((item.get("user") or {}).get("login", "")),
        labels=tuple(sorted(str(each["name"]) for each in item.get("labels") or ())),
        from_fork=head["ref"].startswith("refs/pull/") or not own,
    )


def _from_gitlab(item: Obj) -> PullRequest:
    return PullRequest(
        number=int(item["iid"]),
        title=str(item["title"]),
        branch=str(item["source_branch"]),
        commit=str(item["sha"] or ""),
        author=str((item.get("author") or {}).get("username", "")),
        labels=tuple(sorted(map(str, item.get("labels") or ()))),
        from_fork=item["source_project_id"] != item["target_project_id"],
    )
