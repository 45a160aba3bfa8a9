"""Experiments that cross tasks, memories and learners."""
