"""Lets the kernel ask the page that shows its notebook to do something, even in mid-turn.

The other end is `labextension/src/lab/notebook/channel.ts`. The exchange has three parts:

1. The page adds its address to the metadata of each `execute_request`. So the kernel knows at once
   whether there is a page to ask, and which notebook the running cell belongs to.
2. The kernel publishes a request on IOPub, which every page of this kernel receives. Only the page
   that it names does the work.
3. The page replies on the control channel, which the kernel reads even while a cell blocks.

A page with a long notebook is slow to reply while it draws. So if a cell will start at once, the
page sends the replies that it expects to be asked for along with that cell. Each is used only once.

While a request waits, the kernel calls the roll every second. If its page stays silent and another
page of the same notebook answers, as happens after a reload, that page gets the request.

`%load_ext` imports this module, so it imports nothing slow.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from ...errors import DshError
from ..compat import create_comm, receive_on_control_channel

TARGET = "jupyter_dsh_market.notebook"
ADDRESS_KEY = "dshPage"
"""The key under which the metadata of an `execute_request` holds the page's address."""
EARLY_REPLIES_KEY = "dshReplies"

ROLL_CALL_SECONDS = 1
CALLS_BEFORE_HANDOVER = 3
CALLS_BEFORE_GIVING_UP = 15
CALLS_FOR_A_GONE_PAGE = 2
"""A page that was given up on gets only this many, so that queued turns do not each wait long."""

Message = Mapping[str, Any]

_shell: Any = None
_pages: dict[str, NotebookPage] = {}
_waiting: dict[str, Callable[[Message], object]] = {}
_listeners: dict[str, Callable[[NotebookPage, Any], object]] = {}


class PageGoneError(DshError):
    """No page shows the notebook any more."""


class NotebookPage:
    """A notebook that is open in JupyterLab or Notebook, with our extension."""

    def __init__(self, address: Message) -> None:
        self.notebook_id: str = address["notebook"]
        """The id of the notebook's session on the server. It outlasts a reload and a rename."""
        self._address = address
        self._page_id: str = address["page"]
        self._gone = False

    @cached_property
    def path(self) -> Path:
        """The notebook's file. The page knows only its path below the server's root folder."""
        relative = Path(self._address["path"])
        start = Path(os.environ.get("JPY_SESSION_NAME") or relative.name).absolute()
        roots = [Path(root).expanduser()] if (root := self._address.get("root")) else []
        candidates = (root / relative for root in [*roots, *start.parents])
        return next(filter(Path.exists, candidates), start.with_name(relative.name)).resolve()

    async def request(self, operation: str, /, **arguments: Any) -> Any:
        """Run an operation that the page registered with `handle`, and return its result.

        It can be awaited on any event loop, and waits for as long as the page is working on it.
        Cancelling it aborts the operation's signal.

        Raises:
            PageGoneError: No page shows the notebook any more.
            DshError: The operation threw an error.
        """
        early = _running_request().get("metadata", {}).get(EARLY_REPLIES_KEY, [])
        for index, each in enumerate(early):
            if (each["operation"], each["arguments"]) == (operation, arguments):
                return early.pop(index)["result"]
        request_id = uuid4().hex
        replies: asyncio.Queue[Message] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        _waiting[request_id] = lambda reply: loop.call_soon_threadsafe(replies.put_nowait, reply)
        try:
            reply = await self._exchange(request_id, replies, operation, arguments)
        except BaseException:
            self._publish(request_id, cancel=True)
            raise
        finally:
            del _waiting[request_id]
        if "error" in reply:
            raise DshError(reply["error"])
        return reply["result"]

    async def _exchange(
        self, request_id: str, replies: asyncio.Queue[Message], operation: str, arguments: Message
    ) -> Message:
        send = partial(self._publish, request_id, operation=operation, arguments=arguments)
        send()
        unanswered = 0
        while unanswered < (CALLS_FOR_A_GONE_PAGE if self._gone else CALLS_BEFORE_GIVING_UP):
            try:
                async with asyncio.timeout(ROLL_CALL_SECONDS):
                    reply = await replies.get()
            except TimeoutError:
                unanswered += 1
                self._publish(request_id)
                continue
            if self._gone or unanswered >= CALLS_BEFORE_HANDOVER:
                self._page_id = reply["address"]["page"]
            if reply["address"]["page"] != self._page_id:
                continue
            unanswered, self._gone = 0, False
            if "result" in reply or "error" in reply:
                return reply
            if not reply["working"]:
                send()
        self._gone = True
        raise PageGoneError(f"{self.path.name} is no longer open in a browser.", "Open it again.")

    def _publish(self, request_id: str, **data: Any) -> None:
        comm = unopened_comm(TARGET)
        comm.send({"id": request_id, "notebook": self.notebook_id, "page": self._page_id, **data})


@cache
def unopened_comm(target: str) -> Any:
    """Return a comm that is never opened, so that there is nothing to restore after a reload.

    It is kept, because a comm that is collected sends a `comm_close`, which pages log as an error.
    """
    return create_comm(target_name=target, comm_id=target, primary=False)


def register(shell: Any) -> None:
    """Start receiving the messages of pages in the kernel of `shell`."""
    global _shell
    _shell = shell
    receive_on_control_channel(shell.kernel, TARGET, _receive)


def open_page() -> NotebookPage | None:
    """Return the page whose request the kernel is running, or None if it lacks our extension."""
    message = _running_request()
    if address := message.get("metadata", {}).get(ADDRESS_KEY):
        return _page_at(address)
    # A request for completions has no metadata, but it comes from a connection that we may know.
    return _pages.get(message.get("header", {}).get("session", ""))


def listen(event: str, listener: Callable[[NotebookPage, Any], object]) -> None:
    """Call `listener` with the page and the data whenever a page sends `event` with `tellKernel`.

    It is called on the kernel's control thread, so it has to return at once.
    """
    _listeners[event] = listener


def _running_request() -> Message:
    return getattr(_shell, "parent_header", None) or {}


def _page_at(address: Message) -> NotebookPage:
    page = _pages.get(address["page"])
    if page is None or page._address != address:
        page = _pages[address["page"]] = NotebookPage(address)
    return page


def _receive(message: Message) -> None:
    page = _page_at(message["address"])
    if listener := _listeners.get(message.get("event", "")):
        listener(page, message.get("data"))
    elif deliver := _waiting.get(message.get("id", "")):
        deliver(message)
