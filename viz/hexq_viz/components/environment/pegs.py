"""Draws stacked variables as discs on pegs."""

from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_viz.components.fitting import clamp_font_size, wrap_to_width
from hexq_viz.components.labels import format_value_label
from hexq_viz.scene.canvas import DEFAULT_FONT_SIZE, Canvas, Stroke, Tag
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme

_PITCH = 128


class PegRenderer:
    """Draws one peg per value and one disc per stacked variable. Each disc has the colour of its level."""

    def __init__(self, mdp: MDP, theme: Theme, top: float) -> None:
        self.theme, self.discs = theme, list(mdp.hints.stacks)
        values = dict.fromkeys(value for name in self.discs for value in mdp.variables[name])
        max_pitch = theme.max_width / len(values)
        labels = [format_value_label(mdp, self.discs[0], value) for value in values]
        self.peg_labels = [wrap_to_width(theme, label, DEFAULT_FONT_SIZE, max_pitch - 4) for label in labels]
        self.pitch = min(max_pitch, max(_PITCH, *(Canvas(theme).measure_text(name).real + 12 for name in labels)))
        self.peg_xs = {value: self.pitch * (index + 0.5) for index, value in enumerate(values)}
        self.thickness = max(4, min(18, 240 / len(self.discs)))
        self.top, self.base = top, top + self.thickness * len(self.discs) + 22

    def get_piece_positions(self, state: State) -> dict[str, complex]:
        disc_counts = dict.fromkeys(self.peg_xs.values(), 0)
        positions = {}
        for index, name in reversed(list(enumerate(self.discs))):
            x = self.peg_xs[state[name]]
            positions[f"disc-{index}"] = complex(x, self.base - 2 - (disc_counts[x] + 0.5) * self.thickness)
            disc_counts[x] += 1
        return positions

    def draw_background(self, canvas: Canvas) -> None:
        for x, name in zip(self.peg_xs.values(), self.peg_labels):
            canvas.add_line(
                [complex(x, self.top), complex(x, self.base)],
                Stroke(self.theme.blend_with_background(self.theme.muted, 0.5), 4),
            )
            canvas.add_text(complex(x, self.base + 7.4 + canvas.measure_text(name).imag / 2), name)
        canvas.add_line(
            [self.base * 1j, complex(self.pitch * len(self.peg_xs), self.base)], Stroke(self.theme.foreground, 3)
        )

    def draw_pieces(self, canvas: Canvas, state: State) -> None:
        positions, font_size = self.get_piece_positions(state), clamp_font_size(self.theme, 8)
        for index, name in enumerate(self.discs):
            width = (42 + 74 * index / max(len(self.discs) - 1, 1)) * min(1, self.pitch / _PITCH)
            size = complex(width, self.thickness - 1)
            text_size = canvas.measure_text(name, font_size)
            fits = text_size.real < size.real - 4 and text_size.imag < size.imag
            fill, tag = self.theme.get_level_colour(index + 1), Tag(f"disc-{index}", "piece", name)
            canvas.add_shape("rounded", positions[tag.id], size, name * fits, fill=fill, font_size=font_size, tag=tag)

    def build_legend(self) -> list[Canvas]:
        return [
            make_shape_entry(
                self.theme, "rounded", self.theme.get_level_colour(1), None, "variable, on the peg of its value"
            )
        ]
