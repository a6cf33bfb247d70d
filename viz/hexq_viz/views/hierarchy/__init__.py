"""Views of a whole hierarchy."""
