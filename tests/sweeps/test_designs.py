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
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    header=st.sampled_from([str, str.upper, lambda name: f" {name.title().replace('_', ' ')} "]),
    blank=st.sampled_from([None, 0, 4]),
    spare_column=st.booleans(),
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_runs(
    tmp_path, separator, newline, encoding, header, blank, spare_column
):
    lines = []
    for row in (map(header, TABLE[0]), *TABLE[1:]):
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
        ("discount;n_foragers\n0,9;4", "line 2: discount is '0,9'; write decimals with a point"),
        ("discount\n0,9", "line 2: 2 cells under 1 headers"),
        ("max_ticks\n100.000", "may mark thousands"),
        ("My design\ndiscount,n_foragers\n0.9,4", "no title above"),
        ("My design,\ndiscount,n_foragers\n0.9,4", "no title above"),
        ("discont\n0.9", "did you mean 'discount'"),
        ("discount,Discount\n0.9,0.8", "more than one column named 'discount'"),
        ("discount,n_foragers\n0.9,4\n\n,5", "line 4: discount must be"),
        ("discount\n", "at least one row"),
        ("discount\n0.9".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_doubtful_file_gets_its_cause(tmp_path, text, cause):
    (tmp_path / "design.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(FileError, match=cause):
        read_design(ForagingModel, tmp_path / "design.csv")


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
