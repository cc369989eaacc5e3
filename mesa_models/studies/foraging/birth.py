"""Section 3.4: what becomes of the children of droppers, and of free-riders?"""

from mesa_models.core.intervals import estimate
from mesa_models.foraging import Birth
from mesa_models.foraging.events import Inheritance, Who
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.foraging.colonies import (
    EVENT_TICK,
    ORIGINAL_CODE,
    colonies,
    draw_example,
    draw_final,
    established,
    final,
    last,
    left_out,
    tidy,
)
from mesa_models.studies.lab import Findings, Lab

AS_CODED = "droppers, shared table,\noriginal settings"
PARENTS: tuple[Who, ...] = ("dropper", "free_rider")
INHERITANCE: tuple[tuple[Inheritance, str], ...] = (("copy", "copied tables"), ("shared", "shared table"))


def run(lab: Lab) -> Findings:
    everyone = {
        f"{style.words(role)}s, {table}": colonies(lab, Birth(EVENT_TICK, role, 20, inherit))
        for role in PARENTS
        for inherit, table in INHERITANCE
    }
    everyone[AS_CODED] = colonies(lab, Birth(EVENT_TICK, "dropper", 20, "shared"), **ORIGINAL_CODE)
    runs = {name: established(table) for name, table in everyone.items()}
    copied, as_coded, of_riders = (
        runs["droppers, copied tables"],
        runs[AS_CODED],
        last(runs["free-riders, copied tables"]),
    )
    claims = []
    for how, children in (("with copied tables", copied), ("with the original code's shared table", as_coded)):
        claims += [
            Claim(
                "3.4",
                f"Children of droppers all turn free-rider, {how}",
                [Check("the share of the children who free-ride", final(children, "children_riding"), above=0.9)],
                calibrated=True,
            ),
            Claim(
                "3.4",
                f"Those children out-forage the old droppers, {how}",
                [Check("the children's lead in trip rate", final(children, "children_lead"), above=0)],
                calibrated=True,
            ),
        ]
    claims.append(
        Claim(
            "3.4",
            "Children of free-riders split between the roles",
            [
                Check("the share of the children who free-ride", estimate(of_riders["children_riding"]), 0.1, 0.9),
                Check(
                    "the share of colonies with children in both roles",
                    estimate(of_riders["children_riding"].between(0, 1, inclusive="neither")),
                    above=0.5,
                ),
            ],
            calibrated=True,
        )
    )

    figure, axes = style.panels(2, 4, (3.9, 3.0), width_ratios=(2, 3, 3, 3))
    draw_final(axes[0], runs, "children_riding", "share of children\nwho free-ride")
    draw_final(axes[4], runs, "children_lead", "children's trip rate\nless the old droppers'")
    axes[0].set_title("parents and tables")
    for i, name in enumerate(("droppers, copied tables", AS_CODED, "free-riders, copied tables"), 1):
        draw_example(axes[i], axes[4 + i], everyone[name], name.replace("\n", " "))
    caption = (
        "Twenty children are born halfway. The paper says that they copy a parent's table; the original code, which "
        "also has discount 0.95 and exploration 0.4, gives them all one parent's table to share. Left: all "
        "established colonies at the end. Right: the first. At our defaults, "
        f"{left_out(everyone['droppers, copied tables'])} At the original code's, {left_out(everyone[AS_CODED])}"
    )
    return Findings(
        tidy(runs, ["children_riding", "children_lead", "trip_rate", "free_riders"]), figure, caption, claims
    )
