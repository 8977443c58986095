"""A table of numbers in text, as programs, spreadsheets and people write it.

Above the numbers may stand titles and a header. A ValueError names the line that is wrong.
"""

import csv
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from rmtdist.readers.columns import feature_columns

_EMPTY = re.compile(r"""[\s,;|"]*(#.*)?""")
_ERROR = r"#N/A|#[A-Z/0]+[!?]"  # of a spreadsheet
_NO_COMMENT = re.compile(rf'""$|"?({_ERROR})')  # pandas writes a lone missing value as ""
_MISSING = re.compile(rf"|na|n/a|null|none|-|\?|{_ERROR}", re.IGNORECASE)
_NUMERIC = re.compile(r"""[-+\d\s.,;|"eE]+""")
_FLAWED = re.compile(r"[-+(<>$€£']*\.?\d\S*")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")

Line = tuple[int, str]


@dataclass(frozen=True)
class _Dialect:
    separator: str | None  # None: any run of white space

    def cells(self, line: str) -> list[str]:
        if self.separator is None and '"' not in line:
            return line.split()
        reader = csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]

    def is_number(self, cell: str) -> bool:
        try:
            float(cell if self.separator == "," else cell.replace(",", "."))
        except ValueError:
            return False
        return "_" not in cell


def from_text(content: bytes) -> np.ndarray:
    """The numbers as a matrix."""
    lines = _lines(content)
    if not lines:
        return np.empty(0)
    typical = next((line for _, line in lines[::-1] if _NUMERIC.fullmatch(line)), lines[-1][1])
    dialect = _dialect(typical)
    start = _first_data_line(lines, dialect, len(dialect.cells(typical.rstrip(",;|\t"))))
    named = len(dialect.cells(lines[start - 1][1].rstrip(",;|\t"))) if start else 0
    body = _without_trailing_separators(lines[start:], dialect, named)
    width = len(dialect.cells(body[0][1]))
    columns = list(range(width))
    if start:
        columns = _named_columns(lines[start - 1], dialect, width) or columns
    body = _with_decimal_points(body, dialect, headed=start > 0)
    return _numbers(body, dialect, width, columns)


def _lines(content: bytes) -> list[Line]:
    """The numbered lines that hold something, without comments."""
    try:
        decoded = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as CSV UTF-8, .npy or Parquet.") from None
    numbered = enumerate(decoded.replace("−", "-").replace("\xa0", " ").splitlines(), 1)
    return [
        (number, line.strip(" "))
        for number, line in numbered
        if not _EMPTY.fullmatch(line) or _NO_COMMENT.match(line)
    ]


def _dialect(line: str) -> _Dialect:
    unquoted = re.sub(r'"[^"]*"', "0", line).strip()
    for separator in ";|\t":
        if separator in unquoted:
            return _Dialect(separator)
    spaced = re.search(r"\d +[-+]?\d", unquoted)
    return _Dialect("," if "," in unquoted and not spaced else None)


def _first_data_line(lines: list[Line], dialect: _Dialect, width: int) -> int:
    """The position of the first line that is neither a title nor a header."""
    for position, line in enumerate(lines):
        cells = [cell for cell in dialect.cells(line[1]) if cell]
        counting = cells == [str(column) for column in range(len(cells))]
        below = lines[position + 1 : position + 100]
        if counting and below and _is_numbered_header(line, below, dialect):
            return position + 1
        if _is_data(cells, dialect, width):
            return position
    raise ValueError("it holds no line of numbers. Save a table of plain numbers.")


def _is_data(cells: list[str], dialect: _Dialect, width: int) -> bool:
    """Whether a line is meant as numbers. A flawed one counts: it must be refused, not skipped."""
    numbers = sum(dialect.is_number(cell) or bool(_MISSING.fullmatch(cell)) for cell in cells)
    if len(cells) == width:
        return numbers > 0 or all(_FLAWED.fullmatch(cell) for cell in cells)
    if width == 1 and len(cells) == 2 and any("." in c and dialect.is_number(c) for c in cells):
        return True  # "about 1.5"
    commented = any("#" in cell for cell in cells) and dialect.is_number(cells[0])
    return commented or not cells or 2 * numbers > len(cells)


