"""The result of a layout algorithm."""

from math import inf
from typing import NamedTuple

from hexq_viz.layout.groups import NodeGeometry
from hexq_viz.scene.canvas import Canvas

MAX_BOUNDED_HEIGHT = 640
"""The preferred maximum height of a drawing if `Theme.max_width` is finite. It is about that of a page."""


class Layout(NamedTuple):
    """A drawn graph. `omitted_count` is the number of labels and self-loops for which there was no space."""

    canvas: Canvas
    geometry: NodeGeometry
    omitted_count: int

    def fits_height(self) -> bool:
        """Return whether the drawing is within `Theme.max_height` and, at a finite width, `MAX_BOUNDED_HEIGHT`."""
        theme = self.canvas.theme
        max_height = min(theme.max_height, inf if theme.max_width == inf else MAX_BOUNDED_HEIGHT)
        return max_height == inf or self.canvas.box.size.imag <= max_height

    def exceeds_max_height(self) -> bool:
        """Return whether the drawing is higher than `Theme.max_height`."""
        max_height = self.canvas.theme.max_height
        return max_height < inf and self.canvas.box.size.imag > max_height

    def fits_width(self) -> bool:
        """Return whether the drawing is at most `Theme.max_width` wide."""
        max_width = self.canvas.theme.max_width
        return max_width == inf or self.canvas.box.size.real <= max_width
