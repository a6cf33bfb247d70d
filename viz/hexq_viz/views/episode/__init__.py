"""Views of an episode."""
