"""Ctrl-C waits until a model is in a state from which it can go on, and never has long to wait."""

import inspect
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mesa_models.core.notices import say

# The other two count only where the user has given them a handler in Python.
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM") if hasattr(signal, name)]
PATIENCE = 1.0  # seconds, after which a second signal does not wait
NOTICE = "mesa_models: finishing this step, so that the run can go on. Interrupt again to abandon it."
CALL_SECONDS = 0.05


class _State(threading.local):
    depth = 0  # of nested holds
    allowed = False
    unheld = False
    insisting = False
    raised = False  # a KeyboardInterrupt, while insisting
    waiting: tuple[tuple["_Deferred", int], ...] = ()
    waiting_since = 0.0
    notice: threading.Timer | None = None


_state = _State()


class _Deferred:
    """Stands in for a signal's handler during a hold."""

    def __init__(self, handler: Any) -> None:
        self.handler = handler

    def __call__(self, number: int, frame: Any) -> None:
        if _state.allowed and _state.depth == 1:
            _state.waiting += ((self, number),)
            pause()
        elif (
            _state.unheld or not _state.depth or (_state.waiting and time.monotonic() - _state.waiting_since > PATIENCE)
        ):
            _state.waiting += ((self, number),)
            _deliver()
        elif (self, number) not in _state.waiting:
            _state.waiting_since = _state.waiting_since if _state.waiting else time.monotonic()
            _state.waiting += ((self, number),)
            if number == signal.SIGINT:
                _state.notice = threading.Timer(PATIENCE, say, [NOTICE])
                _state.notice.start()


def _deliver() -> None:
    waiting, _state.waiting = dict(_state.waiting), ()
    if _state.notice:
        _state.notice.cancel()
    try:
        for deferred, number in waiting.items():
            deferred.handler(number, inspect.currentframe())
    except KeyboardInterrupt:
        _state.raised = _state.insisting
        raise


def _stand_in() -> list[tuple[int, Any]]:
    """Returns the handlers to put back. A stand-in that is left behind does no harm."""
    replaced = []
    if not (_state.depth or _state.insisting) and threading.current_thread() is threading.main_thread():
        for number in SIGNALS:
            if callable(handler := signal.getsignal(number)):
                handler = handler.handler if isinstance(handler, _Deferred) else handler
                signal.signal(number, _Deferred(handler))
                replaced.append((number, handler))
    return replaced


class held:
    """Within this, signals wait for a `pause` or for the end. A hold inside another has no pauses."""

    def __enter__(self) -> None:
        self._replaced = _stand_in()
        _state.depth += 1

    def __exit__(self, *_: object) -> None:
        _state.depth -= 1
        if not _state.depth:
            _state.allowed = False
            for number, handler in self._replaced:
                signal.signal(number, handler)
            if _state.waiting:
                _deliver()


def pause() -> None:
    """Deliver any signal that is waiting. Call it only where the model could go on."""
    if _state.raised:
        raise KeyboardInterrupt
    if _state.waiting and _state.depth == 1:
        allowed, _state.allowed = _state.allowed, False
        try:
            _deliver()
        except BaseException as error:
            vars(error)["at_pause"] = True
            raise
        _state.allowed = allowed


def came_at_pause(error: BaseException) -> bool:
    return getattr(error, "at_pause", False)


@contextmanager
def allowed() -> Iterator[None]:
    """One long pause, for work that can be thrown away and done again."""
    before, _state.allowed = _state.allowed, _state.allowed or _state.depth == 1
    try:
        pause()
        yield
    finally:
        _state.allowed = before


@contextmanager
def kept_from_children() -> Iterator[None]:
    """A process that is started within this never sees Ctrl-C, where the system can arrange that."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def insisting() -> Iterator[None]:
    """Ctrl-C acts at once, and again at a `pause` or at the end if it was swallowed, as pandas and `__del__` do."""
    replaced, before = _stand_in(), _state.insisting
    try:
        _state.insisting = True
        yield
        if _state.raised:
            raise KeyboardInterrupt
    finally:
        _state.insisting, _state.raised = before, _state.raised and before
        for number, handler in replaced:
            signal.signal(number, handler)


def unheld(work: Any, *arguments: Any) -> Any:
    """Call `work` with no holds, for models that nobody will see if it is interrupted."""
    depth, before = _state.depth, _state.unheld
    try:
        _state.depth, _state.unheld = depth + 1, before or not depth
        return work(*arguments)
    finally:
        _state.depth, _state.unheld = depth, before


class Pace:
    """How much work to give a compiled call, which no signal can stop, so that it ends soon."""

    def __init__(self, first: int, most: int) -> None:
        self.size, self._most = first, most

    def note(self, work: int, started: float) -> None:
        """Take account of a call that began at that `time.perf_counter()`."""
        affordable = 1 + work * CALL_SECONDS / (time.perf_counter() - started + 1e-7)
        # It grows by steps, since a run's start can be cheap: on the first tick, nothing is learned.
        self.size = int(min(affordable, max(self.size, 4 * work), self._most))
