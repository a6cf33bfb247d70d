"""Lay out slides on 16:9 pages. All lengths here are in points."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram, DiagramParts
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, make_text, stack_vertically, wrap_rows
from hexq_viz.scene.fonts import measure_text, wrap_text
from hexq_viz.scene.geometry import Box
from hexq_viz.slides.content import Slide
from hexq_viz.slides.splitting import split_slide
from hexq_viz.theme import Theme

PAGE_BOX, TITLE_BOX, CONTENT_BOX = Box(0, 0, 960, 540), Box(28, 14, 932, 62), Box(28, 70, 932, 526)
MIN_FONT_SIZE, CAPTION_FONT_SIZE, TITLE_FONT_SIZE = 14, 16, 24
_MIN_SCALE, _MAX_SCALE = MIN_FONT_SIZE / SMALL_FONT_SIZE, 2.4
_SIDEBAR_WIDTH, _GAP, _MAX_CAPTION_LENGTH, _MAX_SENTENCES = 272, 16, 330, 4
_SIZE_BESIDE_SIDEBAR = CONTENT_BOX.size - _SIDEBAR_WIDTH - _GAP
_WIDTH_FRACTIONS = (1, 0.8, 0.65, 0.5)  # a view's narrower layouts are often lower too
_MAX_RETRIED_ELEMENTS = 2_000  # a diagram with more is slow to draw, and illegible at any width
_KEY_CONTINUES = "The rest of the key has its own slide."
_LABELS_OMITTED = "The diagram is too large for its smallest labels; hexq export draws them."


@dataclass(frozen=True)
class Page:
    """A laid-out slide. Its title and caption are apart from `canvas`, so that a format can keep them as text."""

    title: str
    title_font_size: float
    caption: str
    caption_box: Box
    canvas: Canvas
    notes: str

    @property
    def omits_labels(self) -> bool:
        return _LABELS_OMITTED in self.notes


class _Layout(NamedTuple):
    """The diagrams of a sequence of slides, and the areas for their parts."""

    parts: list[DiagramParts]
    extent: Box  # the bounding box of all bodies, in scene units
    scale: float
    body_box: Box
    caption_box: Box
    legend_box: Box
    has_whole_key: bool

    @property
    def min_font_size(self) -> float:
        sizes = (shape.font_size for part in self.parts for shape in part.body.shapes if shape.label.strip())
        return self.scale * min(sizes, default=SMALL_FONT_SIZE)


class _Key(NamedTuple):
    """The legend entries and the notes of a diagram."""

    entries: Sequence[Canvas]
    notes: Sequence[str]


def lay_out_slides(slides: Sequence[Slide], theme: Theme) -> list[list[Page]]:
    """Return the pages of each slide of a sequence. A diagram or a key that is too tall continues on further pages."""
    pages, slide = _lay_out_together(slides, theme), slides[0]
    if any(page.omits_labels for page, *_ in pages):
        if len(slides) > 1:
            if slide.kind != "step":
                return [lay_out_slides([slide], theme)[0] for slide in slides]
        elif len(bands := split_slide(slide, _make_view_theme(theme, _SIZE_BESIDE_SIDEBAR))) > 1:
            return [list(chain.from_iterable(_lay_out_together(bands, theme)))]
        elif slide.kind == "witness":  # without labels, its diagram shows nothing
            return _lay_out_together([replace(slide, draw=partial(_draw_sentences, slide.details))], theme)
    return pages


def _make_view_theme(theme: Theme, size: complex) -> Theme:
    """Return the theme of a view whose smallest text has `MIN_FONT_SIZE` when the view fills `size`."""
    return replace(theme, titles=False, max_width=size.real / _MIN_SCALE, max_height=size.imag / _MIN_SCALE)


def _draw_sentences(sentences: Sequence[str], theme: Theme) -> Diagram:
    texts = [_truncate_text(sentence, _MAX_CAPTION_LENGTH) for sentence in sentences[:_MAX_SENTENCES]]
    paragraphs = [_make_paragraph(text, theme.max_width, theme, SMALL_FONT_SIZE) for text in texts]
    return build_diagram(stack_vertically(paragraphs, 6), "")


def is_summarized(slide: Slide, theme: Theme) -> bool:
    """Return whether the graph on `slide` is drawn as a summary, which has a labelled node for each region."""

    def is_summary(layout: _Layout) -> bool:
        return any(shape.tag.classes == "region" and shape.label for shape in layout.parts[0].body.shapes)

    return is_summary(_plan_layout([slide], theme, False, 1)) or is_summary(_select_layout([slide], theme))


def _select_layout(slides: Sequence[Slide], theme: Theme) -> _Layout:
    """Try ever narrower views, with and without a sidebar, until one is legible."""
    layouts = []
    for fraction in _WIDTH_FRACTIONS:
        wide_layout = _plan_layout(slides, theme, False, fraction)
        if slides[0].kind == "witness" and wide_layout.min_font_size >= MIN_FONT_SIZE:
            return wide_layout  # a narrower one may omit the pictures of the environment
        layouts += [_plan_layout(slides, theme, True, fraction), wide_layout]
        layout = max(layouts, key=_rank_layout)
        body = layout.parts[0].body
        if layout.min_font_size >= MIN_FONT_SIZE or len(body.shapes) + len(body.lines) > _MAX_RETRIED_ELEMENTS:
            break
    return layout


def _lay_out_together(slides: Sequence[Slide], theme: Theme) -> list[list[Page]]:
    """Return the pages of each slide: its diagram, at one scale and position for all, and the rest of its key."""
    layout, pages, remainders = _select_layout(slides, theme), [], []
    for slide, parts in zip(slides, layout.parts, strict=True):
        canvas, body = Canvas(theme), _scale_canvas(parts.body, layout.scale)
        canvas.add_canvas(body, body.box.top_left + layout.body_box.centre - layout.scale * layout.extent.centre)
        shapes = [
            shape if shape.font_size >= MIN_FONT_SIZE - 1e-6 else replace(shape, label="") for shape in canvas.shapes
        ]
        notes = [*parts.notes, *[_LABELS_OMITTED] * any(a.label != b.label for a, b in zip(shapes, canvas.shapes))]
        canvas.shapes = [shape for shape in shapes if shape.label or shape.kind != "text" or shape.tag.id]
        legend, remainder = _make_legend(_Key(parts.legend, notes), layout.legend_box.size, theme)
        if legend:
            canvas.add_canvas(legend, complex(layout.legend_box.left, layout.legend_box.bottom - legend.box.size.imag))
        speaker_notes = "\n".join([slide.caption, *slide.details, *notes])
        caption = _truncate_text(slide.caption, _MAX_CAPTION_LENGTH)
        pages.append([Page(*_fit_title(slide.title, theme), caption, layout.caption_box, canvas, speaker_notes)])
        if remainder not in remainders:
            remainders.append(remainder)
            pages[-1] += _lay_out_key(slide.title, remainder, theme)
    return pages


def add_page_text(page: Page, *, has_title: bool) -> Canvas:
    """Return the canvas of `page` with its caption and, if `has_title`, its title."""
    theme = page.canvas.theme
    canvas = Canvas(theme, list(page.canvas.shapes), list(page.canvas.lines))
    canvas.add_canvas(_make_paragraph(page.caption, page.caption_box.size.real, theme), page.caption_box.top_left)
    if has_title:
        anchor = complex(TITLE_BOX.left, TITLE_BOX.centre.imag)
        canvas.add_text(anchor, page.title, page.title_font_size, bold=True, align="left")
    return canvas


def _rank_layout(layout: _Layout) -> tuple[float, bool, int, float]:
    """Prefer legible text, then a whole key, then fewer abbreviations and omissions, then a larger diagram."""
    note_length = sum(len(note) for part in layout.parts for note in part.notes)
    return min(layout.min_font_size, MIN_FONT_SIZE), layout.has_whole_key, -note_length, layout.scale


def _plan_layout(slides: Sequence[Slide], theme: Theme, has_sidebar: bool, width_fraction: float) -> _Layout:
    """Draw `slides` for a page with or without a sidebar. A long key widens the sidebar, if the diagram allows it."""
    size = _SIZE_BESIDE_SIDEBAR if has_sidebar else complex(CONTENT_BOX.size.real, 0.75 * CONTENT_BOX.size.imag)
    view_theme = _make_view_theme(theme, complex(width_fraction * size.real, size.imag - 8 * _MIN_SCALE))
    parts = _align_bodies([slide.draw(view_theme).parts for slide in slides])
    layout = _arrange_parts(slides, parts, theme, _SIDEBAR_WIDTH * has_sidebar)
    max_sidebar_width = CONTENT_BOX.size.real - _GAP - _MIN_SCALE * layout.extent.size.real - 1
    if has_sidebar and not layout.has_whole_key and max_sidebar_width > _SIDEBAR_WIDTH:
        return _arrange_parts(slides, parts, theme, min(max_sidebar_width, CONTENT_BOX.size.real / 2))
    return layout


def _arrange_parts(slides: Sequence[Slide], parts: list[DiagramParts], theme: Theme, sidebar_width: float) -> _Layout:
    """Put the caption and key in a sidebar or, if `sidebar_width` is 0, around the diagram, and find its scale."""
    left, top, right, bottom = CONTENT_BOX
    text_left = right - sidebar_width if sidebar_width else left
    captions = [_truncate_text(slide.caption, _MAX_CAPTION_LENGTH) for slide in slides]
    caption_height = max(_make_paragraph(caption, right - text_left, theme).box.size.imag for caption in captions)
    caption_box = Box(text_left, top, right, top + caption_height)
    legend_box = Box(
        text_left, caption_box.bottom + _GAP if sidebar_width else bottom - (bottom - top) / 4, right, bottom
    )
    keys = {
        (id(part.legend), *part.notes): _Key(part.legend, part.notes) for part in parts
    }  # the steps of a level share one key
    legends = [_make_legend(key, legend_box.size, theme) for key in keys.values()]
    body_box = Box(left, top, text_left - _GAP, bottom)
    if not sidebar_width:
        legend_height = max((legend.box.size.imag for legend, _ in legends if legend), default=0)
        legend_box = legend_box._replace(top=bottom - legend_height)
        body_box = Box(left, caption_box.bottom + _GAP / 2, right, legend_box.top - _GAP / 2)
    extent = Box.from_points(
        [box.top_left + corner for part in parts for box in [part.body.box] for corner in (0, box.size)]
    )
    scale = min(body_box.size.real / extent.size.real, body_box.size.imag / extent.size.imag, _MAX_SCALE)
    has_whole_key = not any(any(remainder) for _, remainder in legends)
    return _Layout(parts, extent, scale, body_box, caption_box, legend_box, has_whole_key)


def _align_bodies(parts: list[DiagramParts]) -> list[DiagramParts]:
    """Translate the bodies so that the first state that they all show is at the origin."""
    centres = [
        {shape.tag.id: shape.centre for shape in part.body.shapes if "state" in shape.tag.classes.split()}
        for part in parts
    ]
    anchor_id = next((state_id for state_id in centres[0] if all(state_id in each for each in centres)), None)
    aligned = []
    for part, centre_by_id in zip(parts, centres):
        body = Canvas(part.body.theme)
        body.add_canvas(part.body, part.body.box.top_left - (centre_by_id[anchor_id] if anchor_id else 0))
        aligned.append(part._replace(body=body))
    return aligned


def _make_legend(key: _Key, size: complex, theme: Theme) -> tuple[Canvas | None, _Key]:
    """Return as much of `key` as fits in `size`, and the remainder. The last entries are the first to be left over."""
    paragraphs = [_make_paragraph(note, size.real, theme, MIN_FONT_SIZE, theme.muted) for note in key.notes]
    items = [_scale_canvas(_rewrap_entry(entry, size.real / _MIN_SCALE), _MIN_SCALE) for entry in key.entries]
    footer: list[Canvas] = []
    while items or paragraphs or footer:
        rows = [wrap_rows(items, size.real, 22 + 6j)] if items else []
        legend = stack_vertically([*rows, *paragraphs, *footer], 8)
        if legend.box.size.imag <= size.imag + 1e-6:
            return legend, _Key(key.entries[len(items) :], key.notes[len(paragraphs) :])
        if not (items or paragraphs):
            break
        (items or paragraphs).pop()
        footer = footer or [_make_paragraph(_KEY_CONTINUES, size.real, theme, MIN_FONT_SIZE, theme.muted)]
    return None, key


def _lay_out_key(title: str, key: _Key, theme: Theme) -> list[Page]:
    """Return the pages for the part of a key that did not fit beside the diagram with this `title`."""
    pages, caption = [], "The rest of the key to the diagram."
    caption_box = CONTENT_BOX._replace(bottom=CONTENT_BOX.top + 1.5 * CAPTION_FONT_SIZE)
    box = CONTENT_BOX._replace(top=caption_box.bottom + _GAP)
    while any(key):
        legend, remainder = _make_legend(key, box.size, theme)
        if legend is None or sum(map(len, remainder)) == sum(map(len, key)):
            break  # a note that is longer than a page is only in the speaker notes
        canvas, key = Canvas(theme), remainder
        canvas.add_canvas(legend, box.top_left)
        pages.append(Page(*_fit_title(f"{title}: key", theme), caption, caption_box, canvas, caption))
    return pages


def _rewrap_entry(entry: Canvas, width: float) -> Canvas:
    """Return a legend entry whose text is wrapped again, so that the entry is at most `width` wide."""
    result, right = Canvas(entry.theme, lines=entry.lines), entry.box.left + width
    for shape in entry.shapes:
        if shape.kind == "text" and shape.box.right > right:
            text = wrap_text(shape.label.replace("\n", " "), entry.theme.font, shape.font_size, right - shape.box.left)
            result.add_text(
                complex(shape.box.left, shape.centre.imag), text, shape.font_size, shape.colour, align="left"
            )
        else:
            result.shapes.append(shape)
    return result


def _make_paragraph(text: str, width: float, theme: Theme, size: float = CAPTION_FONT_SIZE, colour: str = "") -> Canvas:
    lines = "\n".join(wrap_text(line, theme.font, size, width) for line in text.split("\n"))
    return make_text(theme, lines, size, colour)


def _fit_title(title: str, theme: Theme) -> tuple[str, float]:
    """Return `title` on one line and its font size: smaller if it is long, and truncated if it is longer."""
    title = " ".join(title.split())
    while True:
        fitting_size = TITLE_BOX.size.real / max(measure_text(title, theme.font, 1, True).real, 1)
        if fitting_size >= CAPTION_FONT_SIZE:
            return title, min(TITLE_FONT_SIZE, int(fitting_size))
        title = _truncate_text(title, int(len(title) * fitting_size / CAPTION_FONT_SIZE))


def _truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def _scale_canvas(canvas: Canvas, scale: float) -> Canvas:
    def scale_stroke(stroke: Stroke) -> Stroke:
        return replace(stroke, width=stroke.width * scale, arrow_size=stroke.arrow_size * scale)

    shapes = [
        replace(
            shape,
            centre=shape.centre * scale,
            size=shape.size * scale,
            font_size=shape.font_size * scale,
            stroke=shape.stroke and scale_stroke(shape.stroke),
        )
        for shape in canvas.shapes
    ]
    lines = [
        replace(line, curve=[point * scale for point in line.curve], stroke=scale_stroke(line.stroke))
        for line in canvas.lines
    ]
    return Canvas(canvas.theme, shapes, lines)
