"""Records a session's turns, and replays them while their evidence is the same.

- `records` and `recording` are the format, and `version1` reads what release 0.1.0 wrote.
- `recorder` finds a turn's takes, `tape` follows them, and the loop calls `turn` and `call`.
- `evidence` and `glimpses` decide whether a take is stale, and `background` what to say if not.
- `folder` observes what calls do to files, and `files` keeps replay from destroying work.
- `ledger` is what this user's machine remembers, and `remote_calls` what must not be sent twice.
- `marks`, `placing`, `spellings` and `noise` make text the same on every machine.
"""
