"""The commands that measure whether a skill helps, and the reports that they show."""
