"""The files that hooks are given: a transcript, and a file in which to export variables."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from shutil import rmtree
from typing import Any
from uuid import uuid4

from ...config import store_root
from ...errors import DshError
from ...system.files import writing
from ...system.secrets import redact
from ..types.contexts import HookContext
from ..types.messages import Message, Reply

log = logging.getLogger(__name__)


class HookFiles:
    """A private folder in the store, made on first use and removed when the session ends.

    Hooks run even if these files cannot be written. Otherwise a full disk would turn them off.
    """

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._transcripts: dict[str, _Transcript] = {}

    def transcript(self, ctx: HookContext) -> Path:
        """Bring the transcript of this agent's conversation up to date, and return its path."""
        path = self._path(f"{ctx.thread}.jsonl")
        transcript = self._transcripts.setdefault(ctx.thread, _Transcript(path, ctx.session_id))
        try:
            with writing(path):
                transcript.update(ctx.messages)
        except DshError as error:
            ctx.notice_once(f"Hooks run without the transcript. {error.cause}", "warning")
        return path

    def new_file(self) -> Path:
        path = self._path(f"{uuid4().hex}.sh")
        try:
            path.touch()
        except OSError as error:
            log.warning("Could not create the file for a hook's variables: %s", error)
        return path

    def close(self) -> None:
        if self._folder:
            rmtree(self._folder, ignore_errors=True)
        self._folder, self._transcripts = None, {}

    def _path(self, name: str) -> Path:
        self._folder = self._folder or store_root() / "hooks" / uuid4().hex
        try:  # every time, because `gc` removes the folder of a kernel that has long been idle
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            log.warning("Could not create the folder for hooks' files: %s", error)
        return self._folder / name


class _Transcript:
    """A conversation as the JSON Lines that scripts written for Claude Code read."""

    def __init__(self, path: Path, session_id: str) -> None:
        self._path = path
        self._session_id = session_id
        self._written: list[Message] = []
        self._size = 0

    def update(self, messages: Sequence[Message]) -> None:
        """Append the new messages. Start over if the conversation or the file has changed."""
        with self._path.open("ab") as file:
            kept = len(self._written)
            if file.tell() != self._size or list(messages[:kept]) != self._written:
                kept, self._size = 0, file.truncate(0)
            lines = "".join(map(self._line, messages[kept:])).encode(errors="replace")
            self._written, self._size = list(messages), self._size + len(lines)
            file.write(lines)

    def _line(self, message: Message) -> str:
        role = "assistant" if isinstance(message, Reply) else "user"
        entry = {
            "type": role,
            "sessionId": self._session_id,
            "message": {"role": role, "content": _content(message)},
        }
        # Scripts search for "role":"assistant", so there is no space after a colon.
        return redact(json.dumps(entry, separators=(",", ":"), ensure_ascii=False)) + "\n"


def _content(message: Message) -> list[dict[str, Any]]:
    if isinstance(message, Reply):
        calls = [
            {"type": "tool_use", "id": call.id, "name": call.tool, "input": dict(call.arguments)}
            for call in message.calls
        ]
        return [*_texts(message.text), *calls]
    results = [
        {
            "type": "tool_result",
            "tool_use_id": outcome.id,
            "content": outcome.result.text,
            "is_error": outcome.result.is_error,
        }
        for outcome in message.outcomes
    ]
    return [*results, *_texts(*(passage.text for passage in message.passages), message.prompt)]


def _texts(*texts: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text} for text in texts if text]
