"""Section 3.5: is what has been learned enough, in the same world and in a new one?"""

from mesa_models.core.intervals import difference, estimate
from mesa_models.foraging import Freeze, MoveTarget, Timeline
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.foraging.colonies import (
    EVENT_TICK,
    TRIP_RATE,
    colonies,
    draw_courses,
    draw_example,
    established,
    last,
    left_out,
    tidy,
)
from mesa_models.studies.lab import Findings, Lab


def run(lab: Lab) -> Findings:
    freeze, move = Freeze(EVENT_TICK), MoveTarget(EVENT_TICK, -6, 6)
    everyone = {
        "learning, same world": colonies(lab),
        "frozen, same world": colonies(lab, freeze),
        "learning, new world": colonies(lab, move),
        "frozen, new world": colonies(lab, Timeline(freeze, move)),
    }
    runs = {name: established(table) for name, table in everyone.items()}
    _, same, learning, new = (last(table) for table in runs.values())
    claims = [
        Claim(
            "3.5.1",
            "Frozen tables serve in the same world, after a dip",
            [
                Check("the share of frozen colonies that end with a trail", estimate(same["trail"]), above=0.5),
                Check("the share that dip by a fifth or more", estimate(same["perturbed"]), above=0.5),
            ],
            calibrated=True,
        ),
        Claim(
            "3.5.2",
            "Frozen tables fail in a new world",
            [
                Check("the share of frozen colonies that end with a trail there", estimate(new["trail"]), below=0.5),
                Check(
                    "the trip rate that learning adds there",
                    difference(learning["trip_rate"], new["trip_rate"]),
                    above=0,
                ),
            ],
            calibrated=True,
        ),
    ]
    figure, axes = style.panels(2, 3, (4.2, 3.1))
    draw_courses(axes[0], runs, "trip_rate", TRIP_RATE)
    draw_courses(axes[3], runs, "riders_on_trail", "free-riders on a trail")
    axes[0].set_title("all established colonies")
    style.legend(axes[3], below=4, ncols=2)
    for i, name in enumerate(("frozen, same world", "frozen, new world"), 1):
        draw_example(axes[i], axes[3 + i], everyone[name], name)
    caption = "In the new world the target is at (-6, 6) and the pheromone is wiped. " + left_out(
        everyone["learning, same world"]
    )
    return Findings(tidy(runs, ["trip_rate", "trail", "riders_on_trail"], by=("tick",)), figure, caption, claims)
