"""`pullRequests`: one input for each open pull request."""

from functools import partial

from trimtab.githosts.client import GitHostClient
from trimtab.githosts.pull_requests import PullRequest, open_pull_requests
from trimtab.model.api.provider import PullRequestInputs
from trimtab.model.derived.git_refs import is_commit
from trimtab.model.identity import Obj
from trimtab.providers.context import ProviderContext
from trimtab.sources.errors import unavailable


async def find(spec: PullRequestInputs, context: ProviderContext) -> list[Obj]:
    """An input for each request that has all the labels. The oldest comes first, so `limit` displaces no preview."""
    credentials, remote = await context.credentials(spec.secret_ref), context.sources.remote
    client = GitHostClient(spec.provider, spec.api_url, credentials, remote)
    poll_key = ("pull requests", spec.provider, spec.api_url, credentials)
    poll = partial(open_pull_requests, client, spec.repository)
    found = (await remote.polls.get(poll_key, spec.repository, poll, context.max_age)).value
    wanted = (each for each in found if set(spec.labels) <= set(each.labels) and (spec.forks or not each.from_fork))
    return [_input(each, spec.repository) for each in wanted]


def _input(request: PullRequest, repository: str) -> Obj:
    if not is_commit(request.commit):
        raise unavailable(repository, f"the host names no commit for pull request {request.number}")
    return {
        "number": request.number,
        "title": request.title,
        "branch": request.branch,
        "commit": request.commit,
        "author": request.author,
        "labels": list(request.labels),
    }
