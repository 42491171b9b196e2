"""The Bash tool, which runs commands in the foreground or as background jobs."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from zlib import crc32

from ...errors import NotFoundError
from ...system.files import writing
from ...system.processes import OUTPUT_LIMIT, run_process, shell_command
from ...system.secrets import StreamFilter
from ..permissions.targets import outputs_folder
from ..types.contexts import ToolContext
from ..types.tool import NO_OUTPUT, Call, Result, Tool
from .schemas import BOOLEAN, STRING, field, record

DEFAULT_TIMEOUT_MS = 120_000
OUTPUT_TIMEOUT_MS = 30_000
LONGEST_TIMEOUT_MS = 600_000
_ENDS_IN_CD = re.compile(r"(?:^|[;&\n])[ \t]*cd [^;&|)\n]*;?\Z")
_CD_IS_LOST = "[cd does not outlast its call. Start each command with it: cd DIR && …]"
"""In Claude Code `cd` does outlast its call, and skills are written for that."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class _Job:
    pid: int
    task: asyncio.Task[str]


class Shell:
    """One session's Bash tool. Its background jobs outlast their turn, but not the session."""

    def __init__(self) -> None:
        self._jobs: dict[str, _Job] = {}
        self._outputs: dict[str, Path] = {}
        """The file that holds each job's output. A job stays here after it has ended."""
        self.tool = Tool(
            "Bash",
            "Run a bash command in the working folder, with no input. Each call is a new shell. "
            "For files prefer Read, Edit, Glob and Grep.",
            record(
                {"command": STRING},
                {
                    "description": field("string", "What it does, in a few words"),
                    "timeout": field("number", "In ms. Default 120000, at most 600000"),
                    "run_in_background": BOOLEAN,
                },
            ),
            self._run,
            command_argument="command",
        )
        job = {"task_id": field("string", "The name of a background Bash job")}
        waiting = {"block": BOOLEAN, "timeout": field("number", "In ms. Default 30000")}
        self.job_tools = (
            Tool(
                "TaskOutput",
                "Read a background job's output. It waits for the end, unless block is false.",
                record(job, waiting),
                self._output,
                effect="none",
                aliases=("BashOutput",),
            ),
            Tool(
                "TaskStop",
                "Stop a background job.",
                record(job),
                self._stop,
                effect="none",
                aliases=("KillShell",),
            ),
        )

    def report_ended_jobs(self, *, forget: bool = True) -> list[str]:
        """Return a line for each background job that has ended and has not been reported yet."""
        ended = {name: job.task.result() for name, job in self._jobs.items() if job.task.done()}
        if forget:
            self._jobs = {name: job for name, job in self._jobs.items() if name not in ended}
        return [f"{name} {ending}" for name, ending in ended.items()]

    async def close(self) -> None:
        tasks, self._jobs = [job.task for job in self._jobs.values()], {}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _environment(self, ctx: ToolContext) -> dict[str, str]:
        """Return the environment, with a variable that holds the process id of each running job.

        The model stops a job by that name. A replayed `kill` with an old id could hit any process.
        """
        running = {name: str(job.pid) for name, job in self._jobs.items() if not job.task.done()}
        return ctx.shell_environment() | running

    async def _run(self, call: Call) -> Result:
        if call.arguments.get("run_in_background"):
            return await self._start(call)
        wanted = call.arguments.get("timeout", 0)
        seconds = min(wanted if wanted > 0 else DEFAULT_TIMEOUT_MS, LONGEST_TIMEOUT_MS) / 1000
        finished = await run_process(
            shell_command(call.arguments["command"]),
            cwd=call.ctx.cwd,
            env=self._environment(call.ctx),
            timeout=seconds,
        )
        stdout, stderr = (_COLOUR.sub("", text) for text in (finished.stdout, finished.stderr))
        ending = f"Exit status {finished.status}" if finished.status else ""
        if finished.timed_out:
            ending = f"Stopped after {seconds:g} s. Raise timeout, or use run_in_background."
        lost = _CD_IS_LOST if _ENDS_IN_CD.search(call.arguments["command"].strip()) else ""
        text = "\n".join(filter(None, (stdout.rstrip(), stderr.rstrip(), ending or lost)))
        data = {"stdout": stdout, "stderr": stderr, "interrupted": finished.timed_out}
        return Result(text or NO_OUTPUT, is_error=bool(ending), data=data | {"isImage": False})

    async def _start(self, call: Call) -> Result:
        name = f"JOB_{crc32(call.arguments['command'].encode(errors='replace')):08X}"
        while name in self._jobs and not self._jobs[name].task.done():
            name += "_"
        path = outputs_folder() / f"{call.ctx.session_id}.{name}.txt"
        started: asyncio.Future[int] = asyncio.Future()
        task = asyncio.create_task(_run_job(call, path, started))
        either: list[asyncio.Future[Any]] = [started, task]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if not started.done():
            await task  # This raises the error that kept it from starting.
        self._jobs[name], self._outputs[name] = _Job(started.result(), task), path
        return Result(f"Started {name}. Read its output in {path}\nStop it with: kill -- -${name}")

    async def _output(self, call: Call) -> Result:
        name, task = self._find(call)
        if task and call.arguments.get("block", True):
            wanted = call.arguments.get("timeout", OUTPUT_TIMEOUT_MS)
            await asyncio.wait([task], timeout=min(wanted, LONGEST_TIMEOUT_MS) / 1000)
        text = await asyncio.to_thread(self._outputs[name].read_text, "utf-8", "replace")
        state = "[still running]" if task and not task.done() else ""
        return Result(f"{text}{state}".strip() or NO_OUTPUT)

    async def _stop(self, call: Call) -> Result:
        name, task = self._find(call)
        if not task or task.done():
            return Result(f"{name} had already ended.")
        del self._jobs[name]
        task.cancel()
        await asyncio.wait([task])
        return Result(f"Stopped {name}.")

    def _find(self, call: Call) -> tuple[str, asyncio.Task[str] | None]:
        """Return the name of the job that a call is about, and its task if that is still kept."""
        name = call.arguments["task_id"].strip().lstrip("$")
        if name not in self._outputs:
            raise NotFoundError("background job", name, self._outputs)
        return name, self._jobs[name].task if name in self._jobs else None


async def _run_job(call: Call, path: Path, started: asyncio.Future[int]) -> str:
    """Run a background job with its output going to `path`, and return how it ended."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    with path.open("wb", buffering=0) as file:
        log = _Log(file)
        try:
            finished = await run_process(
                shell_command(call.arguments["command"]),
                cwd=call.ctx.cwd,
                env=call.ctx.shell_environment(),
                timeout=None,
                merge=True,
                on_start=started.set_result,
                on_output=log.add,
            )
        finally:
            log.add(b"\n")
        log.add(f"[exit status {finished.status}]\n".encode())
    return f"ended with status {finished.status}.{log.fault}"


class _Log:
    """Writes a job's output with secrets masked, and empties the file when it grows too long."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pending = b""
        self._secrets = StreamFilter()
        self.fault = ""

    def add(self, data: bytes) -> None:
        if self._file.closed:
            return
        data = self._pending + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        end = end if len(data) < OUTPUT_LIMIT else len(data)
        lines, self._pending = data[:end], data[end:]
        try:
            if self._file.tell() > 4 * OUTPUT_LIMIT:
                self._file.seek(0)
                self._file.truncate()
                self._file.write(b"[earlier output was dropped]\n")
            self._file.write(self._secrets.feed(lines.decode("utf-8", "replace")).encode())
        except OSError as error:  # The job keeps running.
            self.fault = f" Some of its output could not be kept: {error.strerror}."
