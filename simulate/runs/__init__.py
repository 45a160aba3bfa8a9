"""Running agents, and what a run holds."""
