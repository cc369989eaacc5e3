"""Reading the tables that users save, and writing files so that a crash leaves the old one."""

import csv
import difflib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

UNFINISHED = ".unfinished-"


class FileError(ValueError):
    """A user's file cannot be used as it is."""


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is whole and on the disk."""
    draft = path.with_name(UNFINISHED + uuid.uuid4().hex)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, with text that a spreadsheet would take for a formula marked as text."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_as_text)
    return table.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(csv_text(table).encode())


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def read_csv(path: Path, columns: Iterable[str]) -> pd.DataFrame:
    """A CSV file as stripped text, indexed by line. Headers that match `columns` take their spelling."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        header = next((line for line in lines if line.strip(" ,;\t\n")), "")
        reader = csv.reader(lines, delimiter=max(",;\t", key=header.count), skipinitialspace=True, strict=True)
        numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error) as error:
        raise FileError(f"{path} is not CSV text in UTF-8 ({error}); save it as 'CSV UTF-8'") from None
    rows = {line: row for line, row in numbered if any(row)}
    if len(rows) < 2:
        raise FileError(f"{path} needs a header and at least one row below it")
    first = min(rows)
    spelling = {_bare(name): name for name in columns}
    names = [spelling.get(_bare(name), name) for name in rows.pop(first)]
    if not any(difflib.get_close_matches(_bare(name), spelling, cutoff=0.8) for name in names):
        raise FileError(f"{path}, line {first}: the first row must name the columns, with no title above; got {names}")
    for line, row in rows.items():
        if len(row) != len(names):
            raise FileError(
                f"{path}, line {line}: {len(row)} cells under {len(names)} headers; write decimals with a "
                "point, and put quotes around text that has commas"
            )
    table = pd.DataFrame(rows.values(), index=list(rows), columns=names)
    table = table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]
    if table.columns.has_duplicates:
        raise FileError(f"{path} has more than one column named {table.columns[table.columns.duplicated()][0]!r}")
    return table


def _bare(header: str) -> str:
    return header.lower().replace("_", "").replace(" ", "")
