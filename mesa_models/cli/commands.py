"""What each command does. Plotting is slow to import, so each imports it only when it runs."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from mesa_models.cli.experiments import MODELS, parse_settings, read_experiment, single_values
from mesa_models.core.files import atomic_write, write_csv
from mesa_models.core.identity import PACKAGE
from mesa_models.core.intervals import Estimate
from mesa_models.core.model import Simulation
from mesa_models.core.notices import is_terminal
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging import ForagingModel
from mesa_models.sweeps import store, summarise, sweep
from mesa_models.sweeps.manifest import read_manifest
from mesa_models.sweeps.summary import shortfalls

MAX_PRINTED_ROWS = 60


def run_reproduce(
    studies: list[str], everything: bool, reading: list[str] | None, settings: list[str], out: Path, **options: Any
) -> None:
    from mesa_models.studies import STUDIES, reproduce

    names, readings = [*studies, *(STUDIES if everything else ())], reading or ["code", *["table"] * everything]
    values = single_values(parse_settings(None, settings), "a report is of one setting")
    claims = reproduce(names, out, reading=readings, settings=values, **options)
    print()
    for claim in claims.to_dict("records"):
        beside = [f" [{name}: {other}]" for name in readings[1:] if (other := claim.get(f"verdict_under_{name}"))]
        print(f"{claim['verdict']:<16}{claim['study']:<18}{claim['claim']}{''.join(beside)}")
    if claims["reading"].any():
        print(f"\nForaging is under the reading {readings[0]}; the report says what that rests on.")
    if options["quick"]:
        print("\nThese are small samples: do not rely on their verdicts.")
    print(f"\nReport: {(out / 'report.html').resolve()}")


def run_list(topic: str | None) -> None:
    if topic in (None, "studies"):
        from mesa_models.studies.catalogue import PAPERS

        print("Studies, for `reproduce`; those marked * run by default")
        for paper in PAPERS:
            print(f"\n{paper.name}: {paper.authors}")
            for study in paper.studies:
                print(f"  {study.name + ' *' * study.headline:<19}{study.title}")
    for name, model in MODELS.items():
        if topic in (None, name):
            print(f"\nModel {name} ({model.__name__}), for `sweep {name} --set NAME=A,B`")
            for row in model.Parameters.describe().itertuples():
                text = f"{row.parameter + ' = ' + row.default:<34}{row.meaning} ({row.allowed})"
                print(textwrap.fill(text, 110, initial_indent="  ", subsequent_indent=" " * 36))


def run_sweep(
    config: Path | None,
    settings: list[str],
    workers: int | None,
    cluster: str | None,
    allow_changed_rules: bool,
    **options: Any,
) -> None:
    from mesa_models.plots import plot_summary

    experiment = read_experiment(config, settings, options)
    model, out = MODELS[experiment.model], experiment.out
    assert out is not None
    seed = sweep(
        model, experiment.rows(), replicates=experiment.replicates, seed=experiment.seed, record=experiment.record,
        paired=experiment.paired, workers=workers, cluster=cluster, out=out, load=False, progress=is_terminal(),
        allow_changed_rules=allow_changed_rules,
    ).attrs["seed"]  # fmt: skip
    ends = store.in_order([_last_rows(batch, model) for batch in store.batches(out)], read_manifest(out))
    if ends.empty:
        print(f"No agent lived to the end, so there is nothing to summarise.\n\nRuns: {out}")
        return
    measures = list(model.headline_columns)
    if experiment.record == "agents":
        measures = list(ends.columns[ends.columns.get_loc(model.time_unit) + 1 :])
        ends[measures] = ends[measures].fillna(0)  # a value that no agent in a batch had
    summary = summarise(ends, measures)
    write_csv(summary, out / "_summary.csv")
    figure: Any = plot_summary(summary)
    with atomic_write(out / "_summary.png") as file:
        file.write(figure.png())
    print(f"Means at the last {model.time_unit}, with 95% intervals, over {len(ends):,} runs from seed {seed}:\n")
    print(_readable(summary).to_string(index=False, max_rows=MAX_PRINTED_ROWS), *shortfalls(summary), sep="\n")
    print(f"\nRuns: {out}\nSummary: {out / '_summary.csv'}\nPlot: {out / '_summary.png'}")


def _last_rows(batch: pd.DataFrame, model: type[Simulation]) -> pd.DataFrame:
    """One row for each run. Agents' rows become their means, and text the share of each value."""
    run = ["condition", "replicate"]
    if "agent_id" not in batch:
        return batch.drop_duplicates(run, keep="last")
    length = f"max_{model.time_unit}s"
    last = batch[batch[model.time_unit] == batch.get(length, model.Parameters.model_fields[length].default)]
    if "rules_version" in last:
        last.insert(0, "rules_version", last.pop("rules_version"))
    split = last.columns.get_loc("agent_id")
    measures = last.iloc[:, split + 1 :].drop(columns=["born", "parent_id", "kind"], errors="ignore")
    means = pd.get_dummies(measures, prefix_sep=" = ", dtype=float).groupby([last[name] for name in run]).mean()
    return last.iloc[:, :split].drop_duplicates(run).join(means, on=run)


def _readable(summary: pd.DataFrame) -> pd.DataFrame:
    """A column for each measure."""
    groups = list(summary.columns[: summary.columns.get_loc("measure")])
    cells = summary.assign(cell=[str(Estimate(*row)) for row in summary[list(Estimate._fields)].to_numpy()])
    parts = {measure: part.reset_index(drop=True) for measure, part in cells.groupby("measure", sort=False)}
    return next(iter(parts.values()))[groups].assign(**{str(name): part["cell"] for name, part in parts.items()})


def run_gif(path: Path, settings: list[str], frames: int, seed: int | None) -> None:
    from mesa_models.plots import save_gif

    values = single_values(parse_settings(ForagingModel, settings), "a GIF is of one run")
    if seed is not None and values.keys() & {"seed", "rng"}:
        raise ParameterError("give the seed once: with --seed, or with --set")
    model = ForagingModel(**{"seed": seed} | values)
    save_gif(model, path, frames)
    print(f"Wrote {path}, from seed {model.seed}")


def run_app(name: str, options: list[str]) -> None:
    # Left to itself, Solara watches the installed files for edits, and reports its use to its makers.
    os.environ.setdefault("SOLARA_TELEMETRY_MIXPANEL_ENABLE", "False")
    options = ["--production", "--no-check-version", *options]
    command = [sys.executable, "-m", "solara", "run", str(PACKAGE / f"{name}_viz.py"), *options]
    if os.name == "posix":
        os.execv(sys.executable, command)
    subprocess.run(command, check=False)
