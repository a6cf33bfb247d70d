"""matplotlib's PDF backend, with fast paths for curves and for text of common characters.

matplotlib subsets each font for each document, which takes about 0.1 s for a DejaVu font. Here each bundled font is
subset once per process, to the common characters, and this compact font is embedded whole. It has no kerning.
"""

# matplotlib's renderers have no type annotations.
# mypy: allow-untyped-calls

import atexit
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import font_manager
from matplotlib.backends.backend_pdf import Name, PdfFile, RendererPdf
from matplotlib.colors import to_rgba

from hexq_viz.scene.canvas import Stroke
from hexq_viz.scene.fonts import get_font_directory
from hexq_viz.scene.outlines import DASH_PATTERNS

_COMMON_CHARACTERS = "".join(map(chr, [*range(32, 127), *range(174, 256)])) + "–…⁰⁴⁵⁶⁷⁸⁹←↑→↓−∞█■γ"
_UNICODE_MAP_TEMPLATE = (
    "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Adobe-Identity-UCS def /CMapType 2 def\n"
    "1 begincodespacerange <0000> <ffff> endcodespacerange\n{}\n"
    "endcmap CMapName currentdict /CMap defineresource pop end end"
)


class _CompactFont(NamedTuple):
    """A font file and the PDF structures that describe it. The code of a character is its code point."""

    path: str
    name: str
    advance_widths: dict[str, float]
    descriptor: dict[str, Any]
    glyph_map: bytes
    unicode_map: bytes


_compact_fonts: dict[str, _CompactFont] = {}


class PdfDocument(PdfFile):
    """Embeds compact fonts without subsetting them again."""

    def embedTTF(self, filename: Any, *args: Any) -> Any:
        if (font := _compact_fonts.get(filename.path)) is None:
            return super().embedTTF(filename, *args)
        data = Path(font.path).read_bytes()
        identity = {"Type": Name("Font"), "BaseFont": Name(font.name)}
        descriptor = {"Type": Name("FontDescriptor"), "FontName": Name(font.name), **font.descriptor}
        descendant = {
            "Subtype": Name("CIDFontType2"),
            "CIDSystemInfo": {"Registry": "Adobe", "Ordering": "Identity", "Supplement": 0},
            "FontDescriptor": self._add_object(descriptor | {"FontFile2": self._add_stream(data, Length1=len(data))}),
            "CIDToGIDMap": self._add_stream(font.glyph_map),
            "W": [item for char, width in font.advance_widths.items() for item in (ord(char), [round(width)])],
        }
        composite = {
            "Subtype": Name("Type0"),
            "Encoding": Name("Identity-H"),
            "DescendantFonts": [self._add_object(identity | descendant)],
            "ToUnicode": self._add_stream(font.unicode_map),
        }
        return self._add_object(identity | composite)

    def _add_object(self: Any, content: dict[str, Any]) -> Any:
        reference = self.reserveObject()
        self.writeObject(reference, content)
        return reference

    def _add_stream(self: Any, data: bytes, **entries: int) -> Any:
        reference = self.reserveObject()
        self.outputStream(reference, data, extra=entries)
        return reference


