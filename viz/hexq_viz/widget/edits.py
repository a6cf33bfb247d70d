"""The edits. Each is a pure function from a model file's document to a new one, so undo needs only the documents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from hexq_graph.decomposition.ordering import Order
from hexq_graph.domains.taxi import check_walls
from hexq_graph.io.model_file import Document
from hexq_graph.maps.grid_map import CELL_TYPE_NAMES, FLOOR, WALL, check_cell
from hexq_graph.model.hints import Cell
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_number
from hexq_graph.utils.validation import check_choice, check_integer, check_limit

MAX_SIDE = 512
SIGN_BY_CELL_TYPE = {name: sign for sign, name in CELL_TYPE_NAMES.items()}


def is_taxi(document: Document) -> bool:
    """Return whether `document` has walls between cells, and stands."""
    return document.get("domain") == "taxi"


def get_shape(document: Document) -> Cell:
    """Return the numbers of rows and columns of a map or of Taxi."""
    if is_taxi(document):
        return document["arguments"]["rows"], document["arguments"]["cols"]
    if "map" not in document:
        raise ModelError("only a map or Taxi has cells to edit; use set_parameter for this model")
    return len(document["map"]), len(document["map"][0])


def paint_cells(document: Document, cells: Iterable[Cell], cell_type: str) -> Document:
    """Give `cells` of a map the type `cell_type`, and remove their own rewards."""
    if "map" not in document:
        raise ModelError("only a map can be painted")
    check_choice("cell_type", cell_type, SIGN_BY_CELL_TYPE)
    painted = {check_cell("each of cells", cell, get_shape(document)) for cell in cells}
    rows = list(document["map"])
    for row, column in painted:
        rows[row] = rows[row][:column] + SIGN_BY_CELL_TYPE[cell_type] + rows[row][column + 1 :]
    rewards = [item for item in document.get("rewards", ()) if tuple(item[:2]) not in painted]
    return document | {"map": rows, "rewards": rewards}


def set_walls(document: Document, walls: Iterable[Sequence[Cell]], is_present: bool) -> Document:
    """Add or remove Taxi's walls, each of which is two adjacent cells."""
    pairs = [(_encode_cell(document, first), _encode_cell(document, second)) for first, second in walls]
    edited, existing = set(check_walls(pairs, *get_shape(document))), _get_walls(document)
    return _set_arguments(document, walls=sorted(map(list, existing | edited if is_present else existing - edited)))


def move_stand(document: Document, source: Cell, target: Cell) -> Document:
    """Move Taxi's stand from the cell `source` to `target`. If `target` has a stand, the two are swapped."""
    old, new = _encode_cell(document, source), _encode_cell(document, target)
    if old not in _list_stands(document):
        raise ModelError(f"there is no stand at {tuple(source)}")
    return _renumber_stands(document, {old: new, new: old})


def resize_grid(document: Document, rows: int, cols: int) -> Document:
    """Add or remove rows at the bottom and columns at the right. An outer wall stays on the outside."""
    rows, cols = check_integer("rows", rows), check_integer("cols", cols)
    check_limit(max(rows, cols), MAX_SIDE, "rows or columns in the editor", "use a smaller map")
    old_rows, old_cols = get_shape(document)
    if is_taxi(document):
        return _resize_taxi(document, rows, cols)
    lines, row_indices = _resize_lines(document["map"], rows)
    lines, column_indices = _resize_lines(_transpose_lines(lines), cols)
    rewards = [
        [row, column, reward]
        for row, column, reward in document.get("rewards", ())
        if row in row_indices and column in column_indices
    ]
    is_same = (rows, cols) == (old_rows, old_cols)
    return document if is_same else document | {"map": _transpose_lines(lines), "rewards": rewards}


def set_parameter(document: Document, name: str, value: Any) -> Document:
    """Set the slip, the discount, the size of a grid, or an argument of the model's function."""
    if name in ("slip", "discount"):
        return document | {name: value}
    if name in ("rows", "cols") and ("map" in document or is_taxi(document)):
        rows, cols = get_shape(document)
        return resize_grid(document, value, cols) if name == "rows" else resize_grid(document, rows, value)
    size_names = ["rows", "cols"] if "map" in document else []
    check_choice("parameter", name, ["slip", "discount", *size_names, *document.get("arguments", ())])
    return _set_arguments(document, **{name: value})


def set_order(document: Document, order: Order | None) -> Document:
    """Set the order of the variables, or select the default order if `order` is None."""
    document = {key: value for key, value in document.items() if key != "order"}
    if order is not None:
        document["order"] = [[level] if isinstance(level, str) else list(level) for level in order]
    return document


