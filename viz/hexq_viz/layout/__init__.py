"""Graph layout."""
