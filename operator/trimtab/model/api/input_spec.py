"""The parts of an Instance's spec that name what a render reads: values, variables, lookups and inputs."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from trimtab.model.api.schema import (
    Name,
    NamespaceName,
    ReferencedName,
    Schema,
    Text,
    cel_count_set,
    cel_validations,
)
from trimtab.model.api.selector import LabelSelector
from trimtab.model.api.source_spec import SecretRef

_PATH_OR_GIT = "give either path or git"
_NAME_OR_SELECTOR = "give either name or selector"


class ValuesFrom(Schema):
    """A key of a ConfigMap or Secret that holds values."""

    kind: Literal["ConfigMap", "Secret"]
    """The kind that holds the values."""
    name: Name
    """Its name, in the Instance's namespace."""
    key: Text = "values.yaml"
    """The key to read."""
    target_path: Text | None = None
    """A dotted path. The key's text is set there as a string instead of being read as YAML."""
    optional: bool = False
    """Go on if the object or key is missing."""


class GitFile(Schema):
    """A file in a Git repository."""

    url: Text | None = None
    """The repository. With `path` alone, it is the parent's, at the parent's commit and with its credentials."""
    ref: Text | None = None
    """A branch, tag, full commit or version range, as in `spec.git`."""
    path: Text
    """The file, from the root of the repository."""
    secret_ref: SecretRef | None = None
    """Credentials for the repository."""


class ValuesFile(Schema):
    """A file of values."""

    model_config = cel_validations((f"{cel_count_set('path', 'git')} == 1", _PATH_OR_GIT))

    path: Text | None = None
    """A file of the Instance's own source, relative to the chart. With a leading `/`, from the source's root."""
    git: GitFile | None = None
    """A file in a Git repository."""
    optional: bool = False
    """Go on if the file is missing."""

    @model_validator(mode="after")
    def _check_path_or_git(self) -> Self:
        if (self.path is None) == (self.git is None):
            raise ValueError(_PATH_OR_GIT)
        return self


class SubstituteFrom(Schema):
    """A ConfigMap or Secret whose keys are variables."""

    kind: Literal["ConfigMap", "Secret"]
    """The kind that holds the variables."""
    name: Name
    """Its name, in the Instance's namespace."""
    optional: bool = False
    """Go on if the object is missing."""


class Lookup(Schema):
    """A value that is read from a live object."""

    variable: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The result is `lookups.<variable>` in expressions."""
    api_version: Text = "v1"
    """The object's API version."""
    kind: Text
    """The object's kind."""
    name: ReferencedName
    """The object's name."""
    namespace: NamespaceName | None = None
    """The object's namespace. Default: the Instance's."""
    expr: Text = "self"
    """CEL over `self`, the object."""
    default: Any = None
    """The result while the object is missing. Without it, the Instance waits for the object."""


class InputsFrom(Schema):
    """The InputProviders to take inputs from."""

    model_config = cel_validations((f"{cel_count_set('name', 'selector')} == 1", _NAME_OR_SELECTOR))

    name: Name | None = None
    """One InputProvider in the same namespace."""
    selector: LabelSelector | None = None
    """Every InputProvider in the same namespace that matches, now or later."""

    @model_validator(mode="after")
    def _check_name_or_selector(self) -> Self:
        if (self.name is None) == (self.selector is None):
            raise ValueError(_NAME_OR_SELECTOR)
        return self
