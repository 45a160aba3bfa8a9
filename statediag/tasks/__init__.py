"""Tasks: their compiled form, the ways to state one, and the built-in ones."""
