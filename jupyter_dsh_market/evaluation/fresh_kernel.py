"""Starts an IPython kernel in this Python environment, and runs code in it with a time limit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty
from subprocess import DEVNULL
from time import monotonic
from typing import Any

from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from ..errors import DshError

START_SECONDS = 120
POLL_SECONDS = 0.5


class Kernel:
    def __init__(self, manager: KernelManager, client: BlockingKernelClient) -> None:
        self._manager, self._client = manager, client

    def prepare(self, code: str, seconds: float) -> None:
        """Run code that has to succeed."""
        if self.execute(code, seconds) is None:
            raise DshError("The kernel died or ran out of time while it was being prepared.")

    def execute(self, code: str, seconds: float) -> Mapping[str, Any] | None:
        """Return the reply, or None if the kernel died or time ran out. An error is raised."""
        self._client.execute(code, silent=True, allow_stdin=False)
        reply = self._reply(seconds)
        if reply and reply["status"] == "error":
            raise DshError(f"The kernel raised {reply['ename']}: {reply['evalue']}")
        return reply

    def interrupt(self, seconds: float) -> None:
        """Interrupt the code that is running, and wait for it to end."""
        if self._manager.is_alive():
            self._manager.interrupt_kernel()
            self._reply(seconds)

    def _reply(self, seconds: float) -> Mapping[str, Any] | None:
        deadline = monotonic() + seconds
        while monotonic() < deadline and self._manager.is_alive():
            with suppress(Empty):
                message = self._client.get_shell_msg(timeout=POLL_SECONDS)
                if message["msg_type"] == "execute_reply":
                    return dict(message["content"])
        return None


@contextmanager
def fresh_kernel(folder: Path, environment: Mapping[str, str]) -> Iterator[Kernel]:
    # With no folders to search, `python3` is the ipykernel of this environment.
    specs = KernelSpecManager(kernel_dirs=[])
    manager = KernelManager(kernel_name="python3", kernel_spec_manager=specs)
    try:
        manager.start_kernel(cwd=str(folder), env=dict(environment), stdout=DEVNULL, stderr=DEVNULL)
        client = manager.blocking_client()
        client.start_channels(stdin=False, hb=False, control=False)
        try:
            _wait_until_ready(client)
            yield Kernel(manager, client)
        finally:
            client.stop_channels()
    finally:
        if manager.has_kernel:
            manager.shutdown_kernel(now=True)


def _wait_until_ready(client: BlockingKernelClient) -> None:
    try:
        client.wait_for_ready(timeout=START_SECONDS)
    except RuntimeError as error:
        raise DshError(f"A kernel could not be started: {error}") from error
