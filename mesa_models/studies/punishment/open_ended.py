"""Does a taste for revenge still evolve when biases start at zero and change by small steps?"""

import numpy as np

from mesa_models.core.intervals import difference, estimate
from mesa_models.plots import style
from mesa_models.punishment import OpenEndedModel
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

CONDITIONS = {
    "c = 1": {"punish_cost": 1.0},
    "c = 5": {"punish_cost": 5.0},
    "c = 8": {"punish_cost": 8.0},
    "c = 5, no selection": {"punish_cost": 5.0, "selection_intensity": 0.0},
}
LABELS = {
    "mean_punish_bias": "mean punish bias",
    "mean_steal_bias": "mean steal bias",
    "theft_rate": "share of rounds with a theft",
}


def run(lab: Lab) -> Findings:
    replicates, generations = lab.size(18, 2), lab.size(10_000, 500)
    runs = lab.sweep(OpenEndedModel, list(CONDITIONS.values()), replicates, "steps", max_generations=generations)
    runs = runs.assign(setting=np.array(list(CONDITIONS))[runs["condition"]])
    ends = dict(list(runs[runs["finished"]].groupby("setting")))
    selected, drifting = ends["c = 5"], ends["c = 5, no selection"]
    claims = [
        Claim(
            "ours",
            "A taste for revenge evolves from nothing",
            [
                Check(
                    "the punish bias at c = 5, less that under drift",
                    difference(selected["mean_punish_bias"], drifting["mean_punish_bias"]),
                    above=0,
                ),
                Check(
                    "the share of runs in which most come to enjoy punishing",
                    estimate(selected["vengeful"] > 0.5),
                    above=0.5,
                ),
            ],
        ),
        Claim(
            "ours",
            "From nothing, cheap punishment favours a taste for stealing",
            [
                Check(
                    "the steal bias at c = 1, less that under drift",
                    difference(ends["c = 1"]["mean_steal_bias"], drifting["mean_steal_bias"]),
                    above=0,
                )
            ],
        ),
    ]
    table = summarise(runs, [*LABELS, "vengeful"], ["setting", "generation"])
    figure, axes = style.panels(1, 3, (4.4, 3.8))
    for ax, (measure, label) in zip(axes, LABELS.items(), strict=True):
        for look, setting in enumerate(CONDITIONS):
            style.band(
                ax, table[(table["measure"] == measure) & (table["setting"] == setting)], "generation", setting, look
            )
        ax.set_ylabel(label)
        style.time_axis(ax, "generation")
    style.legend(axes[1], below=4, ncols=2)
    caption = (
        f"{replicates} runs a setting. A mutation adds a normal step of standard deviation 1 to each bias. An agent "
        "enjoys punishing once its bias outweighs the cost."
    )
    return Findings(table, figure, caption, claims)
