"""Section 4: the phase transition, as pictures."""

import numpy as np
import pandas as pd

from mesa_models.foraging import ForagingModel
from mesa_models.plots import foraging as plots
from mesa_models.plots import style
from mesa_models.studies.foraging.colonies import EVENT_TICK, colonies, example
from mesa_models.studies.lab import Findings, Lab


def run(lab: Lab) -> Findings:
    finished = example(colonies(lab))
    formed = int(np.nan_to_num(finished.time_to_trail, nan=EVENT_TICK))
    model, rows = ForagingModel(rng=finished.seed), []
    figure, axes = style.panels(1, 4, (3.4, 3.9))
    for ax, tick in zip(axes, sorted((100, formed // 2, formed, model.duration)), strict=True):
        plots.plot_world(model.run_to(tick), ax, legend=False)
        rows.append({name: getattr(model, name) for name in ("tick", "seed", *model.headline_columns)})
    figure.legend(handles=plots.world_keys(), loc="outside lower center", ncols=6, frameon=False)
    caption = (
        "The first established colony: at the start, halfway to its trail, when the trail has formed, and at the end."
    )
    return Findings(pd.DataFrame(rows), figure, caption)
