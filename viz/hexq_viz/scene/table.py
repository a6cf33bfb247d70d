"""A text table with horizontal rules."""

from collections.abc import Sequence
from math import inf

from hexq_viz.scene.canvas import NO_TAG, Canvas, Stroke, Tag
from hexq_viz.scene.fonts import measure_text, wrap_text
from hexq_viz.theme import Theme

_FONT_SIZE, _COLUMN_GAP, _NARROW_COLUMN_GAP, _PADDING = 10, 22, 12, 4


def make_table(
    theme: Theme, header: Sequence[str], rows: Sequence[Sequence[str]], tags: Sequence[Tag] = (), width: float = 0
) -> Canvas:
    """Return a left-aligned table at least `width` wide. `tags[i]` is attached to the first cell of `rows[i]`.

    The cells of the widest columns wrap if the table would exceed `theme.max_width`.
    """
    column_gap = _COLUMN_GAP if theme.max_width == inf else _NARROW_COLUMN_GAP
    canvas, all_rows = Canvas(theme), _wrap_cells(theme, [header, *rows], column_gap)
    sizes = _measure_cells(theme, all_rows)
    widths = [max(size.real for size in column) + column_gap for column in zip(*sizes)]
    right, y = max(sum(widths) - column_gap + _PADDING, width - _PADDING), 0.0
    canvas.add_line([-_PADDING, right], Stroke(theme.foreground, 1.1))
    for row_index, (row, row_sizes) in enumerate(zip(all_rows, sizes)):
        height = max(cell_size.imag for cell_size in row_sizes) + 2 * _PADDING
        for column_index, cell in enumerate(row):
            tag = tags[row_index - 1] if tags and row_index and not column_index else NO_TAG
            canvas.add_text(
                complex(sum(widths[:column_index]), y + height / 2),
                cell,
                _FONT_SIZE,
                bold=not row_index,
                align="left",
                tag=tag,
            )
        y += height
        stroke = (
            Stroke(theme.foreground, 1.1)
            if row_index == len(rows)
            else Stroke(theme.faint if row_index else theme.foreground, 0.5)
        )
        canvas.add_line([complex(-_PADDING, y), complex(right, y)], stroke)
    return canvas


def _measure_cells(theme: Theme, rows: Sequence[Sequence[str]]) -> list[list[complex]]:
    return [[measure_text(cell, theme.font, _FONT_SIZE, not index) for cell in row] for index, row in enumerate(rows)]


def _wrap_cells(theme: Theme, rows: Sequence[Sequence[str]], column_gap: float) -> Sequence[Sequence[str]]:
    """Give each column an equal share of the width. A column that needs less leaves the rest to the others."""
    widths = sorted(max(size.real for size in column) for column in zip(*_measure_cells(theme, rows)))
    available_width = theme.max_width - 2 * _PADDING - column_gap * (len(widths) - 1)
    for column_index, width in enumerate(widths):
        if width > (share := available_width / (len(widths) - column_index)):
            return [
                [wrap_text(cell, theme.font, _FONT_SIZE, share, not index) for cell in row]
                for index, row in enumerate(rows)
            ]
        available_width -= width
    return rows
