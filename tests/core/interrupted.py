"""Jobs for `test_interrupts`, which sends this process a real Ctrl-C each time that it prints a line."""

import itertools
import signal
import sys
import tempfile
from functools import partial

from numba import njit

from mesa_models import ForagingModel, OpenEndedModel, PunishmentModel, StrategyModel, play_matches, sweep, trace_match
from mesa_models.core import interrupts
from mesa_models.core.mesa_internals import HAS_CLOCK, agent_rows
from mesa_models.foraging import Birth, Death, Forager, Freeze, rules
from mesa_models.punishment import Learner


class InPython(Forager):
    def reward(self, made_trip, parameters):
        return super().reward(made_trip, parameters)


class OwnStep(StrategyModel):
    columns = (*StrategyModel.columns, "before", "after")
    before = after = 0

    def step(self):
        self.before += 1
        super().step()
        self.after += 1


class Scheduled(ForagingModel):
    def setup(self):
        super().setup()
        for time in (2, 3.5, 7) if HAS_CLOCK else ():
            self.schedule_event(self.cull, at=time)

    def cull(self):
        self.foragers[0].remove()


class PythonParent(StrategyModel):
    def parent_weights(self, fitness, counts, weights):
        weights[:] = 1 + fitness - fitness.min()


class Slow(Forager):
    @njit
    def reward(self, made_trip, parameters):
        total = 0.0
        for i in range(100_000):
            total += (i + self.trips) ** 0.5
        return rules.reward(self, made_trip, parameters) * total


class PythonLearner(Learner):
    def choose(self, values, rng):
        return super().choose(values, rng)


EVENTS = [Death(900, count=9), Birth(2500, count=12), Freeze(7000)]
COLONY = {"max_ticks": 9000, "window": 300, "events": EVENTS, "record_agents": True, "scheduler": "random"}
MODELS = {
    "foraging": partial(ForagingModel, **COLONY),
    "foraging in Python": partial(
        ForagingModel, forager_class=InPython, n_foragers=4, max_ticks=300, ticks_per_step=70
    ),
    "scheduled": partial(Scheduled, max_ticks=9000, window=300),
    "strategies": partial(StrategyModel, max_generations=30_000),
    "long steps": partial(StrategyModel, max_generations=6_000_000, generations_per_step=2_500_000),
    "agents": partial(StrategyModel, max_generations=500, population_size=3000, record_agents=True),
    "own step": partial(OwnStep, max_generations=30_000),
    "python parent": partial(PythonParent, max_generations=900, generations_per_step=450),
    "biases": partial(PunishmentModel, max_generations=30_000, match_samples=3),
    "open-ended": partial(OpenEndedModel, max_generations=600, generations_per_step=7, rounds=500),
}
FOREVER = {"max_ticks": 10**9, "ticks_per_step": 10**9, "window": 10**9}
ENDLESS = {
    "colony": lambda: ForagingModel(**FOREVER).run_model(),
    "large colony": lambda: ForagingModel(n_foragers=5000, width=900, height=900, **FOREVER).run_model(),
    "slow rule": lambda: ForagingModel(forager_class=Slow, **FOREVER).run_model(),
    "python rule": lambda: ForagingModel(forager_class=InPython, **FOREVER).run_model(),
    "population": lambda: StrategyModel(max_generations=10**9).finish(),
    "stored matches": lambda: PunishmentModel(rounds=10**7),
    "mutants": lambda: OpenEndedModel(rounds=10**7, match_samples=1, mutation_rate=1).run_model(),
    "match": lambda: play_matches(4000, rounds=10**7),
    "python match": lambda: play_matches(40, rounds=10**7, learner_class=PythonLearner),
    "trace": lambda: trace_match(rounds=10**6),
    "sweep": lambda: sweep(ForagingModel, FOREVER, replicates=4, workers=1, progress=False),
    "parallel sweep": lambda: sweep(ForagingModel, FOREVER, replicates=4, workers=2, progress=False),
}


def text_of(table):
    with interrupts.held():  # pandas swallows an interrupt now and then, and this call is the test's own.
        return table.to_csv()


def state_of(model):
    collector = model.datacollector
    rows = repr(collector.model_vars), repr(agent_rows(collector))
    return rows, model.steps, getattr(model, "after", None), model.rng.bit_generator.state


def runs_of(make):
    """Each model is run on after every interrupt, until it ends."""

    def start():
        return make(rng=1)

    def finish(model):
        model.run_model()
        return state_of(model)

    return start, finish


def sweeps_on(workers, scratch):
    folders = itertools.count()

    def finish(folder):
        design = {"theta": [0.2, 0.8], "max_generations": 300}
        options = {"seed": 1, "workers": workers, "progress": False, "record": "steps"}
        return text_of(sweep(StrategyModel, design, replicates=10, out=folder, **options))

    return lambda: f"{scratch}/{next(folders)}", finish


def main(name, scratch):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if name in ENDLESS:
        start, finish = lambda: name, lambda _: ENDLESS[name]()
    elif name in MODELS:
        start, finish = runs_of(MODELS[name])
    elif name == "matches":
        start, finish = lambda: name, lambda _: text_of(play_matches(20, rounds=2000, rng=1))
    else:
        start, finish = sweeps_on(int(name[-1]), scratch)
    expected, job, n_finished = None if name in ENDLESS else finish(start()), None, 0
    while True:
        try:
            print(n_finished, flush=True)
            while True:
                job = job or start()
                assert finish(job) == expected
                job, n_finished = None, n_finished + 1
        except KeyboardInterrupt:
            if not sys.stdin.readline().strip():  # The last job too must end as it should.
                assert job is None or name in ENDLESS or finish(job) == expected
                return


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], folder)
