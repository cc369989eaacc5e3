"""Figs. 2 and S3: where each pair is evolutionarily stable."""

import pandas as pd

from mesa_models.core.intervals import estimate
from mesa_models.plots import style
from mesa_models.plots.punishment import ess_legend, plot_ess
from mesa_models.punishment import theory
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

EPSILONS = {"Fig. 2": 0.05, "Fig. S3a": 0.01, "Fig. S3b": 0.2}


def run(lab: Lab) -> Findings:
    figure, axes = style.panels(2, 3, (4.2, 3.6))
    for column, (name, epsilon) in enumerate(EPSILONS.items()):
        plot_ess("punish_cost", axes[column], epsilon=epsilon)
        plot_ess("punish_damage", axes[3 + column], epsilon=epsilon)
        axes[column].set_title(f"{name}: ε = {epsilon}")
    ess_legend(figure, columns=6)

    rng, n = lab.rng("stability"), 20_000
    r_c, r_p = 10 ** rng.uniform(-3, 3, (2, n))
    theta, k = rng.random(n), 0.05 / (2 * 0.95)
    given = {"steal_value": 1, "punish_cost": r_c, "punish_damage": r_p + 1, "theta": theta}
    drawn = pd.DataFrame({"case": theory.ess_case(**given), "ess": theory.ess(**given)})
    above, below = theory.theta_limits(**given)
    agree = ((theta > above) == drawn["ess"].str.contains("familiar")) & (
        (theta < below) == drawn["ess"].str.contains("inverted")
    )
    both_flexible = (drawn["case"] == 3) & (drawn["ess"] == "both flexible")
    as_printed = ((k * r_c < theta) & (theta < 1 - k * r_p))[both_flexible]
    in_case_six = {name: values[drawn["case"] == 6] for name, values in given.items() if name.startswith("punish")}
    claims = [
        Claim(
            "Fig. 2",
            "The closed forms say where the familiar and the inverted pair are stable",
            [Check("the share of drawn games in which best responses agree", estimate(agree), above=0.999)],
        ),
        Claim(
            "SI 1.1",
            "In case 3, both roles are flexible where k r_c < θ < 1 - k r_p, as printed",
            [Check("the share of such equilibria that lie in that range", estimate(as_printed), above=0.9)],
        ),
        Claim(
            "SI 1.1",
            "In case 6, both roles are flexible whatever θ is",
            [
                Check(
                    f"the share of drawn games with that ESS at θ = {value}",
                    estimate(theory.ess(steal_value=1, theta=value, **in_case_six) == "both flexible"),
                    above=0.9,
                )
                for value in (0.5, 1)
            ],
        ),
    ]
    caption = (
        "Pairs of strict best responses in the epsilon game; above at p = 3 s, and below at c = s. The claims use "
        f"{n:,} drawn games, with k = ε / (2 (1 - ε)). The range in case 3 should read 1 - k r_p < θ < k r_c."
    )
    return Findings(summarise(drawn, "ess", "case").sort_values("case", kind="stable"), figure, caption, claims)
