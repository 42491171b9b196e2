"""Stands in for a notebook's page in a browser, for tests that drive a kernel directly."""

import os
from pathlib import Path

TARGET = "jupyter_dsh_market.notebook"


class ScriptedPage:
    """Pass it to `Kernel.run` as `page`. `operations` maps a name to a function of its arguments.

    An operation that raises is reported as an error. One that returns `PENDING` stays at work
    until `finish` is called. Set `is_open` to False for a page that has been closed.
    """

    PENDING = object()

    def __init__(self, path="analysis.ipynb", **operations):
        self.operations = operations
        root, page = str(Path.cwd()), os.urandom(4).hex()
        self.address = {"page": page, "notebook": path, "path": path, "root": root}
        self.is_open = True
        self.requests = []
        """The operation and the arguments of each request so far."""
        self.cancelled = []
        self._replies = {}
        self._client = None

    def reload(self):
        self.address = self.address | {"page": os.urandom(4).hex()}
        self._replies = {}

    def finish(self, result=None):
        """Ends the operation that is pending."""
        [id] = [id for id, reply in self._replies.items() if reply.get("working")]
        self._reply(id, {"result": result})

    def tell(self, client, event, data=None):
        self._client = client
        self._send(event=event, data=data)

    def hear(self, client, message):
        content, self._client = message["content"], client
        if message["msg_type"] != "comm_msg" or content["comm_id"] != TARGET or not self.is_open:
            return
        request = content["data"]
        id = request["id"]
        if request["notebook"] != self.address["notebook"]:
            return
        if request.get("cancel"):
            self.cancelled.append(id)
            self._replies.pop(id, None)
        elif "operation" not in request:
            self._send(id=id, **self._replies.get(id, {"working": False}))
        elif request["page"] == self.address["page"] and id not in self._replies:
            self.requests.append((request["operation"], request["arguments"]))
            self._reply(id, self._run(*self.requests[-1]))

    def _run(self, operation, arguments):
        try:
            result = self.operations[operation](**arguments)
        except Exception as error:
            return {"error": str(error)}
        return {"working": True} if result is self.PENDING else {"result": result}

    def _reply(self, id, reply):
        self._replies[id] = reply
        self._send(id=id, **reply)

    def _send(self, **data):
        content = {"target_name": TARGET, "data": {"address": self.address, **data}}
        self._client.control_channel.send(self._client.session.msg("comm_info_request", content))


class ScriptedNotebook(ScriptedPage):
    """A page that has `cells`, which map an id to a cell in the notebook file's format."""

    def __init__(self, kernel, **operations):
        super().__init__(outline=self._outline, cells=self._contents, **operations)
        self.kernel, self.cells = kernel, {}

    def add(self, id, source, *outputs):
        self.cells[id] = {"id": id, "cell_type": "code", "source": source, "outputs": outputs}

    def arrange(self, ids):
        """Puts these cells in this order, and deletes the others."""
        self.cells = {id: self.cells[id] for id in ids}

    def run(self, id):
        return self.kernel.do(self.cells[id]["source"], cell=id, page=self)

    def _outline(self):
        return [_outline(id, cell["source"]) for id, cell in self.cells.items()]

    def _contents(self, ids, **limits):
        return [self.cells[id] for id in ids]


def _outline(id, source):
    if "dsh: private" in source:
        return {"id": id, "type": "code", "is_private": True}
    start = source if source.startswith("%%dsh") else "".join(source.partition("\n")[:2])
    return {"id": id, "type": "code", "start": start, "version": str(hash(source))}
