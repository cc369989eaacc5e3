"""Running studies, and writing their figures and tables."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import pandas as pd

from mesa_models.core.files import atomic_write, write_csv
from mesa_models.core.model import Simulation
from mesa_models.core.notices import say
from mesa_models.core.parameters import ParameterError, unknown
from mesa_models.core.seeds import resolve_seed
from mesa_models.foraging import READINGS
from mesa_models.plots import style
from mesa_models.studies import report
from mesa_models.studies.catalogue import PAPERS, STUDIES, Paper
from mesa_models.studies.lab import Lab, Study
from mesa_models.studies.punishment import people
from mesa_models.studies.report import Result
from mesa_models.studies.settings import RESERVED, Settings, Usage, checked_settings, names_taken


def reproduce(
    names: str | Iterable[str] = (),
    out: str | Path = "results",
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    data: str | Path | None = None,
    reading: str | Iterable[str] = "code",
    settings: Mapping[str, Any] | None = None,
    model: type[Simulation] | Iterable[type[Simulation]] = (),
) -> pd.DataFrame:
    """Run studies, write their report, and return a row for each claim or question.

    Args:
        names: Of `STUDIES`; by default, the headline ones.
        out: Gets a PNG and a CSV for each study, `claims.csv` and `report.html`. It also keeps the runs, so
            a second call does only what is missing.
        quick: Use small samples, whose verdicts mean little.
        seed: The root of every study's seeds.
        workers: Processes to use; by default, one for each core.
        data: The folder of the participants' files, for the study `human`.
        reading: Of the foraging paper; see `READINGS`. Any after the first have their verdicts set beside it.
        settings: Values of parameters, such as {"discount": 0.9} or {"forager_class": MyForager}, for every
            study that takes them and does not set them itself.
        model: A subclass of one of the models, or several, to use in its place. The defaults that it changes
            count as settings for its paper.
    """
    studies = _chosen(_listed(names))
    plans = _settings_by_paper(set(studies.values()), _listed(reading), dict(settings or {}), _listed(model))
    lab = Lab(Path(out), quick, resolve_seed(seed=seed), workers, None if data is None else Path(data))
    if lab.data:
        people.read(lab.data)  # Refuse a bad file now, and not minutes from now.
    lab.out.mkdir(parents=True, exist_ok=True)
    results: list[list[Result]] = []
    for number, (study, paper) in enumerate(studies.items(), 1):
        say(f"[{number}/{len(studies)}] {study.title}")
        first, *others = plans[paper]
        results.append([_run(paper, study, replace(lab, settings=first, usage=Usage()), study.name)])
        for other in others if study in paper.experiments and results[-1][0].findings.claims else ():
            stem = f"{study.name}-{other.reading}"
            results[-1].append(_run(paper, study, replace(lab, settings=other, usage=Usage()), stem))
    _refuse_idle([first for first, *_ in results], settings or {})
    claims = report.claims_table(results)
    write_csv(claims, lab.out / "claims.csv")
    with atomic_write(lab.out / report.PAGE) as file:
        file.write(report.page(results, lab).encode())
    return claims


def _listed(given: Any) -> list[Any]:
    return list(dict.fromkeys(given)) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _chosen(names: list[str]) -> dict[Study, Paper]:
    spelling = {name.lower(): name for name in STUDIES}
    for name in names:
        if str(name).lower() not in spelling:
            raise unknown("study", name, STUDIES)
    wanted = {spelling[name.lower()] for name in names} or {name for name, study in STUDIES.items() if study.headline}
    return {study: paper for paper in PAPERS for study in paper.studies if study.name in wanted}


def _settings_by_paper(
    papers: set[Paper], readings: list[str], given: dict[str, Any], models: list[Any]
) -> dict[Paper, list[Settings]]:
    """For each paper, the settings under each reading."""
    for reading in readings or [""]:
        if reading not in READINGS:
            raise unknown("reading", reading, READINGS)
    stand_ins = _by_stock_class(models, [stock for paper in PAPERS if paper in papers for stock in paper.models])
    takers: dict[Paper, list[Any]] = {
        p: [*(stand_ins.get(stock, stock) for stock in p.models), *p.other_parameters] for p in papers
    }
    known = names_taken(taker for paper in PAPERS for taker in takers.get(paper, ()))
    for name in given:
        if name in RESERVED:
            raise ParameterError(f"{name} cannot be set: each study sets its own")
        if name not in known:
            raise unknown("parameter of these studies:", name, known)
    plans = {}
    for paper in papers:
        own = {stock: model for stock, model in stand_ins.items() if stock in paper.models}
        bases: dict[Any, Any] = {name: READINGS[name] for name in readings} if paper.readings else {None: {}}
        plans[paper] = [checked_settings(name, base, takers[paper], own, given) for name, base in bases.items()]
    return plans


def _by_stock_class(models: list[Any], stocks: list[type[Simulation]]) -> dict[type[Simulation], type[Simulation]]:
    found: dict[type[Simulation], type[Simulation]] = {}
    for model in models:
        stock = next((stock for stock in stocks if isinstance(model, type) and issubclass(model, stock)), None)
        if stock is None:
            names = " or ".join(stock.__name__ for stock in stocks)
            raise ParameterError(f"model must be a subclass of {names}, which these studies use; got {model!r}")
        if found.setdefault(stock, model) is not model:
            raise ParameterError(f"{found[stock].__name__} and {model.__name__} both stand for {stock.__name__}")
    return {stock: model for stock, model in found.items() if model is not stock}


def _run(paper: Paper, study: Study, lab: Lab, stem: str) -> Result:
    findings, png = study.run(lab), b""
    if findings.table is None or findings.figure is None:
        say(findings.caption)
    else:
        write_csv(findings.table, lab.out / f"{stem}.csv")
        png = _labelled(findings.figure, lab).png()
        with atomic_write(lab.out / f"{stem}.png") as file:
            file.write(png)
    result = Result(paper, study, lab.settings, lab.usage, replace(findings, figure=None, table=None), stem, png)
    if result.unused:
        say(f"{study.name} does not use your {', '.join(result.unused)}")
    return result


def _labelled(figure: style.Plot, lab: Lab) -> style.Plot:
    """With a letter on each panel, and the settings above them."""
    panels = [ax for ax in figure.axes if ax.axison and ax.get_label() != "<colorbar>"]
    for ax, letter in zip(panels, ascii_uppercase * (len(panels) > 1), strict=False):
        ax.annotate(letter, (0, 1), (-14, 6), "axes fraction", "offset points", ha="right", size=13, weight="bold")
    if settings := lab.usage.describe():
        reading = f"Reading: {lab.settings.reading}. " if lab.settings.reading else ""
        text = textwrap.fill(f"{reading}Seed {lab.seed}; {settings}", round(16 * figure.get_figwidth()))
        figure.set_figheight(figure.get_figheight() + 0.14 * (text.count("\n") + 1))
        figure.suptitle(text, x=0.005, ha="left", size=7.5, color="#555555", parse_math=False)
    return figure


def _refuse_idle(results: list[Result], settings: Mapping[str, Any]) -> None:
    """A report under a setting that reached no run would pass the usual results off as the user's."""
    used = {name for result in results for name in result.usage.applied}
    idle = [name for name in settings if name not in used]
    # A model also acts through the defaults that it changes.
    if not any(result.settings.users.keys() & used - settings.keys() for result in results):
        given = {model for result in results for model in result.settings.models.values()}
        idle += sorted(model.__name__ for model in given.difference(*(result.usage.models for result in results)))
    if idle:
        raise ParameterError(
            f"{idle[0]} has no effect on {', '.join(result.study.name for result in results)}: a study sets what it "
            "varies, and not every study runs every model. No report was written"
        )
