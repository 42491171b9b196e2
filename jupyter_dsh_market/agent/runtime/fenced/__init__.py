"""Lets a model call Python by writing a fenced block, in place of a tool call.

Small models write far better code in a block than in a JSON string, and some servers have no tool
calls. Only the request and the reply are translated. The conversation holds an ordinary call of
`Python`, so hooks, the gate and the recording treat both ways alike.
"""
