"""Values are one condition only if they hold the same."""

import dataclasses
import functools
import threading

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from mesa_models import ForagingModel, ParameterError, StrategyModel, parameter, rerun, summarise, sweep
from mesa_models.core.content import ContentReader
from mesa_models.foraging import Event
from mesa_models.sweeps import FolderError

QUIET = {"seed": 1, "workers": 1, "progress": False}


@dataclasses.dataclass
class Shy:
    number: int = dataclasses.field(repr=False)


class Bare:
    def __init__(self, number):
        self.number = number


# How to make a value that holds a number and does not print it, and how to read the number back.
KINDS = {
    "graph": (lambda n: nx.Graph([(0, n), (8, 9)]), lambda graph: next(iter(graph[0]))),
    "array": (lambda n: np.insert(np.zeros(5000), 2500, n), np.sum),
    "table": (lambda n: pd.DataFrame({"a": np.insert(np.zeros(5000), 2500, n)}), lambda table: table["a"].sum()),
    "dataclass": (Shy, lambda shy: shy.number),
    "object": (Bare, lambda bare: bare.number),
    "distribution": (stats.norm, lambda distribution: distribution.mean()),
    "sparse": (lambda n: sparse.csr_array([[1] * 99 + [n] + [1] * 99]), lambda matrix: matrix[0, 99]),
    "partial": (lambda n: functools.partial(np.sum, np.insert(np.zeros(5000), 2500, n)), lambda call: call()),
}


class Holds(StrategyModel):
    class Parameters(StrategyModel.Parameters):
        max_generations: int = 1
        kind: str = parameter("", "Which of KINDS")
        thing: object = parameter(None, "A value of that kind")

    columns = ("number",)
    number = property(lambda self: float(KINDS[self.kind][1](self.thing)))


@pytest.mark.parametrize("kind", KINDS)
def test_values_that_print_alike_stay_apart_and_resume(kind, tmp_path):
    def run(*numbers, **options):
        design = [{"kind": kind, "thing": KINDS[kind][0](number)} for number in numbers]
        return sweep(Holds, design, **QUIET | {"out": tmp_path} | options)

    table = run(1, 2, 1)
    assert table[["condition", "replicate", "number"]].values.tolist() == [[0, 0, 1], [0, 1, 1], [1, 0, 2]]
    assert list(summarise(table, "number")["mean"]) == [1, 2]
    assert run(1, 2, 1, workers=2, out=None).equals(table)
    assert rerun(Holds, table.iloc[2], thing=KINDS[kind][0](2)).number == 2
    more = run(3, 2, 1)
    assert list(more["number"]) == [3, 2, 1]
    assert list(more["thing"][1:]) == [table["thing"][2], table["thing"][0]]
    with pytest.raises(FolderError, match="print as it did"):
        run(4, 2, 1)


def test_events_with_attributes_of_their_own_stay_apart_and_each_run_has_its_own_copy():
    class Cull(Event):
        def fire(self, model):
            model.foragers[0].remove() if self.todo.pop() else None
            return 1, 1

    events = [Cull(1), Cull(1)]
    events[0].todo, events[1].todo = [False], [True]
    table = sweep(ForagingModel, {"events": events, "max_ticks": 2}, replicates=2, **QUIET)
    assert list(table["population"]) == [40, 40, 39, 39]
    assert list(table["events"].unique()) == ["Cull(at=1)", "Cull(at=1) #2"]


@pytest.mark.parametrize("things", [[threading.Lock()], [object()], [(n for n in "a")], [lambda: 1, lambda: 2]])
def test_a_value_that_has_no_key_is_refused(things):
    with pytest.raises(ParameterError, match="values of thing"):
        sweep(Holds, {"thing": things}, **QUIET)


def test_a_lone_graph_is_one_value_and_using_it_does_not_change_its_key(tmp_path):
    graph = nx.star_graph(3)
    for _ in range(2):
        assert len(sweep(Holds, {"kind": "graph", "thing": graph}, out=tmp_path, **QUIET)) == 1
        assert graph.degree[0] == len(graph.edges)


leaves = st.none() | st.integers(0, 2) | st.sampled_from(["", "1", "a", "None"])
values = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=2) | st.tuples(inner) | st.builds(Shy, inner), max_leaves=4
)


@given(st.lists(values, min_size=2, max_size=8))
def test_two_values_have_one_digest_only_if_they_are_equal(things):
    reader = ContentReader()
    for one in things:
        for other in things:
            assert (reader.digest(one) == ContentReader().digest(other)) == (one == other)
