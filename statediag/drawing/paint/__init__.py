"""Painting: from a view and its layout to shapes."""
