"""Turns that an outside agent takes, over the Agent Client Protocol."""

NO_REPLAY = "An outside engine's turns cannot be recorded or replayed: it runs tools of its own."
OUR_ENGINE = "To return to our own engine, run: %dsh engine builtin"
