"""Which tokens and names are accepted, and whom a viewer's connection acts as."""

import time
from dataclasses import replace

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from trimtab.kube.auth.connection import Authenticator
from trimtab.kube.errors import ApiError
from trimtab.ui.access.claims import OidcSettings, identity_from
from trimtab.ui.access.oidc import verify_id_token
from trimtab.ui.access.sessions import ViewerIdentity, local_path
from trimtab.ui.access.viewers import _ViewerAuthenticator

SETTINGS = OidcSettings("https://id.example", "page", "https://page.example")
KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
KEYS = {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "one"}]}


def token(key=KEY, algorithm="ES256", **changes):
    claims = {"iss": SETTINGS.issuer, "aud": "page", "sub": "1", "exp": time.time() + 600} | changes
    return jwt.encode({name: value for name, value in claims.items() if value}, key, algorithm, {"kid": "one"})


def test_a_token_of_the_issuer_for_this_client_is_accepted():
    assert verify_id_token(token(), KEYS, SETTINGS)["sub"] == "1"


@pytest.mark.parametrize(
    "fault",
    [
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "k" * 32, "algorithm": "HS256"},
        {"iss": "https://id.example.other"},
        {"aud": "other"},
        {"aud": ["page", "other"], "azp": "other"},
        {"exp": 1},
        {"exp": None},
    ],
)
def test_any_other_token_is_refused(fault):
    with pytest.raises((jwt.PyJWTError, ValueError)):
        verify_id_token(token(**fault), KEYS, SETTINGS)


@pytest.mark.parametrize("name", ["system:admin", " system:admin", "System:admin", "ann\r\nX: y", "ann ", "", None, 7])
def test_such_a_name_is_never_impersonated(name):
    with pytest.raises(ValueError, match=r"never impersonated|no claim"):
        identity_from({"email": name}, SETTINGS)
    assert identity_from({"email": "ann", "groups": [name, "dev"]}, SETTINGS) == ("ann", ("dev",))


@pytest.mark.parametrize(
    ("narrowed", "groups"),
    [({}, ("x:dev", "x:ops")), ({"only_groups": ("x:ops", "dev")}, ("x:ops",)), ({"groups_claim": ""}, ())],
)
def test_a_group_that_may_not_be_impersonated_is_dropped(narrowed, groups):
    settings = replace(SETTINGS, groups_prefix="x:", **narrowed)
    assert identity_from({"email": "ann", "groups": ["ops", "dev"]}, settings).groups == groups


def test_an_unverified_address_is_refused():
    with pytest.raises(ValueError, match="not verified"):
        identity_from({"email": "ann@example.com", "email_verified": False}, SETTINGS)


@pytest.mark.parametrize("path", ["//other.example", "/\\other.example", "https://other.example", "/\t/x", ""])
def test_signing_in_never_leads_to_another_site(path):
    assert local_path(path) == "/"


def test_a_viewer_cannot_borrow_the_servers_right_to_impersonate(tmp_path):
    (tmp_path / "config").write_text(
        "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],"
        " clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}], users: [{name: u, user: {token: t}}]}"
    )
    connection = _ViewerAuthenticator(Authenticator(tmp_path / "config"), ViewerIdentity("ann", ("dev",))).connection()
    assert connection.headers(None)[1:] == [("Impersonate-User", "ann"), ("Impersonate-Group", "dev")]
    with pytest.raises(ApiError, match="only as its viewer"):
        connection.headers("system:serviceaccount:shop:deployer")
