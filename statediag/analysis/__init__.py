"""Exact answers about a state graph: aliasing, returns and policies."""
