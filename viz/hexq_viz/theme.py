"""The colours and fonts of all diagrams and plots."""

from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import Literal, NamedTuple

from hexq_graph.utils.validation import check_choice

type LineStyle = Literal["solid", "dashed", "dotted"]


class Font(NamedTuple):
    """A typeface. The built-in ones are distributed with matplotlib, so that no system font is required.

    Attributes
    ----------
    families
        The family name, followed by fallbacks of similar width for SVG viewers that lack it.
    regular, bold
        The paths of the font files, absolute or relative to matplotlib's font directory.
    """

    families: tuple[str, ...]
    regular: str
    bold: str


SANS = Font(("DejaVu Sans", "Verdana", "sans-serif"), "DejaVuSans.ttf", "DejaVuSans-Bold.ttf")
SERIF = Font(("DejaVu Serif", "Georgia", "serif"), "DejaVuSerif.ttf", "DejaVuSerif-Bold.ttf")
#: The built-in fonts by name.
FONTS = {
    "sans": SANS,
    "serif": SERIF,
    "times": Font(("STIXGeneral", "Times New Roman", "Times", "serif"), "STIXGeneral.ttf", "STIXGeneralBol.ttf"),
    "mono": Font(("DejaVu Sans Mono", "Menlo", "monospace"), "DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"),
}
DEFAULT_MARGIN, FIXED_WIDTH_MARGIN = 18, 2


@dataclass(frozen=True)
class Theme:
    """The font and the colours of a picture. Each colour has the form ``#rrggbb``.

    The default hues are Okabe and Ito's colour-blind-safe palette.

    Examples
    --------
    >>> from dataclasses import replace
    >>> replace(THEMES["default"], levels=("#aa3377",)).get_level_colour(2)
    '#aa3377'
    """

    font: Font = SANS
    """The typeface of all text."""
    background: str = "#ffffff"
    """The background colour."""
    foreground: str = "#1c2733"
    """The colour of text and walls."""
    muted: str = "#5d6b7a"
    """The colour of transition arrows and notes."""
    faint: str = "#d5dbe1"
    """The colour of grid lines and table rules."""
    exit: str = "#c94f00"
    """The colour of exits and cuts."""
    levels: tuple[str, ...] = ("#0072b2", "#008763", "#a8508a", "#a87400")
    """The colours of levels 1, 2, ..., repeated cyclically."""
    regions: tuple[str, ...] = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#c9bd1a", "#0072b2")
    """The colours of regions, repeated cyclically."""
    marks: tuple[str, ...] = ("#ee8866", "#44bb99", "#f0e442", "#77b5e8", "#dda0c8", "#bbcc33")
    """The colours of marked cells, repeated cyclically."""
    ramp: tuple[str, ...] = ("#fcfbdc", "#bfe5b8", "#5bbcc1", "#2272b0", "#1d3a85")
    """The colour map for values, from lowest to highest."""
    level_styles: tuple[LineStyle, ...] = ("solid",)
    """The line styles that distinguish levels when colour does not."""
    titles: bool = True
    """Whether pictures have titles."""
    legends: bool = True
    """Whether pictures have legends."""
    max_width: float = inf
    """The width, in scene units, that the body of a view may use. `draw` derives it from `width` and `font_size`.

    A view that cannot fit returns its narrowest layout. No view may use a font size below `SMALL_FONT_SIZE`.
    """
    max_height: float = inf
    """The height, in scene units, that a slide offers. Views that can be made lower use it as a hint."""
    scale: float = 1.0
    """The size of a scene unit in the output, in points. `draw` derives it from `font_size`."""
    transparent: bool = False
    """Whether the page is left unfilled. Shapes that hide lines are still filled with `background`."""

    def __post_init__(self) -> None:
        """Convert lists of colours and line styles to tuples, because layouts are cached by theme."""
        vars(self).update({name: tuple(value) for name, value in vars(self).items() if isinstance(value, list)})

    @property
    def margin(self) -> float:
        """The margin of the page, in scene units. It is narrow if the width is fixed."""
        return DEFAULT_MARGIN if self.max_width == inf else FIXED_WIDTH_MARGIN

    def get_level_colour(self, number: int) -> str:
        """Return the colour of level `number`. Level 0 denotes the primitive actions."""
        return self.levels[(number - 1) % len(self.levels)] if number else self.muted

    def get_region_colour(self, index: int) -> str:
        """Return the colour of the region with this `index`."""
        return self.regions[index % len(self.regions)]

    def get_mark_colour(self, index: int) -> str:
        """Return the colour of the cell mark with this `index`."""
        return self.marks[index % len(self.marks)]

    def blend_with_background(self, colour: str, strength: float = 0.14) -> str:
        """Return `colour` composited on the background with opacity `strength`."""
        return mix_colours(self.background, colour, strength)

    def get_value_colour(self, fraction: float) -> str:
        """Return the colour of a value at `fraction` of the range: 0 is the lowest, 1 the highest."""
        position = fraction * (len(self.ramp) - 1)
        lower_index = min(int(position), len(self.ramp) - 2)
        return mix_colours(self.ramp[lower_index], self.ramp[lower_index + 1], position - lower_index)

    def get_text_colour(self, fill: str) -> str:
        """Return the foreground or the background colour, whichever has more contrast with `fill`."""
        foreground, background, luma = map(_compute_luma, (self.foreground, self.background, fill))
        return self.foreground if abs(foreground - luma) >= abs(background - luma) else self.background


#: The built-in themes by name: ``"default"``, and the black-and-white ``"thesis"``.
THEMES = {
    "default": Theme(),
    "thesis": Theme(
        font=SERIF,
        foreground="#000000",
        muted="#444444",
        faint="#cccccc",
        exit="#000000",
        levels=("#000000", "#606060", "#383838"),
        level_styles=("solid", "dashed", "dotted"),
        regions=("#777777",),
        marks=("#cfcfcf",),
        ramp=("#ffffff", "#b4b4b4", "#3c3c3c"),
    ),
}


def get_theme(theme: str | Theme) -> Theme:
    """Return the built-in theme with the name `theme`, or `theme` itself if it is a `Theme`."""
    if isinstance(theme, Theme):
        return theme
    check_choice("theme", theme, THEMES)
    return THEMES[theme]


@lru_cache(maxsize=1024)
def mix_colours(first: str, second: str, fraction: float) -> str:
    """Interpolate linearly between two colours.

    >>> mix_colours("#000000", "#ff8000", 0.5)
    '#804000'
    """
    channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]))
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in channels).hex()


def split_opacity(colour: str) -> tuple[str, float]:
    """Return a colour of the form ``#rrggbb`` or ``#rrggbbaa`` as ``#rrggbb`` and its opacity.

    >>> split_opacity("#ff800033")
    ('#ff8000', 0.2)
    """
    return (colour[:7], round(int(colour[7:], 16) / 255, 3)) if colour[0] == "#" and len(colour) == 9 else (colour, 1)


@lru_cache(maxsize=1024)
def _compute_luma(colour: str) -> float:
    red, green, blue = bytes.fromhex(colour[1:])
    return 0.299 * red + 0.587 * green + 0.114 * blue
