"""Searches over representations of an MDP, scored by the storage of the resulting hierarchy."""
