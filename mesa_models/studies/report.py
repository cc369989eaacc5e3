"""Running studies, and writing their figures, their tables and one report."""

import base64
from collections.abc import Iterable
from pathlib import Path

import jinja2
import pandas as pd

from mesa_models import __version__
from mesa_models.core.files import atomic_write, write_csv
from mesa_models.core.notices import say
from mesa_models.core.parameters import unknown
from mesa_models.core.seeds import resolve_seed
from mesa_models.studies.catalogue import PAPERS, STUDIES
from mesa_models.studies.lab import Findings, Lab, Study
from mesa_models.studies.punishment import people

REPORT = "report.html"


def reproduce(
    names: str | Iterable[str] = (),
    out: str | Path = "results",
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    data: str | Path | None = None,
) -> pd.DataFrame:
    """Run these studies, or else the headline ones, and return a row for each claim.

    `out` gets a PNG and a CSV for each study, `claims.csv` and `report.html`. It also keeps the runs,
    so a second call does only what is missing. `data` is the folder of the participants' files.
    """
    studies = _chosen([names] if isinstance(names, str) else list(names))
    lab = Lab(Path(out), quick, resolve_seed(seed=seed), workers, None if data is None else Path(data))
    if lab.data:
        people.read(lab.data)  # Refuse a bad file now, and not minutes from now.
    lab.out.mkdir(parents=True, exist_ok=True)
    found, pictures = {}, {}
    for number, study in enumerate(studies, 1):
        say(f"[{number}/{len(studies)}] {study.title}")
        findings = found[study.name] = study.run(lab)
        if findings.table is None or findings.figure is None:
            say(findings.caption)
            continue
        write_csv(findings.table, lab.out / f"{study.name}.csv")
        png = findings.figure.png()
        with atomic_write(lab.out / f"{study.name}.png") as file:
            file.write(png)
        pictures[study.name] = base64.b64encode(png).decode()
    claims = _claims(found)
    write_csv(claims, lab.out / "claims.csv")
    template = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True).get_template(REPORT)
    papers = {paper: [study for study in listed if study.name in found] for paper, listed in PAPERS.items()}
    page = template.render(papers=papers, found=found, pictures=pictures, claims=claims, lab=lab, version=__version__)
    with atomic_write(lab.out / REPORT) as file:
        file.write(page.encode())
    return claims


def _chosen(names: list[str]) -> list[Study]:
    spelling = {name.lower(): name for name in STUDIES}
    for name in names:
        if name.lower() not in spelling:
            raise unknown("study", name, STUDIES)
    wanted = {spelling[name.lower()] for name in names} or {name for name, study in STUDIES.items() if study.headline}
    # A verdict that rests on calibrated defaults is never shown without the other readings beside it.
    if any(".foraging." in STUDIES[name].run.__module__ for name in wanted):
        wanted.add("emergence")
    return [study for name, study in STUDIES.items() if name in wanted]


def _claims(found: dict[str, Findings]) -> pd.DataFrame:
    rows = [
        (name, claim.source, claim.text, claim.verdict, claim.calibrated, "; ".join(map(str, claim.checks)))
        for name, findings in found.items()
        for claim in findings.claims
    ]
    return pd.DataFrame(rows, columns=["study", "source", "claim", "verdict", "calibrated", "measured"])
