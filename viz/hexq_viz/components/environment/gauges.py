"""Draws each variable that has no layout hint as a row of values, with the current value outlined."""

from collections.abc import Sequence

from hexq_graph.model.mdp import MDP
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_count
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.components.labels import format_value_label
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke, Tag, make_text
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_shape_entry
from hexq_viz.theme import Theme

MAX_VARIABLES, MAX_VALUES = 60, 40
_WIDTH, _HEIGHT, _GAP = 460, 22, 4


class GaugeRenderer:
    """Lists the values of the variables `names`. A variable with more than `MAX_VALUES` values is drawn as a slider."""

    def __init__(self, mdp: MDP, theme: Theme, names: Sequence[str], top: float) -> None:
        self.mdp, self.theme, self.omitted_count = mdp, theme, max(0, len(names) - MAX_VARIABLES)
        self.tops: dict[str, float] = {}
        self.labels: dict[str, list[str]] = {}
        self.sizes: dict[str, complex] = {}
        canvas = Canvas(theme)
        self.headings = {
            name: wrap_to_width(theme, name, 10, theme.max_width / 3, True) for name in names[:MAX_VARIABLES]
        }
        self.left = max(canvas.measure_text(heading, 10, True).real for heading in self.headings.values()) + 12
        self.width = min(_WIDTH, theme.max_width - self.left)
        self.captions: dict[str, str] = {}
        for name in names[:MAX_VARIABLES]:
            heading_overhang = max(0, canvas.measure_text(self.headings[name], 10).imag - _HEIGHT) / 2
            top += heading_overhang
            values, self.tops[name] = mdp.variables[name], top
            if len(values) <= MAX_VALUES:
                labels = [format_value_label(mdp, name, value) for value in values]
                self.labels[name] = [
                    wrap_to_width(theme, label, 10, theme.max_width - self.left - 14) for label in labels
                ]
                max_size = Box.from_points(canvas.measure_text(label, 10) for label in self.labels[name])
                self.sizes[name] = complex(max(26, max_size.right + 14), max(_HEIGHT, max_size.bottom + 8))
                top = self._get_value_position(name, len(values) - 1).imag + self.sizes[name].imag / 2 + 10
            else:
                self.sizes[name] = complex(8, _HEIGHT - 6)
                ends = " to ".join(format_value_label(mdp, name, values[end]) for end in (0, -1))
                caption = f"{format_count(len(values), 'value')}, from {ends}"
                self.captions[name] = wrap_to_width(theme, caption, SMALL_FONT_SIZE, theme.max_width - self.left - 4)
                top += _HEIGHT + 9 + canvas.measure_text(self.captions[name], SMALL_FONT_SIZE).imag
            top += heading_overhang
        self.bottom = top

    def _get_value_position(self, name: str, code: int) -> complex:
        size, corner = self.sizes[name], complex(self.left, self.tops[name])
        if name not in self.labels:
            return corner + size / 2 + min(300, self.width - size.real) * code / (len(self.mdp.variables[name]) - 1)
        row, column = divmod(code, max(1, int(self.width // (size.real + _GAP))))
        return corner + size / 2 + complex(column * (size.real + _GAP), row * (size.imag + _GAP))

    def get_piece_positions(self, state: State) -> dict[str, complex]:
        space = self.mdp.space
        return {
            f"value-{space.get_column(name)}": self._get_value_position(name, space.encode_value(name, state[name]))
            for name in self.tops
        }

    def draw_background(self, canvas: Canvas) -> None:
        theme = self.theme
        for name, size in self.sizes.items():
            canvas.add_text(
                complex(self.left - 12, self._get_value_position(name, 0).imag),
                self.headings[name],
                10,
                bold=True,
                align="right",
            )
            for code, label in enumerate(self.labels.get(name, ())):
                fill = theme.blend_with_background(theme.muted, 0.1)
                canvas.add_shape("rounded", self._get_value_position(name, code), size, label, fill=fill, font_size=10)
            if name not in self.labels:
                values = self.mdp.variables[name]
                first, last = self._get_value_position(name, 0), self._get_value_position(name, len(values) - 1)
                canvas.add_line([first, last], Stroke(theme.faint, 4))
                caption = make_text(theme, self.captions[name], SMALL_FONT_SIZE, theme.muted)
                canvas.add_canvas(caption, first + 11.6j)
        if self.omitted_count:
            note = f"and {format_count(self.omitted_count, 'more variable')}"
            canvas.add_text(complex(self.left, self.bottom + 6), note, SMALL_FONT_SIZE, theme.muted, align="left")

    def draw_pieces(self, canvas: Canvas, state: State) -> None:
        for size, (name, position) in zip(self.sizes.values(), self.get_piece_positions(state).items()):
            canvas.add_shape(
                "rounded", position, size, stroke=Stroke(self.theme.get_level_colour(1), 2), tag=Tag(name, "piece")
            )

    def build_legend(self) -> list[Canvas]:
        return [
            make_shape_entry(self.theme, "rounded", None, Stroke(self.theme.get_level_colour(1), 2), "current value")
        ]
