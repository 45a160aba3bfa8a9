"""Where things go: Graphviz orders the cards in rows, then springs space them and lines join them."""
