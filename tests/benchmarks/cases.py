"""What is timed. Each group yields (name, ours, the other's name, the other), and None skips a row."""

import gc
import os
import random
import shutil
import subprocess
import time

import mesa
import numpy as np
from numba import njit

from mesa_models import (
    ForagingModel,
    OpenEndedModel,
    PunishmentModel,
    StrategyModel,
    play_matches,
    plots,
    sweep,
    trace_match,
    variable,
)
from mesa_models.core.numba_internals import handle_of
from mesa_models.foraging import Birth, Death, Forager, Site, Turnover, rules
from mesa_models.punishment import Learner, dynamics, game, moran, theory
from mesa_models.punishment import rules as match_rules
from tests.helpers import SHARED, python, run
from tests.plain import punishment as plain
from tests.plain.foraging import PlainForaging


def timed(work, per=1):
    def measure(repeat):
        gc.collect()
        start = time.perf_counter()
        work(repeat)
        return (time.perf_counter() - start) / per

    return measure


def runs(model, n, **values):
    """Whole runs, recording included, from seeds that differ with each repeat."""
    return timed(lambda repeat: [model(**values, rng=1000 * repeat + i).run_model() for i in range(n)], n)


def sweeps(model, design, n, per=None, **options):
    options = {"workers": 1, "progress": False} | options
    return timed(lambda repeat: sweep(model, design, replicates=n, seed=repeat, **options), per or n)


def in_c(folder, program, n, figure):
    source, binary = SHARED / f"yardsticks/{program}.c", folder / program
    if not (source.exists() and shutil.which("cc")):
        return None
    if not binary.exists():
        subprocess.run(["cc", "-O3", "-march=native", source, "-o", binary, "-lm"], check=True)

    def measure(_):
        words = subprocess.check_output([binary, str(n)], text=True).split()
        return float(words[words.index(figure) + 1])

    return measure


def foraging(folder):
    default, model = runs(ForagingModel, 20), ForagingModel
    yield "Foraging run", default, "C", in_c(folder, "foraging", 20, "seconds_per_run")
    yield (
        "Foraging run",
        default,
        "plain Mesa (10 x 10,000 ticks)",
        timed(lambda r: run(PlainForaging(max_ticks=10_000, rng=r)), 0.1),
    )
    for scheduler in ("random", "parallel"):
        yield f"{scheduler.capitalize()} scheduler", runs(model, 20, scheduler=scheduler), "sequential", default
    batch = timed(lambda r: mesa.batch_run(model, {"rng": range(1000 * r, 1000 * r + 20)}, display_progress=False), 20)
    yield "`mesa.batch_run`, a run", batch, "the model alone", default
    yield "`sweep` of steps, a run", sweeps(model, {}, 20, record="steps"), "the model alone", default
    yield "`sweep` of agents, a run", sweeps(model, {}, 20, record="agents"), "the model alone", default
    events = [kind(at, count=5) for at in range(1000, 100_000, 2000) for kind in (Death, Birth)]
    yield "100 events", runs(model, 20, events=events), "none", default
    late = [Death(90_000, count=count) for count in range(1, 7)]
    yield (
        "`sweep` of six events at tick 90,000",
        sweeps(model, {"events": late}, 8),
        "one",
        sweeps(model, {"events": late[0]}, 8),
    )
    short = {"max_ticks": 5000}
    yield (
        "5,000 ticks, one a step",
        runs(model, 1, **short, ticks_per_step=1),
        "plain Mesa",
        timed(lambda r: run(PlainForaging(**short, rng=r))),
    )


