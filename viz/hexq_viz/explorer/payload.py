"""Build the explorer's whole payload from a hierarchy."""

import json
from collections.abc import Sequence
from functools import partial
from hashlib import sha256

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.hierarchy.level import Level
from hexq_graph.model.space import State
from hexq_graph.utils.formatting import format_count, format_large_count, format_value
from hexq_graph.utils.progress import track_progress
from hexq_viz.components.labels import format_state_count
from hexq_viz.explorer.episode_data import DEFAULT_HORIZON, get_episode_data
from hexq_viz.explorer.level_data import SizeBudget, get_level_data
from hexq_viz.explorer.pictures import PHONE_THEME, PROJECTOR_THEME, THEME, draw_with_variants, format_css_colour
from hexq_viz.explorer.schema import ExplorerData, LevelData, Tab
from hexq_viz.views.hierarchy.dag import draw_dag
from hexq_viz.views.hierarchy.room_map import draw_room_map, has_map

MAX_SVG_CHARACTERS, MAX_EXPLANATIONS = 14_000_000, 8_000


def get_explorer_data(
    hierarchy: Hierarchy,
    title: str,
    tab: Tab = "explore",
    starts: Sequence[State] = (),
    detail: float = 1,
    horizon: int = DEFAULT_HORIZON,
) -> ExplorerData:
    """Return everything that the page can show, as JSON-serializable data. The parameters are those of `explore`."""
    mdp, summary = hierarchy.mdp, hierarchy.summary()
    episodes, episode_omissions = get_episode_data(hierarchy, starts, detail, horizon)
    levels, level_omissions = _get_levels_within_budget(hierarchy.levels, detail)
    sizes = [format_state_count(mdp), format_count(len(mdp.actions), "action"), format_count(len(levels), "level")]
    return {
        "modelId": _compute_model_id(hierarchy, levels),
        "title": title,
        "subtitle": " · ".join(sizes) + f" · discount {mdp.discount}" * (mdp.discount < 1),
        "initialTab": tab,
        "summary": [
            f"The hierarchy stores {format_count(hierarchy.storage, 'value')}, "
            f"against {format_large_count(hierarchy.flat_storage)} in a flat table.",
            hierarchy.optimality.description,
            *summary.notes,
        ],
        "diagnoses": [text for text in (summary.warning and f"Warning: {summary.warning}", summary.diagnosis) if text],
        "actions": [format_value(action) for action in mdp.actions],
        "dag": draw_with_variants(partial(draw_dag, hierarchy), (PROJECTOR_THEME, PHONE_THEME)),
        "map": draw_with_variants(partial(draw_room_map, hierarchy)) if has_map(hierarchy) else None,
        "levels": levels,
        "episodes": episodes,
        "colours": {
            "background": format_css_colour(THEME.background),
            "text": format_css_colour(THEME.foreground),
            "exit": format_css_colour(THEME.exit),
            "regions": list(map(format_css_colour, THEME.regions)),
        },
        "omissions": level_omissions + episode_omissions,
    }


def _compute_model_id(hierarchy: Hierarchy, levels: Sequence[LevelData]) -> str:
    """Hash what the indices of a stored answer refer to, and its grading. A change here orphans stored answers."""
    structure = [
        [
            level["name"],
            [state["region"] for state in level["states"]],
            [
                [pair["source"], pair["primitiveAction"], pair["targets"], pair["kind"]]
                for pair in level["pairs"].values()
            ],
        ]
        for level in levels
    ]
    return sha256(json.dumps([hierarchy.mdp.name, structure]).encode()).hexdigest()[:16]


def _get_levels_within_budget(levels: Sequence[Level], detail: float) -> tuple[list[LevelData], list[str]]:
    """Return the levels' payloads, and one sentence for each group of levels with the same omissions.

    The levels share the budget equally. Smaller levels go first, and leave their unused share to the larger ones.
    """
    characters, explanations = MAX_SVG_CHARACTERS * detail, MAX_EXPLANATIONS * detail
    results: list[tuple[LevelData, str]] = []
    for level in track_progress(sorted(levels, key=lambda level: len(level.pairs)), "drawing", "levels"):
        remaining_count = len(levels) - len(results)
        share = SizeBudget(characters / remaining_count, explanations / remaining_count)
        data, omissions, unused = get_level_data(level, share, detail)
        characters += unused.characters - share.characters
        explanations += unused.explanations - share.explanations
        results.append((data, "; ".join(omissions)))
    results.sort(key=lambda result: result[0]["number"])

    levels_by_omission: dict[str, list[LevelData]] = {}
    for data, omission in results:
        levels_by_omission.setdefault(omission, []).append(data)
    sentences = [f"{_format_levels(group)}. Left out: {text}." for text, group in levels_by_omission.items() if text]
    return [data for data, _ in results], sentences


def _format_levels(levels: Sequence[LevelData]) -> str:
    """Return the title of one level, or the numbers of several as ranges."""
    if len(levels) == 1:
        return levels[0]["title"]
    numbers = [level["number"] for level in levels]
    bounds = zip((n for n in numbers if n - 1 not in numbers), (n for n in numbers if n + 1 not in numbers))
    return "Each of levels " + ", ".join(f"{first} to {last}" if last > first else str(first) for first, last in bounds)
