"""Parse the text of one cell, and format a value as text that parses back to it."""

import ast
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable
from fractions import Fraction
from numbers import Integral, Real

import numpy as np

from hexq_graph.utils.exceptions import ModelError

_ASCII_PUNCTUATION = str.maketrans("\u2212\u2013\u2018\u2019", "--''")
_INTEGER_PATTERN = re.compile(r"[-+]?(0|[1-9]\d*)")
_DECIMAL_PATTERN = re.compile(r"[-+]?(\d+[.,]\d*|[.,]\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED_DIGITS_PATTERN = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<separator>[., '])\d{3}((?P=separator)\d{3})*((?!(?P=separator))[.,]\d+)?"
)
_AMBIGUOUS_SEPARATOR_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNAMBIGUOUS_NUMBER_PATTERN = re.compile(rf"(?!{_AMBIGUOUS_SEPARATOR_PATTERN.pattern}$)-?[0-9]{{1,20}}([.,][0-9]+)?")
_REQUIRES_QUOTING_PATTERN = re.compile(r"""[-=+@#'"(\s]|[\d\W]*$|values of |(?s:.*)[\x00-\x1f]""")
_BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "x", "1", "1.0", "1,0", "wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["false", "f", "no", "n", "", "0", "0.0", "0,0", "falsch", "faux", "falso"], False),
}


def normalize_cell(cell: str) -> str:
    """Remove invisible differences: strip `cell`, replace no-break spaces and apply Unicode NFC."""
    return cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()


def casefold_name(text: str) -> str:
    """Return a key for comparing names that ignores letter case and character width."""
    return unicodedata.normalize("NFKC", text).casefold()


def detect_decimal_mark(cells: Iterable[str], delimiter: str | None) -> str | None:
    """Return the decimal mark that `cells` use, or else the conventional one for `delimiter`.

    It affects only numbers such as 1,234. None means that those are ambiguous.

    Examples
    --------
    >>> detect_decimal_mark(["0,8", "1.000"], ";")
    ','
    >>> detect_decimal_mark(["1.000"], ","), detect_decimal_mark(["1.000"], ";")
    ('.', None)
    """
    text = "\n".join(map(_normalize_symbols, cells))
    template = rf"(?m)^(?!{_AMBIGUOUS_SEPARATOR_PATTERN.pattern}$)[-+]?\d*[MARK]\d+([eE][-+]?\d+| ?%)?$"
    marks = [mark for mark in ".," if mark in text and re.search(template.replace("MARK", mark), text)]
    if marks:
        return marks.pop() if len(marks) == 1 else None
    default_mark = "," if delimiter == ";" else "."
    other_mark = ".,".replace(default_mark, "")
    return None if re.search(rf"(?m)^[-+]?[1-9]\d{{0,2}}[{other_mark}]\d{{3}}$", text) else default_mark


def parse_number(cell: str, mark: str | None = ".") -> float:
    """Parse a reward or a probability. `mark` is the decimal mark, or None if it is unknown.

    Examples
    --------
    >>> [parse_number(cell, ",") for cell in ["0,8", "1.000", "1/4", "80 %", "-1e3"]]
    [0.8, 1000.0, 0.25, 0.8, -1000.0]
    """
    if _UNAMBIGUOUS_NUMBER_PATTERN.fullmatch(cell):
        return float(cell.replace(",", "."))
    text = _normalize_symbols(cell)
    if text.endswith("%") and text.count("%") == 1:
        return parse_number(text[:-1], mark) / 100
    if _AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text) and mark is None:
        raise ModelError(f"{cell!r} may be thousands or a decimal; give the option decimal='.' or decimal=','")
    if (grouped := _GROUPED_DIGITS_PATTERN.fullmatch(text)) and not (
        _AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text) and grouped["separator"] == mark
    ):
        text = text.replace(grouped["separator"], "")
    try:
        number = float(Fraction(text)) if re.fullmatch(r"[-+]?\d+/\d+", text) else float(text.replace(",", "."))
    except ValueError, ArithmeticError:
        number = math.nan
    if not math.isfinite(number):
        raise ModelError(f"{cell!r} is not a finite number" if text else "the cell is empty, and needs a number")
    return number


