"""Cut a diagram that is too tall for one slide into horizontal bands."""

from collections.abc import Iterable
from copy import replace
from functools import partial
from itertools import pairwise

from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import Canvas
from hexq_viz.slides.content import Slide
from hexq_viz.theme import Theme

type _Span = tuple[float, float]  # top and bottom

_MIN_GAP = 10  # in scene units: more than the space between an arrow and its node
_MAX_DAG_BANDS = 4


def split_slide(slide: Slide, theme: Theme) -> list[Slide]:
    """Return a slide for each band of at most `theme.max_height`, or [] if the diagram cannot be cut.

    A band ends at a horizontal gap. A DAG has none, so its bands end at a row, which the next band repeats.
    """
    parts, is_dag = slide.draw(theme).parts, slide.kind == "dag"
    shapes = [Canvas(theme, [shape]) for shape in parts.body.shapes]
    lines = [Canvas(theme, lines=[line]) for line in parts.body.lines]
    spans = _merge_spans(shapes if is_dag else shapes + lines)
    if is_dag:
        spans = [(top, bottom) for (top, _), (_, bottom) in pairwise(spans)]
    bands: list[_Span] = []
    for top, bottom in spans:
        if bottom - top > theme.max_height:
            return []
        bands.append((bands.pop()[0] if bands and bottom - bands[-1][0] <= theme.max_height else top, bottom))
    if is_dag and len(bands) > _MAX_DAG_BANDS:
        del bands[1 : 1 - _MAX_DAG_BANDS]
        slide = replace(slide, caption=f"{slide.caption} The slides show its highest and lowest levels.")

    def draw_band(top: float, bottom: float, _: Theme) -> Diagram:
        selected = [element for element in shapes + lines if top <= element.box.top <= element.box.bottom <= bottom]
        band = Canvas(
            theme,
            [shape for element in selected for shape in element.shapes],
            [line for element in selected for line in element.lines],
        )
        # The key to a row of a DAG starts with that row's heading.
        other_labels = {shape.label for shape in parts.body.shapes} - {shape.label for shape in band.shapes}
        notes = [note for note in parts.notes if note.partition(":")[0] not in other_labels]
        other_styles = _collect_styles(parts.body) - _collect_styles(band)
        legend = [entry for entry in parts.legend if is_dag or other_styles.isdisjoint(_collect_styles(entry))]
        return build_diagram(band.copy_with_prefix(""), slide.title, "", legend, notes)

    return [
        replace(slide, title=f"{slide.title} ({number} of {len(bands)})", draw=partial(draw_band, *band))
        for number, band in enumerate(bands, 1)
    ]


def _collect_styles(canvas: Canvas) -> set[tuple[str, str]]:
    """Return the kinds and colours by which a legend entry is matched with the elements that it describes."""
    styles: set[tuple[str, str]] = {(line.stroke.style, line.stroke.colour) for line in canvas.lines}
    styles |= {(shape.kind, shape.stroke.colour) for shape in canvas.shapes if shape.stroke}
    return styles | {(shape.kind, shape.fill) for shape in canvas.shapes if shape.fill}


def _merge_spans(elements: Iterable[Canvas]) -> list[_Span]:
    """Return the vertical spans of `elements` from the top, merged wherever they are not `_MIN_GAP` apart."""
    spans: list[_Span] = []
    for top, bottom in sorted((element.box.top, element.box.bottom) for element in elements):
        if spans and top <= spans[-1][1] + _MIN_GAP:
            top, bottom = spans[-1][0], max(bottom, spans.pop()[1])
        spans.append((top, bottom))
    return spans
