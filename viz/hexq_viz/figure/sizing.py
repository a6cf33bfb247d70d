"""Lays out a view for a given page width and font size."""

import re
from bisect import bisect_left
from collections.abc import Callable
from copy import replace
from math import ceil, inf
from numbers import Real

from hexq_graph.utils.exceptions import ModelError
from hexq_viz.figure.picture import Picture
from hexq_viz.scene.canvas import SMALL_FONT_SIZE
from hexq_viz.theme import FIXED_WIDTH_MARGIN, Theme

POINTS_PER_UNIT = {"in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pt": 1}
DEFAULT_FONT_SIZES = (9, 8, 7)
"""The font sizes to try, in this order, if only the width is given."""
MAX_WIDTH_POINTS, MAX_FONT_SIZE = 14_400, 200
_LENGTH_PATTERN = re.compile(r"\s*(\d+[.,]?\d*|[.,]\d+)\s*(in|cm|mm|pt)\s*", re.IGNORECASE)
_TOLERANCE = 1e-3


class WidthError(ModelError):
    """A view does not fit the requested width."""


def parse_length(name: str, length: object, maximum: float) -> tuple[float, str]:
    """Return the parameter `name` in points, and its unit.

    >>> parse_length("width", "2.5 in", 1000)
    (180.0, 'in')
    """
    if not (isinstance(length, str) and (match := _LENGTH_PATTERN.fullmatch(length))):
        example = "'3.3in' or '84mm'" if name == "width" else "8 or '8pt'"
        raise ModelError(f"{name} must be a length in in, cm, mm or pt, such as {example}, not {length!r}")
    unit = match[2].lower()
    points = float(match[1].replace(",", ".")) * POINTS_PER_UNIT[unit]
    if not 1 <= points <= maximum:
        raise ModelError(f"{name} must be between 1pt and {maximum}pt, not {length!r}")
    return points, unit


def fit_picture(
    draw_view: Callable[[Theme], Picture], theme: Theme, width: str | None, font_size: float | str | None
) -> Picture:
    """Return the picture of `draw_view` that is exactly `width` wide and has no text smaller than `font_size`."""
    if width is None and font_size is None:
        return draw_view(theme)
    page_width, unit = (inf, "") if width is None else parse_length("width", width, MAX_WIDTH_POINTS)
    if isinstance(font_size, Real) or (isinstance(font_size, str) and font_size[-1:].isdigit()):
        font_size = f"{font_size}pt"
    font_sizes = DEFAULT_FONT_SIZES if font_size is None else parse_length("font_size", font_size, MAX_FONT_SIZE)[:1]
    for size in font_sizes:
        picture = _lay_out(draw_view, theme, page_width, size)
        if picture.size[0] <= page_width + _TOLERANCE:
            return picture
    step = {"in": 0.01, "cm": 0.1}.get(unit, 1)
    step_points = step * POINTS_PER_UNIT[unit]

    def fits_width(step_count: int) -> bool:
        candidate = step_count * step_points
        return _lay_out(draw_view, theme, candidate, size).size[0] <= candidate + _TOLERANCE

    # The layout depends on the width, so search for the smallest. It is usually the width of the failed layout.
    low, high = int(page_width / step_points), ceil(picture.size[0] / step_points)
    while not fits_width(high):
        low, high = high, ceil(1.2 * high)
    if fits_width(high - 1):
        high = bisect_left(range(high), True, low + 1, high - 1, key=fits_width)
    raise WidthError(
        f"{picture.title!r} does not fit width={width!r} at font_size={size:g}; "
        f"the smallest width that fits is {high * step:g}{unit}"
    )


def _lay_out(draw_view: Callable[[Theme], Picture], theme: Theme, page_width: float, font_size: float) -> Picture:
    """Draw the view at the scale at which its smallest text has at least `font_size`."""
    scale = font_size / SMALL_FONT_SIZE
    while True:
        max_width = max(page_width / scale - 2 * FIXED_WIDTH_MARGIN, _TOLERANCE)
        picture = draw_view(replace(theme, scale=scale, max_width=max_width))
        if picture.min_font_size >= font_size - _TOLERANCE:
            return picture
        scale *= font_size / picture.min_font_size
