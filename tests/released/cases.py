"""Programs whose results may never change. The files beside this one were written by version 0.1.0.

To add a case, run `python -m tests.released.cases` with that version of the package.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numba import njit

from mesa_models import (
    ForagingModel,
    OpenEndedModel,
    PunishmentModel,
    StrategyModel,
    parameter,
    play_matches,
    sweep,
    trace_match,
)
from mesa_models.foraging import Birth, Death, Event, Forager, Freeze, MoveTarget, Replace, SetParameter, rules
from mesa_models.punishment import Learner, human

HERE = Path(__file__).parent
QUIET = {"seed": 1, "workers": 1, "progress": False}
EVENTS = [
    Death(2000, "dropper", fraction=0.5),
    Birth(2500, count=6, inherit="shared"),
    Replace(3100, count=4),
    SetParameter(3500, "exploration_rate", 0.3),
    MoveTarget(4000, -6, 6),
    Freeze(5000),
]


class Thrifty(Forager):
    @njit
    def reward(self, made_trip, parameters):
        return rules.reward(self, made_trip, parameters) - parameters.drop_cost * (self.action >= 3)


class Laden(Forager):
    n_states = 2 * Forager.n_states

    def sense(self, home, target):
        return 2 * super().sense(home, target) + self.carrying


class Costly(ForagingModel):
    class Parameters(ForagingModel.Parameters):
        drop_cost: float = parameter(0.5, "Extra cost of a drop", 0, 10)
        forager_class: type[Forager] = Thrifty


@dataclass(frozen=True)
class Rain(Event):
    kept: float = 0.5

    def fire(self, model):
        model.pheromone[:] *= self.kept
        return 0, 0


class Hasty(Learner):
    def learn(self, value, reward, next_values, parameters):
        return 0.5 * (value + reward + parameters.discount * max(next_values))


class Ranked(StrategyModel):
    def parent_weights(self, fitness, counts, weights):
        weights[:] = [counts[fitness <= own].sum() for own in fitness]


class Shaped(StrategyModel):
    def __init__(self, shape=(1, 2), **values):
        super().__init__(theta=float(shape[0] / shape[1]), **values)


def rows_of(model):
    model.run_model()
    tables = [model.datacollector.get_model_vars_dataframe()]
    if model.record_agents:
        tables.append(model.datacollector.get_agent_vars_dataframe().reset_index(level=0, drop=True).reset_index())
    if isinstance(model, ForagingModel):
        state = np.concatenate([model.pheromone.ravel(), *(forager.q_table.ravel() for forager in model.foragers)])
        tables.append(pd.DataFrame({"state": state}))
    return pd.concat(tables, axis=1, keys=range(len(tables))).droplevel(0, axis=1)


def run(model_class, **values):
    return rows_of(model_class(**values))


def reseeded(rng):
    model = ForagingModel(max_ticks=3000, rng=1).run_to(1000)
    model.reset_rng(rng)
    return rows_of(model).drop(columns="seed")


SEEDED = {
    **{
        f"foraging {name}": partial(run, ForagingModel, scheduler=name, max_ticks=20_000)
        for name in ("sequential", "random", "parallel")
    },
    **{
        f"events {name}": partial(run, ForagingModel, scheduler=name, max_ticks=6000, events=EVENTS, record_agents=True)
        for name in ("sequential", "random", "parallel")
    },
    "odd world": partial(run, ForagingModel, width=71, height=45, target_dx=-9, exploration_decay=1, max_ticks=2000),
    "no drops": partial(run, ForagingModel, can_drop=False, max_ticks=2000),
    "compiled forager": partial(run, Costly, max_ticks=3000),
    "python forager": partial(run, ForagingModel, forager_class=Laden, n_foragers=5, max_ticks=400, window=100),
    "reseeded": reseeded,
    "strategies": partial(run, StrategyModel, record_agents=True),
    "many generations": partial(run, StrategyModel, max_generations=150_000),
    "python parent": partial(run, Ranked, max_generations=700, generations_per_step=350),
    "biases": partial(run, PunishmentModel, match_samples=10),
    "varied learning": partial(run, PunishmentModel, match_samples=3, rounds=500, varied_learning=True, match_seed=4),
    "open-ended": partial(run, OpenEndedModel, max_generations=1500, rounds=300, record_agents=True),
    "matches": partial(play_matches, 600, rounds=1001),
    "long matches": partial(play_matches, 11, rounds=400_000, inverse_temperature=0.5),
    "unlike matches": partial(play_matches, rounds=[3, 500, 40] * 7, punish_cost=np.arange(21), punish_bias=2),
    "python learner": partial(play_matches, 10, rounds=200, learner_class=Hasty),
    "trace": partial(trace_match, "always_steal", rounds=300),
    "participants": partial(human.simulate_participants, 8),
}

SWEEPS = {
    "foraging": partial(
        sweep,
        ForagingModel,
        {"discount": [0.5, 0.9], "events": [None, Death(500, count=3), EVENTS[:2]]},
        fixed={"max_ticks": 3000},
        record="steps",
    ),
    "own classes": partial(sweep, Costly, {"drop_cost": [0, 2], "events": [None, Rain(900)], "max_ticks": 2000}),
    "forager classes": partial(sweep, Costly, {"forager_class": [Forager, Thrifty], "max_ticks": 1000}),
    "agents": partial(
        sweep, StrategyModel, {"theta": [0.2, 1], "population_size": 4, "max_generations": 200}, record="agents"
    ),
    "optional": partial(sweep, PunishmentModel, {"perceived_cost": [None, 2], "rounds": 100, "match_samples": 2}),
    "open-ended": partial(sweep, OpenEndedModel, {"rounds": 50, "max_generations": 300}),
    "own keyword": partial(sweep, Shaped, {"shape": [(1, 3), [2, 5]], "max_generations": 300}),
}
ARRAY_SWEEP = partial(sweep, Shaped, {"shape": [np.array([1, 3]), np.array([2, 5])], "max_generations": 300})
FOLDERS = {name: SWEEPS[name] for name in ("foraging", "own classes", "agents", "own keyword")} | {"array": ARRAY_SWEEP}

CASES = {f"{name} {seed}": partial(case, rng=seed) for name, case in SEEDED.items() for seed in (1, 2, 10**14 + 3)}
CASES |= {f"sweep {name}": partial(case, replicates=2, **QUIET) for name, case in SWEEPS.items()}


def saved_colony():
    return Costly(drop_cost=1, max_ticks=6000, events=[*EVENTS, Rain(4500)], record_agents=True, rng=7).run_to(3300)


def digests(table):
    """A short digest of each column, to ten digits, so that a failure names the columns that moved."""
    found = {}
    for name in table:
        values = table[name].dropna().tolist()
        text = " ".join(f"{value:.10g}" if isinstance(value, float) else str(value) for value in values)
        found[name] = hashlib.sha256(text.encode()).hexdigest()[:8]
    return found


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(digests(case()))}" for name, case in CASES.items()]
    (HERE / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    for name, case in FOLDERS.items():
        folder = HERE / "folders" / name.replace(" ", "_")
        case(replicates=2, out=folder, **QUIET)
        (folder / "_lock").unlink(missing_ok=True)
    saved_colony().save(HERE / "own_classes_v1.npz")
