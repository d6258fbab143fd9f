"""Kubeconfigs as data: parsed, merged and checked as kubectl does it. Nothing here opens a file or runs a program."""

import base64
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from trimtab.model.encoding.yaml_reader import load_documents
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.model.runtime.proxies import proxy_url

EXEC_GROUP = "client.authentication.k8s.io"


def _decoded(text: object) -> bytes:
    with suppress(ValueError):
        if isinstance(text, str):
            return base64.b64decode("".join(text.split()), validate=True)
    raise ValueError("it is not base64")


def _in_directory(path: str, info: Any) -> str:
    directory = info.context["directory"]
    return posixpath.normpath(posixpath.join(directory, path)) if path and directory else path


def _program(command: str, info: Any) -> str:
    return _in_directory(command, info) if "/" in command else command


_Data = Annotated[bytes, BeforeValidator(_decoded)]
_FilePath = Annotated[str, AfterValidator(_in_directory)]


class _KubeconfigModel(BaseModel):
    """A part of a kubeconfig. As in kubectl, an unknown field is ignored and a null is no value."""

    model_config = ConfigDict(frozen=True, defer_build=True, alias_generator=lambda name: name.replace("_", "-"))

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given

    def __repr_args__(self) -> list[Any]:
        return []  # The fields hold secrets.


class NamedExtension(_KubeconfigModel):
    """An entry of `extensions`."""

    name: str = ""
    extension: Any = None


class ClusterEntry(_KubeconfigModel):
    """A kubeconfig's `cluster`."""

    server: str = ""
    certificate_authority: _FilePath = ""
    certificate_authority_data: _Data = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[NamedExtension] = Field(default_factory=list)


class ExecEnvVar(_KubeconfigModel):
    """A variable for an exec plug-in."""

    name: str = ""
    value: str = ""


class ExecConfig(_KubeconfigModel):
    """A user's `exec` plug-in."""

    command: Annotated[str, AfterValidator(_program)] = ""
    args: list[str] = Field(default_factory=list)
    env: list[ExecEnvVar] = Field(default_factory=list)
    api_version: str = Field("", alias="apiVersion")
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: str = Field("", alias="interactiveMode")


class AuthProvider(_KubeconfigModel):
    """A user's `auth-provider`."""

    name: str = ""
    config: dict[str, str | None] = Field(default_factory=dict)


class UserEntry(_KubeconfigModel):
    """A kubeconfig's `user`."""

    token: str = ""
    token_file: _FilePath = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: _FilePath = ""
    client_certificate_data: _Data = b""
    client_key: _FilePath = ""
    client_key_data: _Data = b""
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = Field(default_factory=list)
    as_user_extra: dict[str, list[str]] = Field(default_factory=dict)
    exec: ExecConfig | None = None
    auth_provider: AuthProvider | None = None

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)


class _ContextEntry(_KubeconfigModel):
    """A kubeconfig's `context`."""

    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _NamedEntry(_KubeconfigModel):
    """An entry of one of a kubeconfig's lists."""

    name: str = ""


class _NamedCluster(_NamedEntry):
    """An entry of `clusters`."""

    cluster: ClusterEntry = Field(default_factory=ClusterEntry)


class _NamedUser(_NamedEntry):
    """An entry of `users`."""

    user: UserEntry = Field(default_factory=lambda: UserEntry.model_validate({}))


class _NamedContext(_NamedEntry):
    """An entry of `contexts`."""

    context: _ContextEntry = Field(default_factory=_ContextEntry)


class _KubeconfigDocument(_KubeconfigModel):
    """One kubeconfig file."""

    api_version: Literal["v1", ""] = Field("", alias="apiVersion")
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: list[_NamedCluster] = Field(default_factory=list)
    users: list[_NamedUser] = Field(default_factory=list)
    contexts: list[_NamedContext] = Field(default_factory=list)


N = TypeVar("N", bound=_NamedEntry)


@dataclass(frozen=True)
class KubeContext:
    """What one context says. The files and programs that it names are yet to be opened and run."""

    origin: str
    """Where the kubeconfig came from, for messages."""
    context: str
    namespace: str
    """Empty if the context has none."""
    server: str
    cluster: ClusterEntry
    user: UserEntry
    user_name: str = ""
    user_origin: str = ""
    """Which of several merged kubeconfigs defines the user."""


