"""The strokes that have the same meaning in every view."""

from hexq_viz.scene.canvas import Stroke
from hexq_viz.theme import Theme


def get_transition_stroke(theme: Theme) -> Stroke:
    return Stroke(theme.muted, 1.0, head="normal", arrow_size=0.55)


def get_policy_stroke(theme: Theme) -> Stroke:
    return Stroke(theme.foreground, 1.4, head="normal", arrow_size=0.6)


def get_exit_stroke(theme: Theme) -> Stroke:
    """Return a thick stroke with a hollow arrowhead, which is distinct in black and white too."""
    return Stroke(theme.exit, 1.7, head="onormal", arrow_size=0.75)


def get_cut_stroke(theme: Theme) -> Stroke:
    return Stroke(theme.exit, 1.4, "dashed", head="onormal", arrow_size=0.7)


def get_state_stroke(theme: Theme, level: int, entry: bool) -> Stroke:
    return Stroke(theme.get_level_colour(level), 1.7) if entry else Stroke(theme.muted, 0.6)
