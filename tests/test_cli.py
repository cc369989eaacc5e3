import re
import shlex

import pandas as pd
import pytest
from PIL import Image

from mesa_models import ForagingModel, __version__, load, sweep
from mesa_models.cli import experiments, main
from mesa_models.punishment import Player
from mesa_models.studies import STUDIES
from tests.helpers import ROOT, python
from tests.sweeps.models import Fickle


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_run_batch_is_the_command_line():
    done = python(ROOT / "run_batch.py", "--version")
    assert (done.stdout, done.stderr) == (f"mesa-social-dilemmas {__version__}\n", "")


def test_list_names_studies_models_and_parameters(command):
    printed = command("list")
    assert all(name in printed for name in (*STUDIES, *experiments.MODELS, "evaporation_rate = 0.99", "mutation_step"))


def test_reproduce_ends_with_the_verdicts_and_the_reports_path(command, tmp_path):
    lines = command("reproduce fig4a --quick").strip().splitlines()
    assert lines[0].split()[:2] == ["reproduced", "fig4a"]
    assert lines[-1] == f"Report: {tmp_path.resolve() / 'results/report.html'}"


def test_reproduce_takes_settings_and_readings(command, tmp_path):
    printed = command("reproduce emergence --quick --workers 1 --set Max-Ticks=4000 --reading table --reading CODE")
    claims = pd.read_csv(tmp_path / "results/claims.csv")
    assert claims[["reading", "settings"]].to_numpy().tolist() == [["table", "max_ticks=4000"]]
    assert f"[code: {claims['verdict_under_code'][0]}]" in printed


def test_a_sweep_gives_the_runs_of_the_library_a_summary_and_a_plot(command, tmp_path):
    events = "none,Death(at=5, role='any', count=2)"
    settings = f'--set discount=0.1,0.9 --set max_ticks=1000 --set "events={events}"'
    printed = command(f"sweep foraging {settings} --replicates 3 --seed 4 --workers 1")
    design = {"discount": [0.1, 0.9], "max_ticks": 1000, "events": events.split(",", 1)}
    expected = sweep(ForagingModel, design, replicates=3, seed=4, workers=1, progress=False)
    folder = tmp_path / "runs/foraging"
    assert load(folder).equals(expected)
    assert len(pd.read_parquet(folder)) == 12
    assert pd.read_csv(folder / "_summary.csv")["mean"][0] == pytest.approx(expected["trip_rate"][:3].mean())
    assert Image.open(folder / "_summary.png").width > 500
    assert "12 runs from seed 4" in printed


@pytest.mark.parametrize("record", ["steps", "agents"])
@pytest.mark.parametrize(
    "model",
    [
        "foraging --set max_ticks=2000",
        "strategy --set max_generations=200",
        "punishment --set rounds=9 --set max_generations=200",
    ],
)
def test_a_summary_counts_runs_and_not_rows(command, tmp_path, model, record):
    command(f"sweep {model} --record {record} --replicates 3 --workers 1 --out here")
    assert set(pd.read_csv(tmp_path / "here/_summary.csv")["n"]) == {3}


