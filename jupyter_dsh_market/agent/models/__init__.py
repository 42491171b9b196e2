"""Chooses a model, sends it requests and explains its errors.

`client` and the modules that it uses import pydantic-ai, which is slow, so `connections` loads them
on first use. `client` tries again where that helps, and `attempt` is one try.

Every provider takes the same path, and each kind of fault is fixed in one module on it:

- `routes`: which API and which settings a model needs.
- `convert`: the order, ids and signatures of the messages that are sent.
- `tool_schemas` and `images`: schemas and images that a provider would refuse.
- `relays`: libraries that would bypass our HTTP client, with its proxies and certificates.
- `streams.transport`: a response that is not an event stream.
- `streams.chunks`: irregular chunks in a Chat Completions stream.
- `streams.markup`: tool calls and reasoning that arrive as the text of the answer.
- `context_limit`: a request that the server cuts without an error.
- `workarounds`: what to change after a request is refused.
- `errors`: what an error means, and whether to try again.
"""
