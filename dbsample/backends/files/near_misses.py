"""Text columns that were probably meant to hold numbers or dates."""

import logging
import re

from duckdb import DuckDBPyConnection

from dbsample.backends.files.columns import Column
from dbsample.backends.files.spellings import DATES, NUMBERS, Spelling, is_value

log = logging.getLogger("dbsample")

_DRESSED_NUMBER = re.compile(r"[-(]?[$€£¥]? ?-?\d[\d., ]*\)?-?(?: ?[%$€£¥]| [^\W\d]{1,4})?")


def is_nearly_typed(column: Column) -> bool:
    """Whether a text column's first values are mostly numbers or dates, and no mere codes."""
    head = column.head[:30]
    if all(value.isascii() and value.isdigit() for value in head):
        return False
    return sum(is_value(value) or bool(_DRESSED_NUMBER.fullmatch(value)) for value in head) > 0.7 * len(head)


def warn_if_nearly_typed(connection: DuckDBPyConnection, column: Column, hoped: list[Spelling]) -> None:
    if column.name in (column.reading.text or ()) or not (hoped or is_nearly_typed(column)):
        return
    nearest = max((*NUMBERS, *DATES), key=lambda each: sum(map(each.matches, column.head[:30])))
    log.warning(
        "Column %r is read as text because of values such as %r. Set missing if that means no value, "
        "or text if the column is text.",
        column.name,
        column.example(connection, f"{nearest.read('v')} IS NULL"),
    )
