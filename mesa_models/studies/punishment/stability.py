"""Figs. 2 and S3: where each pair is evolutionarily stable."""

import pandas as pd

from mesa_models.core.intervals import estimate
from mesa_models.plots import style
from mesa_models.plots.punishment import ess_legend, plot_ess
from mesa_models.punishment import theory
from mesa_models.punishment.parameters import TheoryParameters
from mesa_models.studies.claims import Check, Claim, tally
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

OTHER_EPSILONS = {"Fig. S3a": 0.01, "Fig. S3b": 0.2}


def run(lab: Lab) -> Findings:
    usual = lab.keywords(TheoryParameters, ["theta"], rounds=1)
    epsilon = TheoryParameters.check(usual).epsilon
    figure, axes = style.panels(2, 3, (4.2, 3.6), sharex=True, sharey="row")
    for column, (name, value) in enumerate(({"Fig. 2": epsilon} | OTHER_EPSILONS).items()):
        plot_ess("punish_cost", axes[column], mark=False, **usual | {"epsilon": value})
        plot_ess("punish_damage", axes[3 + column], mark=False, **usual | {"epsilon": value})
        axes[column].set_title(f"{name}: ε = {value}")
    ess_legend(figure, columns=6)

    rng, n = lab.rng("stability"), 20_000
    r_c, r_p = 10 ** rng.uniform(-3, 3, (2, n))
    theta, k = rng.random(n), epsilon / (2 * (1 - epsilon))
    given = {"steal_value": 1, "punish_cost": r_c, "punish_damage": r_p + 1, "theta": theta, "epsilon": epsilon}
    drawn = pd.DataFrame({"case": theory.ess_case(**given), "ess": theory.ess(**given)})
    above, below = theory.theta_limits(**given)
    agree = ((theta > above) == drawn["ess"].str.contains("familiar")) & (
        (theta < below) == drawn["ess"].str.contains("inverted")
    )
    both_flexible = (drawn["case"] == 3) & (drawn["ess"] == "both flexible")
    as_printed = ((k * r_c < theta) & (theta < 1 - k * r_p))[both_flexible]
    in_case_six = given | {name: given[name][drawn["case"] == 6] for name in ("punish_cost", "punish_damage")}
    flexible = {value: estimate(theory.ess(**in_case_six | {"theta": value}) == "both flexible") for value in (0.5, 1)}
    claims = [
        Claim(
            "Fig. 2",
            "The closed forms say where the familiar and the inverted pair are stable",
            f"They agree with best responses in {agree.sum():,} of {n:,} drawn games.",
            [Check("share of drawn games in which best responses agree", estimate(agree), above=0.999)],
        ),
        Claim(
            "SI 1.1",
            "In case 3, both roles are flexible where k r_c < θ < 1 - k r_p, as printed",
            f"{tally(estimate(as_printed))} such equilibria lie in that range. It should read 1 - k r_p < θ < k r_c.",
            [Check("share of such equilibria that lie in that range", estimate(as_printed), above=0.9)],
        ),
        Claim(
            "SI 1.1",
            "In case 6, both roles are flexible whatever θ is",
            f"That pair is stable in {tally(flexible[0.5])} drawn games at θ = 0.5, and in {tally(flexible[1])} at θ "
            "= 1.",
            [
                Check(f"share of drawn games with that ESS at θ = {x}", share, above=0.9)
                for x, share in flexible.items()
            ],
        ),
    ]
    caption = (
        "Pairs of strict best responses in the epsilon game, as (A-C) the cost and (D-F) the damage varies. The "
        f"claims use {n:,} drawn games, with k = ε / (2 (1 - ε))."
    )
    return Findings(summarise(drawn, "ess", "case").sort_values("case", kind="stable"), figure, caption, claims)
