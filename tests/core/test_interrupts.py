"""Ctrl-C never crashes, is never kept waiting, and leaves a model that goes on as if nothing had happened."""

import contextlib
import os
import random
import select
import signal
import subprocess
import sys
import time

import pytest

from mesa_models import ForagingModel, RuleError, StrategyModel, sweep
from mesa_models.core import interrupts
from mesa_models.foraging import Event, Forager
from tests.core.interrupted import ENDLESS, MODELS
from tests.helpers import ROOT, rows, run

JOBS = [*MODELS, "matches", "sweep on 1", "sweep on 2"]


def interrupt(job, times, longest_pause):
    """Interrupt the job at random moments. Returns the longest wait for its KeyboardInterrupt."""
    moments, waits = random.Random(1), []
    command = [sys.executable, "-m", "tests.core.interrupted", job]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **pipes) as child:
        try:
            assert child.stdout.readline()
            for left in reversed(range(times)):
                time.sleep(moments.uniform(0.001, longest_pause))
                child.stdin.write(b"again\n" if left else b"\n")
                sent = time.monotonic()
                os.killpg(child.pid, signal.SIGINT)  # as a terminal does
                assert select.select([child.stdout], [], [], 60)[0], "it did not answer"
                if left:
                    assert child.stdout.readline(), f"it ended with status {child.wait()}"
                    waits.append(time.monotonic() - sent)
            assert child.wait(60) == 0
        finally:
            child.kill()
    return max(waits)


@pytest.mark.parametrize("job", ["foraging", "scheduled", "strategies", "open-ended"])
def test_some_interrupts_change_no_row(job):
    interrupt(job, 40, 0.02)


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_200_interrupts_change_no_row(job):
    print(f"longest wait: {interrupt(job, 200, 0.3 if job.startswith('sweep') else 0.04):.2f} s")


@pytest.mark.slow
@pytest.mark.parametrize("job", ENDLESS)
def test_a_job_of_hours_answers(job):
    print(f"longest wait: {interrupt(job, 4, 5):.2f} s")


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_an_interrupt_inside_a_rule_waits_for_the_end_of_the_tick(ctrl_c, tmp_path):
    class Nervous(Forager):
        def reward(self, made_trip, parameters):
            if self.model.tick == 30 and self.unique_id == 2:
                ctrl_c()
            return super().reward(made_trip, parameters)

    small = {"n_foragers": 4, "max_ticks": 100, "window": 20, "ticks_per_step": 50, "rng": 1}
    model = ForagingModel(forager_class=Nervous, **small)
    with pytest.raises(KeyboardInterrupt):
        model.run_model()
    assert (model.tick, model.steps) == (31, 0)
    model.save(tmp_path / "saved")
    for twin in (model.branch(), ForagingModel.load(tmp_path / "saved", Nervous), model):
        assert rows(run(twin)).equals(rows(run(ForagingModel(**small))))


def test_a_second_interrupt_abandons_a_step_that_hangs_and_the_run_cannot_go_on(ctrl_c, monkeypatch):
    class Hangs(StrategyModel):
        def step(self):
            super().step()
            for _ in range(1000):
                ctrl_c()
                time.sleep(0.01)
            pytest.fail("it was never abandoned")

    monkeypatch.setattr(interrupts, "PATIENCE", 0.05)
    model = Hangs()
    with pytest.raises(KeyboardInterrupt):
        model.step()
    with pytest.raises(RuleError, match=r"cannot go on.*KeyboardInterrupt"):
        model.step()


def test_a_sweep_stops_even_if_a_library_swallows_the_interrupt(ctrl_c):
    class Swallows(StrategyModel):
        def setup(self):
            super().setup()
            with contextlib.suppress(KeyboardInterrupt):
                ctrl_c()

    with pytest.raises(KeyboardInterrupt) as caught:
        sweep(Swallows, replicates=5, workers=1, progress=False)
    assert caught.value.results.empty
    assert len(sweep(StrategyModel, progress=False)) == 1


def test_one_quick_call_does_not_earn_a_long_one():
    pace = interrupts.Pace(1, 10**9)
    pace.note(10, time.perf_counter())
    assert pace.size <= 40


def test_an_event_that_fails_is_not_skipped_by_running_on():
    class Fails(Event):
        def fire(self, model):
            raise ZeroDivisionError

    model = ForagingModel(events=Fails(10))
    with pytest.raises(ZeroDivisionError):
        model.step()
    with pytest.raises(RuleError, match=r"cannot go on.*ZeroDivisionError"):
        model.step()