def describe_edit(before: Document, after: Document) -> str:
    """Return a clause that states how `after` differs from `before`, but for the cells of a map."""
    return " and ".join(_iter_edit_clauses(before, after))


def _iter_edit_clauses(before: Document, after: Document) -> Iterator[str]:
    old, new = ({**side.get("arguments", {}), **side} for side in (before, after))
    if ("map" in before or is_taxi(before)) and get_shape(before) != get_shape(after):
        yield "the grid is now {} × {}".format(*get_shape(after))
        return
    if is_taxi(before):
        old_walls, new_walls, cols = _get_walls(before), _get_walls(after), new["cols"]
        for walls, participle in ((new_walls - old_walls, "added"), (old_walls - new_walls, "removed")):
            if len(walls) == 1:
                yield "a wall is {} between {} and {}".format(participle, *(divmod(cell, cols) for cell in min(walls)))
            elif walls:
                yield f"{format_count(len(walls), 'wall')} are {participle}"
        for source, target in zip(_list_stands(before), _list_stands(after)):
            if source != target:
                yield f"the stand at {divmod(source, cols)} moves to {divmod(target, cols)}"
    for name in ["slip", "discount", *after.get("arguments", ())]:
        if old.get(name) != new.get(name) and not isinstance(new.get(name), list):
            value = new.get(name)
            yield f"{name} is now {format_number(value) if isinstance(value, float) else value}"


def _resize_lines(lines: list[str], count: int) -> tuple[list[str], range]:
    """Return `count` lines, and the indices of the lines that keep their position."""
    if count == len(lines):
        return lines, range(count)
    border = lines[-1:] if set(lines[-1]) == {WALL} and min(count, len(lines)) > 1 else []
    kept = lines[: min(count, len(lines)) - len(border)]
    first, last = (WALL if all(line[index] == WALL for line in lines) else FLOOR for index in (0, -1))
    new_line = (first + FLOOR * (len(lines[0]) - 2) + last)[: len(lines[0])]
    return [*kept, *[new_line] * (count - len(kept) - len(border)), *border], range(len(kept))


def _transpose_lines(lines: list[str]) -> list[str]:
    return ["".join(column) for column in zip(*lines)]


def _resize_taxi(document: Document, rows: int, cols: int) -> Document:
    """Keep the walls that fit, and move each stand that does not fit to the nearest free cell."""
    _, old_cols = get_shape(document)
    old_cells = {stand: divmod(stand, old_cols) for stand in _list_stands(document)}
    if rows * cols < len(old_cells):
        raise ModelError(f"a {rows} x {cols} grid has too few cells for {len(old_cells)} stands")

    def is_inside(cell: Cell) -> bool:
        return cell[0] < rows and cell[1] < cols

    free_cells, new_stands = set(product(range(rows), range(cols))), {}
    for stand, (row, col) in sorted(old_cells.items(), key=lambda item: not is_inside(item[1])):
        _, cell = min((abs(cell[0] - row) + abs(cell[1] - col), cell) for cell in free_cells)
        free_cells.remove(cell)
        new_stands[stand] = cell[0] * cols + cell[1]
    old_walls = [[divmod(cell, old_cols) for cell in wall] for wall in sorted(_get_walls(document))]
    walls = [[row * cols + col for row, col in wall] for wall in old_walls if all(map(is_inside, wall))]
    return _set_arguments(_renumber_stands(document, new_stands), rows=rows, cols=cols, walls=walls)


def _encode_cell(document: Document, cell: Cell) -> int:
    if not is_taxi(document):
        raise ModelError("only Taxi has stands, and walls between cells")
    row, col = check_cell("the cell", cell, get_shape(document))
    return row * get_shape(document)[1] + col


def _get_walls(document: Document) -> set[tuple[int, int]]:
    return {(first, second) for first, second in document["arguments"]["walls"]}


def _list_stands(document: Document) -> list[int]:
    arguments = document["arguments"]
    return list(dict.fromkeys([*arguments["stands"], *(arguments["destinations"] or ())]))


def _renumber_stands(document: Document, new_cells: dict[int, int]) -> Document:
    lists = {name: document["arguments"][name] for name in ("stands", "destinations")}
    return _set_arguments(
        document, **{name: [new_cells.get(cell, cell) for cell in cells] for name, cells in lists.items() if cells}
    )


def _set_arguments(document: Document, /, **arguments: Any) -> Document:
    return document | {"arguments": document["arguments"] | arguments}
