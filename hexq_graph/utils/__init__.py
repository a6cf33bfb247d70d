"""Utilities with no knowledge of MDPs."""