def parse_boolean(cell: str) -> bool:
    """Parse a truth value such as `true`, `no` or `1`. An empty cell is false."""
    if (value := _BOOLEANS.get(_normalize_symbols(cell).casefold())) is None:
        raise ModelError(f"{cell!r} is neither true nor false")
    return value


def is_quoted(cell: str) -> bool:
    """Return whether `cell` is text in single quotes, which is taken literally."""
    return cell.startswith("'") and isinstance(_parse_literal(cell), str)


def parse_value(cell: str, decimal_comma: bool = False) -> Hashable:
    """Parse a variable's value or an action: a number, a boolean, a tuple, None or text.

    Examples
    --------
    >>> [parse_value(cell) for cell in ["1", "'1'", "0.5", "TRUE", "(0, 'a')", "hall", "'=1+1"]]
    [1, '1', 0.5, True, (0, 'a'), 'hall', '=1+1']
    """
    if cell.startswith(("'", "(")):
        value = _parse_literal(cell)
        if isinstance(value, str if cell[0] == "'" else tuple | None):
            return value
        return cell[1:] if re.match("'[-=+@]", cell) else cell
    text = cell if cell.isascii() else cell.translate(_ASCII_PUNCTUATION)
    if len(text) < 1000 and _INTEGER_PATTERN.fullmatch(text):
        return int(text)
    if _DECIMAL_PATTERN.fullmatch(text) and (decimal_comma or "," not in text):
        return float(text.replace(",", "."))
    return {"true": True, "false": False}.get(cell.lower(), cell)


def format_cell(value: Hashable, quote: bool = False) -> str:
    """Return text that parses back to `value`, and that a spreadsheet does not evaluate as a formula.

    Examples
    --------
    >>> [format_cell(value) for value in [1, "1", "=1+1", "hall", None]]
    ['1', "'1'", "'=1+1'", 'hall', '(None)']
    """
    builtin = _to_builtin(value)
    if isinstance(builtin, str):
        if quote or _REQUIRES_QUOTING_PATTERN.match(builtin) or parse_value(normalize_cell(builtin), True) != builtin:
            text = repr(builtin + '"')[:-2] + "'"  # with a double quote inside, Python uses single quotes
            return text if normalize_cell(text) == text else text.encode("ascii", "backslashreplace").decode()
        return builtin
    cell = "(None)" if builtin is None else repr(builtin)
    if parse_value(normalize_cell(cell)) != value:
        raise ModelError(f"a table cannot store {value!r}; use numbers, text, booleans, None, or tuples of those")
    return cell


def convert_to_text(value: object) -> str:
    """Return the text that a typed cell of a workbook or a data frame would have in a CSV file.

    Examples
    --------
    >>> [convert_to_text(value) for value in [3.0, 1.125, math.nan, [0, 1], "hall"]]
    ['3', '1.1250', '', '(0, 1)', 'hall']
    """
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        text = str(value).removesuffix(".0")  # `str` gives the shortest text for the precision of the type
        return "" if math.isnan(value) else text + "0" * bool(_AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text))
    if isinstance(value, list | np.ndarray):
        value = tuple(value)
    return "" if value is None else str(_to_builtin(value))


def _to_builtin(value: object) -> object:
    """Convert a NumPy scalar, a named tuple or another subclass to its built-in type."""
    if isinstance(value, tuple):
        return tuple(map(_to_builtin, value))
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return "".join(value) if isinstance(value, str) else value


def _parse_literal(cell: str) -> Hashable:
    """Return the hashable Python literal in `cell`, or `...` if it is not one."""
    try:
        value: Hashable = ast.literal_eval(cell)
        hash(value)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return ...
    return value


def _normalize_symbols(cell: str) -> str:
    return (cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_ASCII_PUNCTUATION)).strip()
