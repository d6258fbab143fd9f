"""The places that an Instance can be rendered from."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from trimtab.model.api.schema import Name, Schema, Text, cel_validations

EMBEDDED = "embedded"
GitHostKind = Literal["GitHub", "GitLab", "Gitea"]
OciUrl = Annotated[str, Field(pattern=r"^oci://.+")]


class SecretRef(Schema):
    """Names a Secret of credentials."""

    name: Name
    """A Secret in the same namespace with `username` and `password`, `token`, `.dockerconfigjson`, or `identity` and
    `known_hosts`; and optionally `ca.crt`."""


class PublicKeysRef(Schema):
    """Names a Secret of public keys."""

    name: Name
    """A Secret in the same namespace with `*.pub` (cosign), `*.asc` (OpenPGP) or `*.sshpub` (SSH) keys, or Sigstore's
    `trusted_root.json`."""


class SignerIdentity(Schema):
    """Who may make a keyless cosign signature."""

    issuer: Text
    """The OIDC issuer in the certificate, exactly."""
    subject: Text
    """A glob for the certificate's e-mail address or URI."""


_TRUSTS_NOBODY = "verify needs secretRef or identities"


class Verification(Schema):
    """Whose signature a source has to carry. Any one key or identity suffices."""

    model_config = cel_validations(
        ("has(self.secretRef) || (has(self.identities) && size(self.identities) > 0)", _TRUSTS_NOBODY)
    )

    secret_ref: PublicKeysRef | None = None
    """The keys that are trusted."""
    identities: list[SignerIdentity] = []
    """The identities that are trusted, for a source in a registry."""

    @model_validator(mode="after")
    def _trusts_somebody(self) -> Self:
        if not (self.secret_ref or self.identities):
            raise ValueError(_TRUSTS_NOBODY)
        return self


class GitVerification(Verification):
    """Whose signature a commit, or the tag that leads to it, has to carry."""

    tag_object: str | None = Field(default=None, pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")
    """Where `ref` is a commit: the id of an annotated tag of it, whose signature counts too. A parent that follows
    a tag sets this in its nested Instances."""


class ChartSource(Schema):
    """A Helm chart, embedded or from a repository or registry."""

    name: Text
    """The chart's name."""
    repo: str = Field(default=EMBEDDED, pattern=r"^(embedded|(https?|oci)://.+)$")
    """A Helm repository (`https://`, `http://`), a registry path (`oci://`), or `embedded` for a chart directory or
    `.tgz` under the operator's `--charts-dir`."""
    version: Text | None = None
    """An exact version or a Helm-style range. Without it, the newest stable version."""
    digest: str | None = Field(default=None, pattern=r"^sha256:[0-9a-f]{64}$")
    """Pins the chart's content, as `status.source.digest` shows it. In a Helm repository it is trusted in place of the
    index's digest. In a registry it names the manifest, whatever `version` says."""
    secret_ref: SecretRef | None = None
    """Credentials for the repository."""
    insecure: bool = False
    """Reach a registry over plain HTTP."""
    verify: Verification | None = None
    """Render the chart only if it has a trusted cosign signature or provenance file."""


class GitSource(Schema):
    """A directory in a Git repository."""

    url: Text
    """An `http(s)://` or SSH URL. An Instance that is rendered from Git may leave it out to get its parent's URL,
    commit and credentials."""
    ref: Text | None = None
    """A branch, tag, full commit, `refs/…` name, or semver range over tags. Without it, the remote's HEAD."""
    path: str = "."
    """The directory to render, from the root of the repository."""
    submodules: bool | None = None
    """Fetch the submodules too, and theirs. Default: false."""
    verify: GitVerification | None = None
    """Render a commit only if it, or the tag that `ref` resolved to, has a trusted signature."""
    secret_ref: SecretRef | None = None
    """Credentials for the repository."""


class OciSource(Schema):
    """A directory in an OCI artifact."""

    url: OciUrl
    """An OCI artifact that holds a tarball, as `flux push artifact` or `oras push` makes it."""
    ref: Text = "latest"
    """A tag, digest or semver range."""
    path: str = "."
    """The directory to render, from the root of the artifact."""
    secret_ref: SecretRef | None = None
    """Credentials for the registry."""
    insecure: bool = False
    """Reach the registry over plain HTTP."""
    verify: Verification | None = None
    """Render the artifact only if it has a trusted cosign signature."""


class ConfigMapSource(Schema):
    """The files in a ConfigMap."""

    name: Name
    """A ConfigMap in the same namespace. Each of its keys is read as a file."""


class FileSource(Schema):
    """One file that a kustomization names by its URL. No Instance has it as its own source."""

    url: Text


RemoteSource = ChartSource | GitSource | OciSource
AnySource = RemoteSource | FileSource
