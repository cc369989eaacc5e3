import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_models import ParameterError
from mesa_models.core.files import FileError, write_csv
from mesa_models.punishment import Learner, human
from mesa_models.punishment.experiment import Assignment, Participant


def play(person, choose, rounds=99):
    while not person.finished and len(person.choices) < rounds:
        person.next_game()
        person.choose(choose(person), 500)
    return person


@given(st.sampled_from([0, 1]), st.sampled_from([0, 1]), st.integers(0, 10**9))
def test_everyone_plays_the_papers_design(role, order, seed):
    rounds = play(Participant("A", role, order, seed, Learner), lambda _: 1).rounds()
    games = rounds.groupby("matchNum").agg(role=("role", "first"), type=("oppType", "first"), n=("choice", "size"))
    assert games.loc[2 * order].tolist() == [role, human.RIGID, 20]
    background = games.drop(2 * order)
    assert (set(background["role"]), set(background["type"])) == ({0, 1}, {human.NEVER_ACTS, human.FLEXIBLE})
    assert background["n"].between(10, 20).all()
    assert list(rounds) == list(human.simulate_participants(1))


@given(st.lists(st.sampled_from([0, 1]), max_size=60), st.integers(0, 10**9), st.booleans())
def test_a_record_brings_back_the_game_at_any_point(choices, seed, goes_on):
    person = play(Participant("A", 1, 1, seed, Learner), lambda p: choices[len(p.choices)], len(choices))
    if goes_on:
        person.next_game()
    twin = Participant.restored(json.loads(json.dumps(person.record())))
    assert (twin.record(), twin.scores(), twin.match.moves) == (person.record(), person.scores(), person.match.moves)
    assert twin.rounds().equals(person.rounds())


@pytest.mark.parametrize("record", [{}, [], {"subject": "A", "role": 0, "order": 0, "seed": 1, "choices": [[7, 0]]}])
def test_a_spoilt_record_is_refused(record):
    with pytest.raises(ParameterError, match="cannot be read"):
        Participant.restored(record)


def test_a_victims_score_shows_the_theft_that_is_still_to_be_answered():
    assert Participant("A", 1, 0, 1, Learner).scores() == (-2, 2)


def test_every_four_people_cover_both_roles_in_both_orders():
    assignment = Assignment(1)
    blocks = [tuple(assignment.deal() for _ in range(4)) for _ in range(30)]
    assert {len(set(block)) for block in blocks} == {4}
    assert len(set(blocks)) > 3


@pytest.fixture
def folder(tmp_path):
    """A class of 16, whose thieves give up and whose victims do not."""
    rng, assignment = np.random.default_rng(1), Assignment(1)

    def choose(person):
        return int(rng.random() < (0.7 if person.game.role else 0.95 - 0.024 * len(person.match.moves)))

    for number in range(16):
        person = play(Participant(f"P{number}", *assignment.deal(), number, Learner), choose, 5)
        write_csv(person.rounds(), tmp_path / f"P{number} so far.csv")
        write_csv(play(person, choose).rounds(), tmp_path / f"P{number}.csv")
    return tmp_path


def test_a_class_shows_its_effect_and_a_file_handed_in_twice_counts_once(folder):
    shutil.copy(folder / "P1.csv", folder / "P1 (1).CSV")
    (folder / "notes.txt").write_text("not rounds")
    pd.read_csv(folder / "P2.csv").assign(stamp="05:48.2").to_csv(folder / "P2 from a spreadsheet.csv", sep=";")
    with pytest.warns(UserWarning, match=r"left out: notes\.txt"):
        table = human.read_participants(folder)
    assert len(human.focal_rounds(table)) == 16 * 20
    found = human.persistence_test(table, centre_order=True)
    assert (found["chi_squared"] > 3.84, found["participants"]) == (True, 16)
    assert human.persistence_test(table[table["orderCond"] == 1])["chi_squared"] > 0.1
    with pytest.raises(FileError, match="cannot tell role from order"):
        human.persistence_test(table[table["orderCond"] == table["role"]])


def test_two_people_of_one_name_are_not_merged(folder):
    text = (folder / "P2.csv").read_text()
    for subject in ("P1", "P3"):
        (folder / f"other {subject}.csv").write_text(text.replace("P2,", f"{subject},"))
    with pytest.raises(FileError, match="do two people share"):
        human.read_participants(folder)
