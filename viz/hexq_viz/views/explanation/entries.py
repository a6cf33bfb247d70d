"""Why a state is an entry: the start and the exits that lead into it."""

from copy import replace

from hexq_graph.explain.entries import EntryExplanation
from hexq_graph.hierarchy.labels import format_level_state, format_pair
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.explanation_panel import TEXT_FONT_SIZE, ExplanationPanel
from hexq_viz.components.line_styles import get_exit_stroke, get_policy_stroke, get_state_stroke
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, make_text, stack_vertically
from hexq_viz.scene.fonts import wrap_text
from hexq_viz.scene.legend import make_line_entry
from hexq_viz.theme import Theme

_MAX_LABEL_WIDTH, _ARROW_LENGTH = 250, 90


def build_entry_panel(explanation: EntryExplanation, theme: Theme) -> ExplanationPanel:
    """Build a panel with an arrow into the state from the start distribution and from each witness exit."""
    level, canvas = explanation.level, Canvas(theme)
    label_width, name_width = min(_MAX_LABEL_WIDTH, 0.46 * theme.max_width - 8), min(150, 0.38 * theme.max_width - 24)
    arrow_length = min(_ARROW_LENGTH, 0.16 * theme.max_width)
    absent_stroke = Stroke(theme.muted, 0.9, "dotted", head="tee")

    def make_source_label(title: str, note: str = "", colour: str = "") -> Canvas:
        lines = [make_text(theme, wrap_text(title, theme.font, TEXT_FONT_SIZE, label_width), TEXT_FONT_SIZE, colour)]
        if note:
            note = wrap_text(note, theme.font, SMALL_FONT_SIZE, label_width)
            lines.append(make_text(theme, note, SMALL_FONT_SIZE, theme.muted))
        return stack_vertically(lines, 1, 1)

    sources = [(make_source_label("the start of an episode"), get_policy_stroke(theme))]
    if not explanation.is_start:
        sources = [(make_source_label("no episode starts here", colour=theme.muted), absent_stroke)]
    sources += [
        (make_source_label(format_pair(witness.pair), witness.condition_text), get_exit_stroke(theme))
        for witness in explanation.witnesses
    ]
    if omitted_count := len(explanation.exits) - len(explanation.witnesses):
        sources.append((make_source_label(format_count(omitted_count, "more exit")), get_exit_stroke(theme)))
    if not explanation.exits:
        sources.append((make_source_label("no exit leads here", colour=theme.muted), absent_stroke))

    name = wrap_text(format_level_state(level, explanation.state), theme.font, 11, name_width)
    extent = canvas.measure_text(name)
    size = complex(extent.real + 24, max(extent.imag + 16, 14 * len(sources) + 8))
    fill = (
        theme.blend_with_background(theme.get_level_colour(level.number), 0.09)
        if explanation.is_entry
        else theme.background
    )
    stroke = get_state_stroke(theme, level.number, explanation.is_entry)
    canvas.add_shape("rounded", arrow_length + size.real / 2, size, name, fill=fill, stroke=stroke)
    y = -(sum(label.box.size.imag + 10 for label, _ in sources) - 10) / 2
    for index, (label, arrow_stroke) in enumerate(sources):
        box = canvas.add_canvas(label, complex(-8 - label.box.size.real, y))
        start, end = box.centre.imag * 1j, complex(arrow_length - 1, 14 * (index - (len(sources) - 1) / 2))
        canvas.add_curve(
            [start, start + 0.45 * arrow_length, end - 0.55 * arrow_length, end], replace(arrow_stroke, arrow_size=0.65)
        )
        y = box.bottom + 10
    legend = [make_line_entry(theme, get_exit_stroke(theme), "an exit that may lead here")] if explanation.exits else []
    return ExplanationPanel(canvas, explanation.details, legend)