def punishment(folder):
    costs = np.tile(np.arange(1, 101) / 10, 100)
    matches = timed(lambda r: play_matches(punish_cost=costs, rng=r), len(costs))
    plain_match = timed(lambda r: plain.play_match(random.Random(r)))
    yield "`play_matches`, each of 10,000", matches, "C", in_c(folder, "punishment", 2000, "seconds_per_match")
    yield "`play_matches`, each of 10,000", matches, "plain Python", plain_match
    yield "`play_matches`, one", timed(lambda r: play_matches(1, rng=r)), "plain Python", plain_match
    yield "`trace_match`", timed(lambda r: trace_match(rng=r)), "plain Python", plain_match

    design = [{"theta": i % 101 / 100} | {n: v[0] for n, v in game.draw_payoffs(1, i).items()} for i in range(2020)]

    def kernel(repeat):
        models = [StrategyModel(**row, rng=10_000 * repeat + i) for i, row in enumerate(design)]
        calls = [(10_000, m.population, m.progress, m.parameters.as_record, False, handle_of(m.rng)) for m in models]
        evolve = moran.compiled_moran_loop(moran.parent_weights, "")
        return timed(lambda _: [evolve(*call) for call in calls], len(calls))(repeat)

    c_run = in_c(folder, "punishment", 2020, "seconds_per_moran_run")
    swept = sweeps(StrategyModel, design, 1, len(design))
    yield "Moran kernel, a Fig. 3 run", kernel, "C", c_run
    yield "`sweep(StrategyModel)`, a run", swept, "C", c_run
    plain_run = timed(lambda r: run(plain.PlainMoran(plain.strategy_matches(), rng=r)))
    yield "`sweep(StrategyModel)`, a run", swept, "plain Mesa", plain_run
    yield "`StrategyModel`, 100 recorded steps", runs(StrategyModel, 50), "plain Mesa", plain_run
    plain_learners = timed(lambda r: run(plain.PlainMoran(plain.learner_matches(random.Random(r), samples=3), rng=r)))
    yield (
        "`PunishmentModel`, 3 stored matches",
        runs(PunishmentModel, 20, match_samples=3),
        "plain Mesa",
        plain_learners,
    )
    yield "`OpenEndedModel`", runs(OpenEndedModel, 1), "`PunishmentModel`", runs(PunishmentModel, 5)


class Compiled(Forager):
    """The built-in rules again, so that the run is the same and only the mechanism is timed."""

    sense, reward, learn, choose = (njit(rule) for rule in (rules.sense, rules.reward, rules.learn, rules.choose))


class InPython(Forager):
    def reward(self, made_trip, parameters):
        return super().reward(made_trip, parameters)


def own_rules(_):
    yield (
        "Four `@njit` forager rules",
        runs(ForagingModel, 10, forager_class=Compiled),
        "built in",
        runs(ForagingModel, 10),
    )
    learner = type("Own", (Learner,), {"learn": njit(match_rules.learn)})
    own, built_in = (
        timed(lambda r, kind=kind: play_matches(5000, learner_class=kind, rng=r), 5000) for kind in (learner, Learner)
    )
    yield "An `@njit` learning rule", own, "built in", built_in
    model = type("Own", (StrategyModel,), {"parent_weights": njit(moran.parent_weights)})
    own, built_in = (sweeps(kind, {"max_generations": 10**6}, 20) for kind in (model, StrategyModel))
    yield "An `@njit` choice of parent", own, "built in", built_in
    in_python = runs(ForagingModel, 1, forager_class=InPython, max_ticks=2000)
    yield (
        "A plain Python rule, 2,000 ticks",
        in_python,
        "plain Mesa",
        timed(lambda r: run(PlainForaging(max_ticks=2000, rng=r))),
    )


class Twin(Forager):
    """Another class with another turn, which gives the same run."""

    learn = njit(rules.learn)


class Watcher(Forager):
    seen: int = variable(0)

    @njit
    def sense(self, home, target, world):
        self.seen = len(world.near(self, 1))
        return rules.sense(self, home, target)


class Mixed(ForagingModel):
    def setup(self):
        super().setup()
        for forager in self.foragers[::2]:
            twin = Twin(self)
            twin.take_place_of(forager)
            forager.remove()


