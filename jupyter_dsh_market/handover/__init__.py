"""Prepares a notebook for someone else, from its file and its recordings. Nothing here runs it.

- `notebook` reads the file, and `chains` finds the takes that Run All would replay.
- `inventory` and `files` gather what those use, and `check` says what a reader would lack.
- `pack` writes a copy that carries its pins and takes, in the cell that `packed` describes.
- `freezing` writes a copy of plain cells, from the `actions` that each turn's outputs hold.
- `secrets` keeps keys and private cells out of a copy.
"""
