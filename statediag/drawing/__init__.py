"""State diagrams, static and interactive."""
