"""What a host's name says of it, with no lookup."""

from ipaddress import IPv4Address, IPv6Address, ip_address


def ip_address_of(host: str) -> IPv4Address | IPv6Address | None:
    """The address that the host spells, or None for a name. An IPv4 address in IPv6 form counts as IPv4."""
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped if isinstance(address, IPv6Address) else None) or address


def is_loopback_host(host: str) -> bool:
    address = ip_address_of(host.strip("[]"))
    return address.is_loopback if address else host == "localhost"
