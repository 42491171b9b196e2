"""Works with other agents, by serving the loadout to them or by letting one take the turns."""
