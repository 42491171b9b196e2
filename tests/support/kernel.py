"""A real kernel, driven as each kind of front end would drive it."""

import json
import os
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty
from tempfile import TemporaryDirectory

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

DEADLINE = 120
FRONT_ENDS = {
    "notebook": {"allow_stdin": True, "store_history": True},
    "console": {"allow_stdin": True, "store_history": True},
    "nbclient": {"allow_stdin": False, "store_history": True},
    "nbval": {"allow_stdin": False, "store_history": False},
}


@dataclass
class Run:
    """One execution. `outputs` is what a notebook would save."""

    id: str
    messages: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    prompts: list = field(default_factory=list)
    reply: dict | None = None
    idle: bool = False
    page: object = None
    _displays: dict = field(default_factory=dict)

    @property
    def ok(self):
        return self.reply["status"] == "ok"

    @property
    def text(self):
        parts = (
            each.get("text") or each.get("data", {}).get("text/plain") for each in self.outputs
        )
        return "\n".join(part.rstrip("\n") for part in parts if part)

    @property
    def html(self):
        return "".join(each.get("data", {}).get("text/html", "") for each in self.outputs)

    @property
    def error(self):
        return "\n".join(line for each in self.outputs for line in each.get("traceback", ()))

    @property
    def json(self):
        assert self.ok, self.error
        return json.loads("".join(each.get("text", "") for each in self.outputs))

    def hear(self, message):
        kind, content = message["msg_type"], dict(message["content"])
        self.messages.append(message)
        display = content.pop("transient", {}).get("display_id")
        if kind == "status":
            self.idle = content["execution_state"] == "idle"
        elif kind == "update_display_data":
            self._displays.get(display, {}).update(content)
        elif kind == "stream" and self.outputs and self.outputs[-1].get("name") == content["name"]:
            # A timer in the kernel decides where a stream is split, so a notebook joins the parts.
            self.outputs[-1]["text"] += content["text"]
        elif kind in ("display_data", "execute_result", "stream", "error"):
            self.outputs.append(content)
            self._displays[display] = content


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def start(self, code, *, by="nbclient", cell=None, page=None, metadata=None):
        """Send a cell as the front end `by` would. Only a notebook names its cells.

        A `ScriptedPage` as `page` makes it a notebook with our extension.
        """
        by, metadata = "notebook" if page else by, dict(metadata or {})
        content = {"code": code, "silent": False, "stop_on_error": False, **FRONT_ENDS[by]}
        metadata |= {"cellId": cell or os.urandom(4).hex()} if by == "notebook" else {}
        metadata |= {"dshPage": page.address} if page else {}
        message = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(message)
        return Run(message["header"]["msg_id"], page=page)

    def wait(self, run, until=None, *, answers=()):
        """Listen until `until(run)`, or to the end. `answers` are typed into input boxes."""
        answers = list(answers)
        for _ in range(DEADLINE * 50):
            if until(run) if until else run.idle and run.reply:
                return run
            assert not (run.idle and run.reply), f"the cell ended: {run.text}\n{run.error}"
            self._listen(run, answers)
        raise TimeoutError(run.text)

    def run(self, code, *, answers=(), **options):
        return self.wait(self.start(code, **options), answers=answers)

    def do(self, code, **options):
        """Run a cell that has to succeed."""
        run = self.run(code, **options)
        assert run.ok, run.error
        return run

    def value(self, expression):
        return self.do(f"print(__import__('json').dumps({expression}))").json

    def complete(self, code):
        return self.client.complete(code, reply=True, timeout=DEADLINE)["content"]

    def interrupt(self):
        self.manager.interrupt_kernel()

    def _listen(self, run, answers):
        if answers:
            with suppress(Empty):
                run.prompts.append(self.client.get_stdin_msg(timeout=0)["content"])
                self.client.input(answers.pop(0))
        with suppress(Empty):
            reply = self.client.get_shell_msg(timeout=0)
            if reply["parent_header"]["msg_id"] == run.id:
                run.reply = reply["content"]
        try:
            message = self.client.get_iopub_msg(timeout=0.02)
        except Empty:
            return
        if run.page:
            run.page.hear(self.client, message)
        if message["parent_header"].get("msg_id") == run.id:
            run.hear(message)


@contextmanager
def start_kernel(*, environment=None, folder=None, python=sys.executable):
    """A new kernel, by default in this test's environment and folder."""
    with TemporaryDirectory() as scratch:
        manager = KernelManager(connection_file=str(Path(scratch, "kernel.json")))
        argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        manager._kernel_spec = KernelSpec(argv=argv, language="python")
        manager.start_kernel(env=environment or dict(os.environ), cwd=folder)
        client = manager.client()
        client.start_channels()
        try:
            client.wait_for_ready(timeout=DEADLINE)
            yield Kernel(manager, client)
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
