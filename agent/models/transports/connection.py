"""How an address is reached: directly or through a proxy, and with which certificates."""

import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2

from agent import __version__
from agent.models.routes import is_loopback

# What building a client raises when a proxy or certificate variable is wrong.
SETUP_ERRORS = (ImportError, OSError, ValueError, httpx2.InvalidURL)
CONNECT_ERRORS = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL)


@dataclass(frozen=True)
class Connection:
    """The way to one address."""

    address: str

    @property
    def proxy(self) -> str | None:
        """A proxy cannot reach this machine's loopback, and must not see the code that is sent there."""
        parts = urlsplit(self.address)
        if is_loopback(self.address) or proxy_bypass(parts.netloc.rpartition("@")[2]):
            return None
        proxies = getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        if proxy and "://" not in proxy:
            return f"http://{proxy}"
        return proxy

    def client_options(self) -> dict[str, Any]:
        if self.address.startswith("https:"):
            certificates = httpx2.create_ssl_context()
        else:
            # Loading the system's certificates takes time, and plain HTTP needs none. This trusts nobody.
            certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return {
            "proxy": self.proxy,
            "verify": certificates,
            "trust_env": False,
            "headers": {"User-Agent": f"farthing/{__version__}"},
        }

    def describe_failure(self, error: BaseException) -> str:
        reason = str(error) or "no answer"
        proxy = self.proxy
        if not proxy:
            return reason
        scheme, _, rest = proxy.partition("://")
        shown = f"{scheme}://{rest.rpartition('@')[2]}"
        return f"the proxy {shown} failed ({reason.replace(proxy, shown)}). NO_PROXY exempts a host from it."


def with_path(address: str, path: str) -> str:
    """Some gateways' addresses end in a query, such as an API version, which must stay last."""
    base, mark, query = address.partition("?")
    return base.rstrip("/") + path + mark + query
