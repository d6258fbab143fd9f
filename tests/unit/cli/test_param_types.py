"""The values that flags take."""

import click
import pytest

from trimtab.cli import param_types


@pytest.mark.parametrize(
    ("text", "address"),
    [("127.0.0.1:80", ("127.0.0.1", 80)), (":0", ("", 0)), ("[::1]:65535", ("::1", 65535)), ("", None), (None, None)],
)
def test_an_address_is_a_host_and_a_port(text, address):
    assert param_types.parse_address(None, None, text) == address


@pytest.mark.parametrize("text", ["8080", "host:", "host:http", "host:-1", "host:65536", "host:\u0668\u0660"])
def test_any_other_address_is_refused(text):
    with pytest.raises(click.BadParameter, match="HOST:PORT"):
        param_types.parse_address(None, None, text)
