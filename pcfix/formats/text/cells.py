"""Single lines of a text table: their cells, and whether they are rows, comments or totals."""

import re
from functools import lru_cache

from pcfix.formats.text.encoding import LINE_BREAK
from pcfix.formats.text.number_format import GROUP_MARKS, NumberFormat

SEPARATORS = (";", "\t", "|", ",", " ")
COMMENT = r'\s*"?(?:#|//|%)'
SPREADSHEET_ERROR = r'\s*"?#(?:N/A|NV|[A-Z/0]+[!?]|#+)"?[,;\t] *"?[-+]?\d'  # starts a row, not a comment
COUNT = r"\s*[0-9]+[\s,;]*"
NUMBER = re.compile(r"[+-]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
GROUPED = re.compile(rf"[+-]?\d{{1,3}}(([,{GROUP_MARKS}]\d{{3}})+\.|([.{GROUP_MARKS}]\d{{3}})+,)\d+")
STARTS_COMMENT = re.compile(COMMENT)
TOTAL = (  # a spreadsheet's summary under the rows
    r'(?i)^[\s,;|"]*((grand |sub-?)?total[se]?|totaal|su[m]+[ae]?|somme|gesamt(summe|ergebnis)?|ergebnis|mean'
    r'|average|avg|median|mittelwert|moyenne|min(imum)?|max(imum)?|std|count)"?\s*(:|[,;|\t]|\s[-+\d]|$)'
)
QUOTED_CELL = re.compile(rb'(?m)(?:^|(?<=[,;|\t])) *"(?:[^"]|""){0,20000}+"(?= *(?:[,;|\t\r]|$))')


def cells_of(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip(" \t") for cell in line.split(separator)]
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = re.findall(cell_pattern(separator), line + separator)
    return [cell.strip(' \t"') for cell in cells]


def cell_pattern(separator: str) -> str:
    """One cell, which may be quoted, and the separator after it."""
    blanks = "" if separator == " " else " *"
    return rf'({blanks}"(?:[^"]|"")*"{blanks}|[^{separator}]*)[{separator}]'


def is_comment(line: str) -> bool:
    return bool(STARTS_COMMENT.match(line) and not re.match(SPREADSHEET_ERROR, line))


@lru_cache(1 << 13)  # finding a layout asks about each cell several times
def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or GROUPED.fullmatch(cell))


def number_format_of(rows: list[list[str]], axes: tuple[int, ...], separator: str) -> NumberFormat:
    coordinates = [row[axis] for row in rows for axis in axes if axis < len(row)]
    if grouped := next((cell for cell in coordinates if GROUPED.fullmatch(cell)), None):
        return NumberFormat(separator, decimal_comma=grouped.rstrip("0123456789").endswith(","), grouped=True)
    for cells in (coordinates, [cell for row in rows for cell in row]):
        if marks := {mark for cell in cells if is_number(cell) for mark in ".," if mark in cell}:
            return NumberFormat(separator, decimal_comma=marks == {","})
    return NumberFormat(separator)


def shape_of(line: str) -> tuple[str, int] | None:
    """The separator and the number of cells, if the line could be a row."""
    for separator in SEPARATORS:
        cells = cells_of(line, separator) if separator in line or separator == " " else []
        run_together = any(
            all(map(is_number, re.split("[ \t]+", cell))) for cell in cells if " " in cell or "\t" in cell
        )
        if sum(map(is_number, cells)) >= 3 and not run_together:
            return separator, len(cells)
    return None


def value_of(cell: str) -> tuple[float, int]:
    """The number and how many decimals it is written with, whichever its marks; NaN for any other cell."""
    if not is_number(cell):
        return float("nan"), 0
    if not NUMBER.fullmatch(cell):
        cell = re.sub(r"[^-+\d](?!\d+$)", "", cell)
    cell = cell.replace(",", ".")
    return float(cell), len(cell.lower().partition(".")[2].partition("e")[0])


def with_cells_on_one_line(data: bytes) -> bytes:
    """Hides the line breaks inside quoted cells. Stray quotes with whole rows between them are left as they are."""

    def joined(cell: re.Match[bytes]) -> bytes:
        if b"\n" not in cell[0] or any(shape_of(line) for line in cell[0].decode().split("\n")):
            return cell[0]
        return cell[0].replace(b"\n", LINE_BREAK.encode())

    if b'"' not in data:
        return data
    quotes_and_feeds = data.translate(None, bytes(set(range(256)) - set(b'"\n')))
    return QUOTED_CELL.sub(joined, data) if b'"' in quotes_and_feeds.replace(b'""', b"") else data
