"""The state of one editor: the history of its documents, and the hierarchy of the last valid one."""

from collections.abc import Callable
from dataclasses import dataclass

from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.io.model_file import Document
from hexq_graph.utils.exceptions import ModelError
from hexq_viz.widget.grid import Grid, assign_colours
from hexq_viz.widget.source import ModelSource


@dataclass(frozen=True)
class Solution:
    """A valid document, its hierarchy, its grid if it has one, and a colour index for each region of level 1."""

    document: Document
    hierarchy: Hierarchy
    grid: Grid | None
    colours: list[int]


class Session:
    """The undo history of an editor.

    Attributes
    ----------
    solution
        The solution of the current document or, if that is invalid, of the last valid one.
    baseline
        The solution before the last edit, with which `solution` is compared.
    error
        Why the current document is invalid, or None.
    """

    def __init__(self, source: ModelSource, document: Document) -> None:
        self.source, self._documents, self._index = source, [document], 0
        self.solution = self.baseline = self._solve_document(document, None)
        self.error: str | None = None
        self._gesture: str | None = None

    @property
    def document(self) -> Document:
        """The current document, which may be invalid."""
        return self._documents[self._index]

    @property
    def can_undo(self) -> bool:
        return self._index > 0

    @property
    def can_redo(self) -> bool:
        return self._index < len(self._documents) - 1

    def apply_edit(self, edit: Callable[[Document], Document], gesture: str | None = None) -> None:
        """Apply `edit` as one undo step.

        Consecutive edits with the same `gesture` are the updates of one drag. Each replaces the previous one.
        """
        is_update = gesture is not None and gesture == self._gesture
        base_index = self._index - is_update
        document = edit(self._documents[base_index])
        if document == self.document:
            return
        if not is_update:
            self.baseline = self.solution
        is_changed = document != self._documents[base_index]
        self._documents[base_index + 1 :] = [document] * is_changed
        self._index, self._gesture = base_index + is_changed, gesture if is_changed else None
        self._update_solution()

    def move_in_history(self, offset: int) -> None:
        """Undo with the `offset` -1, or redo with 1. At either end of the history, do nothing."""
        if 0 <= self._index + offset < len(self._documents):
            self._index, self._gesture, self.baseline = self._index + offset, None, self.solution
            self._update_solution()

    def _update_solution(self) -> None:
        try:
            self.solution, self.error = self._solve_document(self.document, self.baseline), None
        except ModelError as error:
            self.error = str(error)
        except Exception as error:  # a user's function may raise anything for a slider's value
            self.error = f"{type(error).__name__}: {error}"

    def _solve_document(self, document: Document, previous: Solution | None) -> Solution:
        hierarchy = self.source.build_hierarchy(document)
        grid, colours = Grid.from_hierarchy(hierarchy), list(range(len(hierarchy.levels[0].regions)))
        if grid and previous and previous.grid:
            colours = assign_colours(grid, previous.grid, previous.colours)
        return Solution(document, hierarchy, grid, colours)
