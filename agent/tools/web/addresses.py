"""Which addresses can be fetched, and where a host's name leads."""

import asyncio
import socket
from collections.abc import Sequence
from fnmatch import fnmatchcase
from ipaddress import IPv6Address, ip_address, ip_network

import httpx2

from agent.core.errors import ToolError

_LONGEST_URL = 2000
_HIGHEST_PORT = 65535
_TRANSLATED_TO_IPV4 = ip_network("64:ff9b::/96")


def parse_url(text: str) -> httpx2.URL:
    """In one spelling, so that a rule about a host cannot be passed by writing it another way."""
    text = text.strip()
    if len(text) > _LONGEST_URL:
        raise ToolError(f"The address is over {_LONGEST_URL:,} characters long.")
    try:
        url = httpx2.URL(text)
        host = url.raw_host.decode().lower().rstrip(".")
        if url.scheme not in ("http", "https") or not host:
            raise ToolError(f"{text!r:.100} is not a web address. It must start with http:// or https://.")
        if url.userinfo:
            raise ToolError("An address with a user name or a password is not fetched.")
        if "%" in host or not 0 < port_of(url) <= _HIGHEST_PORT:
            raise ValueError("bad host or port")
        # This raises for a name that cannot be looked up, such as one with an empty part.
        host.encode("idna")
        return url.copy_with(host=host, raw_path=url.raw_path)
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"{text!r:.100} is not a valid address: {error!s:.100}") from None


def host_of(url: httpx2.URL) -> str:
    """In ASCII, so that a name that only looks like another is seen to differ."""
    return url.raw_host.decode()


def port_of(url: httpx2.URL) -> int:
    if url.port is not None:
        return url.port
    return 443 if url.scheme == "https" else 80


def is_listed(url: httpx2.URL, globs: Sequence[str]) -> bool:
    """A glob may name a host, or a host with its port."""
    host = host_of(url)
    names = (host, f"{host}:{port_of(url)}")
    return any(fnmatchcase(name, glob.lower()) for name in names for glob in globs)


def is_private(host: str) -> bool:
    """Whether it is plain, with no look-up, that this host is not on the public internet."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    if isinstance(address, IPv6Address):
        if address in _TRANSLATED_TO_IPV4:
            return is_private(str(ip_address(address.packed[-4:])))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_private(str(inner))
        if address.is_site_local:
            return True
    return not address.is_global or address.is_multicast or address.is_reserved


async def look_up(url: httpx2.URL) -> list[str]:
    """The host's IP addresses. There are none if its name is not known."""
    loop = asyncio.get_running_loop()
    try:
        answers = await loop.getaddrinfo(host_of(url), port_of(url), type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []
    return list(dict.fromkeys(str(address[0]) for *_, address in answers))
