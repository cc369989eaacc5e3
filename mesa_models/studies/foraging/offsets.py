"""The paper does not say where its target lies. How much rests on that?"""

import numpy as np

from mesa_models.core.intervals import estimate
from mesa_models.foraging import ForagingModel
from mesa_models.plots import style
from mesa_models.studies.claims import MOST, OURS, Check, Claim, percent
from mesa_models.studies.foraging.colonies import setting
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

OFFSETS = (0, 3, 4, 5, 6, 7, 9)
NEAR = 5


def run(lab: Lab) -> Findings:
    if setting(lab, "terrain"):
        return Findings(None, None, "Not run: this study moves the target, which a terrain places itself.")
    if min(setting(lab, "width"), setting(lab, "height")) < 2 * max(OFFSETS):
        return Findings(None, None, f"Not run: an offset of {max(OFFSETS)} would wrap around so small a world.")
    design = [{"target_dx": dx, "target_dy": dy} for dx in OFFSETS for dy in OFFSETS if dx <= dy and dy > 0]
    replicates = lab.size(20, 2)
    runs = lab.sweep(ForagingModel, design, replicates)
    runs = runs.assign(riding=runs["free_riders"] * runs["trail"] / runs["population"])
    table = summarise(runs, ["trail", "riding"])
    near = estimate(runs.loc[runs["target_dy"] <= NEAR, "trail"])
    far = estimate(runs.loc[runs["target_dy"] == max(OFFSETS), "trail"])
    claim = Claim(
        OURS,
        "Does a trail emerge wherever the target is?",
        f"It does in {percent(near)} of colonies at offsets up to {NEAR}, and in {percent(far)} at {max(OFFSETS)}.",
        [
            Check(f"share with a trail at offsets up to {NEAR}", near, above=MOST),
            Check(f"share with a trail at an offset of {max(OFFSETS)}", far, above=MOST),
        ],
    )
    figure, axes = style.panels(1, 2, (5, 4.4))
    titles = {"trail": "share of colonies with a trail", "riding": "share of foragers free-riding on a trail"}
    for ax, (measure, title) in zip(axes, titles.items(), strict=True):
        means = table[table["measure"] == measure].pivot(index="target_dy", columns="target_dx", values="mean")
        ax.imshow(means, origin="lower", aspect="auto", cmap="cividis", vmin=0, vmax=1)
        for (row, column), mean in np.ndenumerate(means.to_numpy()):
            if not np.isnan(mean):
                ax.text(column, row, f"{mean:.2f}", ha="center", va="center", color="black" if mean > 0.6 else "white")
        ax.set_xticks(range(means.shape[1]), means.columns)
        ax.set_yticks(range(means.shape[0]), means.index)
        ax.set(xlabel="target_dx", ylabel="target_dy", title=title)
    caption = (
        f"{replicates} colonies at each offset, at the end; the intervals are in the CSV. The torus is symmetric, so "
        "the other half of the map is a mirror image."
    )
    return Findings(table, figure, caption, [claim])
