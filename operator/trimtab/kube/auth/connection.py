"""Turns a context of a kubeconfig into a connection. This is where its files are opened and its programs are run."""

import base64
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from trimtab.kube.auth.credential import Credential, tls_context
from trimtab.kube.auth.exec_plugin import UNATTENDED_SECONDS, run_plugin
from trimtab.kube.auth.kubeconfig import ExecConfig, KubeContext, invalid_kubeconfig
from trimtab.kube.auth.kubeconfig_files import find_context, read_named_file
from trimtab.kube.auth.oidc import OidcTokens
from trimtab.model.errors import Failure, Reason
from trimtab.model.identity import Obj
from trimtab.model.runtime.proxies import proxy_for, proxy_url


@dataclass(frozen=True)
class Connection:
    """A server's address, with credentials that are ready to use.

    It names no file and no program, so whoever is handed it reaches the same server as the same user.
    """

    kube_context: KubeContext
    authority: bytes = field(repr=False)
    credential: Credential
    proxy: str | None = field(repr=False)

    @property
    def server(self) -> str:
        return self.kube_context.server

    @property
    def namespace(self) -> str:
        return self.kube_context.namespace or "default"

    def tls(self) -> ssl.SSLContext:
        credential, verify = self.credential, not self.kube_context.cluster.insecure_skip_tls_verify
        try:
            return tls_context(self.authority, credential.certificate, credential.key, verify)
        except ValueError as error:
            message = f"cannot use the kubeconfig's certificates: {error}"
            raise Failure(Reason.INVALID_SPEC, message, subject=self.kube_context.origin) from None

    def headers(self, impersonated_user: str | None) -> list[tuple[str, str]]:
        """The headers that say who we are. `impersonated_user` replaces all of the kubeconfig's own impersonation."""
        credential, user, headers = self.credential, self.kube_context.user, []
        if credential.token:
            headers.append(("Authorization", f"Bearer {credential.token}"))
        elif credential.username:
            pair = f"{credential.username}:{credential.password}"
            headers.append(("Authorization", f"Basic {_base64(pair.encode())}"))
        if impersonated_user or user.as_user:
            headers.append(("Impersonate-User", impersonated_user or user.as_user))
        if user.as_user and not impersonated_user:
            headers += [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
            headers += [("Impersonate-Group", group) for group in user.as_groups]
            for key, values in user.as_user_extra.items():
                headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        return headers

    def kubeconfig(self, impersonated_user: str | None) -> Obj:
        """The same access, for another program."""
        credential, given = self.credential, self.kube_context.user
        cluster = {
            "server": self.server,
            "certificate-authority-data": _base64(self.authority),
            "insecure-skip-tls-verify": self.kube_context.cluster.insecure_skip_tls_verify,
            "tls-server-name": self.kube_context.cluster.tls_server_name,
            "proxy-url": self.proxy,
        }
        user: Obj = {
            "token": credential.token,
            "username": credential.username,
            "password": credential.password,
            "client-certificate-data": _base64(credential.certificate),
            "client-key-data": _base64(credential.key),
            "as": impersonated_user or given.as_user,
        }
        if not impersonated_user:
            user |= {"as-uid": given.as_uid, "as-groups": given.as_groups, "as-user-extra": given.as_user_extra}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "trimtab",
            "contexts": [{"name": "trimtab", "context": {"cluster": "trimtab", "user": "trimtab"}}],
            "clusters": [{"name": "trimtab", "cluster": {key: value for key, value in cluster.items() if value}}],
            "users": [{"name": "trimtab", "user": {key: value for key, value in user.items() if value}}],
        }


