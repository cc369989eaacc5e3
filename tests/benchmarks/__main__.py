"""Time ours beside C and plain Mesa, in turns, and print median ratios: `python -m tests.benchmarks [GROUP...]`."""

import argparse
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path
from statistics import median

from tests.benchmarks.cases import GROUPS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print(f"Python {platform.python_version()},", ", ".join(f"{name} {version(name)}" for name in ("mesa", "numba")))
    print("\n| What | Time | Beside | Time | Ratio |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for group in arguments.groups or GROUPS:
            if hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(0, CORES if group == "workers" else sorted(CORES)[-1:])
            for name, ours, other_name, other in GROUPS[group](Path(folder)):
                if other is not None:
                    compare(name, ours, other_name, other, arguments.repeats)


def compare(name, ours, other_name, other, repeats):
    """Each side is a function of the repeat's number that returns seconds. Repeat 0 only warms up."""
    ours(0), other(0)
    pairs = [(ours(repeat), other(repeat)) for repeat in range(1, repeats + 1)]
    ratio = median(a / b for a, b in pairs)
    first, second = (readable(median(side)) for side in zip(*pairs, strict=True))
    print(
        f"| {name} | {first} | {other_name} | {second} | {f'{ratio:.2f}' if ratio > 0.1 else f'1/{1 / ratio:,.0f}'} |",
        flush=True,
    )


def readable(seconds):
    size, unit = next((pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= pair[0]), (1e-9, "ns"))
    return f"{seconds / size:.3g} {unit}"


CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None

if __name__ == "__main__":
    main()
