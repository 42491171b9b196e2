"""The built-in tools. To add one, write its module here and list it in `builtin.py`."""
