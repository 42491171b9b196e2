"""The agent: it takes a prompt, calls a model and runs tools until there is an answer.

Each part imports only those below it:

- `session` puts the parts together, and has the methods that users call.
- `runtime` runs a turn, and `replay` records it. They meet only in `types.recorder`.
- `extensions` has skills, MCP, subagents, language servers and Python plugins.
- `context` chooses what the model is told besides the prompt, and `hooks` runs plugins' hooks.
- `tools` has the built-in tools and `@tool`.
- `models` talks to providers, and `permissions` decides which calls may run.
- `conversation` holds the turns, and `main_thread` carries calls to the user's thread.
- `types` has the records and protocols that all of them share.
"""
