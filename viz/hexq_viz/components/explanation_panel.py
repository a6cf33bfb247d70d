"""Components of the explanation views: a drawing with its text, highlighting, and environment thumbnails."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import lru_cache
from math import inf

from hexq_graph.explain.base import Explanation
from hexq_graph.hierarchy.caching import cache_per_level
from hexq_graph.hierarchy.execution import Step
from hexq_graph.hierarchy.level import Level
from hexq_graph.model.space import State
from hexq_viz.components.environment.world import World
from hexq_viz.components.fitting import clamp_font_size
from hexq_viz.components.line_styles import get_policy_stroke
from hexq_viz.figure.frame import build_diagram
from hexq_viz.figure.picture import Diagram
from hexq_viz.scene.canvas import Canvas, Shape, Stroke, make_text, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.geometry import Box, normalize_vector
from hexq_viz.theme import Theme

TEXT_FONT_SIZE, MIN_PANEL_WIDTH = 10, 480
_MIN_FONT_SIZE, _MIN_CELL_SIZE, _MAX_THUMBNAIL_SHAPES = 5, 7, 1500


@dataclass(frozen=True)
class ExplanationPanel:
    """An optional drawing, and the sentences below it."""

    body: Canvas | None
    sentences: Sequence[str]
    legend: Sequence[Canvas] = ()
    notes: Sequence[str] = ()

    def get_width(self, theme: Theme) -> float:
        """Return the width of the sentences."""
        return min(max(self.body.box.size.real if self.body else 0, MIN_PANEL_WIDTH), theme.max_width)


def build_explanation_diagram(panel: ExplanationPanel, explanation: Explanation, theme: Theme) -> Diagram:
    """Return `panel` as a diagram, with the title of `explanation` and its cause as the subtitle."""
    title, cause = explanation.title, explanation.cause and f"{explanation.cause}."
    first_word = cause.partition(" ")[0]
    subtitle = cause[:1].upper() + cause[1:] if first_word.isalpha() else cause  # a variable keeps its case
    sentences = panel.sentences if theme.titles else ()
    if panel.body is None:
        sentences, subtitle = [subtitle if subtitle and theme.titles else explanation.headline, *panel.sentences], ""
    parts = [panel.body] if panel.body else []
    parts += [make_paragraphs(theme, sentences, panel.get_width(theme))] if sentences else []
    body = Canvas(theme)
    if theme.titles:  # a full-width spacer keeps a narrow drawing left-aligned
        body.add_panel(Box(0, 0, panel.get_width(theme), 1), None, rounded=False)
    body.add_canvas(stack_vertically(parts, 16), 0)
    return build_diagram(body, title, subtitle, panel.legend, panel.notes)


def make_paragraphs(theme: Theme, sentences: Sequence[str], width: float) -> Canvas:
    paragraphs = [wrap_text(sentence, theme.font, TEXT_FONT_SIZE, width) for sentence in sentences]
    return stack_vertically([make_text(theme, paragraph, TEXT_FONT_SIZE) for paragraph in paragraphs], 5)


def get_highlight_style(theme: Theme) -> tuple[str, Stroke]:
    """Return the fill and stroke of a highlighted element. The stroke width distinguishes it in black and white."""
    return theme.blend_with_background(theme.exit, 0.13), Stroke(theme.exit, 1.8)


def make_world_thumbnail(
    level: Level, state: State, theme: Theme, max_size: complex, step: Step | None = None
) -> Canvas | None:
    """Return the environment in `state`, scaled to fit `max_size`, with an arrow for the agent's move in `step`.

    Return None if the hints define neither a grid nor stacks, or if the result would be too small to read.
    """
    max_size = complex(max_size.real, min(max_size.imag, 0.4 * theme.max_height))
    world = get_thumbnail_world(level, theme)
    if not world.grid and not level.mdp.hints.stacks:
        return None
    if world.grid:  # reject a large grid before drawing it
        extent = Box.from_points(world.grid.floor).size + 1 + 1j
        if min(max_size.real / extent.real, max_size.imag / extent.imag) < _MIN_CELL_SIZE:
            return None
    canvas = world.build_canvas(state)
    size = canvas.box.size
    scale = min(1, max_size.real / size.real, max_size.imag / size.imag)
    if len(canvas.shapes) > _MAX_THUMBNAIL_SHAPES or (world.grid and world.grid.cell_size * scale < _MIN_CELL_SIZE):
        return None
    start = world.pieces(state).get("agent", 0j)
    end = world.get_pieces_after(step).get("agent", 0j) if step else start
    min_font_size = clamp_font_size(theme, _MIN_FONT_SIZE)
    path = [start + (end - start) * index / 40 for index in range(41)] if end != start else []
    thumbnail = Canvas(theme)
    for shape in canvas.shapes:
        if shape.kind != "text" or (shape.font_size * scale >= min_font_size and not _contains_any_point(shape, path)):
            thumbnail.shapes.append(_scale_shape(shape, scale, min_font_size))
    for line in canvas.lines:
        thumbnail.add_curve([point * scale for point in line.curve], _scale_stroke(line.stroke, scale), line.tag)
    if end != start:
        thumbnail.add_line([start * scale, end * scale + 4 * normalize_vector(end - start)], get_policy_stroke(theme))
    return thumbnail


@cache_per_level
def get_thumbnail_world(level: Level, theme: Theme) -> World:
    """Return the world of the model of `level`, with only its first part."""
    world = World(level.mdp, replace(theme, max_width=inf))
    del world.parts[1:]
    return world


def _contains_any_point(shape: Shape, points: Sequence[complex]) -> bool:
    left, top, right, bottom = shape.box
    return any(left < point.real < right and top < point.imag < bottom for point in points)


def _scale_shape(shape: Shape, scale: float, min_font_size: float) -> Shape:
    font_size = round(shape.font_size * scale, 1)
    return replace(
        shape,
        centre=shape.centre * scale,
        size=shape.size * scale,
        stroke=shape.stroke and _scale_stroke(shape.stroke, scale),
        label=shape.label if font_size >= min_font_size else "",
        font_size=max(font_size, min_font_size),
    )


@lru_cache(maxsize=256)
def _scale_stroke(stroke: Stroke, scale: float) -> Stroke:
    return replace(stroke, width=round(stroke.width * scale**0.5, 2))
