"""Where things go: Graphviz orders the cards in rows, springs space them and lines join them."""
