"""Gorski (2012), Learning to Use Memory, PhD thesis, University of Michigan."""
