"""Legend entries: a sample of a line or a shape beside its description."""

from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, make_text, stack_horizontally
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.theme import Theme

MIN_FRAME_WIDTH = 400


def make_legend_entry(sample: Canvas, description: str) -> Canvas:
    """Return `sample` with `description` to its right."""
    theme = sample.theme
    width = min(MIN_FRAME_WIDTH - 40, theme.max_width - sample.box.size.real - 6)
    text = wrap_text(description, theme.font, SMALL_FONT_SIZE, width)
    return stack_horizontally([sample, make_text(theme, text, SMALL_FONT_SIZE, theme.muted)], 6)


def make_line_entry(theme: Theme, stroke: Stroke, description: str) -> Canvas:
    sample = Canvas(theme)
    sample.add_line([0, 26], stroke)
    return make_legend_entry(sample, description)


def make_shape_entry(theme: Theme, kind: str, fill: str | None, stroke: Stroke | None, description: str) -> Canvas:
    sample = Canvas(theme)
    sample.add_shape(kind, 0, 20 + 13j if kind == "rounded" else 13 + 13j, fill=fill, stroke=stroke)
    return make_legend_entry(sample, description)
