"""Explanations with witnesses, one module for each question."""
