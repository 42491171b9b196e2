"""Reads the tool calls and reasoning that a server has left in the text of an answer.

A model writes both in the markup of its chat template. A server that lacks the right parser, or
whose parser fails, passes that markup on. Markup inside Markdown code is an example and stays text.
"""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...types.messages import Part, Reply
from ...types.tool import Tool

Tools = Mapping[str, Tool]

_CODE = re.compile(r"(?ms:^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z))|`[^`\n]+`")
_REASONING = re.compile(
    r"\s*(?:<(think|thinking|thought|seed:think)>(?P<tagged>.*?)(?:</\1>|\Z)"
    r"|\[THINK\](?P<mistral>.*?)(?:\[/THINK\]|\Z)"
    r"|◁think▷(?P<kimi>.*?)(?:◁/think▷|\Z)"
    r"|<\|channel>thought(?P<gemma>.*?)(?:<channel\|>|\Z)"
    r"|<\|channel\|>analysis<\|message\|>(?P<harmony>.*?)(?:<\|end\|>|\Z))",
    re.DOTALL,
)
_REASONING_END = re.compile(r"^</think>|</think>(?=[ \t]*$)|(?<=\S)</think>", re.MULTILINE)
"""Many templates put the opening tag in the prompt, so that the reply has only the closing one."""
_FINAL_CHANNEL = re.compile(r"^\s*(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>")
_CALL = re.compile(
    r"<(?:\w+:)?(?:tool_calls?|function_calls?|tools)>\s*"
    r"(?=[{\[]|<function|<invoke|[\w.-]+\s*(?:<arg_key>|</tool_call>|[({])|\Z)"
    r"|<function=[\w.-]+>|\[TOOL_(?:CALLS|REQUEST)\]\s*(?=[{\[]|[\w.-]+[{\[])|<\|python_tag\|>"
    r"|<[|｜](?:tool[_▁]call|DSML)"
    r"|(?:<\|start\|>assistant)?<\|channel\|>\w+ to="
)
_NAME_BEFORE_JSON = re.compile(
    r"(?:functions\.|\[TOOL_CALLS\]|<function=|<｜tool▁sep｜>|<｜tool▁call▁begin｜>(?!function<))"
    r"([\w-]+)[^{}]{0,80}\Z"
)
_XML_CALL = re.compile(
    r"(?:<function=([\w.-]+)>|<(?:｜DSML｜)?invoke name=\"([\w.-]+)\">|<tool_call>\s*([\w.-]+)\s*)"
    r"(?=\s*<)(.*?)</(?:function|(?:｜DSML｜)?invoke|tool_call)>",
    re.DOTALL,
)
_XML_ARGUMENT = re.compile(
    r"(?:<parameter=([^>]+)>|<(?:｜DSML｜)?parameter name=\"([^\"]+)\"[^>]*>"
    r"|<arg_key>([^<]+)</arg_key>\s*<arg_value>)\n?(.*?)\n?</(?:(?:｜DSML｜)?parameter|arg_value)>",
    re.DOTALL,
)
_MAY_BE_MARKUP = re.compile(
    r"<(?:[|｜]|(?:\w+:)?(?:tool|function|think|thought)|/think)|\[T(?:OOL_|HINK)|◁"
)
_UNFINISHED_TAG = re.compile(r"[<\[][\w:/]{0,20}\Z")
_JSON = json.JSONDecoder(strict=False)


class UnreadableCallError(ValueError):
    """The answer holds a tool call that cannot be understood."""


class MarkupFilter:
    """Holds back a streaming answer from the first text that may be markup."""

    def __init__(self) -> None:
        self.shown = ""
        self._held = ""
        self._is_holding = False

    def passable(self, text: str) -> str:
        """Takes the next piece of the answer, and returns what can be shown now."""
        if self._is_holding:
            return ""
        text = self._held + text
        if not self.shown and text.strip() in ("", "["):
            self._held = text
            return ""
        is_json = not self.shown and bool(re.match(r"\s*(?:\[\s*)?\{", text))
        markup = _MAY_BE_MARKUP.search(text)
        self._is_holding = is_json or bool(markup)
        stop = markup or _UNFINISHED_TAG.search(text)
        end = 0 if is_json else stop.start() if stop else len(text)
        self.shown, self._held = self.shown + text[:end], text[end:]
        return text[:end]


