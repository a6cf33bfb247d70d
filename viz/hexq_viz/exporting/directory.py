"""`export`: writes all views of a hierarchy to one directory."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.hierarchy.level import Level
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_value
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice
from hexq_viz.backends.graph_files import GRAPH_FORMATS
from hexq_viz.exporting import manifest
from hexq_viz.figure.picture import DIAGRAM_FORMATS, IMAGE_FORMATS
from hexq_viz.figure.sizing import WidthError
from hexq_viz.registry import draw
from hexq_viz.theme import Theme
from hexq_viz.views.hierarchy.room_map import has_map
from hexq_viz.views.hierarchy.value import select_example_start

_GRAPH_DIAGRAM_FORMATS = DIAGRAM_FORMATS + GRAPH_FORMATS
EXPORT_FORMATS = (*_GRAPH_DIAGRAM_FORMATS, "gif")
MAX_LEVELS, MAX_FIGURES_PER_LEVEL, MAX_STEPS = 8, 12, 300
_ENCODER_COUNT = 2
_GROUP_PREFIX, _OMISSIONS_FILE = "export-", "left-out.txt"
_VERSION_1_NAME_PATTERN = re.compile(r"(dag|world|ranking|storage|value|episode|level-\d+[-\w]*|left-out)\.\w+")


class _FigureSpec(NamedTuple):
    name: str
    formats: tuple[str, ...]
    obj: object
    view: str | None = None
    options: dict[str, Any] | None = None


def export(
    hierarchy: Hierarchy,
    directory: str | os.PathLike[str],
    formats: str | Iterable[str] = "svg",
    *,
    theme: str | Theme = "default",
    dpi: float | None = None,
    title: bool = True,
    width: str | None = None,
    font_size: float | str | None = None,
    font: str | os.PathLike[str] | None = None,
    transparent: bool = False,
) -> list[Path]:
    """Write each view of a hierarchy in each of the requested formats that the view supports.

    Only unchanged files of an earlier export are replaced. Those of an earlier export of another hierarchy are removed.

    For a large hierarchy, only the lowest 7 levels and the top level are drawn, each with its first 12 sub-MDPs and
    trace steps (2 if the level has more than 200 states). ``left-out.txt`` then lists the omissions.

    Parameters
    ----------
    hierarchy
        The result of `hexq_graph.decompose`.
    directory
        The output directory. It is created if necessary.
    formats
        Any of svg, pdf, png, tex, dot, graphml, json and gif, as an iterable or a comma-separated string.
    theme, title, width, font_size, font, transparent
        As in `draw`.
    dpi
        The resolution of PNG and GIF files.

    Returns
    -------
    list of pathlib.Path
        The files that were written.

    Raises
    ------
    FileExistsError
        If any other file would be overwritten. Nothing is written in that case.
    ModelError
        If a view does not fit `width`. The other views are written, and the message gives the smallest widths.

    Examples
    --------
    >>> import tempfile
    >>> import hexq_graph as hq
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     [path.name for path in export(hq.decompose(hq.domains.rooms()), directory, "graphml")][:3]
    ['dag.graphml', 'level-1.graphml', 'level-1-sub-mdp-0.graphml']
    """
    requested_formats = _parse_formats(formats)
    output_directory = Path(directory)
    manifest.check_overwrite_allowed(output_directory, ())
    omissions: list[str] = []
    all_figures = list(_iter_figures(hierarchy, omissions.append))
    figures = [figure for figure in all_figures if set(figure.formats) & set(requested_formats)]
    if not figures:
        raise ModelError(
            "cannot export the format 'gif': all sampled start states are dead ends, so there is no episode"
        )
    options: dict[str, Any] = {"theme": theme, "title": title, "transparent": transparent}
    options |= {"width": width, "font_size": font_size, "font": font}
    contents, width_errors = _render_figures(figures, requested_formats, dpi, options)
    if omissions:
        contents[_OMISSIONS_FILE] = "\n".join([*omissions, "Use hexq_viz.draw to draw them.\n"]).encode()
    group, figure_names = _GROUP_PREFIX + _hash_hierarchy(hierarchy), {figure.name for figure in all_figures}

    def is_stale(name: str, old_group: str) -> bool:
        """A picture of this hierarchy in another format is not stale. Version 1 does not record the hierarchy."""
        if old_group == group or (old_group == manifest.VERSION_1_GROUP and _VERSION_1_NAME_PATTERN.fullmatch(name)):
            return Path(name).stem not in figure_names
        return old_group.startswith(_GROUP_PREFIX)

    is_empty = len(width_errors) == len(figures)
    paths = [] if is_empty else manifest.write_tracked_files(output_directory, contents, group, is_stale)
    if width_errors:
        summary = f"wrote {format_count(len(paths), 'file')} to {output_directory}, but not these figures:"
        raise WidthError(summary + "".join(width_errors))
    return paths


def _render_figures(
    figures: list[_FigureSpec], formats: list[str], dpi: float | None, options: dict[str, Any]
) -> tuple[dict[str, bytes], list[str]]:
    """Return the contents of each file by name, and a line for each figure that does not fit the width."""
    futures: dict[str, Future[bytes]] = {}
    width_errors = []
    with ThreadPoolExecutor(_ENCODER_COUNT) as encoders:  # PNG files are compressed while the next figure is drawn
        for figure in track_progress(figures, "drawing", "picture"):
            try:
                picture = draw(figure.obj, figure.view, **options, **figure.options or {})
            except WidthError as error:
                width_errors.append(f"\n  {figure.name}: {error}")
                continue
            for format in formats:
                if format in figure.formats and format in picture.formats:
                    wait(list(futures.values())[:-_ENCODER_COUNT])  # limits the number of images in memory
                    futures[f"{figure.name}.{format}"] = encoders.submit(picture.prepare_output(format, dpi))
    return {name: future.result() for name, future in futures.items()}, width_errors


def _hash_hierarchy(hierarchy: Hierarchy) -> str:
    """Return a digest of the model and the variable order."""
    mdp, cases = hierarchy.mdp, hierarchy.mdp.cases
    labels = [list(map(format_value, values)) for values in (*mdp.variables.values(), mdp.actions)]
    digest = sha256(repr((mdp.name, hierarchy.order, labels, mdp.starts.count)).encode())
    for array in (
        cases.conditions,
        cases.action,
        cases.outcome_offsets,
        cases.effects,
        cases.probability,
        cases.reward,
        cases.done,
    ):
        digest.update(array.tobytes())
    digest.update(mdp.starts.conditions.tobytes())
    return digest.hexdigest()[:16]


def _parse_formats(formats: str | Iterable[str]) -> list[str]:
    names = formats.replace(",", " ").split() if isinstance(formats, str) else formats
    requested_formats = [name.lower().removeprefix(".") for name in names] or [""]
    for name in requested_formats:
        check_choice("format", name, EXPORT_FORMATS)
    return requested_formats


def _iter_figures(hierarchy: Hierarchy, report_omission: Callable[[str], None]) -> Iterator[_FigureSpec]:
    yield _FigureSpec("dag", _GRAPH_DIAGRAM_FORMATS, hierarchy)
    yield _FigureSpec("world", DIAGRAM_FORMATS, hierarchy.mdp)
    if hierarchy.mdp.hints.state_mapping:
        yield _FigureSpec("variables", DIAGRAM_FORMATS, hierarchy.mdp, "variables")
    if has_map(hierarchy):
        yield _FigureSpec("map", DIAGRAM_FORMATS, hierarchy, "map")
    yield _FigureSpec("ranking", IMAGE_FORMATS, hierarchy, "ranking")
    yield _FigureSpec("storage", IMAGE_FORMATS, hierarchy, "storage")
    if (start := select_example_start(hierarchy)) is not None:
        episode = hierarchy.run(start, max_steps=MAX_STEPS)
        yield _FigureSpec("value", DIAGRAM_FORMATS, hierarchy, "value", {"state": start})
        yield _FigureSpec("episode", IMAGE_FORMATS, episode)
        yield _FigureSpec("episode", ("gif",), episode, "animation")
    *lower_levels, top_level = hierarchy.levels
    if len(lower_levels) >= MAX_LEVELS:
        report_omission(f"Levels {MAX_LEVELS} to {len(lower_levels)} are left out.")
    for level in [*lower_levels[: MAX_LEVELS - 1], top_level]:
        yield from _iter_level_figures(hierarchy, level, report_omission)


def _iter_level_figures(
    hierarchy: Hierarchy, level: Level, report_omission: Callable[[str], None]
) -> Iterator[_FigureSpec]:
    name, limit = f"level-{level.number}", MAX_FIGURES_PER_LEVEL if len(level.states) <= 200 else 2
    yield _FigureSpec(name, _GRAPH_DIAGRAM_FORMATS, level)
    if level.below:
        yield _FigureSpec(f"{name}-abstract", DIAGRAM_FORMATS, level, "abstract")
    if level.is_top:
        yield _FigureSpec(f"{name}-sub-mdp-root", _GRAPH_DIAGRAM_FORMATS, level.sub_mdps[0])
        return
    for view in ("exits", "regions", "sub-mdps", "sharing"):
        yield _FigureSpec(f"{name}-{view}", DIAGRAM_FORMATS, level, view)
    if level.exits:
        yield _FigureSpec(f"{name}-why-an-exit", DIAGRAM_FORMATS, hierarchy.explain(level.exits[0]))
    for sub_mdp in level.sub_mdps[:limit]:
        yield _FigureSpec(f"{name}-sub-mdp-{sub_mdp.index}", _GRAPH_DIAGRAM_FORMATS, sub_mdp)
    for step in level.trace[:limit] if len(level.trace) > 1 else ():
        yield _FigureSpec(f"{name}-step-{step.index + 1}", DIAGRAM_FORMATS, step)
    for items, noun in ((level.sub_mdps, "sub-MDPs"), (level.trace, "trace steps")):
        if len(items) > limit:
            report_omission(f"Level {level.number} has {len(items):,} {noun}; all but the first {limit} are left out.")
