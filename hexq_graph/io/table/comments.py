"""Distinguish a table's comment rows from the rows of a state with a name such as `# 1`."""

import numpy as np

from hexq_graph.io.table.schema import Schema
from hexq_graph.io.table.values import parse_number
from hexq_graph.utils.arrays import BoolArray, IntArray
from hexq_graph.utils.exceptions import ModelError


def has_comment_prefix(cell: str) -> bool:
    """Return whether `cell` starts like a comment or a Markdown code fence."""
    return cell.startswith(("# ", "```"))


def find_comment_rows(schema: Schema, texts: list[str], cells: IntArray) -> BoolArray:
    """Return, per row of `cells` (indices into `texts`), whether it is a comment.

    A first cell such as `# 1` is a value if the variable's other column contains it. Otherwise the row must have an
    action and a numeric reward, `1` must not be a value (the row would be commented out), and either other values
    have the prefix or `# 1` is a numbered label in a column without numbers.
    """
    first_column = cells[:, 0]
    prefixed = np.fromiter(map(has_comment_prefix, texts), dtype=bool, count=len(texts))[first_column]
    pair = next((pair for pair in schema.variables.values() if 0 in pair), None)
    if not prefixed.any() or not (pair or schema.roles["action"] == 0):
        return prefixed

    is_transition = ~prefixed
    is_transition[prefixed] = [
        bool(texts[action]) and _is_number(texts[reward])
        for action, reward in cells[prefixed][:, [schema.roles["action"], schema.roles["reward"]]].tolist()
    ]
    pair = pair if schema.has_next_columns else None
    referenced = {texts[index] for index in np.unique(cells[is_transition, max(pair)])} if pair else set()
    values = referenced | {texts[index] for index in np.unique(first_column[~prefixed])}
    has_prefixed_values = any(value.startswith("# ") for value in values)
    has_numbers = any(map(_is_number, values))

    is_value = np.zeros(len(texts), dtype=bool)
    for index in np.unique(first_column[prefixed]).tolist():
        is_value[index] = texts[index] in referenced
    is_label = np.zeros(len(texts), dtype=bool)
    for index in np.unique(first_column[prefixed & is_transition]).tolist():
        suffix = texts[index].removeprefix("# ").strip()
        is_label[index] = suffix not in values and (has_prefixed_values or (suffix.isdecimal() and not has_numbers))
    is_comment: BoolArray = prefixed & ~is_value[first_column] & ~(is_label[first_column] & is_transition)
    return is_comment


def _is_number(cell: str) -> bool:
    try:
        parse_number(cell)
    except ModelError:
        return False
    return True
