"""The verdicts as a table, and as a page."""

import base64
from collections import Counter
from dataclasses import dataclass

import jinja2
import pandas as pd

from mesa_models import __version__
from mesa_models.core.parameters import label
from mesa_models.studies.catalogue import PAPERS, Paper
from mesa_models.studies.claims import MATTERS, VERDICTS, Claim
from mesa_models.studies.lab import Findings, Lab, Study
from mesa_models.studies.settings import Settings, Usage

PAGE = "report.html"
COLUMNS = ["study", "source", "claim", "verdict", "finding", "measured", "reading", "settings"]
# For one claim, and for several.
PHRASES = (("reproduces", "reproduce"), ("holds in part", "hold in part"), ("is inconclusive", "are inconclusive"))
PHRASE = dict(zip(VERDICTS, (*PHRASES, ("does not reproduce", "do not reproduce")), strict=True))


@dataclass(frozen=True)
class Result:
    """One study under one reading."""

    paper: Paper
    study: Study
    settings: Settings
    usage: Usage
    findings: Findings
    stem: str  # of its files
    png: bytes

    @property
    def used(self) -> list[str]:
        """The user's models and settings that reached it."""
        values = (f"{name}={label(value)}" for name, value in self.settings.users.items() if name in self.usage.applied)
        return [*sorted(model.__name__ for model in self.usage.models), *values]

    @property
    def unused(self) -> list[str]:
        models = (model.__name__ for model in self.settings.models.values() if model not in self.usage.models)
        return [*models, *(name for name in self.settings.users if name not in self.usage.applied)]

    @property
    def picture(self) -> str:
        return base64.b64encode(self.png).decode()


def claims_table(results: list[list[Result]]) -> pd.DataFrame:
    """A row for each claim or question. Each further reading adds columns, such as `verdict_under_table`."""
    rows = []
    for first, *others in results:
        for claim, *beside in zip(*(result.findings.claims for result in (first, *others)), strict=True):
            row = {"study": first.study.name, "source": claim.source, "claim": claim.text} | _cells(claim)
            row |= {"reading": first.settings.reading or "", "settings": ", ".join(first.used)}
            for other, same in zip(others, beside, strict=True):
                row |= {f"{name}_under_{other.settings.reading}": cell for name, cell in _cells(same).items()}
            rows.append(row)
    columns = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
    return pd.DataFrame([[row.get(name, "") for name in columns] for row in rows], columns=columns)


def _cells(claim: Claim) -> dict[str, str]:
    return {"verdict": claim.verdict, "finding": claim.finding, "measured": "; ".join(map(str, claim.checks))}


def count(claims: list[Claim]) -> str:
    """As in "5 reproduce, 1 holds in part and 2 do not reproduce"."""
    counts = Counter(claim.verdict for claim in claims)
    *first, last = (f"{counts[v]} {PHRASE[v][counts[v] > 1]}" for v in VERDICTS if counts[v])
    return f"{', '.join(first)} and {last}" if first else last


def page(results: list[list[Result]], lab: Lab) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    tested = {paper: [runs for runs in results if runs[0].study in paper.experiments] for paper in PAPERS}
    everything = [result for runs in results for result in runs]
    return environment.get_template(PAGE).render(
        results=results,
        tested={paper: studies for paper, studies in tested.items() if studies},
        asked=[first for first, *_ in results if first.study in first.paper.questions],
        readings={name: r.paper.readings[name] for r in everything if (name := r.settings.reading)},
        users=list(dict.fromkeys(text for first, *_ in results for text in first.used)),
        claims_of=lambda studies, i: [c for runs in studies for r in runs[i : i + 1] for c in r.findings.claims],
        count=count, phrase=PHRASE, matters=MATTERS, lab=lab, version=__version__,
    )  # fmt: skip
