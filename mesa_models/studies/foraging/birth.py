"""Section 3.4: what becomes of the children of droppers, and of free-riders?"""

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.foraging.agents import Inheritance
from mesa_models.foraging.events import Who
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, OURS, Check, Claim, percent, shown_by_one_run, tally
from mesa_models.studies.foraging.colonies import Colonies, established, halfway, reading_of, tidy, treated
from mesa_models.studies.foraging.figures import draw_example, draw_final, role_legend, share_y
from mesa_models.studies.lab import Findings, Lab

PARENTS: dict[str, Who] = {"children of droppers": "dropper", "children of free-riders": "free_rider"}
TABLES: dict[Inheritance, str] = {"copy": "each copy a parent's table", "shared": "all share one parent's table"}
MEASURES = ["children_riding", "children_lead", "trip_rate", "free_riders"]
RIDING = "share of the children who free-ride"


def _births(lab: Lab, inherit: Inheritance) -> dict[str, Colonies]:
    birth, at = reading_of(lab).birth, halfway(lab)
    return treated(lab, {name: birth(at, role, 20, inherit) for name, role in PARENTS.items()})


def _share(colonies: Colonies, measure: str, above: float, below: float = float("inf")) -> Estimate:
    """Of the colonies that have the measure, the share in which it lies between these."""
    return estimate(colonies.ends[measure].dropna().between(above, below, inclusive="neither"))


def run(lab: Lab) -> Findings:
    reading = reading_of(lab)
    everyone = _births(lab, reading.inherit)
    runs = established(everyone)
    of_droppers, of_riders = runs.values()
    all_ride = estimate(of_droppers.ends["children_riding"].dropna() == 1)
    ahead, split = _share(of_droppers, "children_lead", MATTERS), _share(of_riders, "children_riding", 0, 1)
    claims = [
        Claim(
            "3.4",
            "Children of droppers all turn free-rider",
            f"They do in {tally(all_ride)} colonies.",
            shown_by_one_run("in which all of them free-ride", all_ride),
        ),
        Claim(
            "3.4",
            "Those children out-forage the old droppers",
            f"Their lead in trips is {percent(of_droppers.mean('children_lead'))}, and is over {MATTERS:.0%} in "
            f"{tally(ahead)} colonies.",
            shown_by_one_run(f"in which they lead by over {MATTERS:.0%}", ahead),
        ),
        Claim(
            "3.4",
            "Children of free-riders split between the roles",
            f"They do in {tally(split)} colonies. In all, {percent(of_riders.mean('children_riding'))} of them "
            "free-ride.",
            shown_by_one_run("with children in both roles", split),
        ),
    ]

    figure, axes = style.panels(2, 3, (4.4, 3.0))
    short = {name.replace(" of ", " of\n"): colonies for name, colonies in runs.items()}
    draw_final(axes[0], short, "children_riding", RIDING)
    axes[0].set_xlim(-0.03, 1.03)
    draw_final(axes[3], short, "children_lead", "lead in trips over the old droppers")
    axes[3].axvline(0, color=style.GREY, linewidth=0.6)
    axes[3].xaxis.set_major_formatter("{x:.0%}")
    for i, (name, colonies) in enumerate(runs.items(), 1):
        draw_example(axes[i], axes[3 + i], name, colonies, "children_riding")
    share_y(axes[1:3])
    role_legend(figure)
    limit = ", or as many as their parents' role has if fewer," if reading.inherit == "shared" else ""
    caption = (
        f"Twenty children{limit} are born halfway, and {TABLES[reading.inherit]}. (A, D) Means at the end. (B, C, E, "
        f"F) The colony with the median share of children who free-ride. {everyone['children of droppers'].left_out()}"
    )
    if reading.inherit == "shared":
        caption += " Children who share a table can hardly differ in role; the study inheritance tries copies too."
    return Findings(tidy(runs, MEASURES), figure, caption, claims)


def run_inheritance(lab: Lab) -> Findings:
    everyone = {inherit: _births(lab, inherit) for inherit in TABLES}
    runs = {
        f"{name}, {inherit}": c.established()
        for name in PARENTS
        for inherit in TABLES
        for c in [everyone[inherit][name]]
    }
    copied, shared, *_ = runs.values()
    claim = Claim(
        OURS,
        "Do droppers' children free-ride because they share one table?",
        f"{percent(shared.mean('children_riding'))} of them free-ride with a shared table, and "
        f"{percent(copied.mean('children_riding'))} with copies.",
        [Check("extra share who free-ride with a shared table", shared.less(copied, "children_riding"), above=MATTERS)],
    )
    figure, (ax,) = style.panels(size=(8, 3))
    draw_final(ax, runs, "children_riding", RIDING)
    ax.set_xlim(-0.03, 1.03)
    caption = (
        "The paper's text says that children copy a parent's table, while the public code has them all share one. "
        + everyone["copy"]["children of droppers"].left_out()
    )
    return Findings(tidy(runs, MEASURES), figure, caption, [claim])
