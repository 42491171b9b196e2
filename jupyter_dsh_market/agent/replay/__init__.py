"""Records a session's turns, and replays them while their evidence is the same.

- `records`, `encoding` and `recording` are the format, and `version1` compares its first version.
- `recorder` finds a turn's takes, `matching` follows them, and the loop calls `turn` and `call`.
- `evidence` and `kernel_state` decide whether a take is stale, and `background` what to say if not.
- `files` keeps replay from destroying work, and `remote_calls` from sending anything twice.
- `approvals` remembers "Allow once".
- `paths` and `noise` make text the same on every machine.
"""
