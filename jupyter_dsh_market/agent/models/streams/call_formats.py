"""Parses the formats in which chat templates write a tool call."""

import ast
import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...types.messages import Part
from ...types.tool import Tool

Tools = Mapping[str, Tool]

_NAME_BEFORE_JSON = re.compile(
    r"(?:functions\.|\[TOOL_CALLS\]|<function=|<｜tool▁sep｜>|<｜tool▁call▁begin｜>(?!function<)"
    r"|\bcall:)([\w-]+)[^{}]{0,80}\Z"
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
_GEMMA_CALL = re.compile(r"(?:<\|tool_call>)?call:")
_GEMMA_TOKEN = re.compile(
    r'<\|"\|>(?P<text>.*?)<\|"\|>|"(?:\\.|[^"\\])*"|(?<=[{,])\s*(?P<key>[\w$.-]+)(?=:)', re.DOTALL
)
_TAGS_AROUND = re.compile(r"\A\s*<[^<>\n]+>|<[^<>\n]+>\s*\Z")
_JSON = json.JSONDecoder(strict=False)


class UnreadableCallError(ValueError):
    """The answer holds a tool call that cannot be understood."""


def marked_calls(markup: str, tools: Tools) -> list[Part]:
    """Return the calls in text that starts with a template's marker for them."""
    if _GEMMA_CALL.match(markup):
        markup = _GEMMA_TOKEN.sub(_gemma_token_as_json, markup)
    calls = _python_calls(_TAGS_AROUND.sub("", markup)) or list(_xml_calls(markup, tools))
    if calls := calls or list(_json_calls(markup)):
        return calls
    raise UnreadableCallError(markup)


def bare_calls(text: str, tools: Tools) -> list[Part]:
    """Return the calls in text that has no marker, if it holds only calls of these tools."""
    text, calls = text.strip(), []
    if text.startswith("["):
        calls = _python_calls(text)
    if not calls and text.startswith(("{", "[")):
        with suppress(ValueError):
            _JSON.decode("[" + re.sub(r"(?<=\})\n+(?=\{)", ",", text) + "]")  # One call per line.
            calls = list(_json_calls(text))
    return calls if all(call.tool in tools for call in calls) else []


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


def _python_calls(text: str) -> list[Part]:
    """Read `[Name(argument=1)]`, as Llama and LFM write it. Nothing in it is evaluated."""
    try:
        node = ast.parse(text.strip(), mode="eval").body
        return [_python_call(each) for each in getattr(node, "elts", [node])]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return []


def _python_call(node: ast.expr) -> Part:
    match node:
        case ast.Call(func=ast.Name(id=name), args=[], keywords=keywords):
            arguments = {each.arg: ast.literal_eval(each.value) for each in keywords}
            return _call(name, json.loads(json.dumps(arguments)))
    raise ValueError("It is no call with named arguments.")


def _gemma_token_as_json(token: re.Match[str]) -> str:
    """Convert one of Gemma's bare keys or specially quoted texts to JSON."""
    return json.dumps(token[token.lastgroup]) if token.lastgroup else token[0]


def _json_value(text: str) -> Any:
    with suppress(ValueError):
        return _JSON.decode(text.lower() if text in ("True", "False") else text)
    return text


def _call(name: str, arguments: Mapping[str, Any]) -> Part:
    return Part("call", id=secrets.token_hex(5)[:9], tool=name, arguments=arguments)
