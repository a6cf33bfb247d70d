"""The storage of each variable order, as a stacked bar with one segment per level."""

from itertools import accumulate, pairwise

from hexq_graph.analysis.ranking import Ranking
from hexq_graph.hierarchy.labels import format_order
from hexq_viz.components.explanation_panel import TEXT_FONT_SIZE, ExplanationPanel
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.scene.canvas import SMALL_FONT_SIZE, Canvas, Stroke
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.legend import make_line_entry, make_shape_entry
from hexq_viz.theme import Theme

_BAR_LENGTH, _ROW_GAP, _MAX_LEGEND_LEVELS = 250, 9, 4


def build_ranking_panel(ranking: Ranking, theme: Theme) -> ExplanationPanel:
    """Build a panel with a bar for each order that `ranking` shows."""
    canvas, shown, mdp = Canvas(theme), ranking.table_rows, ranking.mdp
    max_storage, flat_storage = max(entry.storage or 1 for _, entry in shown), ranking.flat_storage
    shows_flat = flat_storage <= 3 * max_storage
    rank_width = canvas.measure_text(f"{shown[-1][0]:,}", SMALL_FONT_SIZE).real + 8
    storage_width = canvas.measure_text(f"{max_storage:,}", TEXT_FONT_SIZE, True).real + 12
    free_width = (
        theme.max_width - rank_width - storage_width - canvas.measure_text("default", SMALL_FONT_SIZE).real - 16
    )
    names = [format_order(entry.order, ranking.default.order) for _, entry in shown]
    names = [wrap_to_width(theme, name, TEXT_FONT_SIZE, 0.6 * free_width, bold=True) for name in names]
    name_size = Box.from_points(canvas.measure_text(name, TEXT_FONT_SIZE, True) for name in names)
    bar_length, row_pitch = min(_BAR_LENGTH, free_width - name_size.right), name_size.bottom + _ROW_GAP
    scale = bar_length / max(max_storage, flat_storage * shows_flat)
    left, right = -10 - name_size.right, bar_length + storage_width
    y, previous_rank = 0.0, 0
    for (rank, entry), name in zip(shown, names):
        y, previous_rank = y + row_pitch * (1 if rank == previous_rank + 1 else 1.5), rank
        is_default = entry is ranking.default
        canvas.add_text(complex(left - 8, y), f"{rank:,}", SMALL_FONT_SIZE, theme.muted, align="right")
        canvas.add_text(complex(left, y), name, TEXT_FONT_SIZE, bold=is_default, align="left")
        if entry.storage is None:
            canvas.add_text(y * 1j, "limit exceeded", TEXT_FONT_SIZE, theme.muted, align="left")
            continue
        for level, (start, end) in enumerate(pairwise(accumulate(entry.levels, initial=0)), 1):
            outline = Stroke(theme.background, 0.6) if (end - start) * scale > 3 else None
            canvas.add_panel(
                Box(start * scale, y - 7, end * scale, y + 7), theme.get_level_colour(level), outline, rounded=False
            )
        canvas.add_text(complex(right, y), f"{entry.storage:,}", TEXT_FONT_SIZE, bold=is_default, align="right")
        if is_default:
            canvas.add_text(complex(right + 6, y), "default", SMALL_FONT_SIZE, theme.muted, align="left")
    level_count = len(mdp.variables)
    legend = [
        make_shape_entry(theme, "box", theme.get_level_colour(number), None, f"level {number}")
        for number in range(1, level_count + 1)
    ]
    if level_count > _MAX_LEGEND_LEVELS:
        legend = [
            make_shape_entry(
                theme, "box", theme.get_level_colour(1), None, "one segment per level, from level 1 on the left"
            )
        ]
    if shows_flat:
        stroke = Stroke(theme.foreground, 1, "dashed")
        canvas.add_line([complex(flat_storage * scale, row_pitch - 12), complex(flat_storage * scale, y + 12)], stroke)
        legend.append(make_line_entry(theme, stroke, "flat table"))
    return ExplanationPanel(canvas, ranking.notes, legend)
