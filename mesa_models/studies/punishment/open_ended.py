"""Does a taste for revenge still evolve when biases start at zero and change by small steps?"""

import numpy as np

from mesa_models.core.intervals import estimate, unpaired_difference
from mesa_models.plots import style
from mesa_models.punishment import OpenEndedModel
from mesa_models.studies.claims import MOST, OURS, Check, Claim, tally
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
    replicates, shorter = lab.size(18, 2), {"max_generations": 500} if lab.quick else {}
    usual = {name: lab.settings.values[name] for name in lab.settings.values.keys() & {"selection_intensity"}}
    lab.usage.applied.update(usual)
    runs = lab.sweep(
        OpenEndedModel, [usual | row for row in CONDITIONS.values()], replicates, "steps", paired=False, **shorter
    )
    runs = runs.assign(setting=np.array(list(CONDITIONS))[runs["condition"]])
    ends = dict(list(runs[runs["finished"]].groupby("setting")))
    drifting = ends["c = 5, no selection"]
    (punishing, gained), (stealing, gained_stealing) = (
        (estimate(ends[setting][bias]), unpaired_difference(ends[setting][bias].to_numpy(), drifting[bias].to_numpy()))
        for setting, bias in (("c = 5", "mean_punish_bias"), ("c = 1", "mean_steal_bias"))
    )
    vengeful = estimate(ends["c = 5"]["vengeful"] > 0.5)
    claims = [
        Claim(
            OURS,
            "Does a taste for revenge evolve from nothing?",
            f"At c = 5 the punish bias reaches {punishing}, against {estimate(drifting['mean_punish_bias'])} under "
            f"drift. Most agents come to enjoy punishing in {tally(vengeful)} runs.",
            [
                Check("punish bias at c = 5, less that under drift", gained, above=0),
                Check("share of runs in which most come to enjoy punishing", vengeful, above=MOST),
            ],
        ),
        Claim(
            OURS,
            "Does cheap punishment favour a taste for stealing, from nothing?",
            f"At c = 1 the steal bias reaches {stealing}, against {estimate(drifting['mean_steal_bias'])} under drift.",
            [Check("steal bias at c = 1, less that under drift", gained_stealing, above=0)],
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
        f"{replicates} runs a setting. A mutation adds a normal step to each bias. An agent "
        "enjoys punishing once its bias outweighs the cost."
    )
    return Findings(table, figure, caption, claims)
