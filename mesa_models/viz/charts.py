"""Charts as SVG over a small image. A matplotlib figure takes ten frames' time to draw.

Places are percentages of the plot, so a chart fits any screen while its text keeps its size.
"""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image

from mesa_models.plots import style

MAX_POINTS = 400
LABEL_GAP = 9  # percent of the width, within which two marks share a label
Range = tuple[float, float]


class Picture(NamedTuple):
    svg: str
    image: str = ""  # a data URI, drawn beneath the SVG
    css: str = ""


def data_uri(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(buffer, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def text(x: float, y: float, words: Any, extra: str = "") -> str:
    return f'<text x="{x:.1f}%" y="{y:.1f}%" {extra}>{escape(str(words))}</text>'


def keys(colours: Mapping[str, str]) -> str:
    """A legend, as HTML."""
    return "".join(
        f'<span class="key"><i style="background:{colour}"></i>{escape(style.words(name))}</span>'
        for name, colour in colours.items()
    )


class Chart:
    """A pair of axes to draw on. Ticks are chosen unless they are given, as {value: label}."""

    def __init__(
        self, x: Range, y: Range, x_ticks: Mapping[float, str] | None = None, y_ticks: Mapping[float, str] | None = None
    ) -> None:
        self.x, self.y = _wide(x), _wide(y)
        self._image = ""
        self._lines: list[str] = []
        self._labels = [
            text(self._at(value, 0)[0], 100, label, 'dy="14" text-anchor="middle"')
            for value, label in (_ticks(self.x) if x_ticks is None else x_ticks).items()
        ]
        self._labels += [
            text(0, self._at(0, value)[1], label, 'dx="-5" dy="4" text-anchor="end"')
            for value, label in (_ticks(self.y) if y_ticks is None else y_ticks).items()
        ]

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, dashed: bool = False) -> "Chart":
        across, down = self._at(np.asarray(x, float), np.asarray(y, float))
        known = np.isfinite(down)
        points = " ".join(f"{a:.2f},{d:.1f}" for a, d in zip(across[known].tolist(), down[known].tolist(), strict=True))
        dashes = ' stroke-dasharray="6 3"' * dashed
        self._lines.append(f'<polyline points="{points}" stroke="{colour}"{dashes}/>')
        return self

    def marks(self, times: Sequence[float], *, numbered: bool = False) -> "Chart":
        """A vertical line at each of these rising x. Those that lie close share a label, such as 2-4."""
        for time in {round(4 * self._at(time, 0)[0]): time for time in times}.values():
            self.line((time, time), self.y, style.RED, dashed=True)
        groups: list[list[Any]] = []
        for number, time in enumerate(times if numbered else (), 1):
            across = self._at(time, 0)[0]
            if groups and across - groups[-1][0] < LABEL_GAP:
                groups[-1][2] = number
            else:
                groups.append([across, number, number])
        for across, first, last in groups:
            label = first if first == last else f"{first}-{last}"
            self._labels.append(text(across, 0, label, 'dy="-3" text-anchor="middle" class="mark"'))
        return self

    def dot(self, x: float, y: float) -> "Chart":
        across, down = self._at(x, np.clip(y, min(self.y), max(self.y)))
        self._labels.append(
            f'<circle cx="{across:.1f}%" cy="{down:.1f}%" r="8" fill="white" stroke="black" stroke-width="3"/>'
        )
        return self

    def fill(self, pixels: np.ndarray) -> "Chart":
        self._image = data_uri(pixels)
        return self

    def picture(self) -> Picture:
        lines = f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{"".join(self._lines)}</svg>'
        return Picture(f"<svg>{lines}{''.join(self._labels)}</svg>", self._image)

    def _at(self, x: Any, y: Any) -> tuple[Any, Any]:
        (x0, x1), (y0, y1) = self.x, self.y
        return 100 * (x - x0) / (x1 - x0), 100 * (y1 - y) / (y1 - y0)


def line_chart(
    x: Sequence[float], lines: Mapping[str, Sequence[float]], y: Range | None = None, *, thin: bool = True
) -> Chart:
    """Lines by colour, every other one dashed. However long they are, only so many points are read if `thin`."""
    picks = np.unique(np.linspace(0, len(x) - 1, MAX_POINTS).astype(int)).tolist() if thin else range(len(x))
    across = [x[i] for i in picks]
    thinned = {colour: [values[i] for i in picks] for colour, values in lines.items()}
    heights = np.nan_to_num([0, *np.ravel(list(thinned.values()))])
    chart = Chart((across[0], across[-1]), y or (1.05 * heights.min(), 1.05 * heights.max()))
    for number, (colour, values) in enumerate(thinned.items()):
        chart.line(across, values, colour, dashed=number % 2 == 1 and colour != style.BLACK)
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