class PdfRenderer(RendererPdf):
    """Paints one page of a `PdfDocument`."""

    def __init__(self, document: PdfDocument, size: complex) -> None:
        super().__init__(document, 300, size.imag / 72, size.real / 72)
        self._font_names: dict[str, str] = {}

    def draw_curve(self, curve: Sequence[complex], fill: str | None, stroke: Stroke | None, is_closed: bool) -> None:
        """Paint a piecewise cubic Bézier curve in page coordinates. It is faster than `draw_path`."""
        fill_rgb, fill_opacity = _format_colour(fill or "black")
        stroke_rgb, stroke_opacity = _format_colour(stroke.colour if stroke else "black")
        operators = [f"q {fill_rgb} rg {stroke_rgb} RG 0 j"]
        if min(fill_opacity, stroke_opacity) < 1:
            operators.append(f"{self.file.alphaState((stroke_opacity, fill_opacity)).pdfRepr().decode()} gs")
        if stroke:
            operators.append(f"{stroke.width:.2f} w [{' '.join(map(str, DASH_PATTERNS[stroke.style]))}] 0 d")
        start, *points = [f"{point.real:.2f} {point.imag:.2f}" for point in curve]
        operators += [f"{start} m", *map("{} {} {} c".format, points[::3], points[1::3], points[2::3])]
        operators += ["h" * is_closed, "S" if not fill else "B" if stroke else "f", "Q\n"]
        self.file.write(" ".join(operators).encode())

    def draw_text(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, ismath: Any = False, mtext: Any = None
    ) -> None:
        font, size = None if ismath else _find_compact_font(s, prop), prop.get_size_in_points()
        if font is None or angle:
            compact_properties = font and font_manager.FontProperties(fname=font.path, size=size)
            super().draw_text(gc, x, y, s, compact_properties or prop, angle, ismath, mtext)
            return
        if font.path not in self._font_names:  # drawing a space registers the font with the document
            super().draw_text(gc, x, y, " ", font_manager.FontProperties(fname=font.path, size=size), 0)
            self._font_names[font.path] = self.file.fontName(font_manager.FontPath(font.path, 0)).pdfRepr().decode()
        self.check_gc(gc, gc.get_rgb())
        name, codes = self._font_names[font.path], s.encode("utf-16be").hex()
        self.file.write(f"BT {name} {size:g} Tf {x:.2f} {y:.2f} Td <{codes}> Tj ET\n".encode())

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, float, float]:
        width, height, descent = super().get_text_width_height_descent(s, prop, ismath)
        if not ismath and (font := _find_compact_font(s, prop)):
            width = sum(map(font.advance_widths.__getitem__, s)) * prop.get_size_in_points() / 1000
        return width, height, descent


@cache
def _format_colour(colour: str) -> tuple[str, float]:
    red, green, blue, opacity = to_rgba(colour)
    return f"{red:.3f} {green:.3f} {blue:.3f}", opacity


def _find_compact_font(text: str, properties: font_manager.FontProperties) -> _CompactFont | None:
    font = _create_compact_font(str(properties.get_file() or font_manager.findfont(properties)))
    return font if font and font.advance_widths.keys() >= set(text) else None


@cache
def _create_font_directory() -> Path:
    """Return the directory of all compact fonts. A PDF lists its fonts by path, so their order is then fixed."""
    directory = TemporaryDirectory(prefix="hexq-font-", ignore_cleanup_errors=True)
    atexit.register(directory.cleanup)
    return Path(directory.name).resolve()


@cache
def _create_compact_font(source_path: str) -> _CompactFont | None:
    """Return the compact copy of a bundled font, or None for any other font."""
    if Path(source_path).resolve().parent != get_font_directory().resolve():
        return None
    path = _create_font_directory() / Path(source_path).name
    options = subset.Options(hinting=False)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    with subset.load_font(source_path, options) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=_COMMON_CHARACTERS)
        subsetter.subset(font)
        font.save(path)
        glyph_names, head = dict(sorted(font.getBestCmap().items())), font["head"]
        scale = 1000 / head.unitsPerEm
        bounds = [round(scale * bound) for bound in (head.xMin, head.yMin, head.xMax, head.yMax)]
        metrics = {"Ascent": round(scale * font["hhea"].ascent), "Descent": round(scale * font["hhea"].descent)}
        glyph_ids = [
            font.getGlyphID(glyph_names[code]) if code in glyph_names else 0 for code in range(max(glyph_names) + 1)
        ]
        unicode_map = "\n".join(f"1 beginbfchar <{code:04x}> <{code:04x}> endbfchar" for code in glyph_names)
        _compact_fonts[str(path)] = _CompactFont(
            str(path),
            f"HEXQAA+{font['name'].getDebugName(6)}",  # six letters mark a subset
            {chr(code): scale * font["hmtx"][name][0] for code, name in glyph_names.items()},
            {"Flags": 4, "FontBBox": bounds, "ItalicAngle": 0, "CapHeight": 700, "StemV": 80, **metrics},
            b"".join(glyph_id.to_bytes(2) for glyph_id in glyph_ids),
            _UNICODE_MAP_TEMPLATE.format(unicode_map).encode(),
        )
    return _compact_fonts[str(path)]
