"""Starts child processes, collects their output, and stops them with all that they started."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..errors import DshError
from . import orphan_watcher

OUTPUT_LIMIT = 4 * 2**20
"""This many bytes are kept from the start of each stream, and as many from its end."""
LINE_LIMIT = 64 * 2**20
DRAIN_SECONDS = 0.1
"""How long output may still arrive after an exit. A daemon left behind holds the pipes open."""
EXIT_SECONDS = 0.5


@dataclass(frozen=True)
class ProcessResult:
    """The exit status and the output of a program that has ended."""

    status: int
    stdout: str
    stderr: str
    timed_out: bool = False


def shell_command(line: str, shell: str = "") -> list[str]:
    """Return the arguments that run `line` in bash, or in PowerShell if `shell` says so."""
    if shell == "powershell":
        if program := shutil.which("pwsh") or shutil.which("powershell"):
            return [program, "-NoProfile", "-NonInteractive", "-Command", line]
        raise DshError("PowerShell is not on PATH.", "Install it, then restart the kernel.")
    if program := _bash():
        return [program, "-c", line]
    raise DshError(
        "bash is not on PATH.",
        "Install it (on Windows it comes with Git for Windows), then restart the kernel.",
    )


async def run_process(
    argv: Sequence[str],
    *,
    cwd: Path | str,
    env: Mapping[str, str],
    stdin: bytes = b"",
    timeout: float | None,
    merge: bool = False,
    on_start: Callable[[int], None] | None = None,
    on_output: Callable[[bytes], None] | None = None,
) -> ProcessResult:
    """Run a program to its end. Cancelling, or the timeout, kills it and all that it started.

    With `merge`, stderr goes to stdout. `on_start` receives the process id, and `on_output` each
    block of output. Raises DshError if the program cannot start.
    """
    with _starting(argv, cwd):
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Collector(on_output),
            _program(argv[0], env),
            *argv[1:],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stderr=subprocess.STDOUT if merge else subprocess.PIPE,
            start_new_session=True,
        )
    leader = transport.get_pid()
    try:
        orphan_watcher.watch(leader)
        if on_start:
            on_start(leader)
        if stdin and isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
            pipe.write(stdin)
            pipe.write_eof()
        in_time, _ = await asyncio.wait([child.exited], timeout=timeout)
    finally:
        if not child.exited.done():
            orphan_watcher.kill_tree(leader)
        child.exited.add_done_callback(lambda _: _release_when_empty(leader))
    for ending, seconds in ((child.exited, EXIT_SECONDS), (child.closed, DRAIN_SECONDS)):
        if not ending.done():
            await asyncio.wait([ending], timeout=seconds)
    status = transport.get_returncode()
    stdout, stderr = (output.text() for output in child.outputs.values())
    return ProcessResult(-9 if status is None else status, stdout, stderr, timed_out=not in_time)


@asynccontextmanager
async def spawn(
    argv: Sequence[str], *, cwd: Path | str, env: Mapping[str, str], stderr: IO[Any] | int
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start a server that is spoken to over its stdin and stdout.

    When the block ends, its stdin is closed, it gets a moment to exit, and then its tree is killed.
    """
    with _starting(argv, cwd):
        process = await asyncio.create_subprocess_exec(
            _program(argv[0], env),
            *argv[1:],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            limit=LINE_LIMIT,
            start_new_session=True,
        )
    assert process.stdin
    orphan_watcher.watch(process.pid)
    life = asyncio.create_task(_clean_up_on_exit(process))
    try:
        yield process
    finally:
        process.stdin.close()
        try:
            await asyncio.wait([life], timeout=EXIT_SECONDS)
        finally:
            if not life.done():
                orphan_watcher.kill_tree(process.pid)
        await asyncio.wait([life], timeout=EXIT_SECONDS)


async def _clean_up_on_exit(process: asyncio.subprocess.Process) -> None:
    """Clean up as soon as a server exits, because its id may later belong to another program."""
    await process.wait()
    orphan_watcher.kill_tree(process.pid)
    orphan_watcher.release(process.pid)


def _program(name: str, env: Mapping[str, str]) -> str:
    """Find the program to run. `python` and `python3` both work, even if only one is installed."""
    if name in ("python", "python3") and not shutil.which(name, path=Path(sys.executable).parent):
        return sys.executable
    if sys.platform == "win32":  # Windows ignores the child's PATH, and misses `npx.cmd`
        return shutil.which(name, path=env.get("PATH")) or name
    return name


def _bash() -> str | None:
    """Find bash. On Windows, prefer Git's, because the one on PATH starts WSL."""
    if sys.platform == "win32" and (git := shutil.which("git")):
        folders = [str(folder / "bin") for folder in Path(git).parents[:3]]
        if found := shutil.which("bash", path=os.pathsep.join(folders)):
            return found
    return shutil.which("bash")


@contextmanager
def _starting(argv: Sequence[str], cwd: Path | str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        if not Path(cwd).is_dir():
            raise DshError(f"{argv[0]} could not start: there is no folder {cwd}.") from error
        raise DshError(
            f"{argv[0]} could not start: {getattr(error, 'strerror', error)}.",
            "Check that it is installed, on PATH and executable.",
        ) from error


def _release_when_empty(leader: int) -> None:
    """Stop watching a process group once all that it left running with `&` has ended."""
    if orphan_watcher.has_members(leader):
        asyncio.get_running_loop().call_later(1, _release_when_empty, leader)
    else:
        orphan_watcher.release(leader)


class _Output:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        room = OUTPUT_LIMIT - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-OUTPUT_LIMIT]
        self._size += len(data)

    def text(self) -> str:
        dropped = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode("utf-8", "replace")


class _Collector(asyncio.SubprocessProtocol):
    """Collects output. Unlike `Process.wait`, it tells an exit from the closing of the pipes."""

    def __init__(self, on_output: Callable[[bytes], None] | None) -> None:
        self.outputs = {1: _Output(), 2: _Output()}
        self.exited: asyncio.Future[None] = asyncio.Future()
        self.closed: asyncio.Future[None] = asyncio.Future()
        self._on_output = on_output

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.closed.add_done_callback(lambda _: transport.close())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.outputs[fd].add(data)
        if self._on_output:
            self._on_output(data)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)
