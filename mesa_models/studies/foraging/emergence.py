"""Section 3.1: does a trail emerge, with droppers and free-riders?"""

from mesa_models.core.intervals import difference, estimate
from mesa_models.plots import foraging as plots
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.foraging.colonies import (
    LITERAL,
    TRIP_RATE,
    colonies,
    draw_courses,
    draw_final,
    example,
    final,
    last,
    tidy,
)
from mesa_models.studies.lab import Findings, Lab


def run(lab: Lab) -> Findings:
    ours, control = colonies(lab), colonies(lab, can_drop=False)
    courses = {"our defaults": ours, "cannot drop": control, "the table, read literally": colonies(lab, **LITERAL)}
    nearby = {
        f"target at ({dx}, {dy})": colonies(lab, target_dx=dx, target_dy=dy) for dx, dy in ((4, 4), (6, 6), (5, 9))
    }
    with_trail = last(ours).query("trail")
    claim = Claim(
        "3.1",
        "A trail emerges, with droppers and free-riders",
        [
            Check("the share of colonies that end with a trail", final(ours, "trail"), above=0.5),
            Check(
                "the trip rate gained by dropping",
                difference(last(ours)["trip_rate"], last(control)["trip_rate"]),
                above=0,
            ),
            Check(
                "the share of those with a trail that have both roles",
                estimate((with_trail["droppers"] > 0) & (with_trail["free_riders"] > 0)),
                above=0.5,
            ),
        ],
        calibrated=True,
    )

    figure, axes = style.panels(2, 2, (5.2, 3.7))
    draw_courses(axes[0], courses, "trip_rate", TRIP_RATE)
    style.legend(axes[0], below=4, ncols=2)
    plots.plot_roles(example(ours), axes[1])
    axes[1].lines[0].remove()
    draw_final(axes[2], courses | nearby, "trail", "share of colonies that end with a trail")
    draw_final(axes[3], courses | nearby, "riders_on_trail", "free-riders on a trail, of 40 foragers")
    table = tidy(courses | nearby, ["trip_rate", "trail", "droppers", "free_riders", "riders_on_trail"], by=("tick",))
    caption = (
        "Above: the trip rate, and the roles in the first colony that had a trail. Below: our calibrated defaults "
        "beside the paper's table read literally (no decay of exploration) and beside other offsets of the target."
    )
    return Findings(table, figure, caption, [claim])
