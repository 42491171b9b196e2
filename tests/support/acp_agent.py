"""An agent with no model, on the protocol's own library. A prompt's last line is its script."""

import asyncio
import json
import os
import sys
from itertools import count

import acp
from acp import schema
from mcp import Client, StdioServerParameters

OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


class Puppet:
    def __init__(self):
        self.ids = count()

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, mcp_servers, **_):
        if "--logged-out" in sys.argv:
            raise acp.RequestError.auth_required()
        [self.server] = mcp_servers
        self.session, self.heard = f"session-{next(self.ids)}", []
        return schema.NewSessionResponse(session_id=self.session)

    async def prompt(self, prompt, **_):
        self.cancelled = asyncio.Event()
        self.heard.append("".join(block.text for block in prompt))
        for action, *arguments in json.loads(self.heard[-1].splitlines()[-1]):
            if reason := await getattr(self, f"do_{action}")(*arguments):
                return schema.PromptResponse(stop_reason=reason)
        return schema.PromptResponse(stop_reason="end_turn")

    async def cancel(self, **_):
        self.cancelled.set()

    async def do_say(self, text):
        content = {"type": "text", "text": text}
        await self.do_update({"sessionUpdate": "agent_message_chunk", "content": content})

    async def do_update(self, update):
        note = schema.SessionNotification.model_validate({"sessionId": "", "update": update})
        await self.client.session_update(self.session, note.update)

    async def do_report(self):
        about = {"pid": os.getpid(), "session": self.session, "heard": self.heard}
        await self.do_say(json.dumps(about | {"env": dict(os.environ), "args": self.server.args}))

    async def do_ask(self, fields):
        identity = {"toolCallId": f"call-{next(self.ids)}"}
        await self.do_update({"sessionUpdate": "tool_call", **identity, **fields})
        request = schema.ToolCallUpdate.model_validate(identity)
        answer = await self.client.request_permission(self.session, request, OPTIONS)
        chosen = getattr(answer.outcome, "option_id", "cancelled")
        ending = {"status": "completed" if chosen == "allow_once" else "failed"}
        await self.do_update({"sessionUpdate": "tool_call_update", **identity, **ending})
        await self.do_say(chosen)

    async def do_call(self, name, arguments):
        command = StdioServerParameters(command=self.server.command, args=self.server.args)
        async with Client(command) as kernel:
            result = await kernel.call_tool(name, arguments)
        await self.do_say(result.content[0].text)

    async def do_wait(self, heeds_cancel):
        await self.do_say("waiting\n")
        await (self.cancelled if heeds_cancel else asyncio.Event()).wait()
        return "cancelled"

    async def do_stop(self, reason):
        return reason

    async def do_crash(self):
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(3)


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Puppet()))
