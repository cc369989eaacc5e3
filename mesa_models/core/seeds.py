"""Seeds that can be written down."""

from typing import Any

import numpy as np

from mesa_models.core.parameters import ParameterError

# Floats and spreadsheets keep every digit of a smaller number.
SEED_LIMIT = 10**15


def resolve_seed(rng: Any = None, seed: Any = None) -> int:
    """The whole number that repeats a run: the one given, or one drawn from the generator given."""
    if rng is not None and seed is not None:
        raise ParameterError("give rng or seed, not both")
    source = rng if rng is not None else seed
    if isinstance(source, str):
        text = source.strip()
        source = int(text) if text.isdecimal() else text or None
    if isinstance(source, float) and source.is_integer() and source < 2**53:
        source = int(source)
    if isinstance(source, int | np.integer) and source >= 0:
        return int(source)
    if source is None or isinstance(source, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(source).integers(SEED_LIMIT))
    name = "rng" if rng is not None else "seed"
    raise ParameterError(f"{name} must be a whole number from 0, a NumPy generator or None; got {source!r}")


def seed_of(rng: np.random.Generator, last_seed: int | None) -> int | None:
    """The whole number from which `default_rng` makes a generator in this very state, if a table can hold one."""
    bits = rng.bit_generator
    for seed in (getattr(bits.seed_seq, "entropy", None), last_seed) if type(bits) is np.random.PCG64 else ():
        if isinstance(seed, int | np.integer) and seed < 2**63 and np.random.PCG64(seed).state == bits.state:
            return int(seed)
    return None
