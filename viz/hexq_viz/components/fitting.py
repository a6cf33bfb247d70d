"""Helpers for views that lay themselves out within `Theme.max_width`."""

from collections.abc import Sequence
from copy import replace
from math import isfinite

from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, stack_horizontally, stack_vertically
from hexq_viz.scene.fonts import measure_text, wrap_text
from hexq_viz.theme import Theme


def has_width_limit(theme: Theme) -> bool:
    return isfinite(theme.max_width)


def clamp_font_size(theme: Theme, size: float) -> float:
    """Return `size`, raised to `SMALL_FONT_SIZE` if `theme` has a width limit."""
    return max(size, SMALL_FONT_SIZE) if has_width_limit(theme) else size


def wrap_to_width(theme: Theme, text: str, size: float, width: float, bold: bool = False) -> str:
    """Wrap each line of `text` that is wider than `width`, which may be infinite."""
    return "\n".join(
        line
        if measure_text(line, theme.font, size, bold).real <= width
        else wrap_text(line, theme.font, size, width, bold)
        for line in text.split("\n")
    )


def stack_to_fit(theme: Theme, parts: Sequence[Canvas], gap: complex) -> Canvas:
    """Arrange `parts` in a top-aligned row if that fits `theme.max_width`, and otherwise in a left-aligned column."""
    row_width = sum(part.box.size.real + gap.real for part in parts) - gap.real
    fits = row_width <= theme.max_width
    return replace(stack_horizontally(parts, gap.real, 0) if fits else stack_vertically(parts, gap.imag), theme=theme)
