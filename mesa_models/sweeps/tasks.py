"""The order in which a plan's runs are done, and which are done together because they begin alike."""

import inspect
from collections.abc import Iterator, Mapping
from types import FunctionType

import mesa
import numpy as np

from mesa_models.core.bytecode import instructions
from mesa_models.core.sealing import patched_classes
from mesa_models.sweeps.plan import Plan, Run

Task = tuple[Run, ...]  # in the order in which they part from their common history

# Runs that are done together cannot use more than one core, so the shared part must be worth it.
LEAST_SHARED = 0.25
MOST_TOGETHER = 32
# Through these, code could tell a run's events before they fire, or keep state that a copy leaves behind.
_TELLING = {"events", "pending_events", "initial_parameters", "as_dict", "changed", "getattr", "vars", "grid"}


def tasks_of(plan: Plan, root_seed: int, done: Mapping[int, np.ndarray], workers: int) -> Iterator[Task]:
    """Each run that `done` does not mark by condition, a replicate at a time, so that any start has every condition."""
    sizes, families = plan.sizes.tolist(), _families(plan)
    if sum(max(sizes[index] for index in family) for family in families) < workers:
        families = [[index] for index in range(len(sizes))]

    def task(family: list[int], replicate: int) -> Task:
        wanted = (i for i in family if replicate < sizes[i] and not (i in done and done[i][replicate]))
        return tuple(plan.run(root_seed, index, replicate) for index in wanted)

    # Replicates that share costly work stay together, or each worker would do that work for each condition.
    together = [family for family in families if plan.conditions[family[0]].shares_setup]
    left, replicate = [family for family in families if not plan.conditions[family[0]].shares_setup], 0
    while left:
        yield from filter(None, (task(family, replicate) for family in left))
        replicate += 1
        left = [family for family in left if any(replicate < sizes[index] for index in family)]
    for family in together:
        yield from filter(None, (task(family, replicate) for replicate in range(sizes[family[0]])))


def _families(plan: Plan) -> list[list[int]]:
    """The conditions, in groups that differ only in what happens late in a run."""
    name = plan.model.parts_by
    if name not in plan.names or not _branches_faithfully(plan):
        return [[index] for index in range(len(plan.conditions))]
    groups: dict[object, list[int]] = {}
    for index, condition in enumerate(plan.conditions):
        rest = repr({other: label for other, label in plan.describe(condition).items() if other != name})
        groups.setdefault(index if condition.common_share < LEAST_SHARED else (rest, condition.seeding), []).append(
            index
        )
    ordered = (sorted(group, key=lambda index: plan.conditions[index].common_share) for group in groups.values())
    return [group[start : start + MOST_TOGETHER] for group in ordered for start in range(0, len(group), MOST_TOGETHER)]


def _branches_faithfully(plan: Plan) -> bool:
    """Whether the user's code is of a kind for which a branch is sure to be the run itself.

    Parameters, columns, rules and events are. A method of the model's, or a constructor of an agent's,
    may build anything.
    """
    functions = [thing for thing in plan.rules.covered if isinstance(thing, FunctionType)]
    if any(read.writes or _TELLING.intersection(read.names) for read in (instructions(f.__code__) for f in functions)):
        return False
    for kind in (thing for thing in plan.rules.covered if isinstance(thing, type)):
        methods = {
            name for name, member in vars(kind).items() if callable(member) and inspect.unwrap(member) in functions
        }
        if (methods and kind in plan.model.__mro__) or ("__init__" in methods and issubclass(kind, mesa.Agent)):
            return False
    return not patched_classes()
