"""Sending the user's code to workers as it now is. A worker might import, or remember, another version."""

import io
import pickle
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
from numba import jit
from numba.extending import is_jitted

from mesa_models.core.bytecode import is_users
from mesa_models.core.identity import Rules
from mesa_models.core.numba_internals import jit_arguments
from mesa_models.core.parameters import ParameterError
from mesa_models.sweeps.plan import Plan
from mesa_models.sweeps.tasks import Task
from mesa_models.sweeps.worker import Outcome, run_task

_plans_here: WeakValueDictionary[str, Plan] = WeakValueDictionary()
_jitted_here: dict[str, Any] = {}


class Packer:
    """Packs a plan's code once. Each condition's values then refer to it."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._name = plan, uuid.uuid4().hex
        _plans_here[self._name] = plan
        own_modules = {name for name in plan.rules.modules & sys.modules.keys() if is_users(name)}
        with ExitStack() as stack:
            for name in own_modules - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            self._code = _pack(plan.code, ())
        self._values: dict[int, bytes] = {}

    def arguments(self, task: Task) -> tuple[Any, ...]:
        """For `run_packed`."""
        for index, _, _ in task:
            if index not in self._values:
                self._values[index] = _pack(self._plan.conditions[index].values, self._plan.code)
        return self._name, self._code, [self._values[run[0]] for run in task], self._plan.record, task


def run_here(plan: Plan, task: Task) -> list[Outcome]:
    return run_task(plan.model, [plan.conditions[run[0]].values for run in task], plan.record, task)


def run_packed(name: str, code: bytes, values: list[bytes], record: str, task: Task) -> list[Outcome]:
    if plan := _plans_here.get(name):  # The worker is a thread, and unpacking would alter the user's own classes.
        return run_here(plan, task)
    unpacked = _unpack_code(name, code)
    return run_task(unpacked[0], [_Unpickler(packed, unpacked).load() for packed in values], record, task)


@lru_cache(maxsize=1)
def _unpack_code(name: str, code: bytes) -> Sequence[Any]:
    return pickle.loads(code)


def _pack(thing: Any, code: Sequence[Any]) -> bytes:
    file = io.BytesIO()
    try:
        _Pickler(file, code).dump(thing)
    except (pickle.PicklingError, TypeError) as error:
        raise ParameterError(
            f"the model's code or values cannot be sent to workers ({error}); use workers=1"
        ) from error
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, code: Sequence[Any]) -> None:
        super().__init__(file)
        self._numbers = {id(thing): number for number, thing in enumerate(code)}

    def persistent_id(self, thing: Any) -> int | None:
        return self._numbers.get(id(thing))

    def reducer_override(self, thing: Any) -> Any:
        # Numba's own pickle would give a worker back the function that it had, with the values that it fixed.
        if is_jitted(thing) and is_users(thing.__module__ or ""):
            function, signatures, options = jit_arguments(thing)
            return _jitted, (f"{Rules(thing).summary} {signatures} {options}", function, signatures, options)
        return super().reducer_override(thing)


class _Unpickler(pickle.Unpickler):
    def __init__(self, contents: bytes, code: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(contents))
        self._code = code

    def persistent_load(self, number: int) -> Any:
        return self._code[number]


def _jitted(rules: str, function: Callable[..., Any], signatures: Any, options: dict[str, Any]) -> Any:
    """One that reads the same as an earlier sweep's need not be compiled again."""
    if rules not in _jitted_here:
        _jitted_here[rules] = jit(signatures, **options)(function)
    return _jitted_here[rules]
