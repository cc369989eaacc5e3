"""Section 3.1: does a trail emerge, with droppers and free-riders?"""

from dataclasses import replace

from mesa_models.core.intervals import estimate
from mesa_models.foraging import READINGS
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, MOST, OURS, Check, Claim, tally
from mesa_models.studies.foraging.colonies import ONE_FORAGER, tidy, untouched
from mesa_models.studies.foraging.figures import draw_courses, draw_example
from mesa_models.studies.lab import Findings, Lab

MEASURES = ["trip_rate", "trail", "droppers", "free_riders", "riders_on_trail"]


def run(lab: Lab) -> Findings:
    able, unable = untouched(lab), untouched(lab, can_drop=False)
    trail = able.mean("trail")
    both_roles = estimate((able.ends["riders_on_trail"] > 0) & (able.ends["droppers"] > 0))
    claim = Claim(
        "3.1",
        "A trail emerges, with droppers and free-riders",
        f"{tally(trail)} colonies end with a trail, on which {able.mean('riders_on_trail')} foragers ride free. A "
        f"forager makes {able.mean('trip_rate')} trips per 1,000 ticks, against {unable.mean('trip_rate')} if none "
        "can drop.",
        [
            Check("share of colonies that end with a trail", trail, above=MOST),
            Check("share that have a trail and both roles", both_roles, above=MOST),
            Check(
                "relative change in trip rate if none can drop", unable.change_from(able, "trip_rate"), below=-MATTERS
            ),
        ],
    )
    table = tidy({"foragers can drop": able, "none can drop": unable}, MEASURES, over_time=True)
    figure, axes = style.panels(1, 3, (4.4, 3.7))
    draw_courses(axes[0], table, "trip_rate")
    draw_courses(axes[1], table, "riders_on_trail")
    style.legend(axes[0], below=4, ncols=2)
    draw_example(None, axes[2], "the median colony", able, "riders_on_trail")
    style.legend(axes[2], style.ROLE_COLOURS, below=4)
    caption = (
        f"(A, B) Means of {len(able)} colonies. A trail is a trip rate of at least a fifth of the shortest route's. "
        "(C) Each forager's role, in the colony with the median number of free-riders."
    )
    return Findings(table, figure, caption, [claim])


def run_readings(lab: Lab) -> Findings:
    differing = {name for values in READINGS.values() for name in values}
    users = {name: value for name, value in lab.settings.users.items() if name not in differing}
    runs = {
        name: untouched(replace(lab, settings=replace(lab.settings, values=users | values)))
        for name, values in READINGS.items()
    }
    lab.usage.applied -= differing
    lab.settings = replace(lab.settings, reading=None)
    claims = [
        Claim(
            OURS,
            f"Do free-riders emerge under the reading {name}?",
            f"{tally(colonies.mean('trail'))} colonies end with a trail, and a colony has "
            f"{colonies.mean('riders_on_trail')} free-riders on one.",
            [Check("free-riders on a trail", colonies.mean("riders_on_trail"), above=ONE_FORAGER)],
        )
        for name, colonies in runs.items()
    ]
    table = tidy(runs, MEASURES, over_time=True)
    figure, axes = style.panels(1, 3, (4.4, 3.7))
    for ax, measure in zip(axes, ("trip_rate", "trail", "riders_on_trail"), strict=True):
        draw_courses(ax, table, measure)
    style.legend(axes[1], below=4)
    caption = (
        "Under code, the discount is 0.95, exploration fades from 0.4, and the target is at (5, 4). Under table, they "
        "are 0.5, 0.01 and (5, 5). Literal is table with no fading, so that chance alone makes almost every forager "
        "drop within any 1,000 ticks."
    )
    return Findings(table, figure, caption, claims)