def test_a_config_finds_its_design_and_yields_to_options(command, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/rows.csv").write_text("theta\n0.1\n0.2\n")
    (tmp_path / "study/mine.toml").write_text(
        'model = "strategy"\ndesign = "rows.csv"\nreplicates = 9\n[set]\nrounds = [1, 2]\n'
    )
    command("sweep --config study/mine.toml --replicates 2 --workers 1")
    assert load(tmp_path / "runs/mine").groupby(["theta", "rounds"]).size().tolist() == [2] * 4


def test_a_failed_run_gives_a_failing_exit_status(command, tmp_path, monkeypatch):
    monkeypatch.setitem(experiments.MODELS, "strategy", Fickle)
    (tmp_path / "fail").touch()
    assert "1 of 2 runs failed" in command("sweep strategy --set theta=0.1,0.5 --set notes=. --workers 1", status=1)
    with pytest.warns(UserWarning, match="1 of 2 runs"):
        assert len(load(tmp_path / "runs/strategy")) == 1


def test_a_colony_that_died_out_is_not_summarised_as_if_alive(command):
    assert "No agent lived" in command(
        "sweep foraging --set max_ticks=3000 --set events=Death(at=1500,fraction=1) --record agents"
    )


def test_the_printed_seed_repeats_a_sampled_experiment(command, tmp_path):
    (tmp_path / "s.toml").write_text('model = "strategy"\nsamples = 3\n[bounds]\ntheta = [0, 1]')
    seed = re.search(r"from seed (\d+)", command("sweep --config s.toml --workers 1"))[1]
    command(f"sweep --config s.toml --workers 1 --seed {seed} --out again")
    assert load(tmp_path / "again").equals(load(tmp_path / "runs/s"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_from_a_word_processor(command, tmp_path, encoding):
    text = "# Zoë's “plan”\r\nmodel = “foraging”\r\n[set]\r\nmax_ticks = 9\r\n"
    text += 'events = "Death(at=5, role=\u2018any\u2019, count=2)"'
    (tmp_path / "plan.toml").write_bytes(text.encode(encoding))
    command("sweep --config plan.toml")
    assert load(tmp_path / "runs/plan")["population"].item() == 38


def test_a_folder_of_other_rules_goes_on_only_on_request(command, tmp_path, monkeypatch):
    line = "sweep strategy --set max_generations=9 --workers 1 --record agents --replicates"
    command(f"{line} 2")
    monkeypatch.setattr(Player, "thief_gene", "another")
    assert "--allow-changed-rules" in command(f"{line} 4", status=2)
    command(f"{line} 4 --allow-changed-rules")
    assert set(pd.read_csv(tmp_path / "runs/strategy/_summary.csv")["rules_version"]) == {1, 2}


def test_gif(command, tmp_path):
    command("gif run.gif --set max_ticks=100 --frames 3 --seed 1")
    assert Image.open(tmp_path / "run.gif").n_frames == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sweep foraging --set evaporation=0.9", "did you mean 'evaporation_rate'"),
        ("sweep foraging --set discount=", "empty value"),
        ("sweep foraging --set discount=2", "discount must be"),
        ("sweep foraging --set max_ticks=100,000", "a comma separates values"),
        ("sweep foraging --design missing.csv", "cannot read missing.csv"),
        ("sweep foraging --replicates 0", "replicates must be"),
        ("sweep", "name a model"),
        ("sweep --config bad.toml", "not TOML"),
        ("sweep --config misspelt.toml", "did you mean 'replicates'"),
        ("sweep --config unbounded.toml", "samples needs [bounds]"),
        ("gif run.mp4", "must end in .gif"),
        ("sweep strategy --out .", "not a sweep's folder"),
        ("reproduce --set discount=0.1,0.2", "discount takes one value"),
        ("reproduce fig33", "did you mean 'fig3'"),
        ("reproduce human --data nowhere", "cannot read nowhere"),
        ("--seed -1", "seed must be"),
        ("gif --set discount=0.1,0.2", "one value"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(command, tmp_path, line, cause):
    (tmp_path / "bad.toml").write_text("model = ")
    (tmp_path / "misspelt.toml").write_text('model = "strategy"\nreplicate = 3')
    (tmp_path / "unbounded.toml").write_text('model = "strategy"\nsamples = 3')
    assert cause in command(line, status=2)


def test_a_toml_file_finds_its_map_beside_itself(command, tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans/map.txt").write_text("H...\n....\n..T.\n")
    (tmp_path / "plans/maps.toml").write_text(
        'model = "foraging"\n[set]\nterrain = ["map.txt", "gate"]\nmax_ticks = 1000'
    )
    printed = command("sweep --config plans/maps.toml --workers 1")
    assert all(name in printed for name in ("map.txt", "gate"))
