"""Section 3.5: is what has been learned enough, in the same world and in a new one?"""

from mesa_models.core.intervals import estimate
from mesa_models.foraging import Freeze, MoveTarget, Timeline
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, MOST, Check, Claim, tally
from mesa_models.studies.foraging.colonies import established, halfway, reading_of, setting, tidy, treated, untouched
from mesa_models.studies.foraging.figures import draw_courses, draw_example, role_legend, share_y
from mesa_models.studies.foraging.readings import FreshWorld
from mesa_models.studies.lab import Findings, Lab


def run(lab: Lab) -> Findings:
    if setting(lab, "terrain"):
        return Findings(None, None, "Not run: this study moves the target, which a terrain places itself.")
    at = halfway(lab)
    freeze, move = Freeze(at), MoveTarget(at, -6 if setting(lab, "target_dx") >= 0 else 6, 6)
    afresh = [FreshWorld(at)] if reading_of(lab).freezes_in_fresh_world else []
    events = {
        "frozen, same world": Timeline(freeze, *afresh),
        "learning, new world": Timeline(move, *afresh),
        "frozen, new world": Timeline(freeze, move, *afresh),
    }
    everyone = {"untouched": untouched(lab)} | treated(lab, events)
    runs = established(everyone)
    _, same, learning, new = runs.values()
    recovered = estimate(same.ends["recovery_time"].notna())
    claims = [
        Claim(
            "3.5.1",
            "In the same world, frozen colonies dip, and most come back to their best",
            f"{tally(same.mean('perturbed'))} colonies dip, and {tally(same.mean('trail'))} end with a trail. "
            f"{tally(recovered)} reach 80% of their earlier trip rate.",
            [
                Check("share of colonies that dip by a fifth or more", same.mean("perturbed"), above=MOST),
                Check("share that end with a trail", same.mean("trail"), above=MOST),
                Check("share that reach 80% of their earlier trip rate", recovered, above=MOST),
            ],
        ),
        Claim(
            "3.5.2",
            "In a new world, frozen tables fail",
            f"{tally(new.mean('trail'))} frozen colonies end with a trail there, against "
            f"{tally(learning.mean('trail'))} that go on learning.",
            [
                Check("share of frozen colonies that end with a trail", new.mean("trail"), below=MOST),
                Check("that share, less the learners'", new.less(learning, "trail"), below=-MATTERS),
            ],
        ),
    ]
    table = tidy(runs, ["trip_rate", "trail", "riders_on_trail"], over_time=True)
    figure, axes = style.panels(2, 3, (4.4, 3.1))
    draw_courses(axes[0], table, "trip_rate")
    draw_courses(axes[3], table, "trail")
    style.legend(axes[3], below=4, ncols=2)
    for i, name in enumerate(("frozen, same world", "frozen, new world"), 1):
        draw_example(axes[i], axes[3 + i], name, runs[name])
    share_y(axes[:3])
    role_legend(figure)
    caption = (
        "(A, D) Means over colonies. (B, C, E, F) The colony with the median final trip rate. In the new world the "
        f"target is at ({move.dx}, {move.dy}), and the pheromone is wiped. "
    )
    if afresh:
        caption += "In both worlds it is wiped and everyone starts again from home, as in the public code. "
    return Findings(table, figure, caption + everyone["untouched"].left_out(), claims)
