"""The terminal command, `jupyter dsh`."""
