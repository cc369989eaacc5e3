import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from mesa_models.core.files import FileError
from mesa_models.punishment import human, statistics
from tests.helpers import reference, shared


@pytest.fixture
def simulated():
    return human.simulate_participants(8, punish_bias=2, rng=0)


@pytest.mark.parametrize(
    ("name", "centred", "chi_squared", "size"),
    [
        ("fixed", False, 16.66, (0.031, 0.024, 0.241)),
        ("fixed", True, 12.98, (0.031, 0.024, 0.241)),
        ("random", False, 25.00, (0.031, 0.011, 0.203)),
        ("random", True, 22.00, (0.031, 0.011, 0.203)),
    ],
)
def test_the_main_test_matches_the_converged_fits(name, centred, chi_squared, size):
    table = human.read_participants(shared(f"reference/punishment/{name}_payoffs.csv"))
    found = human.persistence_test(table, centre_order=centred)
    assert found["converged"]
    assert found["chi_squared"] == pytest.approx(chi_squared, abs=0.05)
    assert (found["eta_squared"], found["low"], found["high"]) == pytest.approx(size, abs=0.0006)


@pytest.mark.parametrize(
    ("role", "payoff", "chi_squared", "size"),
    [(0, "s", 7.94, (0.02, 0.10)), (1, "c", 3.80, (0.01, 0.08)), (1, "p", 5.60, (0.03, 0.11))],
)
def test_the_payoff_tests_match_too(role, payoff, chi_squared, size):
    table = human.read_participants(shared("reference/punishment/random_payoffs.csv"), drawn_payoffs=True)
    found = human.payoff_test(table, role, payoff)
    assert found["chi_squared"] == pytest.approx(chi_squared, abs=0.05)
    assert (found["eta_squared"], found["high"]) == pytest.approx(size, abs=0.005)


def test_learners_come_in_the_experiments_columns(simulated):
    assert list(simulated) == list(reference("punishment/random_payoffs"))


def test_the_rigid_opponent_always_steals_or_punishes_theft(simulated):
    thieves, victims = (simulated[simulated["role"] == role] for role in (0, 1))
    assert (victims["oppChoice"] == 1).all()
    assert thieves["oppChoice"].equals(thieves["choice"])
    assert thieves.groupby("subject")["score"].last().equals(-1.0 * thieves.groupby("subject")["choice"].sum())


def test_the_laplace_likelihood_is_near_the_integral():
    rng = np.random.default_rng(0)
    successes = rng.binomial(200, special.expit(rng.normal(0.5, 1, 12)))
    outcomes, ones = (np.arange(200) < successes[:, None]).ravel().astype(float), np.ones((2400, 1))
    grid = np.linspace(-8, 8, 2001)

    def loss(x):
        logs = successes[:, None] * special.log_expit(grid) + (200 - successes[:, None]) * special.log_expit(-grid)
        return -np.log(integrate.trapezoid(np.exp(logs) * stats.norm.pdf(grid, x[0], abs(x[1])), grid)).sum()

    fit = statistics.fit_mixed_logistic(ones, ones, np.repeat(range(12), 200), outcomes)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(-optimize.minimize(loss, [0, 1], method="Nelder-Mead").fun, abs=0.05)
    assert not statistics.fit_mixed_logistic(
        ones, ones, np.repeat(range(12), 200), outcomes, max_iterations=1
    ).converged


@pytest.mark.filterwarnings("ignore")
def test_a_fit_with_no_peak_is_reported_as_not_converged(simulated):
    found = human.persistence_test(simulated.assign(choice=simulated["role"]))
    assert not found["converged"]
    assert np.isnan(found["p_value"])


def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(simulated, tmp_path):
    simulated.to_csv(tmp_path / "clean.csv", index=False)
    text = simulated.rename(columns=lambda name: f" {name.upper()} ").to_csv(
        index=False, sep=";", lineterminator="\r\n\r\n"
    )
    (tmp_path / "saved.csv").write_text(text, encoding="utf-8-sig", newline="")
    assert human.read_participants(tmp_path / "saved.csv").equals(human.read_participants(tmp_path / "clean.csv"))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(subject="A" + table["subject"].astype(str)),
        lambda table: table.assign(choice=table["choice"].map({0: "FALSE", 1: "TRUE"})),
        lambda table: table.assign(matchRound=table["matchRound"] + 1),
        lambda table: table.reset_index().rename(columns={"index": ""}),
    ],
)
def test_another_way_of_writing_the_rounds_gives_the_same_test(simulated, tmp_path, change):
    change(simulated).to_csv(tmp_path / "people.csv", index=False)
    found = human.read_participants(tmp_path / "people.csv")
    assert found.drop(columns="subject").equals(simulated[list(found)[1:]])
    assert human.persistence_test(found) == pytest.approx(human.persistence_test(simulated), abs=0.01, nan_ok=True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="choice"), "lacks the column choice"),
        (lambda table: table.assign(role="thief"), "line 2: role must be 0 or 1; got 'thief'"),
        (lambda table: table.assign(oppType=0), "needs both thieves and victims"),
        (lambda table: table[:0], "at least one row"),
        (lambda table: table.iloc[[*range(80), 3]], "line 82 repeats the round in .*, line 5"),
        (
            lambda table: table.assign(matchRound=table["matchRound"] + (table["subject"] == 2)),
            "line 22: .* starts at 1",
        ),
        (lambda table: table.assign(matchRound=table["matchRound"] + 2), "line 2: .* starts at 2"),
        (lambda table: table.assign(subject=table["subject"].where(table.index != 7)), "line 9: subject must be"),
    ],
)
def test_a_bad_file_gets_its_cause(simulated, tmp_path, spoil, message):
    with pytest.raises(FileError, match="cannot read"):
        human.read_participants(tmp_path / "people.csv")
    spoil(simulated).to_csv(tmp_path / "people.csv", index=False)
    with pytest.raises(FileError, match=message):
        human.persistence_test(human.read_participants(tmp_path / "people.csv"))
