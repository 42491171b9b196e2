"""Files, child processes, secrets and the log: what every layer needs of the machine."""
