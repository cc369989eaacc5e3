"""Figs. 5B and S7: people give up stealing, but go on punishing. Do learners?"""

from pathlib import Path

import numpy as np
import pandas as pd

from mesa_models.core.intervals import estimate, unpaired_difference
from mesa_models.plots import style
from mesa_models.punishment import human
from mesa_models.punishment.moran import THIEF, VICTIM
from mesa_models.punishment.parameters import MatchParameters
from mesa_models.studies.claims import MATTERS, OURS, Check, Claim, exactly, percent
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

FILES = {"Fig. 5B": "fixed_payoffs.csv", "Fig. S7": "random_payoffs.csv"}
# A chi-squared with one degree of freedom has p below 0.001 and 0.05 above these.
P_001, P_05 = 10.83, 3.84
TASTE = 2.0  # the least whole number above the cost of punishing


def read(folder: Path) -> dict[str, pd.DataFrame]:
    tables = {
        name: human.read_participants(folder / file, drawn_payoffs=name == "Fig. S7") for name, file in FILES.items()
    }
    for table in tables.values():
        human.check_both_roles(table)
    return tables


def run_people(lab: Lab) -> Findings:
    if lab.data is None:
        return Findings(
            None,
            None,
            f"Not run: the participants' data state no licence, so this package has no copy. Get them from "
            f"{human.DATA_SOURCE}, put the two experiments' files in a folder as {' and '.join(FILES.values())}, "
            "and add --data FOLDER.",
        )
    experiments = read(lab.data)
    tests = {
        f"{name}, role x round, order coded {coding}": human.persistence_test(table, centre_order=centred)
        for name, table in experiments.items()
        for coding, centred in (("0/1", False), ("-0.5/+0.5", True))
    }
    for who, role, payoff in (("thieves", THIEF, "s"), ("victims", VICTIM, "c"), ("victims", VICTIM, "p")):
        tests[f"{who} and {payoff}"] = human.payoff_test(experiments["Fig. S7"], role, payoff)

    def chi_squared(test: str, *limits: float, **limit: float) -> Check:
        converged = tests[test]["converged"]
        quantity = f"χ² ({test})" if converged else f"χ² ({test}), whose fit has not converged,"
        return Check(quantity, exactly(tests[test]["chi_squared"] if converged else np.nan), *limits, **limit)

    def value(test: str) -> str:
        return f"{tests[test]['chi_squared']:.2f}{'' if tests[test]['converged'] else ' (not converged)'}"

    claims = []
    for (name, table), published in zip(experiments.items(), (24.3, 25.0), strict=True):
        test = f"{name}, role x round, order coded 0/1"
        finding, gap = _asymmetry(table)
        claims += [
            Claim(
                name, "People persist longer in punishing than in stealing", finding, [gap, chi_squared(test, P_001)]
            ),
            Claim(
                name,
                f"The test of role x round gives χ² = {published}",
                f"The same models, fitted again, give {value(test)}.",
                [chi_squared(test, published - 0.1, published + 0.1)],
            ),
        ]
    claims.append(
        Claim(
            "SI 3",
            "Thieves respond to s and victims to p, but not significantly to c",
            f"χ² is {value('thieves and s')} for s, {value('victims and p')} for p and {value('victims and c')} for c, "
            f"where {P_05} is significant.",
            [
                chi_squared("thieves and s", P_05),
                chi_squared("victims and p", P_05),
                chi_squared("victims and c", below=P_05),
            ],
        )
    )
    figure, rounds = _draw(
        {"Fig. 5B: fixed payoffs": experiments["Fig. 5B"], "Fig. S7: drawn payoffs": experiments["Fig. S7"]}
    )
    found = pd.DataFrame(tests.values(), index=list(tests))
    sizes = "; ".join(
        f"{name}: χ² = {value(name)}, η² = {test['eta_squared']:.3f} [{test['low']:.3f}, {test['high']:.3f}]"
        for name, test in tests.items()
    )
    caption = f"The authors' participants against a rigid opponent. Mixed-model tests and effect sizes: {sizes}."
    return Findings(pd.concat([rounds, found.reset_index(names="test")]), figure, caption, claims)


def run_learners(lab: Lab) -> Findings:
    n = lab.size(400, 40)
    design = human.PAYOFFS | {"rounds": human.ROUNDS}
    groups = {
        title: human.simulate_participants(
            n, rng=lab.rng(title), **lab.keywords(MatchParameters, (), punish_bias=bias, **design)
        )
        for title, bias in (
            ("learners with no taste for punishing", 0.0),
            (f"learners with a punish bias of {TASTE:g}", TASTE),
        )
    }
    plain, vengeful = (_late_choices(table, VICTIM) for table in groups.values())
    finding, gap = _asymmetry(list(groups.values())[1])
    claims = [
        Claim(
            OURS,
            "Does a taste for punishing make a learner persist in it?",
            f"In the last ten rounds, learners punish {percent(estimate(vengeful))} of thefts with that taste, and "
            f"{percent(estimate(plain))} without.",
            [
                Check(
                    "extra share of the last ten rounds with a punishment",
                    unpaired_difference(vengeful, plain),
                    above=MATTERS,
                )
            ],
        ),
        Claim(OURS, "With that taste, do learners show people's asymmetry within 20 rounds?", finding, [gap]),
    ]
    figure, table = _draw(groups)
    caption = f"{n} Q-learners a panel, half in each role, through the experiment's 20 rounds."
    return Findings(table, figure, caption, claims)


def _late_choices(table: pd.DataFrame, role: int) -> np.ndarray:
    focal = human.focal_rounds(table)
    late = focal[(focal["role"] == role) & (focal["matchRound"] >= human.ROUNDS // 2)]
    return late.groupby("subject")["choice"].mean().to_numpy()


def _asymmetry(table: pd.DataFrame) -> tuple[str, Check]:
    punishing, stealing = _late_choices(table, VICTIM), _late_choices(table, THIEF)
    finding = (
        f"In the last ten rounds, victims punish {percent(estimate(punishing))} of the time, and thieves steal "
        f"{percent(estimate(stealing))}."
    )
    gap = unpaired_difference(punishing, stealing)
    return finding, Check("rate of punishing less that of stealing in the last ten rounds", gap, above=MATTERS)


def _draw(experiments: dict[str, pd.DataFrame]) -> tuple[style.Plot, pd.DataFrame]:
    figure, axes = style.panels(1, 2, (5, 4), sharey=True)
    tables = {}
    for ax, (title, table) in zip(axes, experiments.items(), strict=True):
        focal = human.focal_rounds(table)
        rates = summarise(
            focal.assign(acted=focal["choice"] == 1, round=focal["matchRound"] + 1), "acted", ["role", "round"]
        )
        for look, (role, label) in enumerate({VICTIM: "victims who punish", THIEF: "thieves who steal"}.items()):
            style.band(ax, rates[rates["role"] == role], "round", label, look)
        ax.set(xlabel="round", ylabel="share of players", ylim=(0, 1.02), title=title, xticks=(1, 5, 10, 15, 20))
        style.legend(ax, below=4)
        tables[title] = rates
    return figure, pd.concat(tables, names=["experiment"]).reset_index("experiment")
