"""Views of a level and its parts."""
