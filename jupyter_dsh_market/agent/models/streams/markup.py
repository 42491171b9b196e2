"""Reads the tool calls and reasoning that a server has left in the text of an answer.

A model writes both in the markup of its chat template. A server that lacks the right parser, or
whose parser fails, passes that markup on. Markup inside Markdown code is an example and stays text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ...types.messages import Part, Reply
from .call_formats import Tools, UnreadableCallError, bare_calls, marked_calls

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
    r"|(?:<\|start\|>assistant)?<\|channel\|>\w+ to=|(?m:^call:[\w-]+\{)"
)
_CALLS_AT_END = re.compile(r"(?s)(?:<tool_call>(?:(?!</?tool_call>).)*+</tool_call>\s*)+\Z")
_END_OF_TURN = re.compile(r"(?:<\|(?:im_end|eot_id|eom_id|return|end)\|>|<end_of_turn>)\s*\Z")
_FENCE_AT_END = re.compile(r"(?s)(`{3,})[\w-]*[ \t]*\n(.*)\n\s*\1")
_SAYS_EXAMPLE = re.compile(r"(?i)example|e\.g\.|such as|looks? like|\bwould\b|\bwrites\b")
_MAY_BE_MARKUP = re.compile(
    r"<(?:[|｜]|(?:\w+:)?(?:tool|function|think|thought)|/think|end_of)|\[T(?:OOL_|HINK)|◁"
)
_UNFINISHED_TAG = re.compile(r"[<\[][\w:/]{0,20}\Z")
_BARE_CALL = re.compile(r"\s*(?:(?:\[\s*)?\{|\[[\w-]+\(|call:)")
_MAY_START_BARE_CALL = re.compile(r"\s*(?:\[\s*[\w-]{0,64}|c|ca|cal|call)?")


class MarkupFilter:
    """Holds back a streaming answer from the first text that may be markup."""

    def __init__(self) -> None:
        self.shown = ""
        self._held = ""
        self._is_holding = False

    def passable(self, text: str) -> str:
        """Take the next piece of the answer, and return what can be shown now."""
        if self._is_holding:
            return ""
        text = self._held + text
        if not self.shown and _MAY_START_BARE_CALL.fullmatch(text):
            self._held = text
            return ""
        is_call = not self.shown and bool(_BARE_CALL.match(text))
        markup = _MAY_BE_MARKUP.search(text)
        self._is_holding = is_call or bool(markup)
        stop = markup or _UNFINISHED_TAG.search(text)
        end = 0 if is_call else stop.start() if stop else len(text)
        self.shown, self._held = self.shown + text[:end], text[end:]
        return text[:end]


def read_markup(reply: Reply, tools: Tools) -> Reply:
    """Return the reply with parts for its markup. Raises `UnreadableCallError` if that fails."""
    reasoning, answer = _split_reasoning(_END_OF_TURN.sub("", reply.text))
    calls = [_with_plain_name(call, tools) for call in reply.calls]
    if tools:
        with suppress(*([UnreadableCallError] if calls else [])):
            answer, written = _split_calls(answer, tools)
            calls = calls or written  # Some servers send a call in both ways.
        if not (calls or answer.strip()):
            thoughts = [part.text for part in reply.parts if part.kind == "reasoning"]
            calls = _calls_in_reasoning("".join(thoughts) + reasoning, tools)
    if answer == reply.text and calls == reply.calls:
        return reply
    parts = [part for part in reply.parts if part.kind == "reasoning"]
    parts += [Part("reasoning", reasoning)] if reasoning else []
    parts += [Part("answer", answer)] if answer else []
    return replace(reply, parts=(*parts, *calls))


def fenced_calls(answer: str, tools: Tools) -> tuple[str, list[Part]]:
    """Return the text before a last code block, and the calls that this block consists of.

    Some models put every call in such a block, but it may also be an example. There are no calls if
    the text says that it is one.
    """
    answer = answer.strip()
    last = max(_CODE.finditer(answer), key=re.Match.start, default=None)
    if last is None or not (fence := _FENCE_AT_END.fullmatch(answer[last.start() :].lstrip())):
        return answer, []
    before = answer[: last.start()].strip()
    if not _SAYS_EXAMPLE.search(before):
        with suppress(UnreadableCallError):
            rest, calls = _split_calls(fence[2].strip(), tools)
            if not rest and all(call.tool in tools for call in calls):
                return before, calls
    return before, []


def _calls_in_reasoning(reasoning: str, tools: Tools) -> list[Part]:
    """Return the calls that end the reasoning, as Qwen writes them. Earlier ones are drafts."""
    found = _CALLS_AT_END.search(reasoning)
    return marked_calls(found[0], tools) if found else []


def _with_plain_name(call: Part, tools: Tools) -> Part:
    """Remove the markup that servers leave in a name, as in `Python<|channel|>commentary`."""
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
    """Split off the calls. Markup is a call only if it starts a line or ends the answer."""
    for found in _outside_code(_CALL, text):
        before, markup = text[: found.start()], text[found.start() :]
        starts_line = not before.rpartition("\n")[2].strip()
        if starts_line or markup.rstrip().endswith((">", "}", "]")):
            calls = marked_calls(markup, tools)
            return before.rstrip(), [_with_plain_name(call, tools) for call in calls]
    calls = bare_calls(text, tools)
    return "" if calls else text, calls
