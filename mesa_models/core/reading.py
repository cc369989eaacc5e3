"""Reading text and tables as people save and type them."""

import csv
import difflib
import io
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import charset_normalizer
import pandas as pd

from mesa_models.core.files import FileError

MAX_BYTES = 500_000_000
MAX_TITLE_LINES = 50
SEPARATORS = ",;\t|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_QUOTED = re.compile(r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|[“„”](.*?)[”“]|[\u2018\u201a\u2019](.*?)[\u2019\u2018]""")
# Numbers in which a mark must be the decimal one, and those in which it may mark thousands.
_DECIMAL = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other}]\d{{3}})+)[{mark}]\d+([eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
_DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})+")
_SPACED = re.compile(r"[-+]?[1-9]\d{0,2}([ \xa0\u202f'\u2019]\d{3})+([.,]\d+)?")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FileError(f"{path} is larger than {MAX_BYTES // 10**6} MB")
        contents = path.read_bytes()
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    if contents.startswith(_WORKBOOKS):
        raise FileError(f"{path} is a workbook or an archive; save its sheet as CSV")
    readings = charset_normalizer.from_bytes(contents, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)  # which fits nearly any bytes
    if text is None or "\0" in str(text):
        raise FileError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252")
    return re.sub(r"\r+\n|\r", "\n", str(text).lstrip("\ufeff"))


def straight_quotes(text: str) -> str:
    """The text with the curly quotes that a word processor put around its strings made straight."""
    return _QUOTED.sub(lambda m: f'"{m[1]}"' if m[1] is not None else f"'{m[2]}'" if m[2] is not None else m[0], text)


def read_csv(
    path: Path, columns: Iterable[str], *, text: Collection[str] = (), optional: Collection[str] = ()
) -> pd.DataFrame:
    """A CSV file as stripped text, indexed by line.

    Headers that match `columns` take their spelling. Numbers in those columns get a decimal point and
    no marks for thousands, unless the column is `text`. An empty cell is a value only if `optional`.
    """
    lines = straight_quotes(read_text(path)).split("\n")
    spelling = {_bare(name): name for name in columns}
    first, separator = _find_header(path, lines, spelling)
    reader = csv.reader(io.StringIO("\n".join(lines[first:])), delimiter=separator, skipinitialspace=True)
    try:
        rows = {line: [cell.strip() for cell in row] for row in reader for line in [first + reader.line_num]}
    except csv.Error as error:
        raise FileError(f"{path}, line {first + reader.line_num}: {error}") from None
    header = rows.pop(min(rows))
    names = [spelling.get(_bare(name), name) for name in header]
    # Files that were joined repeat their header.
    rows = {line: row for line, row in rows.items() if row != header}
    rows = _without_blanks(path, rows, lines, all(name in optional for name in names if name))
    if not rows:
        raise FileError(f"{path} needs a header and at least one row below it")
    if all(len(row) == len(names) + 1 and lines[line - 1].startswith('"') for line, row in rows.items()):
        names.insert(0, "")  # R's write.table gives its row names no header
    table = _as_table(path, rows, names)
    numeric = [name for name in table if name in spelling.values() and name not in text]
    table[numeric] = _plain_numbers(path, table[numeric], separator if len(header) > 1 else "\t")
    return table


def _bare(header: str) -> str:
    return re.sub(r"[\s_-]", "", header.lower())


def _find_header(path: Path, lines: list[str], known: Collection[str]) -> tuple[int, str]:
    """The line that names most of the columns, and its separator. Whatever is above it is a title."""
    stated = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE)
    # A lone column has no separator to show, and a comma in it may be a decimal one.
    separators = [stated[1]] if stated else sorted(SEPARATORS, key=";".__ne__)
    candidates = {
        (number, separator): next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
        for number, line in enumerate(lines[:MAX_TITLE_LINES])
        for separator in separators
    }

    def score(place: tuple[int, str]) -> float:
        bare = [_bare(cell) for cell in candidates[place]]
        return sum(cell in known or 0.5 * bool(difflib.get_close_matches(cell, known, cutoff=0.8)) for cell in bare)

    first, separator = best = max(candidates, key=score)
    if not score(best):
        got = next((line for line in lines if line.strip()), "")[:80]
        raise FileError(f"{path} needs a header that names its columns, and a row below it; it starts with {got!r}")
    for number in range(first):
        cells = [cell for cell in candidates[number, separator] if cell.strip()]
        if len(cells) == len(candidates[best]) and all(re.fullmatch(r"[-+]?[\d.,]+", cell.strip()) for cell in cells):
            raise FileError(f"{path}, line {number + 1}: a row of numbers stands above the header")
    return first, separator


