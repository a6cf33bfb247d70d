"""One `draw_*` function for each view."""
