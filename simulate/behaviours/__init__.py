"""Sorting agents by what they learnt."""
