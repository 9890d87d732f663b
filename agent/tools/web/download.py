"""Downloads one page. Each address on the way to it is approved and checked before it is contacted."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from urllib.request import getproxies, proxy_bypass

import httpx2

from agent import __version__
from agent.core.errors import ToolError
from agent.permissions.requests import ReadPage
from agent.tools.web.addresses import host_of, is_listed, is_private, look_up, parse_url

MOST_BYTES = 2 * 2**20
LONGEST_SECONDS = 30.0

_CONNECT_SECONDS = 10
_MOST_REDIRECTS = 5
_TEXT_TYPES = ("text/", "json", "xml", "javascript", "yaml", "toml", "x-sh")
_HEADERS = {
    "User-Agent": f"farthing/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
}


@dataclass(frozen=True)
class Page:
    """What a server answered."""

    url: httpx2.URL
    status: int
    media_type: str = ""
    charset: str | None = None
    body: bytes = b""
    shortfall: str = ""
    """Why the body is not whole, if it is not."""
    redirect: str = ""


class Downloader:
    """Gets pages under one session's rules. It sends no cookies and no credentials."""

    def __init__(self, admit: Callable[[ReadPage], Awaitable[None]], private_hosts: Sequence[str]):
        self._admit = admit
        self._private_hosts = private_hosts

    async def get(self, address: str) -> Page:
        page = await self._visit(parse_url(address))
        for _ in range(_MOST_REDIRECTS):
            if not page.redirect:
                break
            try:
                page = await self._visit(parse_url(page.redirect))
            except ToolError as error:
                raise ToolError(f"The page redirects to {page.redirect:.200}. {error}") from None
        if page.redirect:
            raise ToolError(f"Gave up after {_MOST_REDIRECTS} redirects. The next is {page.redirect:.200}")
        return page

    async def _visit(self, url: httpx2.URL) -> Page:
        host = host_of(url)
        may_be_private = is_listed(url, self._private_hosts)
        if is_private(host) and not may_be_private:
            raise _private(url)
        # Before the look-up, which already tells the name's owner something.
        await self._admit(ReadPage("fetch", str(url), host, is_listed=may_be_private))
        deadline = asyncio.get_running_loop().time() + LONGEST_SECONDS
        server = url.netloc.decode()
        try:
            async with asyncio.timeout_at(deadline):
                addresses = await look_up(url)
            leads_inside = any(map(is_private, addresses))
            if leads_inside and not may_be_private:
                raise _private(url)
            if not leads_inside and (proxy := _proxy_for(url)):
                return await _request(url, host, deadline, proxy)
            return await _request_any(url, addresses, deadline)
        except (TimeoutError, httpx2.TimeoutException):
            raise ToolError(f"{server} did not answer in time. It may be down.") from None
        except httpx2.ConnectError as error:
            raise ToolError(f"Cannot connect to {server}: {_first_cause(error)}.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ToolError(f"{server} sent no usable answer: {_first_cause(error)}.") from None


def _private(url: httpx2.URL) -> ToolError:
    return ToolError(
        f"Denied: {url.netloc.decode()} is a private address, and is not in the user's allow_private_hosts. "
        "For a server that you started, use curl."
    )


def _proxy_for(url: httpx2.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def _request_any(url: httpx2.URL, addresses: list[str], deadline: float) -> Page:
    """Connects to the very addresses that were checked, as a second look-up might give others."""
    if not addresses:
        raise ToolError(f"Cannot find the host {host_of(url)}. The name is wrong, or there is no network.")
    for address in addresses[:-1]:
        try:
            return await _request(url, address, deadline)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue
    return await _request(url, addresses[-1], deadline)


async def _request(url: httpx2.URL, target: str, deadline: float, proxy: str | None = None) -> Page:
    async with _client(url, proxy) as client:
        request = client.build_request(
            "GET",
            url.copy_with(host=target),
            headers={**_HEADERS, "Host": url.netloc.decode()},
            extensions={"sni_hostname": host_of(url)},
        )
        async with asyncio.timeout_at(deadline):
            response = await client.send(request, stream=True)
        async with aclosing(response):
            return await _receive(url, response, deadline)


def _client(url: httpx2.URL, proxy: str | None) -> httpx2.AsyncClient:
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    try:
        # Loading the system's certificates takes time, and plain HTTP needs none.
        is_secure = url.scheme == "https"
        certificates = httpx2.create_ssl_context() if is_secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx2.AsyncClient(proxy=proxy, verify=certificates, timeout=timeout, trust_env=False)
    except (OSError, ValueError, httpx2.InvalidURL):
        # The error's own words may hold the proxy's password.
        raise ToolError("A proxy or certificate variable, such as HTTPS_PROXY, has a bad value.") from None


async def _receive(url: httpx2.URL, response: httpx2.Response, deadline: float) -> Page:
    if response.has_redirect_location:
        return Page(url, response.status_code, redirect=str(url.join(response.headers["Location"])))
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    is_text = any(word in media_type for word in _TEXT_TYPES)
    # Many servers call any file that they do not know a stream of bytes.
    if not is_text and media_type not in ("", "application/octet-stream"):
        raise ToolError(f"The page is {media_type:.60}, and only text can be read.")
    page = Page(url, response.status_code, media_type, response.charset_encoding)
    body = bytearray()
    shortfall = ""
    try:
        async with asyncio.timeout_at(deadline):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MOST_BYTES:
                    shortfall = f"it is over {MOST_BYTES // 2**20} MiB, and only that much was read"
                    break
    except (TimeoutError, httpx2.HTTPError) as error:
        if not body:
            raise
        is_slow = isinstance(error, TimeoutError)
        shortfall = f"it took over {LONGEST_SECONDS:g} s" if is_slow else "the server broke off"
    return replace(page, body=bytes(body[:MOST_BYTES]), shortfall=shortfall)


def _first_cause(error: BaseException) -> str:
    """The libraries wrap a plain reason in ever vaguer ones."""
    reason = str(error)
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ConnectionRefusedError):
            return "nothing listens there"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause.verify_message})"
        cause = cause.__cause__ or cause.__context__
    return f"{reason:.200}".rstrip(".") or "the connection was closed"
