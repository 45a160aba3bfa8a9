"""Writing a diagram as SVG, PNG, PDF or DOT."""