def _without_blanks(
    path: Path, rows: dict[int, list[str]], lines: list[str], could_be_values: bool
) -> dict[int, list[str]]:
    """Where every column may be empty, so may a whole row, as a control's often is."""
    last = max((line for line, row in rows.items() if any(row) or len(row) > 1), default=0)
    kept = {}
    for line, row in rows.items():
        if any(row) or (lines[line - 1].strip() == '""') or (could_be_values and '""' in lines[line - 1]):
            kept[line] = row
        elif could_be_values and line <= last:
            raise FileError(f"{path}, line {line} is empty; write none in it if it is a condition, or else delete it")
    return kept


def _as_table(path: Path, rows: dict[int, list[str]], names: list[str]) -> pd.DataFrame:
    for line, row in rows.items():
        if any("\n" in cell for cell in row[-1:]) and len(row) < len(names):
            raise FileError(f"{path}: a quote that opens before line {line} is never closed")
        if len(row) < len(names) - _trailing_blanks(names) or any(row[len(names) :]):
            raise FileError(
                f"{path}, line {line}: {len(row)} cells under {len(names)} headers; put quotes around any "
                "text or number that has commas"
            )
    cells = [(row + [""] * len(names))[: len(names)] for row in rows.values()]
    table = pd.DataFrame(cells, index=list(rows), columns=names, dtype=object)
    table = table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]
    # The row names of pandas or R, under the headers that they get as they are saved, and saved again.
    while re.fullmatch(r"|Unnamed: 0(\.\d+)?|X|\.\.\.1|index", table.columns[0]) and len(table.columns) > 1:
        if not table.iloc[:, 0].str.fullmatch(r"\d+").all():
            break
        table = table.iloc[:, 1:]
    if table.columns.has_duplicates:
        raise FileError(f"{path} has more than one column named {table.columns[table.columns.duplicated()][0]!r}")
    return table.copy()


def _trailing_blanks(names: list[str]) -> int:
    return next((i for i, name in enumerate(reversed(names)) if name), 0)


def _plain_numbers(path: Path, table: pd.DataFrame, separator: str) -> pd.DataFrame:
    """The file's other numbers tell what a mark means in one such as 1.500."""
    plain = {cell: cell.replace("\u2212", "-") for cell in pd.unique(table.to_numpy().ravel())}
    plain |= {cell: re.sub(r"[^-+\d.,]", "", text) for cell, text in plain.items() if _SPACED.fullmatch(text)}
    clear = [text for text in plain.values() if not _DOUBTFUL.fullmatch(text)]
    marks = {mark for mark, pattern in _DECIMAL.items() if any(map(pattern.fullmatch, clear))}
    for cell, text in plain.items():
        if _DOUBTFUL.fullmatch(text):
            # Where commas part the cells, a point is decimal. So it is, unless a spreadsheet padded it, in 1.125.
            is_decimal = "." in text and (separator == "," or (separator != ";" and not marks and text[-1] != "0"))
            if len(marks) != 1 and not is_decimal:
                line, name = next(place for place, found in table.stack().items() if found == cell)
                raise FileError(
                    f"{path}, line {line}: {name} is {cell!r}, where the mark may part thousands or decimals; "
                    f"write {re.sub('[.,]', '', text)}, or give it a fourth decimal"
                )
            mark = "." if is_decimal else min(marks)
        elif grouped := _THOUSANDS.fullmatch(text):
            mark = "," if grouped[1] == "." else "."
        elif not (mark := next((mark for mark, pattern in _DECIMAL.items() if pattern.fullmatch(text)), "")):
            continue
        plain[cell] = text.replace("," if mark == "." else ".", "").replace(",", ".")
    return table.map(plain.get)
