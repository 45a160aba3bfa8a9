"""The interactive diagram: an offline page, and the same view in Jupyter."""
