"""Section 3.3: what follows the death of droppers, or of free-riders?"""

from mesa_models.core.intervals import difference, estimate
from mesa_models.foraging import Death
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

RECOVERY_TICK = 62_000
ALL_DROPPERS = Death(EVENT_TICK, "dropper", fraction=1.0)
PERTURBED = (
    "A colony is perturbed if its trip rate falls below 80% of its earlier rate (or its survivors', if lower) "
    "within 10,000 ticks. "
)


def run(lab: Lab) -> Findings:
    deaths = {
        "20 droppers die": Death(EVENT_TICK, "dropper", 20),
        "all droppers die": ALL_DROPPERS,
        "20 free-riders die": Death(EVENT_TICK, "free_rider", 20),
    }
    everyone = {"no deaths": colonies(lab)} | {name: colonies(lab, death) for name, death in deaths.items()}
    runs = {name: established(table) for name, table in everyone.items()}
    control, twenty, none_left, riders = (last(table) for table in runs.values())
    in_time = RECOVERY_TICK - EVENT_TICK
    claims = [
        Claim(
            "3.3",
            "Removing droppers perturbs the colony",
            [
                Check("the share perturbed when 20 droppers die", estimate(twenty["perturbed"]), above=0.5),
                Check("the share perturbed when all droppers die", estimate(none_left["perturbed"]), above=0.5),
            ],
            calibrated=True,
        ),
        Claim(
            "3.3",
            "Free-riders take over the dropping",
            [
                Check(
                    f"the extra share of free-riders who convert when {who} die",
                    difference(ends["converted"], control["converted"]),
                    above=0,
                )
                for who, ends in (("20 droppers", twenty), ("all droppers", none_left))
            ],
            calibrated=True,
        ),
        Claim(
            "3.3",
            f"The colony has recovered by tick {RECOVERY_TICK:,}",
            [
                Check(
                    f"the share at 80% of their earlier rate by then when {who} die",
                    estimate(ends["recovery_time"] <= in_time),
                    above=0.5,
                )
                for who, ends in (("20 droppers", twenty), ("all droppers", none_left))
            ],
            calibrated=True,
        ),
        Claim(
            "3.3",
            "Removing 20 free-riders changes little",
            [Check("the share perturbed when 20 free-riders die", estimate(riders["perturbed"]), below=0.5)],
            calibrated=True,
        ),
    ]

    figure, axes = style.panels(2, 4, (3.8, 3.1))
    draw_courses(axes[0], runs, "trip_rate", TRIP_RATE)
    draw_courses(axes[4], runs, "free_riders", "free-riders")
    axes[0].set_title("all established colonies")
    style.legend(axes[4], below=4, ncols=2)
    for i, name in enumerate(deaths, 1):
        draw_example(axes[i], axes[4 + i], everyone[name], name)
    table = tidy(runs, ["trip_rate", "droppers", "free_riders", "dip", "perturbed", "recovery_time"], by=("tick",))
    caption = "Left: means over colonies. Right: the first colony. Where fewer than 20 free-riders exist, all die. "
    return Findings(table, figure, caption + PERTURBED + left_out(everyone["no deaths"]), claims)


def run_shares(lab: Lab) -> Findings:
    control = colonies(lab)
    runs = {0: established(control)}
    for percent in range(10, 101, 10):
        runs[percent] = established(colonies(lab, Death(EVENT_TICK, "dropper", fraction=percent / 100)))
    perturbed = {percent: last(table)["perturbed"] for percent, table in runs.items()}
    claims = [
        Claim(
            "3.3",
            "Perturbation sets in when 50-60% of the droppers are removed",
            [Check("the extra share perturbed at 60%", difference(perturbed[60], perturbed[0]), above=0)],
            calibrated=True,
        ),
        Claim(
            "3.3",
            "Perturbation is more frequent when more are removed",
            [Check("the share perturbed at 100% less that at 60%", difference(perturbed[100], perturbed[60]), above=0)],
            calibrated=True,
        ),
    ]
    labels = {
        "perturbed": "share of colonies perturbed",
        "dip": "depth of the dip",
        "converted": "share of free-riders who convert",
    }
    table = tidy(runs, list(labels), "percent_removed")
    figure, axes = style.panels(1, 3, (4, 3.3))
    for ax, (measure, label) in zip(axes, labels.items(), strict=True):
        style.band(ax, table[table["measure"] == measure], "percent_removed")
        ax.set(xlabel="droppers removed (%)", ylabel=label, ylim=(-0.03, 1.03))
    return Findings(table, figure, PERTURBED + left_out(control), claims)
