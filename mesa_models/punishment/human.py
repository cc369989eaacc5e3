"""The paper's experiments on people: their data, their tests, and learners put through the same rounds."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from mesa_models.core.files import FileError
from mesa_models.core.parameters import ParameterError
from mesa_models.core.reading import read_csv
from mesa_models.core.seeds import resolve_seed
from mesa_models.punishment import statistics
from mesa_models.punishment.moran import THIEF, VICTIM
from mesa_models.punishment.trace import LEARNER, Match

DATA_SOURCE = "https://github.com/adammmorris/rigid-punishment"
ROUNDS = 20
# Against a rigid opponent, acting loses 1 in either role.
PAYOFFS = {"steal_value": 2.0, "punish_cost": 1.0, "punish_damage": 3.0}
NEVER_ACTS, FLEXIBLE, RIGID = range(3)  # the values of oppType
# For a participant in each role, the strategy of each oppType.
OPPONENTS = {THIEF: ("never_punish", LEARNER, "punish_theft"), VICTIM: ("never_steal", LEARNER, "always_steal")}
NO_CHOICE = -1
CODES = {"role": (0, 1), "orderCond": (0, 1), "oppType": (0, 1, 2), "choice": (0, 1, NO_CHOICE)}
NEEDED = ("subject", *CODES, "matchRound")
DRAWN_PAYOFFS = ("s", "c", "p")


def read_participants(path: str | Path, *, drawn_payoffs: bool = False) -> pd.DataFrame:
    """The columns that the analysis needs, for rounds with a choice, from a CSV file or a folder of them.

    The files may be the authors', or the app's downloads. Rounds that two files hold alike count once.
    """
    needed, path = [*NEEDED, *(DRAWN_PAYOFFS if drawn_payoffs else ())], Path(path)
    text = pd.concat([_read_rounds(file, needed) for file in (_files_in(path) if path.is_dir() else [path])]).fillna("")
    # Two downloads of one person's games begin alike, to the millisecond.
    starts = text.drop_duplicates(["subject", "file"]).drop(columns="file").drop_duplicates()
    if "rt" in starts and (twice := starts.duplicated("subject") & (starts["rt"] != "")).any():
        raise FileError(f"{twice.idxmax()} starts other games under a name already used; do two people share it?")
    # Someone may hand in the same games twice, or first a part of them and then the whole.
    text = text[~text.drop(columns="file").duplicated() | text.duplicated()]
    table = pd.DataFrame({name: _column(text[name]) for name in needed})
    match = table[["subject", "role", "oppType", "matchRound"]].assign(
        # Nobody meets the rigid opponent twice in one role.
        number=text["matchNum"].where(table["oppType"] != RIGID, "") if "matchNum" in text else ""
    )
    if (twice := match.duplicated()).any():
        first = (match == match.loc[twice.idxmax()]).all(axis=1).idxmax()
        raise FileError(f"{twice.idxmax()} repeats the round in {first}; do two people share a subject's name?")
    table["matchRound"] -= _first_round(table)
    return table[table["choice"] != NO_CHOICE].reset_index(drop=True)


def _files_in(folder: Path) -> list[Path]:
    found = sorted(file for file in folder.rglob("*") if file.is_file() and not file.name.startswith((".", "~")))
    files = [file for file in found if file.suffix.lower() in (".csv", ".tsv")]
    if not files:
        raise FileError(f"{folder} has no CSV file")
    if others := [file.name for file in found if file not in files]:
        warnings.warn(f"these are not CSV files, and were left out: {', '.join(others)}", stacklevel=3)
    return files


def _read_rounds(path: Path, needed: list[str]) -> pd.DataFrame:
    """As text, indexed by file and line."""
    text = read_csv(path, [*needed, "matchNum", "rt"], text=["subject", "rt"])
    if missing := [name for name in needed if name not in text]:
        raise FileError(f"{path} lacks the column {', '.join(missing)}")
    return (
        text.filter([*needed, "matchNum", "rt"])
        .assign(file=str(path))
        .rename(index=lambda line: f"{path}, line {line}")
    )


def _column(text: pd.Series) -> pd.Series:
    """Whole numbers, except where subjects have names."""
    numbers = pd.to_numeric(text.str.lower().replace({"true": "1", "false": "0"}), errors="coerce")
    good, expected = (numbers >= 0) & (numbers % 1 == 0) & (numbers < 2**53), "a whole number from 0"
    if text.name in CODES:
        good, expected = numbers.isin(CODES[text.name]), " or ".join(map(str, CODES[text.name]))
    elif text.name == "subject" and not (good & text.str.fullmatch(r"(0|[1-9]\d*)(\.0+)?")).all():
        numbers, good, expected = text.astype(str), text != "", "a name or a number"
    if not good.all():
        raise FileError(f"{good.idxmin()}: {text.name} must be {expected}; got {text[good.idxmin()]!r}")
    return numbers.astype(int) if pd.api.types.is_numeric_dtype(numbers) else numbers


def _first_round(table: pd.DataFrame) -> int:
    """0, or 1 where rounds run from 1 to 20."""
    rounds = table[table["oppType"] == RIGID].groupby(["subject", "role"])["matchRound"]
    from_one = (rounds.transform("min") == 1) & (rounds.transform("max") == ROUNDS)
    first = table["matchRound"].min()
    if first != from_one.any():
        place = from_one.idxmax() if from_one.any() else table["matchRound"].idxmin()
        raise FileError(
            f"{place}: this match's matchRound starts at {table['matchRound'][place]}; count every match's rounds "
            f"from 0 to {ROUNDS - 1}, or every match's from 1 to {ROUNDS}"
        )
    return int(first)


def check_both_roles(table: pd.DataFrame) -> None:
    if focal_rounds(table)["role"].nunique() < 2:
        raise FileError(
            f"the test needs both thieves and victims who played {ROUNDS} rounds against the rigid opponent"
        )


def focal_rounds(table: pd.DataFrame) -> pd.DataFrame:
    """The whole matches against a rigid opponent."""
    rigid = table[table["oppType"] == RIGID]
    return rigid[rigid.groupby(["subject", "role"])["matchRound"].transform("max") >= ROUNDS - 1]


def persistence_test(table: pd.DataFrame, *, centre_order: bool = False) -> dict[str, Any]:
    """Do the roles give up at different rates? A likelihood ratio test of role x round, in

    choice ~ role * matchRound * orderCond + (1 + matchRound | subject),

    with the order coded 0/1 as published, or -0.5/+0.5 as the authors later corrected it.
    """
    check_both_roles(table)
    focal = focal_rounds(table)
    role, time = focal["role"].to_numpy(float), focal["matchRound"].to_numpy(float)
    order, one = focal["orderCond"].to_numpy(float) - 0.5 * centre_order, np.ones(len(focal))
    # With one order for everybody, its terms would only repeat the others, the tested one among them.
    others = [one, role, time, *([order, role * order, time * order, role * time * order] if np.ptp(order) else [])]
    if np.linalg.matrix_rank(np.array(others)) == np.linalg.matrix_rank(np.array([*others, role * time])):
        raise FileError("the test cannot tell role from order; it needs more people, with both roles in both orders")
    ends = focal.pivot_table("choice", ["subject", "role"], "matchRound")[[0, ROUNDS - 1]].dropna()
    size = statistics.interaction_effect_size(*ends.reset_index()[[0, ROUNDS - 1, "role"]].to_numpy().T)
    found = _likelihood_ratio(focal, others, role * time, [one, time]) | size._asdict()
    return found | {"participants": focal["subject"].nunique()}


def payoff_test(table: pd.DataFrame, role: int, payoff: str) -> dict[str, Any]:
    """Does a payoff move choices? As published, thieves count against all opponents, victims against rigid ones.

    The effect size is for each subject's mean choice in the role, against all opponents.
    """
    in_role = table[table["role"] == role]
    size = statistics.slope_effect_size(*in_role.groupby("subject")[["choice", payoff]].mean().to_numpy().T)
    rows = in_role if role == THIEF else focal_rounds(in_role)
    one = np.ones(len(rows))
    return _likelihood_ratio(rows, [one], rows[payoff].to_numpy(float), [one]) | size._asdict()


def _likelihood_ratio(
    rows: pd.DataFrame, kept: list[np.ndarray], tested: np.ndarray, random: list[np.ndarray]
) -> dict[str, Any]:
    null, full = (
        statistics.fit_mixed_logistic(
            np.column_stack(fixed), np.column_stack(random), rows["subject"].to_numpy(), rows["choice"].to_numpy()
        )
        for fixed in (kept, [*kept, tested])
    )
    chi_squared = float(2 * (full.log_likelihood - null.log_likelihood))
    converged = null.converged and full.converged and chi_squared > -1e-3
    return {
        "chi_squared": chi_squared,
        "p_value": float(stats.chi2.sf(chi_squared, 1)) if converged else np.nan,
        "converged": converged,
    }


def new_match(role: int, opponent: int, **parameters: Any) -> Match:
    """The experiment's match for a participant in this role against this oppType."""
    thief, victim = (LEARNER, OPPONENTS[role][opponent]) if role == THIEF else (OPPONENTS[role][opponent], LEARNER)
    return Match(thief, victim, **PAYOFFS | {"rounds": ROUNDS} | parameters)


