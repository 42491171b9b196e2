"""Works with other agents: serves the loadout to them, or lets one take the turns."""
