"""The search for the best policy over percepts, and for bounds on it."""
