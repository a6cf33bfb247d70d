"""The objects that `draw` returns."""
