"""Font lookup, text measurement and line wrapping."""

import os
import re
import textwrap
import unicodedata
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont
lazy from matplotlib import font_manager

from hexq_graph.utils.exceptions import ModelError
from hexq_viz.theme import FONTS, Font

LINE_HEIGHT = 1.2
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def escape_control_characters(text: str) -> str:
    """Replace the characters that XML forbids with backslash escapes."""
    if text.isprintable():
        return text
    return _CONTROL_CHARACTER_PATTERN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def find_font(font: str | os.PathLike[str]) -> Font:
    """Return the built-in font or the installed family with the name `font`, or the font in the file `font`."""
    name = str(font)
    if name.lower() in FONTS:
        return FONTS[name.lower()]
    try:
        if Path(name).is_file():
            regular = bold = str(Path(name).absolute())
        else:
            regular, bold = (
                str(
                    font_manager.findfont(
                        font_manager.FontProperties(family=[name], weight=weight), fallback_to_default=False
                    )
                )
                for weight in ("normal", "bold")
            )
        family = _load_font(regular).getname()[0]
    except (OSError, ValueError) as error:
        raise ModelError(
            f"font must be one of {', '.join(map(repr, FONTS))}, an installed font family, "
            f"or the path of a TrueType or OpenType file, not {name!r}"
        ) from error
    return Font((family or name, "sans-serif"), regular, bold)


@cache
def get_font_directory() -> Path:
    """Return matplotlib's font directory, without importing matplotlib."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"


@lru_cache(maxsize=8192)
def measure_text(text: str, font: Font, size: float, bold: bool = False) -> complex:
    """Return the size of multi-line `text` in points, as width + height * 1j."""
    lines, filename = escape_control_characters(text).split("\n"), font.bold if bold else font.regular
    width = max(sum(get_advance_width(filename, character) for character in line) for line in lines)
    return complex(width, LINE_HEIGHT * len(lines)) * size


@lru_cache(maxsize=1024)
def wrap_text(text: str, font: Font, size: float, width: float, bold: bool = False) -> str:
    """Insert line breaks so that no line of `text` is wider than `width` points."""
    if "\n" in text:
        return "\n".join(wrap_text(line, font, size, width, bold) for line in text.split("\n"))
    line_length = len(text)
    while (
        line_length > 8
        and (text_width := measure_text(_wrap_to_length(text, line_length), font, size, bold).real) > width
    ):
        line_length = min(line_length - 1 - line_length // 100, int(line_length * width / text_width) + 2)
    return _wrap_to_length(text, line_length)


def _wrap_to_length(text: str, line_length: int) -> str:
    return textwrap.fill(text, max(line_length, 8), break_on_hyphens=False)


@cache
def get_advance_width(filename: str, character: str) -> float:
    """Return the width of `character` in the font file `filename`, per font size."""
    if unicodedata.east_asian_width(character) in "WF":  # full-width glyphs come from a fallback font
        return 1.1
    return _load_font(filename).getlength(character) / 1000


@cache
def _load_font(filename: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(get_font_directory() / filename, 1000, layout_engine=ImageFont.Layout.BASIC)