@dataclass(frozen=True)
class Kubeconfig:
    """The clusters, users and contexts of one or more kubeconfigs."""

    origin: str
    current_context: str = ""
    clusters: dict[str, _NamedCluster] = field(default_factory=dict)
    users: dict[str, _NamedUser] = field(default_factory=dict)
    contexts: dict[str, _NamedContext] = field(default_factory=dict)
    user_origins: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: bytes | str, origin: str, directory: str = "") -> Self:
        """Parse one kubeconfig. Relative paths in it start from `directory`."""
        try:
            documents = load_documents(text, origin)
        except Failure as failure:
            raise invalid_kubeconfig(failure.subject, failure.message) from None
        return cls.of(documents[0] if documents else {}, origin, directory)

    @classmethod
    def of(cls, data: Obj, origin: str, directory: str = "") -> Self:
        try:
            document = _KubeconfigDocument.model_validate(data, context={"directory": directory})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = "it has to be a mapping" if fault["type"] == "model_type" else fault["msg"]
            place = ".".join(map(str, fault["loc"]))
            raise invalid_kubeconfig(
                origin, ": ".join(filter(None, [place, cause.removeprefix("Value error, ")]))
            ) from None
        clusters, users = _by_name(document.clusters, "cluster", origin), _by_name(document.users, "user", origin)
        contexts = _by_name(document.contexts, "context", origin)
        return cls(origin, document.current_context, clusters, users, contexts, dict.fromkeys(users, origin))

    @classmethod
    def merge(cls, configs: Sequence["Kubeconfig"], origin: str) -> Self:
        """Merge kubeconfigs as kubectl does.

        The first to set the current context, or to define a name, wins. Entries are never mixed.
        """
        merged = cls(origin, next((each.current_context for each in configs if each.current_context), ""))
        for each in reversed(configs):
            merged.clusters.update(each.clusters)
            merged.users.update(each.users)
            merged.contexts.update(each.contexts)
            merged.user_origins.update(each.user_origins)
        return merged

    def entries_of(self, context: str) -> tuple[ClusterEntry, UserEntry]:
        """The cluster and user that a context names, unchecked. One that is missing is empty."""
        chosen = self.contexts.get(context, _NamedContext()).context
        return self.clusters.get(chosen.cluster, _NamedCluster()).cluster, self.users.get(
            chosen.user, _NamedUser()
        ).user

    def select_context(self, context: str | None = None) -> KubeContext:
        """The cluster and user of this context, or else of the current one."""
        name = context or self.current_context
        if name not in self.contexts:
            known = ", ".join(sorted(self.contexts)) or "none"
            cause = f"it has no context {name!r}" if name else "it sets no current-context, and --context names none"
            raise invalid_kubeconfig(self.origin, f"{cause}. Its contexts: {known}")
        chosen = self.contexts[name].context
        if chosen.cluster not in self.clusters:
            raise invalid_kubeconfig(
                self.origin, f"it has no cluster {chosen.cluster!r}, which the context {name!r} names"
            )
        cluster, user = self.clusters[chosen.cluster].cluster, self.users.get(chosen.user, _NamedUser()).user
        for fault in _cluster_faults(cluster):
            raise invalid_kubeconfig(self.origin, f"the cluster {chosen.cluster!r} {fault}")
        for fault in _user_faults(user):
            raise invalid_kubeconfig(self.origin, f"the user {chosen.user!r} {fault}")
        server = _server(cluster)
        if chosen.user and chosen.user not in self.users and server.startswith("https:"):
            raise invalid_kubeconfig(self.origin, f"it has no user {chosen.user!r}, which the context {name!r} names")
        user_origin = self.user_origins.get(chosen.user, "")
        return KubeContext(self.origin, name, chosen.namespace, server, cluster, user, chosen.user, user_origin)


def invalid_kubeconfig(origin: str, cause: str) -> Failure:
    return Failure(Reason.INVALID_SPEC, f"cannot log in with this kubeconfig: {cause}", subject=origin)


def _by_name(entries: list[N], word: str, origin: str) -> dict[str, N]:
    named: dict[str, N] = {}
    for entry in entries:
        if named.setdefault(entry.name, entry) is not entry:
            raise invalid_kubeconfig(origin, f"it defines the {word} {entry.name!r} twice")
    return named


def _server(cluster: ClusterEntry) -> str:
    """The server's URL. To kubectl, a bare `host:port` is plain HTTP."""
    scheme, _, rest = cluster.server.rpartition("://")
    return f"{scheme.lower() or 'http'}://{rest.rstrip('/')}"


def _is_server(text: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"https://{text}")
        plain = not (parts.query or parts.fragment or "@" in parts.netloc)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and plain
    return False


def _cluster_faults(cluster: ClusterEntry) -> Iterator[str]:
    if not _is_server(cluster.server):
        yield "needs a server of the form https://HOST:PORT"
    if cluster.certificate_authority and cluster.certificate_authority_data:
        yield "has both certificate-authority and certificate-authority-data"
    if cluster.insecure_skip_tls_verify and (cluster.certificate_authority or cluster.certificate_authority_data):
        yield "has both a certificate authority and insecure-skip-tls-verify"
    try:
        if cluster.proxy_url:
            proxy_url(cluster.proxy_url)
    except ValueError as error:
        yield f"has a bad proxy-url: {error}"


def _user_faults(user: UserEntry) -> Iterator[str]:
    if user.client_certificate and user.client_certificate_data:
        yield "has both client-certificate and client-certificate-data"
    if user.has_certificate and bool(user.client_key) == bool(user.client_key_data):
        yield "needs either client-key or client-key-data for its certificate"
    if user.token and (user.username or user.password):
        yield "has both a token and a password"
    if (user.as_uid or user.as_groups or user.as_user_extra) and not user.as_user:
        yield "has as-uid, as-groups or as-user-extra, which need `as`"
    if user.exec and user.auth_provider:
        yield "has both exec and auth-provider"
    if user.auth_provider and user.auth_provider.name != "oidc":
        yield f"has the auth-provider {user.auth_provider.name!r}. Only oidc exists; use your cloud's exec plug-in"
    if user.exec:
        yield from _exec_faults(user.exec)


def _exec_faults(plugin: ExecConfig) -> Iterator[str]:
    if not plugin.command:
        yield "needs exec.command"
    if plugin.api_version not in (f"{EXEC_GROUP}/v1", f"{EXEC_GROUP}/v1beta1"):
        yield f"needs {EXEC_GROUP}/v1 or /v1beta1 as exec.apiVersion"
    may_omit = ("",) if plugin.api_version.endswith("beta1") else ()
    if plugin.interactive_mode not in ("Never", "IfAvailable", "Always", *may_omit):
        yield "needs Never, IfAvailable or Always as exec.interactiveMode"
    if not all(variable.name for variable in plugin.env):
        yield "has a variable without a name in exec.env"
