"""The Parquet files of a sweep's folder, and the list that vouches for them."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from mesa_models.core import interrupts
from mesa_models.core.files import atomic_write

LIST = "_parts.json"


class FolderError(ValueError):
    """A folder cannot be used for this sweep, or read as one."""


@dataclass
class Part:
    name: str
    sha256: str
    rules_version: int = 1
    written: bool = True  # A part is listed before it is written, so that a crash leaves none unlisted.


class Parts:
    """Each holds whole runs. A copy of one is passed over, and any other file that is named like one is refused."""

    def __init__(self, folder: Path, *, is_listed: bool = True) -> None:
        self.folder = folder
        # Found before the list is read, so that a sweep that is running cannot add one in between.
        names = sorted((path.name for path in folder.glob("part-*.parquet")), key=lambda name: (len(name), name))
        listed = self._read_list() if is_listed else self._take_on_trust(names)
        known = {part.name for part in listed}
        others = {_checksum(self._bytes(name)): name for name in names if name not in known}
        self.present: list[Part] = []
        self.missing: list[Part] = []
        for part in listed:
            copy = others.pop(part.sha256, None)
            if (folder / part.name).exists() or copy:
                part.name, part.written = part.name if (folder / part.name).exists() else str(copy), True
                self.present.append(part)
            elif part.written:
                self.missing.append(part)
        if others:
            raise FolderError(
                f"{folder / min(others.values())} was not written by this sweep; move it out of the folder"
            )
        self._last = max((int(found[0]) for name in (*names, *known) if (found := re.search(r"\d+", name))), default=0)

    def read(self, columns: list[str] | None = None) -> Iterator[tuple[Part, pd.DataFrame]]:
        for part in self.present:
            yield part, self.read_one(part, columns)

    def read_one(self, part: Part, columns: list[str] | None = None) -> pd.DataFrame:
        """Its table, or those of the columns that it has."""
        import pyarrow.parquet  # slow to import

        contents = self._bytes(part.name)
        try:
            if _checksum(contents) != part.sha256:
                raise ValueError("it has changed since it was written")
            has = columns and pyarrow.parquet.read_schema(io.BytesIO(contents)).names
            return pd.read_parquet(io.BytesIO(contents), columns=columns and [n for n in columns if n in (has or ())])
        except (OSError, ValueError) as error:
            raise FolderError(
                f"{self.folder / part.name} is damaged: {str(error).splitlines()[0]}. Delete it and sweep again"
            ) from error

    def append(self, contents: bytes, rules_version: int) -> None:
        with interrupts.held():
            self._last += 1
            part = Part(f"part-{self._last:08}.parquet", _checksum(contents), rules_version, written=False)
            self.write_list(part)
            with atomic_write(self.folder / part.name) as file:
                file.write(contents)
            part.written = True
            self.present.append(part)
            self.write_list()

    def write_list(self, *more: Part) -> None:
        """This forgets any part that is missing, whose runs are then done again."""
        with atomic_write(self.folder / LIST) as file:
            file.write(json.dumps([asdict(part) for part in (*self.present, *more)], indent=1).encode())

    def _read_list(self) -> list[Part]:
        try:
            return [Part(**entry) for entry in json.loads((self.folder / LIST).read_bytes())]
        except (OSError, ValueError, TypeError) as error:
            raise FolderError(
                f"cannot read {self.folder / LIST}, which vouches for the results. Put it back, or delete it to "
                "take them on trust"
            ) from error

    def _take_on_trust(self, names: list[str]) -> list[Part]:
        numbered = [name for name in names if re.fullmatch(r"part-\d{8}\.parquet", name)]
        first_names = {_checksum(self._bytes(name)): name for name in reversed(numbered)}
        return [Part(name, checksum) for checksum, name in sorted(first_names.items(), key=lambda item: item[1])]

    def _bytes(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise FolderError(f"cannot read {self.folder / name}: {error.strerror}") from error


def _checksum(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()
