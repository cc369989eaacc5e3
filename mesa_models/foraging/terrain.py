"""Maps of walls, homes and targets."""

import re
from functools import cached_property
from math import isnan
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from mesa_models.core.files import FileError
from mesa_models.core.parameters import ParameterError
from mesa_models.core.reading import read_text
from mesa_models.foraging.ground import Ground
from mesa_models.foraging.maps import MAPS
from mesa_models.foraging.state import Site

SITE_SIZE = 3  # of the paper's square sites, and the least side of a world
MAX_SIDE = 2_000
SYMBOLS = "HT.#"  # in the order of `Site`
LEGEND = "use . for ground, # for a wall, H for home and T for a target"
_SEPARATED = re.compile(r"\S(?:[ \t,;|][^\s,;|])+")  # as a spreadsheet saves a line


class Terrain:
    """A map whose edges wrap. Make one with `from_text`, `from_file` or `from_array`.

    It cannot change, and is not iterable, so that no sweep takes it apart.
    """

    def __init__(self, text: str, name: str | None = None) -> None:
        self.__dict__.update({"text": "\n".join(_lines_of(text))} | ({"name": name} if name else {}))
        for site in (Site.HOME, Site.TARGET):
            if SYMBOLS[site] not in self.text:
                raise ParameterError(f"the map has no {site.name.lower()}; mark one with {SYMBOLS[site]}")
        if isnan(Ground(self.sites).round_trip):
            raise ParameterError("on this map, walls bar every way from a home to a target")

    text: str

    @classmethod
    def from_text(cls, text: str, name: str | None = None) -> Self:
        """One character for each cell, with the first line at the top: . ground, # wall, H home, T target.

        `name` labels it in a sweep's table.
        """
        return cls(text, name)

    @classmethod
    def from_file(cls, path: str | PathLike) -> Self:
        """The same, from a text file."""
        try:
            return cls(read_text(Path(path)), str(path))
        except ParameterError as error:
            raise ParameterError(f"{path}: {error}") from None

    @classmethod
    def from_array(cls, array: Any, name: str | None = None) -> Self:
        """From `Site` values indexed [x, y], as in `sites`; or from those characters, laid out as in the text."""
        array = np.asarray(array)
        if array.ndim != 2 or max(array.shape) > MAX_SIDE:
            hint = " (in a sweep, put the array in a list)" * (array.ndim == 1)
            raise ParameterError(
                f"a map's array must have two sides of at most {MAX_SIDE:,}{hint}; got shape {array.shape}"
            )
        if array.dtype.kind in "iuf":
            for x, y in np.argwhere(~np.isin(array, list(Site)))[:1]:
                raise ParameterError(f"the map has {array[x, y]} at [{x}, {y}], which is no Site")
            if Site.NONE not in array:
                raise ParameterError("the map has no ground; start from np.full(shape, Site.NONE), since 0 is a home")
            array = np.array(list(SYMBOLS))[array.astype(int).T[::-1]]
        elif array.dtype.kind == "b":
            raise ParameterError(f"a map's array must hold Site values, or characters: {LEGEND}")
        return cls("\n".join(map("".join, array.astype(str).tolist())), name)

    @classmethod
    def of(cls, value: Any) -> "Terrain | None":
        """The terrain of None, a terrain, a map's text, the name of one of `MAPS`, a file's path or an array."""
        if value is None or isinstance(value, Terrain):
            return value
        if isinstance(value, str) and value.startswith("map of "):
            raise ParameterError(f"{value!r} is only a terrain's label; pass the terrain itself, as terrain=")
        if not isinstance(value, str | PathLike):
            return cls.from_array(value)
        if "\n" in str(value):
            return cls(str(value))
        if (name := str(value).lower().replace("-", "_").replace(" ", "_")) in MAPS:
            return cls(MAPS[name], name)
        try:
            return cls.from_file(value)
        except FileError as error:
            raise ParameterError(
                f"terrain must be a Terrain, a map's file, or one of {', '.join(MAPS)}: {error}"
            ) from None

    @cached_property
    def sites(self) -> np.ndarray:
        """The `Site` of each cell, indexed [x, y], with y rising to the top."""
        codes = self.text.encode().translate(bytes.maketrans(SYMBOLS.encode(), bytes(Site)), b"\n")
        return np.frombuffer(codes, np.uint8).reshape(self.text.count("\n") + 1, -1)[::-1].T

    @property
    def width(self) -> int:
        return self.sites.shape[0]

    @property
    def height(self) -> int:
        return self.sites.shape[1]

    @cached_property
    def name(self) -> str:
        """Its label. It is no part of its content, so seeds do not depend on it."""
        return f"map of {self.width}x{self.height}"

    def __setattr__(self, name: str, value: Any) -> None:
        raise ParameterError("a Terrain cannot change; make a new one")

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text, "name": self.name}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Terrain) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Terrain.from_text({self.text!r})"


def _lines_of(text: str) -> list[str]:
    """The map's lines in capitals, with no blank ones, no margins and no separators."""
    if not isinstance(text, str):
        raise ParameterError(f"a map must be text; got {type(text).__name__}")
    lines = {number: line for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1) if line.strip(" \t,;|")}
    step = 2 if all(_SEPARATED.fullmatch(line.strip()) for line in lines.values()) else 1
    rows = {number: line.strip()[::step].upper() for number, line in lines.items()}
    first, width = next(((number, len(row)) for number, row in rows.items()), (0, 0))
    for number, row in rows.items():
        margin = len(lines[number]) - len(lines[number].lstrip())
        if wrong := re.search(f"[^{SYMBOLS}]", row):
            column = margin + step * wrong.start()
            raise ParameterError(
                f"the map has {lines[number][column]!r} at line {number}, column {column + 1}; {LEGEND}"
            )
        if len(row) != width:
            raise ParameterError(
                f"the map is uneven at line {number}, column {margin + step * min(len(row), width) + 1}: that line "
                f"has {len(row)} cells, and line {first} has {width}"
            )
    if not SITE_SIZE <= min(width, len(rows)) <= max(width, len(rows)) <= MAX_SIDE:
        raise ParameterError(f"a map's sides must be from {SITE_SIZE} to {MAX_SIDE:,} cells; got {width}x{len(rows)}")
    return list(rows.values())


def centred_home(width: int, height: int, dx: int, dy: int) -> tuple[int, int]:
    """The lowest corner of the paper's home, such that it and a target at this offset are centred."""
    return (width - SITE_SIZE - dx) // 2, (height - SITE_SIZE - dy) // 2


def place_square(sites: np.ndarray, site: Site, x: int, y: int) -> None:
    """Make the square whose lowest corner is at (x, y) the only site of its kind."""
    sites[sites == site] = Site.NONE
    sites[np.ix_(*((at + np.arange(SITE_SIZE)) % side for at, side in zip((x, y), sites.shape, strict=True)))] = site


def squares_overlap(dx: int, dy: int, width: int, height: int) -> bool:
    return all(min(d % side, -d % side) < SITE_SIZE for d, side in ((dx, width), (dy, height)))
