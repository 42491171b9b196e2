"""A scripted model: chat completions on loopback, as strict about requests as the real APIs."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

KEY = "scripted-key-0123456789"
_used_ports = set()


@dataclass
class Scripted:
    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)
    status: int = 200
    headers: dict = field(default_factory=dict)
    ending: str = "finish"
    prompt_tokens: int | None = None
    chunks: list | None = None
    body: str | bytes | None = None


def say(text, *calls, reasoning="", prompt_tokens=None):
    """An answer, with any `call`s after it."""
    made = [each for one in calls for each in one.calls]
    return Scripted(text, reasoning, made, prompt_tokens=prompt_tokens)


def call(tool, /, **arguments):
    return Scripted(calls=[(tool, json.dumps(arguments))])


def fail(status, message, retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Scripted(message, status=status, headers=headers)


def cut(text):
    """A stream that ends with no finish reason."""
    return Scripted(text, ending="cut")


def stall(text=""):
    """A stream that goes silent until the model is shut down."""
    return Scripted(text, ending="stall")


def stream(*chunks):
    """Exactly these chunks, each a `choice` or the chunk's own fields."""
    return Scripted(chunks=list(chunks))


def raw(body, status=200, kind="text/event-stream"):
    """Exactly this body. One that is not text is sent as JSON."""
    if not isinstance(body, str):
        body, kind = json.dumps(body), "application/json"
    return Scripted(status=status, headers={"Content-Type": kind}, body=body)


def choice(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class ModelServer(ThreadingHTTPServer):
    """A server on a loopback port that no earlier model of this process had.

    The package remembers what it learns of the model at a URL, such as the size of its context.
    A port that was used again would pass that from one test to another.
    """

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        while self.server_port in _used_ports:
            self.server_close()
            super().__init__(("127.0.0.1", 0), handler)
        _used_ports.add(self.server_port)


class ScriptedModel:
    def __init__(self, tls=None):
        self.requests = []
        self.headers = []
        self.sizes = []
        self.paths = []
        self.refuses = lambda request: None
        """Gives the error for a request that this server would refuse, as text or a `Scripted`."""
        self.loaded = []
        """The models that it lists as Ollama would."""
        self.pages = {}
        """What it answers to other GET requests, by path."""
        self.closing = threading.Event()
        self._replies = deque()
        self._reasoning = {}
        self._ids = count(1)
        self._lock = threading.Lock()
        self._server = ModelServer(_Handler)
        self._server.model = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"
        self.environment = {"DSH_BASE_URL": self.url, "DSH_MODEL": "scripted", "DSH_API_KEY": KEY}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        """Queue replies: text, a `Scripted`, a list of calls, or a function of the request."""
        self._replies.extend(replies)

    def forget(self):
        """Drop the requests and the unused replies, so that another test can use this model."""
        for each in (self.requests, self.headers, self.sizes, self.paths, self._replies):
            each.clear()

    def sent(self, index=-1):
        return "\n".join(map(text_of, self.requests[index]["messages"]))

    def results(self, index=-1):
        return [text_of(m) for m in self.requests[index]["messages"] if m["role"] == "tool"]

    def tools(self, index=-1):
        return [tool["function"]["name"] for tool in self.requests[index].get("tools", [])]

    def answer(self, body, headers):
        request = json.loads(body)
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
            self.sizes.append(len(body))
            if headers.get("Authorization") != f"Bearer {KEY}":
                return fail(401, "Authentication failed: the API key is invalid")
            if refusal := self.refuses(request):
                return fail(400, refusal) if isinstance(refusal, str) else refusal
            if fault := next(self._faults(request), None):
                return fail(400, fault)
            reply = self._replies.popleft() if self._replies else fail(400, "The script has ended")
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, list):
            return say("", *reply)
        return say(reply) if isinstance(reply, str) else reply

    def deltas(self, reply):
        yield {"role": "assistant", "content": None, "reasoning_content": ""}
        for key, text in [("reasoning_content", reply.reasoning), ("content", reply.text)]:
            yield from ({key: text[start : start + 24]} for start in range(0, len(text), 24))
        for index, (name, arguments) in enumerate(reply.calls):
            identity = f"call_{next(self._ids)}"
            self._reasoning[identity] = reply.reasoning
            head = {"name": name, "arguments": arguments[:5]}
            yield {
                "tool_calls": [
                    {"index": index, "id": identity, "type": "function", "function": head}
                ]
            }
            yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[5:]}}]}

    def _faults(self, request):
        names = [tool["function"]["name"] for tool in request.get("tools", [])]
        if len(names) > 128 or len(set(names)) != len(names):
            yield "tools: at most 128, and each name once"
        yield from (f"Invalid tool name {n}" for n in names if not re.fullmatch(r"[\w-]{1,64}", n))
        waiting = []
        for message in request["messages"]:
            if message["role"] == "tool":
                if message["tool_call_id"] not in waiting or not message["content"]:
                    yield "A tool message must answer a preceding call, and have content"
                waiting.remove(message["tool_call_id"])
                continue
            if waiting:
                break
            waiting = [each["id"] for each in message.get("tool_calls") or []]
            if not waiting and not message.get("content"):
                yield f"A {message['role']} message must have content"
            if waiting and message.get("content") is None and "deepseek" in request["model"]:
                yield "content must be a string"
            thought = self._reasoning.get(waiting[0]) if waiting else ""
            if thought and thought != (
                message.get("reasoning_content") or message.get("reasoning")
            ):
                yield "The reasoning_content in the thinking mode must be passed back to the API"
        if waiting:
            yield f"These calls have no tool message: {waiting}"


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        pages = {"/api/ps": {"models": self.server.model.loaded}, **self.server.model.pages}
        self.send_response(200 if self.path in pages else 404)
        self.end_headers()
        self.wfile.write(json.dumps(pages.get(self.path, {})).encode())

    def do_POST(self):
        model = self.server.model
        body = self.rfile.read(int(self.headers["Content-Length"]))
        model.paths.append(self.path)
        reply = model.answer(body, self.headers)
        streaming = reply.status == 200
        self.send_response(reply.status)
        kind = "text/event-stream" if streaming else "application/json"
        for name, value in ({"Content-Type": kind} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if reply.body is not None:
            self.wfile.write(reply.body if isinstance(reply.body, bytes) else reply.body.encode())
            return
        if not streaming:
            self.wfile.write(json.dumps({"error": {"message": reply.text}}).encode())
            return
        self.name = json.loads(body)["model"]
        if reply.chunks is not None:
            for chunk in reply.chunks:
                self._chunk(**chunk)
            return
        for delta in model.deltas(reply):
            self._chunk([{"index": 0, "delta": delta, "finish_reason": None}])
        if reply.ending == "stall":
            model.closing.wait()
        if reply.ending == "finish":
            self._finish(reply, reply.prompt_tokens or len(body) // 4)

    def _finish(self, reply, prompt_tokens):
        reason = "tool_calls" if reply.calls else "stop"
        self._chunk([{"index": 0, "delta": {}, "finish_reason": reason}])
        output = 1 + len(f"{reply.text}{reply.reasoning}{reply.calls}") // 4
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": output,
            "total_tokens": prompt_tokens + output,
            "prompt_tokens_details": {"cached_tokens": prompt_tokens // 2},
        }
        self._chunk([], usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def _chunk(self, choices, **extra):
        head = {"id": "scripted", "object": "chat.completion.chunk", "created": 1_800_000_000}
        chunk = {**head, "model": self.name, "choices": choices, **extra}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *_):
        pass
