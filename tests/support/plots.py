"""Reads data back from matplotlib axes."""

from itertools import groupby


def list_bar_lengths(axes):
    """Return the rounded length of each horizontal bar, with one list per row."""
    return [[round(bar.get_width()) for bar in row] for _, row in groupby(axes.patches, lambda bar: bar.get_y())]
