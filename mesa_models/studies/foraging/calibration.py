"""How much rests on the two defaults that we calibrated: the decay of exploration, and the target's offset."""

import numpy as np

from mesa_models.core.intervals import estimate
from mesa_models.foraging import ForagingModel
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.foraging.colonies import LITERAL, ORIGINAL_CODE, TRIP_RATE, colonies, draw_courses, final, tidy
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

OFFSETS = (0, 3, 4, 5, 6, 7, 9)


def run_literal(lab: Lab) -> Findings:
    runs = {
        "our defaults": colonies(lab),
        "the table, read literally": colonies(lab, **LITERAL),
        "the original code": colonies(lab, **ORIGINAL_CODE),
    }
    claims = [
        Claim(
            "3.1",
            f"Free-riders emerge with the settings of {name}",
            [Check("the number of free-riders on a trail", final(runs[name], "riders_on_trail"), above=1)],
            calibrated=True,
        )
        for name in ("the table, read literally", "the original code")
    ]
    figure, axes = style.panels(1, 3, (4.4, 3.7))
    draw_courses(axes[0], runs, "trip_rate", TRIP_RATE)
    draw_courses(axes[1], runs, "trail", "share of colonies with a trail")
    draw_courses(axes[2], runs, "free_riders", "free-riders")
    style.legend(axes[1], below=4, ncols=2)
    caption = (
        "Read literally, exploration stays at 0.01, so chance alone makes almost every forager drop within any "
        "1,000 ticks. The original code lets it fade from 0.4, with discount 0.95. All three use our offset."
    )
    return Findings(tidy(runs, ["trip_rate", "trail", "free_riders"], by=("tick",)), figure, caption, claims)


def run_offsets(lab: Lab) -> Findings:
    design = [{"target_dx": dx, "target_dy": dy} for dx in OFFSETS for dy in OFFSETS if dx <= dy and dy > 0]
    replicates = lab.size(20, 2)
    runs = lab.sweep(ForagingModel, design, replicates)
    runs = runs.assign(riding=runs["free_riders"] * runs["trail"] / runs["population"])
    table = summarise(runs, ["trail", "riding"])
    far = runs[runs["target_dy"] == max(OFFSETS)]
    claim = Claim(
        "ours",
        "A trail emerges wherever the target is",
        [
            Check(
                "the share with a trail at offsets up to 5",
                estimate(runs.loc[runs["target_dy"] <= 5, "trail"]),
                above=0.5,
            ),
            Check(f"the share with a trail at an offset of {max(OFFSETS)}", estimate(far["trail"]), above=0.5),
        ],
        calibrated=True,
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
        f"{replicates} colonies at each offset, at tick 100,000; the intervals are in the CSV. The torus is "
        "symmetric, so the other half of the map is a mirror image. Our default is (5, 5)."
    )
    return Findings(table, figure, caption, [claim])
