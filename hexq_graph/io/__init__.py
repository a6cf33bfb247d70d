"""Readers that convert a file or an object to an MDP, and the writer of transition tables."""
