"""Rewrites the chunks of a Chat Completions stream into the form that OpenAI documents."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

Json = dict[str, Any]

_FAILED_FINISH_REASONS = ("insufficient_system_resource", "error", "abort", "network_error")
"""DeepSeek, OpenRouter, vLLM and Z.ai give these finish reasons for a half-written reply."""
_FINISH_REASONS = {"max_tokens": "length", "model_length": "length", "safety": "content_filter"} | {
    reason: reason for reason in ("length", "content_filter", "tool_calls")
}


class ReportedError(Exception):
    """An error that a server reports in a response with status 200."""

    def __init__(self, error: object) -> None:
        super().__init__(error)
        self.fields = error if isinstance(error, dict) else {"message": str(error)}


@dataclass
class _Call:
    number: int
    id: str
    name: str = ""
    arguments: str = ""


class ChunkFixer:
    """Fixes one stream. `keeps_content_lists` is for Mistral's library, which reads them itself."""

    def __init__(self, keeps_content_lists: bool) -> None:
        self._keeps_content_lists = keeps_content_lists
        self._calls: list[_Call] = []
        self._by_index: dict[object, _Call] = {}
        self._thinking_blocks: list[Json] = []
        self._has_begun = self._is_finished = False

    async def fix(self, lines: AsyncIterator[str]) -> AsyncIterator[str]:
        """Yield the fixed events. Raises `ReportedError`, or an HTTP error if it is damaged."""
        data, is_error = "", False
        async for line in lines:
            field, _, value = line.partition(":")
            is_error |= field == "error" or (field, value.strip()) == ("event", "error")
            if field in ("data", "error") and value.strip() != "[DONE]":
                data += value.strip()
                try:
                    chunk = json.loads(data or "null", strict=False)
                except ValueError:  # It may go on in the next line.
                    continue
                if (error := _error(chunk)) or is_error:
                    raise ReportedError(error or chunk)
                if fixed := self._fix_chunk(chunk):
                    self._has_begun = True
                    yield f"data: {json.dumps(fixed)}\n"
                data = ""
            elif data and field in ("", "data"):
                break
            elif field == "data":
                if self._has_whole_calls and not self._is_finished:  # Some give calls no reason.
                    ending = self._fix_chunk({"choices": [{"finish_reason": "tool_calls"}]})
                    yield f"data: {json.dumps(ending)}\n"
                self._check_end()
                yield "data: [DONE]\n"
        if data and is_error:
            raise ReportedError(data)
        if data:
            raise httpx2.RemoteProtocolError(f"it sent a chunk that is not JSON: {data[:100]}")
        self._check_end()

    @property
    def _has_whole_calls(self) -> bool:
        return bool(self._calls) and all(_is_json(call.arguments) for call in self._calls)

    def _check_end(self) -> None:
        if self._has_begun and not self._is_finished:  # The library would assume `stop`.
            raise httpx2.RemoteProtocolError("its reply stopped with no `finish_reason`")

    def _fix_chunk(self, chunk: Any) -> Json | None:
        if not isinstance(chunk, dict):  # Some gateways send `null` or "ping" while they wait.
            return None
        choices = [self._fix_choice(each) for each in chunk.get("choices") or ()]
        if isinstance(usage := chunk.get("usage"), dict):
            for name in ("prompt_tokens", "completion_tokens", "total_tokens"):
                usage[name] = usage.get(name) or 0
            # The count of tokens comes in the last chunk, also from servers that give no reason.
            if usage["completion_tokens"] and not (choices or self._is_finished):
                choices = [self._fix_choice({"finish_reason": "stop"})]
        # Nothing uses `created`, and some servers give it as text or in milliseconds.
        fixed = {"object": "chat.completion.chunk", "created": 0, "choices": choices}
        return {"id": "", "model": ""} | _present(chunk) | fixed if choices or usage else None

    def _fix_choice(self, choice: Json) -> Json:
        is_whole = "delta" not in choice and "message" in choice
        delta = _present(choice.get("message" if is_whole else "delta") or {})
        delta.pop("role", None)
        if isinstance(delta.get("content"), list) and not self._keeps_content_lists:
            # Mistral sends its reasoning among the content.
            parts = [each for each in delta["content"] if isinstance(each, dict)]
            delta["reasoning_content"] = "".join(_text(each.get("thinking")) for each in parts)
            delta["content"] = _text(delta["content"])
        for alias in ("thinking", "reasoning_text"):
            if text := _text(delta.pop(alias, None)):
                delta.setdefault("reasoning_content", text)
        for block in delta.pop("thinking_blocks", ()):
            self._add_thinking(_present(block))
        older_call = delta.pop("function_call", None)
        if pieces := delta.get("tool_calls") or (older_call and [{"function": older_call}]):
            delta["tool_calls"] = [self._fix_piece(_present(piece)) for piece in pieces]
        reason = str(choice.get("finish_reason") or ("stop" if is_whole else "")).lower()
        self._is_finished |= bool(reason)
        finish = _FINISH_REASONS.get(reason, "stop") if reason else None
        return choice | {"index": 0, "delta": delta, "finish_reason": finish}

    def _add_thinking(self, piece: Json) -> None:
        """Join the pieces of Claude's thinking that LiteLLM sends. A signature ends a block."""
        blocks = self._thinking_blocks
        if piece.get("type") != "thinking":
            blocks.append(piece)
            return
        is_open = (
            blocks and blocks[-1].get("type") == "thinking" and not blocks[-1].get("signature")
        )
        before, text = blocks.pop()["thinking"] if is_open else "", piece.get("thinking", "")
        is_repeat = piece.get("signature") and text == before
        blocks.append(piece | {"thinking": before if is_repeat else before + text})

    def _fix_piece(self, piece: Json) -> Json:
        """Give a piece of a tool call the index of its call, and only what is new in it."""
        function = _present(piece.get("function") or {})
        name, arguments = function.get("name", ""), function.get("arguments", "")
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        identity, index = str(piece.get("id", "")).strip(), piece.get("index")
        call = self._find_call(identity, index, name, arguments)
        if call is None:
            call = _Call(len(self._calls), identity)
            self._calls.append(call)
        self._by_index[index] = call
        name = "" if name == call.name else name
        if call.arguments.startswith('{"') and arguments.startswith(call.arguments):
            arguments = arguments.removeprefix(call.arguments)  # It repeats all that came before.
        call.name += name
        call.arguments += arguments
        function = {"name": name, "arguments": arguments}
        fixed: Json = {"index": call.number, "id": call.id or None, "type": "function"}
        if signed := [b for b in self._thinking_blocks if b.get("signature") or b.get("data")]:
            # The library keeps this field of a call, and `ChatModel` sends the blocks back.
            fixed["extra_content"], self._thinking_blocks = {"thinking_blocks": signed}, []
        return piece | fixed | {"function": function}

    def _find_call(self, identity: str, index: object, name: str, arguments: str) -> _Call | None:
        """Return the call that a piece continues, or None if it starts a new one.

        Neither the id nor the index can be trusted: each may be missing, repeated or always new.
        """
        at_index = self._by_index.get(index)
        with_id = [each for each in self._calls if identity and each.id == identity]
        if not name:
            if with_id and at_index not in with_id:
                return with_id[-1]
            return at_index or next(reversed(self._calls), None)
        if at_index is None or (identity and at_index.id and identity != at_index.id):
            return with_id[-1] if with_id and index is None else None
        if at_index.name and _is_json(at_index.arguments):
            is_repeat = arguments in ("", at_index.arguments) or at_index.arguments == "{}"
            return at_index if identity and is_repeat and name == at_index.name else None
        return at_index


def _error(chunk: Any) -> object:
    """Return the error that a chunk reports, if it reports one."""
    if not isinstance(chunk, dict):
        return None
    if chunk.get("error") or chunk.get("object") == "error":
        return chunk.get("error") or chunk
    for choice in chunk.get("choices") or ():
        if choice.get("error"):
            return choice["error"]
        if (reason := choice.get("finish_reason")) in _FAILED_FINISH_REASONS:
            return {"message": f"it gave up on its reply ({reason})", "type": "server_error"}
        if reason == "model_context_window_exceeded":
            return {"message": reason, "code": "context_length_exceeded"}
    return None


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(map(_text, content))
    if isinstance(content, dict):
        return _text(content.get("text"))
    return content if isinstance(content, str) else ""


def _is_json(text: str) -> bool:
    with suppress(ValueError):
        return text.rstrip().endswith("}") and json.loads(text, strict=False) is not None
    return False
