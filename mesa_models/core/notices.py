"""Words for whoever is watching. That nobody is must not stop the work."""

import sys
from contextlib import suppress


def say(notice: str) -> None:
    if sys.stderr:
        with suppress(OSError):
            print(notice, file=sys.stderr, flush=True)


def is_terminal() -> bool:
    return bool(sys.stderr) and sys.stderr.isatty()
