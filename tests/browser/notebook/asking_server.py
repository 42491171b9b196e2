"""An MCP server whose tool asks the user to fill in a form, and gives back what it was sent."""

import json
import sys

FIELDS = {
    "target": {"type": "string", "enum": ["staging", "production"], "default": "production"},
    "drop": {"type": "array", "items": {"enum": ["logs", "users"]}, "default": ["logs", "users"]},
    "mail": {"type": "string", "format": "email", "minLength": 6},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "asking", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for message in map(json.loads, sys.stdin):
    method = message.get("method")
    if method in RESULTS:
        send(id=message["id"], result=RESULTS[method])
    elif method == "tools/call":
        schema = {"type": "object", "properties": FIELDS, "required": ["mail"]}
        params = {"message": "Options", "requestedSchema": schema}
        send(id="form", method="elicitation/create", params=params)
        text = json.dumps(json.loads(sys.stdin.readline())["result"]["content"])
        send(id=message["id"], result={"content": [{"type": "text", "text": text}]})
    elif method and "id" in message:
        send(id=message["id"], error={"code": -32601, "message": "Method not found"})
