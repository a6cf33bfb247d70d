"""Views of learning runs and trials."""
