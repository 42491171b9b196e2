"""Runs a turn: the loop of model replies, approvals and tool calls.

- `turn` runs a turn from start to end, and `rows` runs many of them for `ask_many`.
- `opening` builds the first message, and `loop` repeats `replies` and `tool_calls`.
- `call_checks` and `review` decide whether a call may run.
- `state`, `run_context` and `agent_run` hold what a session, a turn and an agent work on.
- `compaction`, `handoff` and `typed_output` ask the model for a summary or for a typed value.
- `fenced` lets a small model call Python by writing a code block.
"""
