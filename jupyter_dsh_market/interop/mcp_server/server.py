"""Implements the MCP server that gives a loadout to any number of clients."""

import asyncio
import mimetypes
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server import subscriptions as changes
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...agent.types.extension import Passage
from ...agent.types.messages import Input
from ...agent.types.tool import Image, Tool
from ...connectors.mcp.records import Progress
from ...errors import DshError
from ...system.secrets import redact, redact_json
from ...version import __version__
from .served_loadout import BUILTIN_TOOLS, ServedLoadout

SCHEME = "skill://"
SKILLS_A_PAGE = 100
RELIST_SECONDS = 3

RequestContext = ServerRequestContext[Any]
Caller = Callable[[str, Mapping[str, Any]], Awaitable[Input]]


class LoadoutServer:
    def __init__(self, current: Callable[[], ServedLoadout], call: Caller | None = None) -> None:
        """`current` returns the loadout as it is now. `call`, if given, runs the tool calls."""
        self._current = current
        self._call = call
        self._bus = changes.InMemorySubscriptionBus()
        self._revision: object = None
        self._listed = asyncio.Event()
        self._legacy_clients: dict[object, ServerSession] = {}
        """The clients whose protocol version is told of changes without subscribing."""
        self._sent: set[Passage] = set()

    async def serve(self, stdin: Any = None, stdout: Any = None) -> None:
        """Serve one client until it leaves. By default, it is on our own stdin and stdout."""
        connection = object()

        async def track_client(
            ctx: RequestContext, call_next: Callable[[RequestContext], Awaitable[Any]]
        ) -> Any:
            if ctx.method.endswith("/list"):
                self._revision = self._revision or await self._current().revision()
                if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                    self._legacy_clients[connection] = ctx.session
            return await call_next(ctx)

        server = self._build()
        server.middleware += [_report_errors, track_client]
        options = server.create_initialization_options(NotificationOptions(True, True, True))
        try:
            async with stdio_server(stdin, stdout) as (incoming, outgoing):
                await server.run(incoming, outgoing, options)
        finally:
            self._legacy_clients.pop(connection, None)

    async def announce(self) -> None:
        """Tell the clients if the loadout has changed, and wait briefly for them to list it."""
        if self._revision is None or self._revision == (now := await self._current().revision()):
            return
        self._revision = now
        self._listed.clear()
        for kind in (
            changes.ToolsListChanged,
            changes.PromptsListChanged,
            changes.ResourcesListChanged,
        ):
            await self._bus.publish(kind())
        for session in list(self._legacy_clients.values()):
            await session.send_tool_list_changed()
            await session.send_prompt_list_changed()
            await session.send_resource_list_changed()
        with suppress(TimeoutError):  # A client is free not to list the tools again.
            await asyncio.wait_for(self._listed.wait(), RELIST_SECONDS)

    def _build(self) -> Server[Any]:
        return Server(
            "jupyter-dsh-market",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=_list_templates,
            on_read_resource=self._read_resource,
            on_subscriptions_listen=changes.ListenHandler(self._bus),
        )

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        tools = await self._current().tools()
        self._listed.set()
        return types.ListToolsResult(tools=[_describe(*each) for each in tools.items()])

    async def _call_tool(
        self, ctx: RequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if self._call:
            message = await self._call(params.name, params.arguments or {})
        else:
            async with _forwarding_progress(ctx.session) as progress:
                message = await self._current().call(params.name, params.arguments or {}, progress)
        result = message.outcomes[0].result
        content = [*_blocks(result.text, result.images), *self._unsent_blocks(message.passages)]
        # A client may read the data in place of the text, and our own tools' data is for hooks.
        fits = isinstance(result.data, dict) or ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        data = result.data if fits and params.name not in BUILTIN_TOOLS else None
        return types.CallToolResult(
            content=content, structured_content=data, is_error=result.is_error
        )

    async def _list_prompts(self, *_: object) -> types.ListPromptsResult:
        served = self._current()
        prompts = [
            types.Prompt(
                name=name,
                description=each.component.description,
                arguments=[
                    types.PromptArgument(name="args", description=each.component.argument_hint)
                ],
            )
            for name, each in (await served.prompts()).items()
        ]
        for name, listed in (await served.server_prompts()).items():
            prompts.append(types.Prompt.model_validate({**listed, "name": name}))
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(
        self, _: RequestContext, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        served, arguments = self._current(), params.arguments or {}
        if params.name in await served.server_prompts():
            answer = await served.server_prompt(params.name, arguments)
            return types.GetPromptResult(messages=redact_json(answer["messages"]))
        message = await served.prompt(params.name, arguments.get("args", ""))
        blocks = self._unsent_blocks(message.passages)
        return types.GetPromptResult(
            messages=[types.PromptMessage(role="user", content=block) for block in blocks]
        )

    async def _list_resources(
        self, _: RequestContext, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        """List one page of the skills' files. The cursor is the last skill of the page before."""
        served, after = self._current(), (params and params.cursor) or ""
        skills = await served.skills_with_files()
        page = list(islice((name for name in sorted(skills) if name > after), SKILLS_A_PAGE))
        resources = [
            types.Resource(
                uri=f"{SCHEME}{quote(skill, safe='')}/{quote(name)}",
                name=f"{skill}/{name}",
                mime_type=mimetypes.guess_type(name)[0],
            )
            for skill in page
            for name in served.files(skills[skill])
        ]
        cursor = page[-1] if len(page) == SKILLS_A_PAGE else None
        return types.ListResourcesResult(resources=resources, next_cursor=cursor)

    async def _read_resource(
        self, _: RequestContext, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        skill, _slash, name = map(unquote, params.uri.removeprefix(SCHEME).partition("/"))
        data = await self._current().read(skill, name)
        about: dict[str, Any] = {"uri": params.uri, "mime_type": mimetypes.guess_type(name)[0]}
        try:
            text = types.TextResourceContents(text=redact(data.decode("utf-8-sig")), **about)
        except UnicodeDecodeError:
            blob = types.BlobResourceContents(blob=b64encode(data).decode(), **about)
            return types.ReadResourceResult(contents=[blob])
        return types.ReadResourceResult(contents=[text])

    def _unsent_blocks(self, passages: Iterable[Passage]) -> list[types.ContentBlock]:
        """Convert passages to blocks. Lasting ones, such as instructions, are sent only once."""
        fresh = [each for each in passages if each not in self._sent]
        self._sent.update(each for each in fresh if each.key and each.origin != "skill")
        return [block for each in fresh for block in _blocks(redact(each.text), each.images)]


async def _report_errors(
    ctx: RequestContext, call_next: Callable[[RequestContext], Awaitable[Any]]
) -> Any:
    """Pass a DshError's message on, because the library hides that of any error but its own."""
    try:
        return await call_next(ctx)
    except DshError as error:
        raise MCPError(types.INVALID_PARAMS, redact(str(error))) from error


@asynccontextmanager
async def _forwarding_progress(session: ServerSession) -> AsyncIterator[Progress]:
    """Send a call's progress before its result. Reports without a fraction just count up."""
    reports: list[asyncio.Task[None]] = []

    def report(message: str, fraction: float | None) -> None:
        done, total = (len(reports) + 1, None) if fraction is None else (fraction, 1)
        reports.append(asyncio.create_task(session.report_progress(done, total, message or None)))

    try:
        yield report
    finally:
        await asyncio.gather(*reports, return_exceptions=True)  # The client may have left.


async def _list_templates(*_: object) -> types.ListResourceTemplatesResult:
    template = types.ResourceTemplate(
        uri_template=SCHEME + "{skill}/{+path}", name="A file in a skill's folder"
    )
    return types.ListResourceTemplatesResult(resource_templates=[template])


def _describe(name: str, tool: Tool) -> types.Tool:
    """Describe a tool. Skill is not marked read-only, because loading one may run its commands."""
    reads = tool.read_only or (tool.effect == "none" and name != "Skill")
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=dict(tool.schema),
        annotations=types.ToolAnnotations(read_only_hint=reads),
    )


def _blocks(text: str, images: Iterable[Image]) -> list[types.ContentBlock]:
    pictures = (
        types.ImageContent(data=b64encode(each.data).decode(), mime_type=each.media_type)
        for each in images
    )
    return [types.TextContent(text=text), *pictures]
