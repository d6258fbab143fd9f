"""Which proxy a URL goes through, by Go's rules, so that one environment serves kubectl, Helm and Trimtab."""

import os
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_network
from urllib.parse import urlsplit

from trimtab.model.errors import Failure, Reason
from trimtab.model.runtime.hosts import ip_address_of, is_loopback_host

_PORTS = {"http": 80, "https": 443}
_PROXY_SCHEMES = ("http", "https", "socks5")


def proxy_for(url: str, environment: Mapping[str, str] = os.environ, *, fallback: str = "") -> str | None:
    """The proxy for a URL.

    None means a direct connection. `fallback` names a variable that counts when the scheme's own is not set.
    """
    parts = urlsplit(url)
    if parts.scheme not in _PORTS:
        return None
    name, proxy = _variable(environment, f"{parts.scheme.upper()}_PROXY", fallback)
    host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
    if not proxy or _is_exempt(host, port, _variable(environment, "NO_PROXY")[1]):
        return None
    try:
        return proxy_url(proxy if "://" in proxy else f"http://{proxy}")
    except ValueError as error:
        raise Failure(Reason.INVALID_SPEC, str(error), subject=name) from None


def proxy_url(text: str) -> str:
    """A proxy's URL in one spelling. Raises a ValueError that does not repeat the text, which may hold a password."""
    with suppress(ValueError):
        parts = urlsplit(text)
        # Go leaves it to a SOCKS proxy to resolve names, under either spelling.
        scheme = "socks5" if parts.scheme == "socks5h" else parts.scheme
        if scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0:
            return f"{scheme}://{parts.netloc}"
    raise ValueError("write a proxy as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT")


def _variable(environment: Mapping[str, str], *names: str) -> tuple[str, str]:
    spellings = (spelling for name in names if name for spelling in (name, name.lower()))
    return next(((name, environment[name].strip()) for name in spellings if environment.get(name)), ("", ""))


def _is_exempt(host: str, port: int, no_proxy: str) -> bool:
    if is_loopback_host(host):
        return True
    entries = (entry.strip() for entry in no_proxy.lower().split(","))
    return any(_covers(entry, ip_address_of(host) or _ascii(host), port) for entry in entries if entry)


def _covers(entry: str, host: IPv4Address | IPv6Address | str, port: int) -> bool:
    """Whether an entry of NO_PROXY covers the host.

    Names are never resolved: an address or a range covers only a host that is written as an address.
    """
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return not isinstance(host, str) and host in ip_network(entry, strict=False)
        return False
    name, only_port = _split_port(entry)
    if only_port not in ("", str(port)) or not name:
        return False
    if not isinstance(host, str):
        return host == ip_address_of(name)
    if name.startswith((".", "*.")):
        return host.endswith("." + _ascii(name.partition(".")[2]))
    return f".{host}".endswith(f".{_ascii(name)}")


def _split_port(entry: str) -> tuple[str, str]:
    if entry.startswith("[") and "]:" in entry:
        name, _, port = entry[1:].partition("]:")
    elif entry.count(":") == 1:
        name, _, port = entry.partition(":")
    else:
        name, port = entry, ""
    return name, port


def _ascii(name: str) -> str:
    try:
        return name.encode("idna").decode()
    except UnicodeError:
        return name
