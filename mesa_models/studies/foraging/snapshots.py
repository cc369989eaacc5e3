"""Section 4: the phase transition, as pictures."""

import numpy as np
import pandas as pd

from mesa_models.plots import foraging as plots
from mesa_models.plots import style
from mesa_models.studies.foraging.colonies import untouched
from mesa_models.studies.lab import Findings, Lab


def run(lab: Lab) -> Findings:
    colonies = untouched(lab)
    model, rows = colonies.median("riders_on_trail"), []
    formed = int(np.nan_to_num(model.branch().finish()["time_to_trail"], nan=colonies.halfway))
    figure, axes = style.panels(1, 4, (3.4, 3.9))
    for ax, tick in zip(axes, sorted((model.window // 10, formed // 2, formed, model.duration)), strict=True):
        plots.plot_world(model.run_to(tick), ax, legend=False)
        rows.append({name: getattr(model, name) for name in ("tick", "seed", *model.headline_columns)})
    figure.legend(handles=plots.world_keys(model), loc="outside lower center", ncols=7, frameon=False)
    caption = (
        "The colony with the median number of free-riders: (A) near the start, (B) halfway to its trail, (C) when the "
        "trail has formed, and (D) at the end."
    )
    return Findings(pd.DataFrame(rows), figure, caption)
