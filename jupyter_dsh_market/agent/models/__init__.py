"""Chooses a model, sends it requests and explains its errors.

`client` and the modules that it uses import pydantic-ai, which is slow, so `connections` loads them
on first use. Each kind of fault in an endpoint is fixed in one module:

- `routes`: which API and which settings a model needs.
- `convert`: the order, ids and signatures of the messages that are sent.
- `tool_schemas` and `images`: schemas and images that a provider would refuse.
- `transport`: a response that is not an event stream.
- `streams.chunks`: irregular chunks in a Chat Completions stream.
- `streams.markup`: tool calls and reasoning that arrive as the text of the answer.
- `workarounds`: what to change after a request is refused.
- `errors`: what an error means, and whether to try again.
"""
