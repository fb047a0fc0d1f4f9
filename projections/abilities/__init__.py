"""Views of abilities, cards and connectors."""
