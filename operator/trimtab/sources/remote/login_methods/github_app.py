"""Exchanges a GitHub App's private key for an installation token."""

import base64
import time
from datetime import datetime
from typing import TYPE_CHECKING

import orjson

from trimtab.model.limits import MIB
from trimtab.sources.errors import invalid_content, unavailable
from trimtab.sources.remote.address import Address
from trimtab.sources.remote.allow_list import AllowList
from trimtab.sources.remote.credentials import GitHubApp, HttpLogin, IssuedLogin, is_valid_header_value
from trimtab.sources.remote.transfer import HttpSite

if TYPE_CHECKING:
    from trimtab.sources.remote.http import HttpClient

GITHUB_API = "https://api.github.com"
GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
# GitHub takes a JWT that lasts ten minutes at most. A minute at each end allows for clocks that differ.
_ISSUED_SECONDS_AGO, _JWT_SECONDS = 60, 540
_TOKEN_SECONDS = 3600
_ADVICE = {
    401: "Check githubAppID and githubAppPrivateKey in secretRef, and the clock.",
    403: "Is the installation suspended?",
    404: "Check githubAppInstallationID and githubAppBaseURL in secretRef.",
}


async def installation_login(app: GitHubApp, ca: str, http: "HttpClient", allowed: AllowList) -> IssuedLogin:
    """A new installation token, as the login that GitHub takes it in."""
    api = Address.from_spec(app.base_url or GITHUB_API, "https", "http")
    address, subject = api.child(f"app/installations/{app.installation_id}/access_tokens"), f"GitHub App {app.app_id}"
    if api.origin != GITHUB_API:
        allowed.check(address, reached_from="githubAppBaseURL")
    request = http.request(
        HttpSite(api, ca), address, method="POST", authorization=f"Bearer {_jwt(app)}", headers=GITHUB_HEADERS
    )
    async with request as response:
        if response.status not in (200, 201):
            raise unavailable(
                subject, f"{address} answered {response.status}. {_ADVICE.get(response.status, '')}".strip()
            )
        body = await response.read(MIB)
    try:
        answer = orjson.loads(body)
        token, expiry = answer["token"], answer.get("expires_at")
        seconds = datetime.fromisoformat(expiry).timestamp() - time.time() if expiry else _TOKEN_SECONDS
        if not (token and is_valid_header_value(token)):
            raise ValueError
    except (ValueError, TypeError, KeyError, AttributeError):
        raise unavailable(subject, f"{address} gave no token. Is githubAppBaseURL that of GitHub's API?") from None
    return IssuedLogin.lasting(HttpLogin("x-access-token", token), min(seconds, _TOKEN_SECONDS))


def _jwt(app: GitHubApp) -> str:
    """The App's own proof of identity, signed with RS256."""
    try:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import padding, rsa
    except ImportError:
        raise invalid_content(
            "secretRef", "a GitHub App needs the extra `github`: pip install 'trimtab[github]'"
        ) from None
    try:
        key = serialization.load_pem_private_key(app.private_key.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise invalid_content("secretRef", "githubAppPrivateKey is no RSA private key in PEM, as GitHub issues it")
    now, issuer = int(time.time()), int(app.app_id) if app.app_id.isdecimal() else app.app_id
    claims = {"iat": now - _ISSUED_SECONDS_AGO, "exp": now + _JWT_SECONDS, "iss": issuer}
    signed = b".".join(_base64(orjson.dumps(part)) for part in ({"alg": "RS256", "typ": "JWT"}, claims))
    return (signed + b"." + _base64(key.sign(signed, padding.PKCS1v15(), hashes.SHA256()))).decode()


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
