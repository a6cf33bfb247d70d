"""Convert diagrams to SVG fragments that follow the page's light or dark colour scheme."""

from collections.abc import Callable, Sequence
from colorsys import rgb_to_yiq, yiq_to_rgb
from copy import replace
from functools import cache

from hexq_viz.backends.svg import to_svg_fragment
from hexq_viz.explorer.schema import PictureData
from hexq_viz.figure.picture import Diagram, Picture
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.scene.canvas import SMALL_FONT_SIZE
from hexq_viz.theme import Theme

type DrawFunction = Callable[[Theme], Picture]

THEME = replace(Theme(), titles=False)
PROJECTOR_THEME = replace(THEME, max_width=520)
"""At this width, the smallest text has 12 pixels on the stage of a window that is 1024 pixels wide."""
PHONE_THEME = replace(THEME, max_width=275, legends=False)
"""The same for a window of 375 pixels, or for half of that stage."""
_MAX_VARIANT_STATES, _MAX_VARIANT_WIDTH = 150, 1_500
"""Beyond these, the search for a narrow layout is slow and nearly always fails."""


def get_picture_data(picture: Picture) -> PictureData:
    """Return a diagram's shapes in the coordinates of its canvas, so that related pictures are aligned.

    Each colour becomes a CSS variable that the fragment's root defines.
    """
    assert isinstance(picture, Diagram)
    variables: dict[str, str] = {}

    def register_colour(colour: str) -> str:
        variables[name := f"--c{colour[1:]}"] = format_css_colour(colour)
        return f"var({name})"

    content, box = to_svg_fragment(picture.canvas, picture.page_box, register_colour), picture.page_box
    style = ";".join(f"{name}:{value}" for name, value in variables.items())
    return {
        "title": picture.title,
        "box": (round(box.left, 2), round(box.top, 2), round(box.size.real, 2), round(box.size.imag, 2)),
        "minFontSize": min(picture.min_font_size, SMALL_FONT_SIZE),
        "markup": f'<g style="{style}">\n{content}\n</g>\n',
    }


def draw_with_variants(draw_view: DrawFunction, themes: Sequence[Theme] = (PROJECTOR_THEME,)) -> PictureData:
    """Draw a view without a width limit, and again with each of `themes` whose `max_width` it exceeds.

    A variant is kept only if it shows every state. The page selects the one that suits its window.
    """
    picture = draw_view(THEME)
    data, state_count = get_picture_data(picture), _count_states(picture)
    if state_count > _MAX_VARIANT_STATES or state_count * picture.size[0] > _MAX_VARIANT_STATES * _MAX_VARIANT_WIDTH:
        return data
    for theme in themes:
        if _compute_relative_width(picture) <= theme.max_width + 2 * theme.margin:
            continue
        try:
            variant = draw_view(theme)
        except LayoutLimitError:
            break
        is_narrower = _compute_relative_width(variant) < _compute_relative_width(picture)
        if is_narrower and _count_states(variant) == state_count:
            data.setdefault("variants", []).append(get_picture_data(picture := variant))
    return data


def _compute_relative_width(picture: Picture) -> float:
    """Return the width of `picture` when it is enlarged until no text is smaller than `SMALL_FONT_SIZE`."""
    return picture.size[0] * max(1, SMALL_FONT_SIZE / picture.min_font_size)


def _count_states(picture: Picture) -> int:
    assert isinstance(picture, Diagram)
    return sum(shape.tag.classes.startswith("state") for shape in picture.canvas.shapes)


@cache
def format_css_colour(colour: str) -> str:
    """Return a CSS value that is `colour` in the light scheme, and has inverted luma in the dark scheme.

    Bright, saturated colours get extra luma, because yellow would otherwise become nearly black.

    >>> format_css_colour("#ffffff"), format_css_colour("#000000")
    ('light-dark(#ffffff,#171c23)', 'light-dark(#000000,#fbffff)')
    """
    luma, i, q = rgb_to_yiq(*(channel / 255 for channel in bytes.fromhex(colour[1:])))
    dark_luma = 1.0 - 0.893 * luma + 1.1 * abs(complex(i, q)) * luma**4
    dark_rgb = yiq_to_rgb(dark_luma, 0.85 * i - 0.02, 0.85 * q + 0.004)
    return f"light-dark({colour},#{bytes(round(255 * channel) for channel in dark_rgb).hex()})"
