"""Serialization of scenes and graphs to file formats."""
