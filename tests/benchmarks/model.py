"""The scripted model as a stopwatch. It runs in the harness, so it costs the kernel nothing."""

import time

from tests.support.model import KEY, ScriptedModel, fail

from .harness import LOAD, notebook, output
from .peers import FOUND

PROMPT = "Design a GraphQL API schema with pagination"


class Stopwatch(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.arrivals = []

    def answer(self, body, headers):
        if "anthropic-version" not in headers:
            self.arrivals.append((time.perf_counter(), body))
            return super().answer(body, headers)
        if b'"tools":[{' in body:  # Claude Code's main request, and not one for a title
            self.arrivals.append((time.perf_counter(), body))
        return fail(400, "Only the request is wanted")

    def notebook(self, home, *cells):
        return notebook(home, LOAD, *cells, **self.environment)

    def first_request(self, action, *holding):
        """Milliseconds until the request that `action` causes, and its kilobytes."""
        self.arrivals.clear()
        started = time.perf_counter()
        action()
        arrival, body = self.arrivals[0]
        for text in (PROMPT, *holding):
            assert text.encode() in body, f"the request lacks {text!r}"
        return (arrival - started) * 1000, len(body) / 1000

    def turn(self, kernel, *holding):
        self.script("Done.")
        return self.first_request(lambda: kernel.run(f"%%dsh\n{PROMPT}"), *holding)

    def claude(self, home, *holding):
        """A new process, as far as its first request."""
        endpoint = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_AUTH_TOKEN": KEY}
        command = FOUND["Claude Code"], "--print", PROMPT
        return self.first_request(lambda: output(home, *command, check=False, **endpoint), *holding)
