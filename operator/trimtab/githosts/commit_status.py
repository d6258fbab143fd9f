"""Sets a commit's status at GitHub, GitLab or Gitea."""

import contextlib
import re
from typing import Literal
from urllib.parse import quote, unquote

from trimtab.githosts.client import ApiRefusal, GitHostClient
from trimtab.model import names
from trimtab.model.errors import truncate
from trimtab.sources.remote.address import Address

CommitState = Literal["pending", "success", "failure"]

# GitHub's limit. GitLab takes 255, and Gitea more.
_MAX_DESCRIPTION_LENGTH = 140
_MAX_CONTEXT_LENGTH = 255
# GitHub refuses characters that take four bytes.
_UNSENDABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\U00010000-\U0010ffff]")
_GITLAB_STATES = {"pending": "pending", "success": "success", "failure": "failed"}


def repository_of(git_url: str, client: GitHostClient) -> str:
    """The host's name for the repository at an HTTPS or SSH URL. The host may be served below a path."""
    address = Address.from_spec(git_url, "https", "http", "ssh")
    path, root = unquote(address.path).strip("/"), client.api.path.rpartition("/api/")[0].strip("/")
    return path.removeprefix(f"{root}/") if address.scheme != "ssh" else path


async def set_commit_status(
    client: GitHostClient, repository: str, commit: str, state: CommitState, *, context: str, description: str
) -> None:
    """Set the status that goes by the name `context`. The texts are cut to what every host takes."""
    base, commit = client.repository_path(repository), quote(commit, safe="")
    context, description = names.shorten(context, _MAX_CONTEXT_LENGTH), _one_short_line(description)
    if client.kind != "GitLab":
        body = {"state": state, "context": context, "description": description}
        await client.send("POST", f"{base}/statuses/{commit}", body)
        return
    body = {"state": _GITLAB_STATES[state], "name": context, "description": description}
    try:
        await client.send("POST", f"{base}/statuses/{commit}", body)
    except ApiRefusal as refusal:
        # GitLab refuses to set `pending` twice, which happens when the answer to the first was lost.
        if refusal.status != 400 or not await _is_set(client, f"{base}/repository/commits/{commit}/statuses", body):
            raise


async def _is_set(client: GitHostClient, path: str, wanted: dict[str, str]) -> bool:
    with contextlib.suppress(ApiRefusal):
        return any(
            each.get("status") == wanted["state"] for each in await client.get_all(path, {"name": wanted["name"]})
        )
    return False


def _one_short_line(text: str) -> str:
    line = " ".join(_UNSENDABLE.sub(" ", text).split())
    return truncate(line, _MAX_DESCRIPTION_LENGTH)
