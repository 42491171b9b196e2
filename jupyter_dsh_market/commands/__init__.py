"""The commands of `%dsh` and `jupyter dsh`. Each calls one operation and returns a report.

To add a command, write a function under `@command(...)` in the module for its subject. A new
module also needs an entry in `parser/table.py`. Then run `python docs/generate.py`.
"""
