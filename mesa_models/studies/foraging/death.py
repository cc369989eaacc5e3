"""Section 3.3: what follows the death of droppers, or of free-riders?"""

import pandas as pd

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.foraging import Death
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, Check, Claim, onset, percent, shown_by_one_run, tally
from mesa_models.studies.foraging.colonies import established, halfway, setting, tidy, treated, untouched
from mesa_models.studies.foraging.figures import draw_courses, draw_example, role_legend, share_y
from mesa_models.studies.lab import Findings, Lab

RECOVERY_TICKS = 12_000  # the paper's colony is back by tick 62,000
SMALL_COLONY = 20  # the size that the public code sets for the deaths by percentage
PERTURBED = (
    "A colony is perturbed if, within ten windows, its trip rate falls below 80% of its earlier rate (or of its "
    "survivors', if lower). "
)


def run(lab: Lab) -> Findings:
    at = halfway(lab)
    deaths = {
        "20 droppers die": Death(at, "dropper", 20),
        "all droppers die": Death(at, "dropper", fraction=1.0),
        "20 free-riders die": Death(at, "free_rider", 20),
    }
    everyone = {"no deaths": untouched(lab)} | treated(lab, deaths)
    runs = established(everyone)
    control, twenty, none_left, riders = runs.values()
    upset = twenty.only(twenty.ends[twenty.ends["perturbed"]])
    long_enough = upset.ends[upset.ends["tick"] >= at + RECOVERY_TICKS]
    recovered = estimate(long_enough["recovery_time"] <= RECOVERY_TICKS)
    droppers_change = riders.change_from(control, "droppers_trip_rate")
    claims = [
        Claim(
            "3.3",
            "The death of 20 droppers can perturb a colony",
            f"It perturbs {tally(twenty.mean('perturbed'))} colonies. With no deaths, "
            f"{tally(control.mean('perturbed'))} dip as far.",
            [Check("extra share perturbed", twenty.less(control, "perturbed"), above=MATTERS)],
        ),
        Claim(
            "3.3",
            f"A perturbed colony recovers within {RECOVERY_TICKS:,} ticks",
            f"{tally(recovered)} do.",
            shown_by_one_run("perturbed by 20 deaths that recover in time", recovered),
        ),
        Claim(
            "3.3",
            "With no droppers left, some free-riders take up dropping",
            f"{percent(none_left.mean('converted'))} of them do, against {percent(control.mean('converted'))} with no "
            "deaths.",
            [Check("extra share of free-riders who convert", none_left.less(control, "converted"), above=MATTERS)],
        ),
        Claim(
            "3.3",
            "When 20 free-riders die, the droppers forage on as before",
            f"The droppers' trip rate changes by {percent(droppers_change)}, and {tally(riders.mean('perturbed'))} "
            f"colonies are perturbed. The mean over all foragers goes from {control.mean('trip_rate').mean:.0f} to "
            f"{riders.mean('trip_rate').mean:.0f}, as the free-riders' own trips leave it.",
            [
                Check("relative change in the droppers' trip rate", droppers_change, -MATTERS, MATTERS),
                Check("extra share perturbed", riders.less(control, "perturbed"), below=MATTERS),
            ],
        ),
    ]

    measures = ["trip_rate", "droppers_trip_rate", "droppers", "free_riders", "dip", "perturbed", "recovery_time"]
    table = tidy(runs, measures, over_time=True)
    figure, axes = style.panels(3, 3, (4.4, 3.0))
    for ax, measure in zip(axes, ("trip_rate", "droppers_trip_rate", "free_riders"), strict=False):
        draw_courses(ax, table, measure)
    style.legend(axes[1], below=4, ncols=2)
    examples = {
        "20 droppers die: a perturbed colony": upset,
        "all droppers die": none_left,
        "20 free-riders die": riders,
    }
    for i, (title, colonies) in enumerate(examples.items(), 3):
        if model := draw_example(axes[i], axes[3 + i], title, colonies, "recovery_time"):
            rows = model.datacollector.model_vars
            axes[i].lines[0].set_label("all foragers")
            axes[i].plot(rows["tick"], rows["droppers_trip_rate"], color=style.BLUE, linestyle=":", label="droppers")
            style.legend(axes[i], loc="lower right")
    role_legend(figure)
    share_y(axes[[0, 1, 3, 4, 5]])
    caption = (
        "(A-C) Means over colonies; B leaves out a colony while it has no dropper. (D-I) The median colony: by time to "
        "recover in D (of those perturbed) and E, and by final trip rate in F. Where a role has fewer than 20, all "
        "die. "
    )
    return Findings(table, figure, caption + PERTURBED + everyone["no deaths"].left_out(), claims)


def run_shares(lab: Lab) -> Findings:
    deaths = {percent: Death(halfway(lab), "dropper", fraction=percent / 100) for percent in range(10, 101, 10)}
    usual = setting(lab, "n_foragers")
    sizes: dict[int, dict] = {SMALL_COLONY: {"n_foragers": SMALL_COLONY}} | {usual: {}}
    everyone = {size: {0: untouched(lab, **own)} | treated(lab, deaths, **own) for size, own in sizes.items()}
    runs = {size: established(by_share) for size, by_share in everyone.items()}
    onsets = {
        size: onset({x: by_share[x].less(by_share[0], "perturbed") for x in deaths}, MATTERS)
        for size, by_share in runs.items()
    }
    sixty, all_die = runs[usual][60], runs[usual][100]
    claims = [
        *(
            Claim(
                "3.3",
                f"Perturbation sets in when 50-60% of the droppers die, with {size} foragers",
                f"It sets in {_where(found)}. At 60%, {tally(runs[size][60].mean('perturbed'))} colonies are "
                "perturbed.",
                [Check("onset, in %", found, 45, 65)],
            )
            for size, found in onsets.items()
        ),
        Claim(
            "3.3",
            "Perturbation is more frequent when more die",
            f"With {usual} foragers, {tally(sixty.mean('perturbed'))} colonies are perturbed at 60%, and "
            f"{tally(all_die.mean('perturbed'))} at 100%.",
            [Check("share perturbed at 100% less that at 60%", all_die.less(sixty, "perturbed"), above=MATTERS)],
        ),
    ]
    labels = {
        "perturbed": "share of colonies perturbed",
        "dip": "share of the trip rate lost, at worst",
        "converted": "share of free-riders who convert",
    }
    tables = {size: tidy(by_share, list(labels), "percent_removed") for size, by_share in runs.items()}
    figure, axes = style.panels(1, 3, (4.2, 3.6), sharey=True)
    for ax, (measure, label) in zip(axes, labels.items(), strict=True):
        for look, (size, table) in enumerate(tables.items()):
            style.band(ax, table[table["measure"] == measure], "percent_removed", f"{size} foragers", look)
        ax.set(xlabel="droppers who die (%)", ylabel=label, ylim=(-0.03, 1.03))
    style.legend(axes[1], below=4)
    caption = (
        f"The paper's table has 40 foragers, and the public code sets {SMALL_COLONY} for this experiment. {PERTURBED}"
        "Perturbation sets in where a tenth more colonies are perturbed than with no deaths. "
    ) + " ".join(f"With {size} foragers: {by_share[0].left_out()}" for size, by_share in everyone.items())
    return Findings(pd.concat(tables, names=["n_foragers"]).reset_index("n_foragers"), figure, caption, claims)


def _where(found: Estimate) -> str:
    return f"at {found.mean:.0f}%" if found.mean <= 100 else "at no share"
