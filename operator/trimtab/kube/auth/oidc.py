"""A kubeconfig's `auth-provider: oidc`: its ID token, and a new one from the issuer when that has expired."""

import asyncio
import base64
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus

import aiohttp
import orjson

from trimtab.kube.auth.credential import RENEWAL_MARGIN_SECONDS, Credential, renewal_time, tls_context
from trimtab.kube.auth.kubeconfig import AuthProvider, KubeContext
from trimtab.kube.auth.kubeconfig_files import read_kubeconfig, read_named_file
from trimtab.kube.auth.token_saving import refresh_lock, save_tokens
from trimtab.kube.proxy_session import ProxySession, proxy_fault
from trimtab.model.errors import Failure, Reason
from trimtab.model.runtime.proxies import proxy_for

log = logging.getLogger(__name__)

Settings = dict[str, str]

_TIMEOUT = aiohttp.ClientTimeout(total=30)


class OidcTokens:
    """Gives a user's ID token, and refreshes it.

    An issuer may accept a refresh token only once, so the new one is saved where kubectl will look for it.
    """

    def __init__(self) -> None:
        self._unsaved: tuple[Settings, Settings] = {}, {}
        """What a kubeconfig that cannot be written says, and the tokens that have replaced its own."""

    def credential(self, provider: AuthProvider, kube_context: KubeContext, file: str | None) -> Credential:
        """A current ID token. `file` is the kubeconfig that defines the user, if it is a file."""
        try:
            if found := self._unexpired(_settings(provider)):
                return found
            with refresh_lock(file):
                stored = _settings((file and _provider_in(file, kube_context.user_name)) or provider)
                return self._unexpired(stored) or self._refresh(stored, kube_context, file)
        except ValueError as error:
            message = f"cannot log in as the user {kube_context.user_name!r} by OIDC: {error}"
            raise Failure(Reason.INVALID_SPEC, message, subject=kube_context.user_origin) from None

    def _current(self, stored: Settings) -> Settings:
        return stored | self._unsaved[1] if stored == self._unsaved[0] else stored

    def _unexpired(self, stored: Settings) -> Credential | None:
        token = self._current(stored).get("id-token")
        if token and (renew_at := _expiry(token) - RENEWAL_MARGIN_SECONDS) > time.time():
            return Credential(token, renew_at=renew_at)
        return None

    def _refresh(self, stored: Settings, kube_context: KubeContext, file: str | None) -> Credential:
        settings = self._current(stored)
        if missing := [key for key in ("idp-issuer-url", "client-id", "refresh-token") if key not in settings]:
            raise ValueError(f"there is no valid id-token, and no {missing[0]} to get one with. Log in again.")
        authority = base64.b64decode(settings.get("idp-certificate-authority-data", "")) or read_named_file(
            kube_context, "idp-certificate-authority", settings.get("idp-certificate-authority", "")
        )
        answer = asyncio.run(_exchange(settings, authority))
        given = {"id-token": answer.get("id_token"), "refresh-token": answer.get("refresh_token")}
        tokens = {"refresh-token": settings["refresh-token"]}
        tokens |= {key: value for key, value in given.items() if value and isinstance(value, str)}
        self._unsaved = stored, tokens
        try:
            if file:
                save_tokens(file, kube_context.user_name, tokens)
        except OSError as error:
            log.warning("%s: the new OIDC tokens cannot be saved, so kubectl may have to log in again: %s", file, error)
        if "id-token" not in tokens:
            raise ValueError("the issuer gave no id_token. Log in again, with the scope openid.")
        return Credential(tokens["id-token"], renew_at=renewal_time(_expiry(tokens["id-token"])))


def _settings(provider: AuthProvider) -> Settings:
    return {key: value for key, value in provider.config.items() if value}


def _provider_in(file: str, user: str) -> AuthProvider | None:
    """The user's provider as the file has it now.

    Another process may have refreshed the tokens while this one waited its turn.
    """
    config = read_kubeconfig(file)
    return config.users[user].user.auth_provider if config and user in config.users else None


def _expiry(token: str) -> float:
    with suppress(ValueError, TypeError, AttributeError):
        _, claims, _ = token.split(".")
        return float(orjson.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0))
    raise ValueError("the id-token is no JWT")


async def _exchange(settings: Settings, authority: bytes) -> Mapping[str, Any]:
    issuer, tls, session = (
        settings["idp-issuer-url"].rstrip("/"),
        tls_context(authority),
        ProxySession(timeout=_TIMEOUT),
    )

    async def ask(method: str, url: str, **options: Any) -> tuple[int, Mapping[str, Any]]:
        async with await session.request(method, url, proxy=proxy_for(url), ssl=tls, **options) as response:
            with suppress(orjson.JSONDecodeError):
                if isinstance(answer := orjson.loads(await response.read()), dict):
                    return response.status, answer
            return response.status, {}

    try:
        status, metadata = await ask("GET", f"{issuer}/.well-known/openid-configuration")
        if status != 200 or not isinstance(endpoint := metadata.get("token_endpoint"), str):
            raise ValueError(f"{issuer} names no token_endpoint; it answered {status}")
        form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
        client = {"client_id": settings["client-id"], "client_secret": settings.get("client-secret", "")}
        basic = base64.b64encode(":".join(map(quote_plus, client.values())).encode()).decode()
        # Issuers disagree on where the client names itself, so both ways are tried.
        in_form = {key: value for key, value in client.items() if value}
        for headers, fields in (({"Authorization": f"Basic {basic}"}, form), ({}, form | in_form)):
            status, answer = await ask("POST", endpoint, headers=headers, data=fields, allow_redirects=False)
            if status == 200 and "error" not in answer:
                return answer
        cause = "".join(filter(str.isprintable, str(answer.get("error", status))))[:100]
        raise ValueError(f"{issuer} refused the refresh-token ({cause}). Log in again.")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ValueError(f"cannot reach {issuer}: {proxy_fault(error) or str(error) or 'no answer in time'}") from None
    finally:
        await session.close()
