"""Offers MCP prompts as `/server:prompt`, and MCP resources as `@server:uri`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ....connectors.mcp.errors import RefusedError
from ....connectors.mcp.pool import Pool, ServerEntry
from ....connectors.mcp.records import Caller, Json
from ....errors import DshError
from ....formats.templates.shell_quoting import WORD, split_words
from ...permissions.gate import Gate
from ...tools.results import presentable
from ...types.extension import ExtensionContext, Passage
from ...types.tool import Result
from .content import for_model
from .elicitation import elicitation
from .names import aliases
from .tools import name_parts, read_resource, refuse_if_denied


def completions(entries: Iterable[ServerEntry]) -> Iterator[str]:
    for entry in entries:
        yield from (f"/{word}" for word in listed([entry]))
        yield from (f"@{_word(entry.name)}:{each['uri']}" for each in entry.listing.resources)


async def expand(
    ctx: ExtensionContext, gate: Gate, pool: Pool, word: str, typed: str
) -> Passage | None:
    """Fetch the prompt `word`, which may also be spelled `mcp__server__prompt`."""
    heading = f"The MCP prompt /{word}:\n"
    if recorded := _recorded(ctx, heading):
        return recorded
    for entry in pool.entries.values():
        for prompt in entry.listing.prompts:
            name = prompt["name"]
            own = [_word(server, name) for server in _server_names(entry)]
            if word in (*own, *aliases(name_parts(entry, name))):
                refuse_if_denied(gate, pool, entry)
                arguments = _bind(word, prompt.get("arguments", ()), typed)
                answer = await fetch(ctx, entry, name, arguments)
                return _passage(heading, _blocks(answer["messages"]))
    return None


def listed(entries: Iterable[ServerEntry]) -> dict[str, tuple[ServerEntry, Json]]:
    """Return each prompt as its server lists it, under the key `server:prompt`."""
    return {
        _word(entry.name, prompt["name"]): (entry, prompt)
        for entry in entries
        for prompt in entry.listing.prompts
    }


async def fetch(
    ctx: ExtensionContext, entry: ServerEntry, name: str, arguments: Mapping[str, str]
) -> Json:
    params = {"name": name, "arguments": dict(arguments)}
    return await entry.ready().request("prompts/get", params, _caller(ctx, entry))


async def attach(ctx: ExtensionContext, gate: Gate, pool: Pool, word: str) -> Passage | None:
    heading = f"The MCP resource @{word}:\n"
    if recorded := _recorded(ctx, heading):
        return recorded
    for entry in () if ctx.preview or ctx.recorder.replaying else pool.entries.values():
        for server in _server_names(entry):
            uri = word.removeprefix(f"{_word(server)}:")
            if uri != word and ":" in uri:
                refuse_if_denied(gate, pool, entry)
                contents = await _contents(ctx, entry, uri)
                return None if contents is None else _passage(heading, contents)
    return None


async def _contents(ctx: ExtensionContext, entry: ServerEntry, uri: str) -> list[Json] | None:
    """Return None if the server refuses, as servers disagree on the code for a missing URI."""
    if (listing := entry.ready().listing) and not listing.has_resources:
        return None
    try:
        return await read_resource(entry, uri, _caller(ctx, entry))
    except RefusedError as error:
        ctx.notice(error.summary, "warning")
        return None


def _recorded(ctx: ExtensionContext, heading: str) -> Passage | None:
    """In a replay, returns what the server said when the turn was recorded."""
    message = ctx.recorded_input()
    passages = message.passages if message else ()
    return next((each for each in passages if each.text.startswith(heading)), None)


def _passage(heading: str, blocks: Iterable[Json]) -> Passage:
    result = presentable(Result(*for_model(blocks)))
    return Passage("mcp", heading + result.text, images=result.images)


def _blocks(messages: Iterable[Json]) -> Iterator[Json]:
    """Flatten the messages into blocks, with a label wherever the speaker changes."""
    role = "user"
    for message in messages:
        if message["role"] != role:
            role = message["role"]
            yield {"text": f"[{role}]"}
        yield message["content"]


def _caller(ctx: ExtensionContext, entry: ServerEntry) -> Caller:
    return Caller(elicit=elicitation(entry.name, ctx.ask))


def _server_names(entry: ServerEntry) -> tuple[str, ...]:
    return (entry.name, entry.active.component.name)


def _word(*parts: str) -> str:
    return ":".join(parts).replace(" ", "_")


def _bind(command: str, declared: Sequence[Json], typed: str) -> dict[str, str]:
    """Bind words to arguments, in order or as `name=value`. The last one takes the rest."""
    names = [each["name"] for each in declared]
    bound: dict[str, str] = {}

    def take_named(word: re.Match[str]) -> str:
        name, equals, value = split_words(word[0])[0].partition("=")
        if not equals or name not in names or not word[0].startswith(name):
            return word[0]
        bound[name] = value
        return ""

    rest = typed if len(names) == 1 and not typed.startswith(f"{names[0]}=") else ""
    rest = (rest or WORD.sub(take_named, typed)).strip()
    free = [name for name in names if name not in bound]
    for name, word in zip(free, WORD.finditer(rest), strict=False):
        takes_rest = name == free[-1] and word.end() < len(rest)
        bound[name] = rest[word.start() :] if takes_rest else split_words(word[0])[0]
    required = [each["name"] for each in declared if each.get("required")]
    if missing := [name for name in required if name not in bound]:
        usage = " ".join(name if name in required else f"[{name}]" for name in names)
        raise DshError(f"/{command} needs {' and '.join(missing)}.", f"Type /{command} {usage}")
    return bound
