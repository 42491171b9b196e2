"""Chooses a model, sends it requests and explains its errors.

Other packages import only `choice`, `request` and `connections`. The rest import pydantic-ai or an
HTTP client, which is slow. Each kind of fault in an endpoint is fixed in one module:

- `routes`: which API and which settings a model needs.
- `convert`: the order, ids and signatures of the messages that are sent.
- `tool_schemas` and `images`: schemas and images that a provider would refuse.
- `transport`: a response that is not an event stream.
- `chunks`: irregular chunks in a Chat Completions stream.
- `markup`: tool calls and reasoning that arrive as the text of the answer.
- `workarounds`: what to change after a request is refused.
- `errors`: what an error means, and whether to try again.
"""