def read_markup(reply: Reply, tools: Tools) -> Reply:
    """Returns the reply with parts for its markup. Raises `UnreadableCallError` if that fails."""
    reasoning, answer = _split_reasoning(reply.text)
    calls = [_with_plain_name(call, tools) for call in reply.calls]
    if tools:
        with suppress(*([UnreadableCallError] if calls else [])):
            answer, written = _split_calls(answer, tools)
            calls = calls or written  # Some servers send a call in both ways.
    if answer == reply.text and calls == reply.calls:
        return reply
    parts = [part for part in reply.parts if part.kind == "reasoning"]
    parts += [Part("reasoning", reasoning)] if reasoning else []
    parts += [Part("answer", answer)] if answer else []
    return replace(reply, parts=(*parts, *calls))


def _with_plain_name(call: Part, tools: Tools) -> Part:
    """Removes the markup that servers leave in a name, as in `Python<|channel|>commentary`."""
    name = call.tool.partition("<")[0].strip().removeprefix("functions.").partition(":")[0]
    return replace(call, tool=name) if call.tool not in tools and name in tools else call


def _outside_code(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    if pattern.search(text):
        yield from pattern.finditer(_CODE.sub(lambda code: "`" * len(code[0]), text))


def _split_reasoning(text: str) -> tuple[str, str]:
    if found := _REASONING.match(text):
        reasoning, answer = "".join(found.groupdict("").values()), text[found.end() :].lstrip()
    elif found := next(_outside_code(_REASONING_END, text), None):
        reasoning, answer = text[: found.start()], text[found.end() :].lstrip()
    else:
        reasoning, answer = "", text
    return reasoning.strip(), _FINAL_CHANNEL.sub("", answer)


def _split_calls(text: str, tools: Tools) -> tuple[str, list[Part]]:
    """Markup is a call if it starts a line or ends the answer, and not within a sentence."""
    for found in _outside_code(_CALL, text):
        before, markup = text[: found.start()], text[found.start() :]
        starts_line = not before.rpartition("\n")[2].strip()
        if starts_line or markup.rstrip().endswith((">", "}", "]")):
            if calls := list(_xml_calls(markup, tools)) or list(_json_calls(markup)):
                return before.rstrip(), [_with_plain_name(call, tools) for call in calls]
            raise UnreadableCallError(markup)
    with suppress(ValueError):  # Llama and Qwen Coder write a call as bare JSON.
        if text.lstrip().startswith(("{", "[")) and _JSON.decode(text):
            calls = list(_json_calls(text))
            if calls and all(call.tool in tools for call in calls):
                return "", calls
    return text, []


def _json_calls(markup: str) -> Iterator[Part]:
    position = 0
    while (start := markup.find("{", position)) >= 0:
        try:
            value, end = _JSON.raw_decode(markup, start)
        except ValueError:
            raise UnreadableCallError(markup) from None
        if named := _NAME_BEFORE_JSON.search(markup, position, start):
            name, arguments = named[1], value
        else:
            value = value["function"] if isinstance(value.get("function"), dict) else value
            name, arguments = value.get("name"), value.get("arguments", value.get("parameters"))
        if isinstance(arguments, str):
            arguments = _json_value(arguments)
        if not (isinstance(name, str) and isinstance(arguments, dict)):
            raise UnreadableCallError(markup)
        yield _call(name, arguments)
        position = end


def _xml_calls(markup: str, tools: Tools) -> Iterator[Part]:
    for *names, body in _XML_CALL.findall(markup):
        name, arguments = "".join(names), {}
        if _XML_ARGUMENT.sub("", body).strip():
            raise UnreadableCallError(markup)
        fields = tools[name].schema.get("properties", {}) if name in tools else {}
        for *keys, text in _XML_ARGUMENT.findall(body):
            key = "".join(keys).strip()
            is_text = isinstance(fields.get(key), dict) and fields[key].get("type") == "string"
            arguments[key] = text if is_text else _json_value(text)
        yield _call(name, arguments)


def _json_value(text: str) -> Any:
    with suppress(ValueError):
        return _JSON.decode(text.lower() if text in ("True", "False") else text)
    return text


def _call(name: str, arguments: Mapping[str, Any]) -> Part:
    return Part("call", id=secrets.token_hex(5)[:9], tool=name, arguments=arguments)
