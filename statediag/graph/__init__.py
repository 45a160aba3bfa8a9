"""The reachable product of a task and a memory."""
