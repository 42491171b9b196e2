"""The internal names that tests use, so that only this folder knows where each one is defined."""
