"""A seed gives what it gave in version 0.1.0."""

import json

import pytest

from tests.released.cases import CASES, HERE, digests

RELEASED = json.loads((HERE / "results.json").read_bytes())


@pytest.mark.parametrize("name", RELEASED)
def test_a_seed_gives_the_released_result(name):
    found = digests(CASES[name]())
    assert {column: found.get(column) for column in RELEASED[name]} == RELEASED[name]
