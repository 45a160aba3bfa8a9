"""Expected-update dynamics: how a value table moves when no outcome is ever drawn."""
