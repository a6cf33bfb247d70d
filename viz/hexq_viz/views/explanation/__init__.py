"""Views of explanations."""
