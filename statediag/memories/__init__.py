"""Memories, and restrictions on the actions that a percept allows."""