def as_experiment(match: Match, role: int, opponent: int, subject: int | str = 1, order: int = 0) -> pd.DataFrame:
    """A match's rounds in the experiment's columns, with scores from zero and no response times."""
    trace, given = match.trace(), match.parameters
    moves, scores = (
        (trace["stole"], trace["punished"]),
        (trace["thief_payoff"].cumsum(), trace["victim_payoff"].cumsum()),
    )
    rounds = trace["round"] - 1
    return pd.DataFrame(
        {"subject": subject, "role": role, "orderCond": order}
        | {"s": given.steal_value, "c": given.punish_cost, "p": given.punish_damage}
        | {"oppType": opponent, "choice": moves[role], "globalRound": rounds, "matchNum": 0, "matchRound": rounds}
        | {
            "score": scores[role],
            "rt": np.nan,
            "oppChoice": moves[1 - role],
            "oppScore": scores[1 - role],
            "stamp": None,
        }
    )


def simulate_participants(n: int = 100, *, rng: Any = None, **parameters: Any) -> pd.DataFrame:
    """Learners in turn as thief and victim against a rigid opponent. Give them a `punish_bias` to taste."""
    if not (isinstance(n, int | np.integer) and 1 <= n <= 100_000):
        raise ParameterError(f"n must be a whole number from 1 to 100,000; got {n!r}")
    generator, tables = np.random.default_rng(resolve_seed(rng)), []
    for i in range(n):
        match = new_match(i % 2, RIGID, rng=generator, **parameters)
        while not match.finished:
            match.move()
        tables.append(as_experiment(match, i % 2, RIGID, subject=i + 1, order=i // 2 % 2))
    return pd.concat(tables, ignore_index=True)