class Authenticator:
    """Finds credentials as kubectl does. Its methods block: an exec plug-in may run."""

    def __init__(
        self,
        kubeconfig: str | Path | KubeContext | None = None,
        context: str | None = None,
        *,
        around_plugin: Callable[[], AbstractContextManager[None]] = nullcontext,
        plugin_seconds: int = UNATTENDED_SECONDS,
    ) -> None:
        """A KubeContext is used as it is, with any file or program that it names. Check a stranger's first."""
        self._kubeconfig, self._context, self._around_plugin = kubeconfig, context, around_plugin
        self._plugin_seconds = plugin_seconds
        self._first: KubeContext | None = None
        self._from_plugin: tuple[ExecConfig, Credential] | None = None
        self._oidc = OidcTokens()
        self._lock = threading.RLock()

    def kube_context(self) -> KubeContext:
        """What the kubeconfig says now. It is read again, since credentials rotate."""
        if isinstance(self._kubeconfig, KubeContext):
            return self._kubeconfig
        with self._lock:
            # Neither `kubectl config use-context` nor an edit may move a running process to another cluster.
            first = self._first
            kube_context = find_context(self._kubeconfig, first.context if first else self._context)
            if first and kube_context.server != first.server:
                raise invalid_kubeconfig(
                    kube_context.origin, f"it now names another server than {first.server}, which takes a restart"
                )
            self._first = first or kube_context
            return kube_context

    def connection(self, *, force_refresh: bool = False) -> Connection:
        """The connection, with a current credential.

        A plug-in runs again only when its credential is old, or `force_refresh` says that it was rejected.
        """
        with self._lock:
            kube_context = self.kube_context()
            cluster = kube_context.cluster
            proxy = proxy_url(cluster.proxy_url) if cluster.proxy_url else proxy_for(kube_context.server)
            authority = cluster.certificate_authority_data or read_named_file(
                kube_context, "certificate-authority", cluster.certificate_authority
            )
            return _checked(
                Connection(kube_context, authority, self._credential(kube_context, authority, force_refresh), proxy)
            )

    def _credential(self, kube_context: KubeContext, authority: bytes, force_refresh: bool) -> Credential:
        user, stated = kube_context.user, _inline_credential(kube_context)
        if stated.token or stated.username:
            return stated
        if user.auth_provider:
            file = None if isinstance(self._kubeconfig, KubeContext) else kube_context.user_origin
            found = self._oidc.credential(user.auth_provider, kube_context, file)
            return replace(stated, token=found.token, renew_at=found.renew_at)
        if not user.exec or stated.certificate:
            return stated
        kept = self._from_plugin
        if force_refresh or not kept or kept[0] != user.exec or kept[1].renew_at <= time.time():
            with self._around_plugin():
                kept = self._from_plugin = (
                    user.exec,
                    run_plugin(user.exec, kube_context, authority, self._plugin_seconds),
                )
        return kept[1]


def _inline_credential(kube_context: KubeContext) -> Credential:
    user, certificate, key = kube_context.user, b"", b""
    if user.has_certificate:
        certificate = user.client_certificate_data or read_named_file(
            kube_context, "client-certificate", user.client_certificate
        )
        key = user.client_key_data or read_named_file(kube_context, "client-key", user.client_key)
    if token := _token(kube_context):
        return Credential(token, certificate=certificate, key=key)
    return Credential("", user.username, user.password, certificate, key)


def _token(kube_context: KubeContext) -> str:
    """The bearer token.

    The file wins, since it is the one that rotates. The inline token stands in for a file that has none.
    """
    user = kube_context.user
    try:
        found = read_named_file(kube_context, "tokenFile", user.token_file).decode(errors="replace").strip()
    except Failure:
        if not user.token:
            raise
        found = ""
    if user.token_file and not (found or user.token):
        raise invalid_kubeconfig(kube_context.origin, f"its tokenFile {user.token_file} is empty")
    return found or user.token.strip()


def _checked(connection: Connection) -> Connection:
    for name, value in connection.headers(None):
        if not value.isprintable():
            raise invalid_kubeconfig(
                connection.kube_context.origin, f"the value for the header {name} holds a control character"
            )
    return connection


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
