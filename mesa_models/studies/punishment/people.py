"""Figs. 5B and S7: people give up stealing, but go on punishing. Do learners?"""

from pathlib import Path

import numpy as np
import pandas as pd

from mesa_models.core.intervals import difference
from mesa_models.plots import style
from mesa_models.punishment import human
from mesa_models.punishment.moran import THIEF, VICTIM
from mesa_models.studies.claims import Check, Claim, exactly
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

    def chi_squared(test: str, *limits: float) -> Check:
        converged = tests[test]["converged"]
        quantity = f"χ² ({test})" if converged else f"χ² ({test}), whose fit has not converged,"
        return Check(quantity, exactly(tests[test]["chi_squared"] if converged else np.nan), *limits)

    claims = []
    for (name, table), published in zip(experiments.items(), (24.3, 25.0), strict=True):
        test = f"{name}, role x round, order coded 0/1"
        claims += [
            Claim(name, "People persist longer in punishing than in stealing", [_gap(table), chi_squared(test, P_001)]),
            Claim(
                name,
                f"The test of role x round gives χ² = {published}",
                [chi_squared(test, published - 0.1, published + 0.1)],
            ),
        ]
    checks = [
        chi_squared("thieves and s", P_05),
        chi_squared("victims and p", P_05),
        chi_squared("victims and c", -1, P_05),
    ]
    claims.append(Claim("SI 3", "Thieves respond to s and victims to p, but not significantly to c", checks))
    figure, rounds = _draw(
        {"Fig. 5B: fixed payoffs": experiments["Fig. 5B"], "Fig. S7: drawn payoffs": experiments["Fig. S7"]}
    )
    found = pd.DataFrame(tests.values(), index=list(tests))
    sizes = "; ".join(
        f"{name}: χ² = {test['chi_squared']:.2f}{'' if test['converged'] else ' (NOT CONVERGED)'}, "
        f"η² = {test['eta_squared']:.3f} [{test['low']:.3f}, {test['high']:.3f}]"
        for name, test in tests.items()
    )
    caption = f"The authors' participants against a rigid opponent. Mixed-model tests and effect sizes: {sizes}."
    return Findings(pd.concat([rounds, found.reset_index(names="test")]), figure, caption, claims)


def run_learners(lab: Lab) -> Findings:
    n = lab.size(400, 40)
    groups = {
        title: human.simulate_participants(n, rng=lab.rng(title), punish_bias=bias)
        for title, bias in (
            ("learners with no taste for punishing", 0.0),
            (f"learners with a punish bias of {TASTE:g}", TASTE),
        )
    }
    plain, vengeful = (_late_choices(table, VICTIM) for table in groups.values())
    claims = [
        Claim(
            "ours",
            "A taste for punishing makes a learner persist in it",
            [Check("the extra share of the last ten rounds with a punishment", difference(vengeful, plain), above=0)],
        ),
        Claim(
            "ours",
            "With that taste, learners show people's asymmetry within 20 rounds",
            [_gap(list(groups.values())[1])],
        ),
    ]
    figure, table = _draw(groups)
    caption = (
        f"{n} Q-learners a panel, half in each role, through the experiment's 20 rounds with the paper's learning "
        "parameters."
    )
    return Findings(table, figure, caption, claims)


def _late_choices(table: pd.DataFrame, role: int) -> pd.Series:
    focal = human.focal_rounds(table)
    return (
        focal[(focal["role"] == role) & (focal["matchRound"] >= human.ROUNDS // 2)].groupby("subject")["choice"].mean()
    )


def _gap(table: pd.DataFrame) -> Check:
    gap = difference(_late_choices(table, VICTIM), _late_choices(table, THIEF))
    return Check("the rate of punishing less that of stealing in the last ten rounds", gap, above=0)


def _draw(experiments: dict[str, pd.DataFrame]) -> tuple[style.Plot, pd.DataFrame]:
    figure, axes = style.panels(1, 2, (5, 4))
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
