"""A colony as arrays of pixels, which are quick enough to animate."""

from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image, ImageDraw, ImageFont

from mesa_models.core.files import atomic_write
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging import Action, Forager, ForagingModel
from mesa_models.foraging.state import ROLE_NAMES, Site
from mesa_models.plots.style import (
    ACTION_COLOURS,
    BLACK,
    OWN_ACTION_COLOURS,
    ROLE_COLOURS,
    SITE_COLOURS,
    WALL_COLOUR,
    words,
)

MAX_FRAMES = 2000
GIF_SIDE = 360
INK_COLOURS = {f"{site} and its pheromone": colour for site, colour in SITE_COLOURS.items()} | {
    "both pheromones": "#7B8298"
}


def pixels(colours: list[str]) -> np.ndarray:
    return np.round(255 * np.array([to_rgb(colour) for colour in colours])).astype(np.uint8)


# Indexed by role. The last entry, which -1 also finds, is for a forager that is not alive.
ROLE_PIXELS = pixels([*(ROLE_COLOURS[name] for name in ROLE_NAMES), "white"])
SITE_PIXELS = pixels([*SITE_COLOURS.values(), "white", WALL_COLOUR])  # by `Site`


def world_pixels(model: ForagingModel) -> np.ndarray:
    """Both pheromones as inks on white, and the sites solid. North is up: [row, column, channel]."""
    pheromone, sites = model.pheromone, model.colony.ground.layers["site"]
    ink = 0.6 * np.sqrt(np.clip(pheromone, 0, 1))[..., None] * (1 - SITE_PIXELS[:2, None, None] / 255)
    image = (255 * (1 - ink).prod(axis=0)).astype(np.uint8)
    on_site = sites != Site.NONE
    image[on_site] = SITE_PIXELS[sites[on_site]]
    return image.transpose(1, 0, 2)[::-1]


def forager_points(model: ForagingModel) -> np.ndarray:
    """Each forager's (x, y), nudged by its own fixed amount so that those on one cell can be seen."""
    foragers = model.foragers
    nudges = np.outer([forager.unique_id for forager in foragers], (0.7549, 0.5698)) % 1 - 0.5
    return np.reshape([forager.coordinate for forager in foragers], (-1, 2)) + 0.6 * nudges


def world_colours(model: ForagingModel) -> dict[str, str]:
    """For a legend of `world_pixels`."""
    return INK_COLOURS | ({"wall": WALL_COLOUR} if Site.WALL in model.colony.ground.layers["site"] else {})


def action_colours(forager: Forager) -> dict[str, str]:
    """By action, and last for a tie."""
    *built_in, tied = ACTION_COLOURS.items()
    own = zip(forager.actions[len(built_in) :], cycle(OWN_ACTION_COLOURS))
    return dict([*built_in, *own, tied])


def best_actions(forager: Forager) -> np.ndarray:
    """The greedy action in each state, or -1 where several tie."""
    values = forager.q_table.copy()
    if not forager.model.parameters.can_drop:
        values[:, [Action.DROP_HOME, Action.DROP_TARGET]] = -np.inf
    tied = (values == values.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return np.where(tied, -1, values.argmax(axis=1))


def save_gif(model: ForagingModel, path: str | Path, frames: int = 100) -> None:
    """Animate the rest of a run. It runs a branch, so the model stays where it is."""
    if not (isinstance(frames, int) and 2 <= frames <= MAX_FRAMES):
        raise ParameterError(f"frames must be a whole number from 2 to {MAX_FRAMES:,}; got {frames!r}")
    if Path(path).suffix.lower() not in (".gif", ""):
        raise ParameterError(f"only a GIF can be written, so the name must end in .gif; got {str(path)!r}")
    with atomic_write(Path(path)) as file:
        run = model.branch()
        ticks = np.unique(np.linspace(run.tick, run.duration, frames).astype(int)).tolist()
        first, *rest = (_frame(run.run_to(tick)) for tick in ticks)
        first.save(file, "GIF", save_all=True, append_images=rest, duration=120, loop=0)


def _frame(model: ForagingModel) -> Image.Image:
    scale = GIF_SIDE / max(model.width, model.height)
    size = (max(round(model.width * scale), 1), max(round(model.height * scale), 1))
    frame = Image.new("RGB", (GIF_SIDE, size[1] + 44), "white")
    frame.paste(Image.fromarray(world_pixels(model)).resize(size, Image.Resampling.NEAREST))
    draw, font = ImageDraw.Draw(frame), ImageFont.load_default(13)
    draw.rectangle((0, 0, size[0] - 1, size[1] - 1), outline="#BBBBBB")
    for forager, (x, y) in zip(model.foragers, forager_points(model), strict=True):
        centre = ((x + 0.5) * scale, size[1] - (y + 0.5) * scale)
        draw.circle(centre, max(0.3 * scale, 2), ROLE_COLOURS[forager.role], outline="white")
    draw.text(
        (4, size[1] + 4),
        f"tick {model.tick:,}: {model.droppers} droppers, {model.free_riders} free-riders",
        BLACK,
        font,
    )
    keys = {name: ROLE_COLOURS[name] for name in ("dropper", "free_rider")} | SITE_COLOURS
    for i, (name, colour) in enumerate(keys.items()):
        draw.circle((10 + 90 * i, size[1] + 32), 5, colour)
        draw.text((19 + 90 * i, size[1] + 24), words(name), BLACK, font)
    # The default method drops a colour that few pixels have, such as that of the first free-rider.
    return frame.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
