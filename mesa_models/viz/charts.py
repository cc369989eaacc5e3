"""Charts as SVG over a small image. A matplotlib figure takes ten frames' time to draw."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image

from mesa_models.plots import style

MAX_POINTS = 300
Range = tuple[float, float]


class Picture(NamedTuple):
    size: tuple[int, int]
    svg: str
    image: str = ""  # a data URI, drawn beneath the SVG
    box: tuple[float, float, float, float] = (0, 0, 0, 0)  # the image's left, top, width and height


def data_uri(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(buffer, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def text(x: float, y: float, words: Any, anchor: str = "start", extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {extra}>{escape(str(words))}</text>'


def keys(colours: Mapping[str, str]) -> str:
    """A legend, as HTML."""
    return "".join(
        f'<span class="key"><i style="background:{colour}"></i>{escape(style.words(name))}</span>'
        for name, colour in colours.items()
    )


class Chart:
    """A pair of axes to draw on. Ticks are chosen unless they are given, as {value: label}."""

    LEFT, RIGHT, TOP, BOTTOM = 52, 16, 8, 20

    def __init__(
        self,
        size: tuple[int, int],
        x: Range,
        y: Range,
        x_ticks: Mapping[float, str] | None = None,
        y_ticks: Mapping[float, str] | None = None,
    ) -> None:
        self.size, self.x, self.y = size, _wide(x), _wide(y)
        self.box = self.LEFT, self.TOP, size[0] - self.LEFT - self.RIGHT, size[1] - self.TOP - self.BOTTOM
        self._image = ""
        self._parts = ['<rect x="{}" y="{}" width="{}" height="{}" fill="none" stroke="#bbb"/>'.format(*self.box)]
        for value, label in (_ticks(self.x) if x_ticks is None else x_ticks).items():
            self._parts.append(text(self._at(value, 0)[0], size[1] - 5, label, "middle"))
        for value, label in (_ticks(self.y) if y_ticks is None else y_ticks).items():
            self._parts.append(text(self.LEFT - 5, self._at(0, value)[1] + 4, label, "end"))

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, dashed: bool = False) -> "Chart":
        across, down = self._at(np.asarray(x, float), np.asarray(y, float))
        known = np.isfinite(down)
        points = " ".join(f"{a:.1f},{d:.1f}" for a, d in zip(across[known].tolist(), down[known].tolist(), strict=True))
        dashes = ' stroke-dasharray="6 3"' * dashed
        self._parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>')
        return self

    def marks(self, times: Iterable[float]) -> "Chart":
        """A vertical line at each of these x, but only one to a pixel."""
        for time in {round(self._at(time, 0)[0]): time for time in times}.values():
            self.line((time, time), self.y, style.RED, dashed=True)
        return self

    def dot(self, x: float, y: float) -> "Chart":
        across, down = self._at(x, np.clip(y, min(self.y), max(self.y)))
        self._parts.append(
            f'<circle cx="{across:.0f}" cy="{down:.0f}" r="8" fill="white" stroke="black" stroke-width="3"/>'
        )
        return self

    def fill(self, pixels: np.ndarray) -> "Chart":
        self._image = data_uri(pixels)
        return self

    def picture(self) -> Picture:
        return Picture(self.size, "".join(self._parts), self._image, self.box)

    def _at(self, x: Any, y: Any) -> tuple[Any, Any]:
        (x0, x1), (y0, y1), (left, top, width, height) = self.x, self.y, self.box
        return left + width * (x - x0) / (x1 - x0), top + height * (y1 - y) / (y1 - y0)


def line_chart(
    size: tuple[int, int], x: Sequence[float], lines: Mapping[str, Sequence[float]], y: Range | None = None
) -> Chart:
    """Lines by colour. However long they are, only so many points are read."""
    picks = np.unique(np.linspace(0, len(x) - 1, MAX_POINTS).astype(int)).tolist()
    across = [x[i] for i in picks]
    thinned = {colour: [values[i] for i in picks] for colour, values in lines.items()}
    heights = np.nan_to_num([0, *np.ravel(list(thinned.values()))])
    chart = Chart(size, (across[0], across[-1]), y or (1.05 * heights.min(), 1.05 * heights.max()))
    for number, (colour, values) in enumerate(thinned.items()):
        chart.line(across, values, colour, dashed=number % 2 == 1)
    return chart


def _wide(span: Range) -> Range:
    return span if abs(span[1] - span[0]) > 1e-9 else (span[0], span[0] + 1)


def _ticks(span: Range) -> dict[float, str]:
    low, high = sorted(span)
    values = MaxNLocator(4, steps=[1, 2, 5, 10], integer=high - low > 2).tick_values(low, high)
    return {value: _short(value + 0.0) for value in values if low <= value <= high}


def _short(value: float) -> str:
    return next(
        (f"{value / size:g}{unit}" for size, unit in ((1e6, "M"), (1e3, "k")) if abs(value) >= size), f"{value:g}"
    )