def _is_numbered_header(line: Line, below: list[Line], dialect: _Dialect) -> bool:
    """Whether a line "0,1,2…" is the header that pandas gives to unnamed columns."""
    cells = dialect.cells(line[1])
    fractions = any(re.search(r"\d[.eE]", text) for _, text in below)
    if len(cells) > 8 or not cells[0] or (len(cells) > 1 and fractions):
        return True
    if len(cells) > 2 or fractions:
        raise ValueError(
            f"line {line[0]}, {line[1]!r}, could be a header from pandas or data. "
            "If it is a header, delete it; if it is data, write its first number as 0.0."
        )
    return False


def _without_trailing_separators(body: list[Line], dialect: _Dialect, named: int) -> list[Line]:
    """The lines without the empty columns that follow the ``named`` ones."""
    separator = dialect.separator
    while separator and all(line.endswith(separator) for _, line in body):
        if len(dialect.cells(body[0][1])) == named:
            break
        body = [(number, line[:-1]) for number, line in body]
    return body


def _named_columns(header: Line, dialect: _Dialect, width: int) -> list[int] | None:
    """The columns to read, or None if the line above the numbers is a title."""
    names = dialect.cells(header[1])
    while len(names) > width and not names[-1]:
        names.pop()
    if len(names) == width:
        return feature_columns(names)
    if len(names) == width - 1 > 1 and dialect.separator:
        raise ValueError(
            f"line {header[0]} names {len(names)} columns, but {width} follow. "
            "Remove the column of row names, or name it."
        )
    return None


def _with_decimal_points(body: list[Line], dialect: _Dialect, headed: bool) -> list[Line]:
    """The lines with decimal commas replaced, unless a comma could mean something else."""
    if dialect.separator == ",":
        ragged = len({line.count(",") for _, line in body}) > 1
        single = all(_DECIMAL_COMMA.fullmatch(line) for _, line in body)
        if single and len(body) > 1 and (ragged or not headed):
            number, line = next(pair for pair in body if "," in pair[1])
            raise ValueError(
                f"line {number}, {line!r}, could be two numbers or one with a decimal comma. "
                "Write decimal points, or separate columns by semicolons."
            )
        return body
    commas = [pair for pair in body if "," in pair[1]]
    cells = (cell for _, line in commas for cell in dialect.cells(line) if "," in cell)
    if commas and (any("." in line for _, line in body) or all(map(_THOUSANDS.fullmatch, cells))):
        number, line = commas[0]
        cell = next(cell for cell in dialect.cells(line) if "," in cell)
        raise ValueError(
            f"the comma in {cell!r} on line {number} could mark decimals or thousands. "
            "Write decimal points, and no thousands separators."
        )
    return [(number, line.replace(",", ".")) for number, line in body] if commas else body


def _numbers(body: list[Line], dialect: _Dialect, width: int, columns: list[int]) -> np.ndarray:
    skipped: Any = {0: lambda _: 0.0} if columns[0] else None
    try:
        table = np.loadtxt(
            [line for _, line in body],
            delimiter=dialect.separator,
            quotechar='"',
            comments=None,
            converters=skipped,
            ndmin=2,
        )
    except ValueError:
        table = np.array([_row(line, dialect, width, columns[0]) for line in body])
    return table[:, columns[0] :]


def _row(line: Line, dialect: _Dialect, width: int, skipped: int) -> list[float]:
    """One line's numbers, read slowly so as to name what is wrong with it."""
    number, cells = line[0], dialect.cells(line[1].partition(" #")[0])
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if len(cells) != width:
        raise ValueError(
            f"line {number} has {len(cells)} cells, but the first row of numbers has {width}. "
            "Give every row the same length, with nothing below the table."
        )
    for column, cell in enumerate(cells[skipped:], skipped + 1):
        if _MISSING.fullmatch(cell):
            raise ValueError(f"line {number}, column {column} has no value. Fill or remove it.")
        if not dialect.is_number(cell):
            raise ValueError(
                f"line {number}, column {column} holds the text {cell[:40]!r}. "
                "Every cell below the header must be a plain number."
            )
    return [0.0] * skipped + [float(cell) for cell in cells[skipped:]]