def new_worlds(_):
    default = runs(ForagingModel, 20)
    yield "A colony of two classes", runs(Mixed, 20), "one", default
    yield "A map with walls", runs(ForagingModel, 20, terrain="gate"), "none", default
    yield "`Turnover` in each window", runs(ForagingModel, 20, events=Turnover(1000, count=2)), "none", default

    def watching(n, side, ticks):
        sites = np.full((side, side), Site.HOME)
        sites[0, :2] = Site.TARGET, Site.NONE
        values = {"n_foragers": n, "terrain": sites, "forager_class": Watcher, "can_drop": False}

        def measure(repeat):
            model = ForagingModel(**values, max_ticks=ticks, rng=repeat).run_to(10)
            return timed(lambda _: model.run_model(), n * (ticks - 10))(repeat)

        return measure

    yield (
        "A turn with `near`, 4,000 foragers on 100x100",
        watching(4000, 100, 1000),
        "40 on 10x10",
        watching(40, 10, 100_000),
    )


def scaling(_):
    def colony(n=40, side=30, ticks=10_000):
        return runs(ForagingModel, 2, n_foragers=n, width=side, height=side, max_ticks=ticks)

    yield "400 foragers", colony(400), "40", colony()
    yield "95x95 cells", colony(side=95), "30x30", colony()
    yield "1,000,000 ticks", colony(ticks=10**6), "100,000", colony(ticks=10**5)
    yield (
        "10,000 foragers on 1000x1000, 1,000 ticks",
        colony(10_000, 1000, 1000),
        "1,000 on 316x316",
        colony(1000, 316, 1000),
    )
    short = {"max_generations": 100}
    yield "5,000 short runs", sweeps(StrategyModel, short, 5000, 1), "500", sweeps(StrategyModel, short, 500, 1)
    large, small = (
        sweeps(StrategyModel, {"population_size": k, "max_generations": 10**7}, 1, 10**7) for k in (10**6, 10**5)
    )
    yield "A generation at K = 1,000,000", large, "K = 100,000", small
    yield (
        "A generation at K = 100,000",
        small,
        "K = 1,000",
        sweeps(StrategyModel, {"population_size": 1000, "max_generations": 10**7}, 1, 10**7),
    )


def tools(folder):
    default, model = runs(ForagingModel, 3), ForagingModel(rng=1).run_to(50_000)
    large = ForagingModel(n_foragers=2000, width=300, height=300, rng=1).run_to(2000)
    thetas = np.linspace(0, 1, 100_000)
    for name, work in {
        "Save and load a colony": lambda _: (model.save(folder / "a"), ForagingModel.load(folder / "a")),
        "The same with 2,000 foragers": lambda _: (large.save(folder / "b"), ForagingModel.load(folder / "b")),
        "Branch a colony": lambda _: model.branch(),
        "`theory.ess`, one game": lambda _: theory.ess(),
        "`theory.ess`, 100,000 games": lambda _: theory.ess(theta=thetas),
        "Stationary distribution, strategies": lambda r: dynamics.stationary_distribution(StrategyModel(rng=r)),
        "Stationary distribution, learners": lambda r: dynamics.stationary_distribution(PunishmentModel(rng=r)),
        "`plot_world` as PNG": lambda _: plots.plot_world(model).png(),
        "`plot_roles` as PNG, 2,000 foragers": lambda _: plots.plot_roles(large).png(),
    }.items():
        yield name, timed(work), "a foraging run", default


def start_up(folder):
    first = "import mesa_models; mesa_models.ForagingModel().run_model()"
    imports = timed(lambda _: python("-c", "import mesa, numba"))
    yield "A new process to its first result", timed(lambda _: python("-c", first)), "`import mesa, numba`", imports
    cold = timed(lambda r: python("-c", first, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache{r}")}))
    yield "The same with a cold cache", cold, "`import mesa, numba`", imports
    command = timed(
        lambda r: python(
            "run_batch.py", "sweep", "foraging", "--replicates", 50, "--workers", 1, "--out", folder / f"cli{r}"
        )
    )
    yield "`run_batch.py sweep`, 50 runs", command, "`sweep`", sweeps(ForagingModel, {}, 50, 1)


def workers(_):
    yield (
        "100 foraging runs, one worker",
        sweeps(ForagingModel, {}, 100, 1),
        "two",
        sweeps(ForagingModel, {}, 100, 1, workers=2),
    )


GROUPS = {
    group.__name__: group for group in (foraging, punishment, own_rules, new_worlds, scaling, tools, start_up, workers)
}
