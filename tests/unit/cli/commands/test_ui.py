"""The flags of `trimtab ui`."""

import pytest

from tests.support.cli.invoke import invoke


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--address=:0"], "not a loopback address"),
        (["--address=8080"], "HOST:PORT"),
        (["--address="], "HOST:PORT"),
        (["--oidc-issuer=https://id.example"], "go together"),
        (["--oidc-issuer=http://id.example", "--oidc-client-id=a", "--external-url=https://a.example"], "https://"),
    ],
)
def test_bad_flags_are_named(flags, message, tmp_path):
    assert message in invoke("ui", "--kubeconfig", tmp_path / "none", *flags, code=2).stderr
