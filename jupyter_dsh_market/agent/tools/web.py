"""The tools WebFetch and WebSearch."""

from __future__ import annotations

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from ...errors import DshError
from ...system.network import http_client
from ..permissions.targets import host_of
from ..types.tool import Call, Result, Tool
from .results import image_of
from .schemas import STRING, field, record

if TYPE_CHECKING:
    from httpx2 import AsyncClient, Response
    from turbohtml import Element

LARGEST_DOWNLOAD = 5 * 2**20
MOST_REDIRECTS = 10
TIMEOUT = 60
UNDECODED = (
    "[\ufffd marks lost characters: the server names the wrong encoding, or none and it is not "
    "UTF-8. To get them, download it with Python.]"
)
_HEADERS = {"User-Agent": "jupyter-dsh-market", "Accept": "text/markdown, text/html, */*;q=0.8"}


async def _run(call: Call) -> Result:
    httpx2 = await asyncio.to_thread(import_module, "httpx2")
    url = call.arguments["url"]
    if not url.lower().startswith(("http://", "https://")) or not host_of(url):
        raise DshError(f"{url} is not an http or https URL.")
    client = await asyncio.to_thread(
        http_client, httpx2.AsyncClient, headers=_HEADERS, timeout=None
    )
    try:
        async with client, asyncio.timeout(TIMEOUT):
            return await _fetch(client, call, url)
    except TimeoutError as error:
        raise DshError(f"{url} took longer than {TIMEOUT} s.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise DshError(f"{url} could not be fetched: {error or type(error).__name__}") from error


async def _fetch(client: AsyncClient, call: Call, url: str) -> Result:
    """Fetch `url`. A redirect to another host is followed only if a permission rule allows it."""
    for _ in range(MOST_REDIRECTS + 1):
        async with client.stream("GET", url, follow_redirects=False) as response:
            if response.next_request is None:
                return await asyncio.to_thread(_result, response, await _body(response))
        here, there = response.url, response.next_request.url
        url = str(there)
        same = (here.host, here.port) == (there.host, there.port)
        if not same and not await call.ctx.permits("WebFetch", {**call.arguments, "url": url}):
            return Result(f"The page redirects to {url}\nTo follow, call WebFetch with that URL.")
    raise DshError(f"{call.arguments['url']} redirects more than {MOST_REDIRECTS} times.")


async def _body(response: Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk[: LARGEST_DOWNLOAD + 1 - len(body)]
        if len(body) > LARGEST_DOWNLOAD:
            break
    return bytes(body)


def _result(response: Response, body: bytes) -> Result:
    url = str(response.url)
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind.startswith("image/") and "svg" not in kind and response.is_success:
        return Result(f"The image at {url}.", (image_of(body, url),))
    text = _text(response, body, kind)
    if "\ufffd" in text:
        text = f"{UNDECODED}\n{text}"
    if len(body) > LARGEST_DOWNLOAD:
        text = f"[only the first {LARGEST_DOWNLOAD >> 20} MiB were downloaded]\n{text}"
    if not response.is_success:
        text = f"{url} answered {response.status_code} {response.reason_phrase}.\n{text[:1000]}"
    return Result(text.strip() or "The page has no text.", is_error=not response.is_success)


def _text(response: Response, body: bytes, kind: str) -> str:
    """Return the body as text, with HTML turned into Markdown.

    A charset is read as a browser reads it, so iso-8859-1 means cp1252 and gb2312 means GBK.
    """
    import webencodings

    url = str(response.url)
    named = webencodings.lookup(response.charset_encoding or "")
    if "html" in kind:
        from turbohtml import Markdown, parse

        # With no charset in the headers, the page's own <meta> names it.
        page = parse(body, encoding=named.name if named else None, detect_encoding=True)
        page.resolve_links(url)
        return page.to_markdown(Markdown(converters={"sup": _tagged, "sub": _tagged}))
    text: str = webencodings.decode(body, named or webencodings.UTF8)[0]
    if kind == "application/pdf" or "\0" in text[:8192]:
        what = "binary, or UTF-16 that is not labelled so" if kind.startswith("text/") else kind
        raise DshError(f"{url} is not text but {what or 'binary'}.", "Download it with Python.")
    return text


def _tagged(element: Element, text: str) -> str:
    """Keep a superscript or subscript as HTML. In Markdown, 10<sup>6</sup> would become 106."""
    return f"<{element.tag}>{text}</{element.tag}>"


async def _search(call: Call) -> Result:
    allowed, blocked = (call.arguments.get(key, []) for key in _DOMAIN_LISTS)
    return Result(await call.ctx.search_web(call.arguments["query"], allowed, blocked))


_DOMAIN_LISTS = ("allowed_domains", "blocked_domains")

WEB_SEARCH = Tool(
    "WebSearch",
    "Search the web, and return what was found with its URLs.",
    record({"query": STRING}, dict.fromkeys(_DOMAIN_LISTS, field("array", items=STRING))),
    _search,
    effect="remote",
    read_only=True,
)
WEB_FETCH = Tool(
    "WebFetch",
    "Fetch a URL and return its text, with HTML as Markdown.",
    record({"url": STRING}, {"prompt": field("string", "What you want from the page")}),
    _run,
    effect="remote",
    read_only=True,
    url_argument="url",
)
