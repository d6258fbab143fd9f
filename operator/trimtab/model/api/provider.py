"""An InputProvider's spec and status."""

from typing import Annotated, Self

from pydantic import Field, model_validator
from pydantic.alias_generators import to_snake

from trimtab.model.api.schema import (
    Duration,
    FreeForm,
    Name,
    NamespaceName,
    Schema,
    Text,
    cel_count_set,
    cel_validations,
)
from trimtab.model.api.selector import LabelSelector
from trimtab.model.api.source_spec import GitHostKind, OciUrl, SecretRef
from trimtab.model.api.status import ConditionedStatus

_KINDS = ("static", "objects", "gitBranches", "gitTags", "ociTags", "gitDirectories", "gitFiles", "pullRequests")
_ONE_KIND = f"give exactly one of {', '.join(_KINDS[:-1])} and {_KINDS[-1]}"


class ObjectInputs(Schema):
    """One input for each live object that matches."""

    api_version: Text = "v1"
    """The objects' API version."""
    kind: Text
    """The objects' kind."""
    namespace: NamespaceName | None = None
    """Where to look. Default: the provider's namespace."""
    selector: LabelSelector | None = None
    """Which objects. Default: all."""


class GitInputs(Schema):
    """One input for each branch or tag of a Git repository."""

    url: Text
    """An `http(s)://` or SSH URL."""
    secret_ref: SecretRef | None = None
    """Credentials for the repository."""


class GitPathInputs(Schema):
    """One input for each path in a Git repository that matches a glob."""

    url: Text
    """An `http(s)://` or SSH URL."""
    ref: Text | None = None
    """A branch, tag, full commit, `refs/…` name, or semver range over tags. Without it, the remote's HEAD."""
    glob: Annotated[Text, Field(max_length=1000)]
    """Paths from the root of the repository, such as `apps/*`. `*` stays within one name, and `**` is any number of
    directories."""
    secret_ref: SecretRef | None = None
    """Credentials for the repository."""


class PullRequestInputs(Schema):
    """One input for each open pull request, or merge request."""

    provider: GitHostKind
    """The kind of host. Forgejo is `Gitea`."""
    api_url: Text | None = None
    """The host's API, or just its origin. Default: that of github.com or gitlab.com. Gitea has none."""
    repository: Text
    """`owner/name`, or GitLab's path with its groups."""
    labels: list[Text] = []
    """Only requests that have all of these labels."""
    forks: bool = False
    """Also requests from forks, whose content anyone may have written."""
    secret_ref: SecretRef | None = None
    """A `token` that may read pull requests, or the keys of a GitHub App."""


class OciInputs(Schema):
    """One input for each tag of a repository in a registry."""

    url: OciUrl
    """A repository in a registry."""
    secret_ref: SecretRef | None = None
    """Credentials for the registry."""
    insecure: bool = False
    """Reach the registry over plain HTTP."""


class ProviderSpec(Schema):
    """Where a list of inputs comes from."""

    model_config = cel_validations((f"{cel_count_set(*_KINDS)} == 1", _ONE_KIND))

    static: list[FreeForm] | None = None
    """One input for each mapping, as written."""
    objects: ObjectInputs | None = None
    """One input for each matching live object, with `name`, `namespace`, `labels` and `annotations`."""
    git_branches: GitInputs | None = None
    """One input for each branch, with `name` and `commit`."""
    git_tags: GitInputs | None = None
    """One input for each tag, with `name` and `commit`."""
    oci_tags: OciInputs | None = None
    """One input for each tag, with `name`."""
    git_directories: GitPathInputs | None = None
    """One input for each matching directory, with `name` and `path`."""
    git_files: GitPathInputs | None = None
    """One input for each matching YAML or JSON file, with `name`, `path` and `data`."""
    pull_requests: PullRequestInputs | None = None
    """One input for each open pull request, with `number`, `title`, `branch`, `commit`, `author` and `labels`."""
    interval: Duration = "5m"
    """How often a repository or registry is asked."""
    filter: Text | None = None
    """CEL over `input`. Only inputs for which it is true are kept."""
    limit: Annotated[int, Field(ge=1)] | None = None
    """Keep at most this many inputs, after `filter`."""
    service_account_name: Name | None = None
    """Read as this ServiceAccount of the provider's namespace."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, to_snake(kind)) is not None for kind in _KINDS) != 1:
            raise ValueError(_ONE_KIND)
        return self


class ProviderStatus(ConditionedStatus):
    """The inputs that the last successful poll found."""

    inputs: list[FreeForm] | None = None
    """The inputs. A failed poll keeps the last ones."""
    count: int | None = None
    """How many there are."""
