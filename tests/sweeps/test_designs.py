import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_models import ForagingModel, ParameterError, StrategyModel, sweep
from mesa_models.core.files import FileError
from mesa_models.sweeps import latin_hypercube, sobol_indices, sobol_sample
from mesa_models.sweeps.designs import read_design

TABLE = [
    ["evaporation_rate", "max_ticks", "scheduler", "events"],
    ["0.9", "20", "random", ""],
    ["0.95", "30", "parallel", "Death(at=5, count=2)"],
]


def runs_of(path):
    return sweep(ForagingModel, path, seed=1, workers=1, progress=False)


@given(
    separator=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    header=st.sampled_from([str, str.upper, lambda name: f" {name.title().replace('_', ' ')} "]),
    blank=st.sampled_from([None, 0, 4]),
    spare_column=st.booleans(),
    title=st.sampled_from([None, "Zoë's plan: discount, 2nd try", 'the "big one', "sep={}"]),
    index=st.sampled_from([None, "", "Unnamed: 0"]),
    decimal=st.sampled_from(".,"),
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_runs(
    tmp_path, separator, newline, encoding, header, blank, spare_column, title, index, decimal
):
    lines = [title.format(separator)] if title else []
    for number, row in enumerate((map(header, TABLE[0]), *TABLE[1:])):
        row = [*([] if index is None else [str(number or index)]), *(cell.replace(".", decimal) for cell in row)]
        lines += [] if blank is None else [separator * blank]
        lines.append(
            separator.join(f'"{cell}"' if separator in cell else cell for cell in row) + separator * spare_column
        )
    (tmp_path / "design.csv").write_text(newline.join(lines), encoding=encoding, newline="")
    assert runs_of(tmp_path / "design.csv").equals(
        runs_of([dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]])
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trip_reward;n_foragers\n1.500;4", "line 2: trip_reward is '1.500', where the mark may part thousands"),
        ("trip_reward;discount\n1,500;1", "line 2: trip_reward is '1,500'"),
        ("trip_reward;discount;learning_rate\n1.500;0,5;0.5", "line 2: trip_reward is '1.500'"),
        ("discount,n_foragers\n0,9,4", "line 2: 3 cells under 2 headers"),
        ("max_ticks\n100.000", "may part thousands"),
        ("max_ticks,discount\n100.000,1", "may mark thousands"),
        ("0.8,5\ndiscount,n_foragers\n0.9,4", "line 1: a row of numbers stands above the header"),
        ("0.8,5\n0.9,4", "needs a header"),
        ("events\n\nFreeze(at=5)", "line 2 is empty; write none"),
        ('discount\n""\n0.5', "line 2: discount must be"),
        ('events,discount\n"Freeze(at=5),1\nnone,1', "never closed"),
        ("discont\n0.9", "did you mean 'discount'"),
        ("discount,Discount\n0.9,0.8", "more than one column named 'discount'"),
        ("discount,n_foragers\n0.9,4\n\n,5", "line 4: discount must be"),
        ("discount\n", "at least one row"),
        (b"PK\x03\x04" + bytes(99), "is a workbook"),
    ],
)
def test_a_doubtful_file_gets_its_cause(tmp_path, text, cause):
    (tmp_path / "design.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(FileError, match=cause):
        read_design(ForagingModel, tmp_path / "design.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("trip_reward;discount\n1.500;0,5\n1,500;1", [(1500, 0.5), (1.5, 1)]),
        ("trip_reward;discount\n1.500;0.5\n1,500;1", [(1.5, 0.5), (1500, 1)]),
        ("trip_reward,discount\n1.500,1", [(1.5, 1)]),
        ("trip_reward\n0,5\n1.234,5\n\u22122\n10 000\n1.000.000", [(0.5,), (1234.5,), (-2,), (10_000,), (10**6,)]),
        ("trip_reward\n1.125\n\n2", [(1.125,), (2,)]),
        ('events\n""\nFreeze(at=5)\nNA\n""\n\n', [(None,), ("Freeze(at=5)",), (None,), (None,)]),
        ('"discount";"can_drop"\n"1";0,5;TRUE\n"2";1;FALSE', [(0.5, "TRUE"), (1, "FALSE")]),
        ("discount,events\n1,“Death(at=5, count=2)”", [(1, "Death(at=5, count=2)")]),
        ("discount\n0.5\ndiscount\n0.6", [(0.5,), (0.6,)]),
    ],
)
def test_a_files_values(tmp_path, text, expected):
    (tmp_path / "design.csv").write_text(text, encoding="utf-8")
    assert [tuple(row.values()) for row in read_design(ForagingModel, tmp_path / "design.csv")] == expected


@pytest.mark.parametrize("sample", [latin_hypercube, sobol_sample])
def test_a_sample_fills_every_slice_and_keeps_whole_numbers_whole(sample):
    design = sample(ForagingModel, {"discount": (0, 1), "n_foragers": (1, 4)}, 16, seed=1)
    assert sorted((design["discount"] * 16).astype(int)) == list(range(16))
    assert design["n_foragers"].value_counts().to_dict() == {1: 4, 2: 4, 3: 4, 4: 4}
    with pytest.raises(ParameterError, match="discount must be"):
        sample(ForagingModel, {"discount": (0, 2)}, 16)


class Product(StrategyModel):
    columns = ("product",)

    @property
    def product(self):
        return (self.theta - 0.5) * (self.steal_value - 0.5) * 12 + (self.punish_cost - 0.5) * np.sqrt(12)


def test_sobol_indices_of_a_known_function():
    """Half of the variance is the cost's alone, and half an interaction of the other two."""
    bounds = dict.fromkeys(("theta", "steal_value", "punish_cost"), (0, 1))
    found = sobol_indices(Product, bounds, "product", 512, fixed={"max_generations": 1}, workers=1, progress=False)
    np.testing.assert_allclose(found["index"], [0, 0.5, 0, 0.5, 0.5, 0.5], atol=0.08)
    assert (found["low"] < found["index"]).all() and (found["index"] < found["high"]).all()
