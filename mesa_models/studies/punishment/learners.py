"""Fig. 4A and the drawn-payoff matches: who prevails when two learners meet?"""

import numpy as np
import pandas as pd

from mesa_models.core.intervals import Estimate, Z, estimate
from mesa_models.plots import style
from mesa_models.punishment import game, play_matches, statistics
from mesa_models.punishment.matches import OUTCOMES
from mesa_models.punishment.parameters import MatchParameters
from mesa_models.studies.claims import MOST, Check, Claim, percent
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

COSTS = np.arange(1, 101) / 10
COST_LABEL = "cost of punishing, c"
PAYOFFS = {"steal_value": "s", "punish_cost": "c", "punish_damage": "p"}


def play(lab: Lab, rng: np.random.Generator, **varied: np.ndarray) -> pd.DataFrame:
    """A match for each of these values, with a column for each outcome."""
    matches = play_matches(None, rng=rng, **varied, **lab.keywords(MatchParameters, varied))
    return matches.assign(**{name: matches["outcome"] == name for name in OUTCOMES})


def over_cost(lab: Lab, drawn_learning: bool = False) -> pd.DataFrame:
    costs, rng = np.repeat(COSTS, lab.size(100, 5)), lab.rng(f"learners, {drawn_learning}")
    learning = game.draw_learning(len(costs), rng) if drawn_learning else {}
    return play(lab, rng, punish_cost=costs, **learning)


def _cost_findings(matches: pd.DataFrame, source: str, text: str, caption: str) -> Findings:
    cheap, dear = matches[matches["punish_cost"] <= 1], matches[matches["punish_cost"] >= 5]
    punishes, steals = estimate(cheap["victim_punishes"]), estimate(dear["thief_steals"])
    finding = (
        f"The victim prevails in {percent(punishes)} of matches at a cost of 1 or less, and the thief in "
        f"{percent(steals)} at 5 or more."
    )
    checks = [
        Check("share won by the victim at a cost of 1 or less", punishes, above=MOST),
        Check("share won by the thief at a cost of 5 or more", steals, above=MOST),
    ]
    table = summarise(matches, OUTCOMES, "punish_cost")
    figure, (ax,) = style.panels(size=(6.4, 4.4))
    for look, (outcome, label) in enumerate(
        {"victim_punishes": "victim learns to punish", "thief_steals": "thief learns to steal"}.items()
    ):
        style.band(ax, table[table["measure"] == outcome], "punish_cost", label, look)
    ax.set(xlabel=COST_LABEL, ylabel="share of matches", ylim=(-0.02, 1.02))
    style.legend(ax, below=4)
    return Findings(table, figure, f"{len(matches):,} matches. {caption}", [Claim(source, text, finding, checks)])


def run_fig4a(lab: Lab) -> Findings:
    return _cost_findings(over_cost(lab), "Fig. 4A", "Victims fail to learn to punish when punishing is costly", "")


def run_robustness(lab: Lab) -> Findings:
    caption = (
        "Each has a learning rate from U(0.05, 0.25), an inverse temperature from U(10, 100) and a discount from "
        "U(0.75, 0.99)."
    )
    return _cost_findings(
        over_cost(lab, True), "SI 2.1", "The pattern of Fig. 4A holds with drawn learning parameters", caption
    )


def drawn_payoffs(lab: Lab) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The matches, and the logistic regression of the thief's winning on s, c and p."""
    rng = lab.rng("drawn payoffs")
    matches = play(lab, rng, **game.draw_payoffs(lab.size(10_000, 1000), rng))
    decided = matches[~matches["other"]]
    predictors = np.column_stack([np.ones(len(decided)), decided[list(PAYOFFS)]])
    slopes, errors = statistics.logistic_regression(predictors, decided["thief_steals"].to_numpy())
    regression = {"mean": slopes, "low": slopes - Z * errors, "high": slopes + Z * errors, "n": len(decided)}
    return matches, pd.DataFrame(regression, index=["intercept", *PAYOFFS.values()])


def run_drawn_payoffs(lab: Lab) -> Findings:
    matches, regression = drawn_payoffs(lab)
    slope = {term: (f"coefficient of {term}", Estimate(*row)) for term, *row in regression.itertuples()}
    won = estimate(matches["thief_steals"])
    claims = [
        # Both samples are good to 0.01, and the paper rounds.
        Claim(
            "text",
            "The thief prevails in 72% of matches",
            f"The thief prevails in {percent(won)}.",
            [Check("share won by the thief", won, 0.69, 0.75)],
        ),
        Claim(
            "text",
            "A higher s or c favours the thief, and a higher p the victim",
            f"A unit of s adds {slope['s'][1]} to the thief's log odds, of c {slope['c'][1]}, and of p "
            f"{slope['p'][1]}.",
            [Check(*slope["s"], above=0), Check(*slope["c"], above=0), Check(*slope["p"], below=0)],
        ),
    ]
    figure, axes = style.panels(1, 3, (3.8, 3.3), sharey=True)
    for ax, (name, symbol) in zip(axes, PAYOFFS.items(), strict=True):
        shown = matches[matches["punish_damage"].between(10, 20)] if symbol == "s" else matches
        deciles = shown.groupby(pd.qcut(shown[name], 10, labels=False))[name].transform("mean")
        style.band(ax, summarise(shown.assign(x=deciles), "thief_steals", "x"), "x")
        ax.set(xlabel=f"{style.words(name)}, {symbol}", ylabel="share won by the thief", ylim=(0, 1.02))
    coefficients = regression.rename(lambda term: f"coefficient of {term}").reset_index(names="measure")
    caption = (
        f"{len(matches):,} matches with s and c from U(0, 10) and p from U(s, s + 20), by decile of each payoff. "
        "(A) Only those with p from 10 to 20, among which p does not rise with s."
    )
    return Findings(pd.concat([summarise(matches, OUTCOMES), coefficients]), figure, caption, claims)
