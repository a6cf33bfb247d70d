"""Labels for marked cells, abbreviated where the smallest font size does not fit a cell."""

from collections.abc import Iterable, Mapping
from string import ascii_letters

from hexq_viz.components.fitting import has_width_limit, wrap_to_width
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, make_text
from hexq_viz.scene.fonts import measure_text
from hexq_viz.theme import Theme

_MIN_LABELLED_CELL_SIZE = 9


def abbreviate_marks(names: Iterable[str], theme: Theme, cell_size: float) -> dict[str, str]:
    """Map each of `names` to itself, to a distinct letter if it is too wide, or to "" if no letter fits.

    >>> abbreviate_marks(["goal", "gold", "S"], Theme(max_width=300), 15)
    {'goal': 'g', 'gold': 'o', 'S': 'S'}
    """
    labels = {name: name for name in names}
    for name in labels if has_width_limit(theme) else ():
        if cell_size < _MIN_LABELLED_CELL_SIZE:
            labels[name] = ""
        elif len(name) > 1 and measure_text(name, theme.font, SMALL_FONT_SIZE, True).real > cell_size - 3:
            letters = filter(str.isalpha, name + ascii_letters)
            labels[name] = next((letter for letter in letters if letter not in labels.values()), "")
    return labels


def list_abbreviations(labels: Mapping[str, str], theme: Theme) -> list[Canvas]:
    """Return a legend entry for each abbreviation among the `labels` of `abbreviate_marks`."""
    texts = [f"{label}: {name}" for name, label in labels.items() if label not in (name, "")]
    return [
        make_text(theme, wrap_to_width(theme, text, SMALL_FONT_SIZE, theme.max_width), SMALL_FONT_SIZE, theme.muted)
        for text in texts
    ]
