"""The options that a table takes in every file format."""

from dataclasses import dataclass

from hexq_graph.io.table.schema import Columns
from hexq_graph.utils.validation import check_choice, check_discount


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to interpret a table.

    Attributes
    ----------
    columns
        The standard heading for each heading that is not recognized, or None to ignore its column.
    decimal
        The decimal mark, "." or ",". By default it is detected from the rewards and probabilities.
    discount
        The discount factor. By default, that of the table's ``discount`` row, or 1.
    log
        Whether each row is one logged step. By default it is detected.
    name
        The model's name.
    """

    columns: Columns = None
    decimal: str | None = None
    discount: float | None = None
    log: bool | None = None
    name: str = "Table"

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal mark", self.decimal, ".,")
        if self.discount is not None:
            check_discount(self.discount)
        check_choice("log value", self.log, (True, False, None))
