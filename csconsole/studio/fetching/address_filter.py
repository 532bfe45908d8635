"""Decides which addresses a fetch may connect to."""

import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from csconsole.errors import TransientError
from csconsole.studio.fetching.readings import NotASource

_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons take most of this block for public.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    special = address.is_multicast or address.is_reserved or address in _PROTOCOL_ASSIGNMENTS
    return address.is_global and not special


def checked_addresses(url: str, host: str, allow_private: bool | Collection[str]) -> list[str]:
    """The host's addresses, from one look-up. Connect to these: a second may answer otherwise."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno not in (socket.EAI_NONAME, socket.EAI_NODATA):
            raise TransientError(f"Cannot look up {host}: {error.strerror}.") from None
        raise NotASource(url, "there is no such host") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if isinstance(allow_private, bool):
        allowed = allow_private
    else:
        allowed = host in {name.lower() for name in allow_private}
    if not allowed and not all(map(is_public, addresses)):
        raise NotASource(url, f"{host} is a private address, and allow_private does not name it")
    return addresses
