"""The records and protocols that the rest of the agent is written against."""
