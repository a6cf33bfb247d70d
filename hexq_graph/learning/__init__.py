"""Agents that learn from experience."""
