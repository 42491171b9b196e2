"""Works out what a plugin or a project would run, which is what trust is bound to."""
