"""The command line of `python run_batch.py` and `mesa-models`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from mesa_models import __version__
from mesa_models.cli import commands
from mesa_models.cli.experiments import MODELS
from mesa_models.core.files import FileError
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging import READINGS
from mesa_models.sweeps import FolderError, SweepError
from mesa_models.sweeps.plan import RECORDS

MISTAKE, FAILURE, INTERRUPTED = 2, 1, 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "reproduce")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="namereplace")  # Redirected output may have no θ.
    arguments = vars(_parser().parse_args(words))
    try:
        arguments.pop("command")(**arguments)
        print(end="", flush=True)
    except BrokenPipeError:  # The reader has seen enough, as `head` has.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ParameterError, FileError, FolderError, SweepError, OSError) as error:
        print(f"error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return FAILURE if isinstance(error, SweepError | OSError) else MISTAKE
    except KeyboardInterrupt as interrupt:
        print("Interrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Selfishness and punishment among reinforcement learners. With no command, it runs reproduce."
    )
    parser.add_argument("--version", action="version", version=f"mesa-social-dilemmas {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=getattr(commands, f"run_{name}"))
        return subparser

    workers = "processes to use (default: one for each core)"
    reproduce = command("reproduce", "run the papers' experiments, and give a verdict on each claim")
    reproduce.add_argument("studies", nargs="*", metavar="STUDY", help="see `list` (default: the headline ones)")
    reproduce.add_argument(
        "--all", action="store_true", dest="everything", help="run every study, with the reading table beside code"
    )
    reproduce.add_argument(
        "--reading",
        action="append",
        type=str.lower,
        choices=list(READINGS),
        help="of the foraging paper; repeat it to set others beside the first (default: code)",
    )
    reproduce.add_argument(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="NAME=VALUE",
        help="a value of your own; see `list`",
    )
    reproduce.add_argument("--quick", action="store_true", help="small samples, to try things out")
    reproduce.add_argument("--out", type=Path, default=Path("results"), metavar="DIR", help="(default: results)")
    reproduce.add_argument("--data", type=Path, metavar="DIR", help="the authors' participants' files, for `human`")
    reproduce.add_argument("--seed", type=int, default=0, help="(default: 0)")
    reproduce.add_argument("--workers", type=int, help=workers)

    listing = command("list", "name the studies, the models and their parameters")
    listing.add_argument("topic", nargs="?", type=str.lower, choices=["studies", *MODELS], help="only this")

    sweep = command("sweep", "run a model over a design, into a folder that resumes")
    sweep.add_argument("model", nargs="?", type=str.lower, choices=list(MODELS))
    sweep.add_argument(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="NAME=A,B",
        help="values of a parameter; see `list`",
    )
    sweep.add_argument("--design", type=Path, metavar="FILE.csv", help="a row of parameters for each condition")
    sweep.add_argument("--config", type=Path, metavar="FILE.toml", help="the experiment; other options override it")
    sweep.add_argument("--replicates", type=int, help="runs of each row (default: 1)")
    sweep.add_argument("--paired", action="store_true", default=None, help="give every condition the same seeds")
    sweep.add_argument("--record", choices=RECORDS, help="(default: final)")
    sweep.add_argument("--out", type=Path, metavar="DIR", help="(default: runs/MODEL, or runs/FILE with --config)")
    sweep.add_argument("--seed", type=int, help="(default: the folder's own, or else a new one)")
    sweep.add_argument("--workers", type=int, help=workers)
    sweep.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to run on")
    sweep.add_argument(
        "--allow-changed-rules", action="store_true", help="go on in a folder whose runs were made by other rules"
    )

    gif = command("gif", "animate one foraging run")
    gif.add_argument("path", nargs="?", type=Path, default=Path("foraging.gif"), help="(default: foraging.gif)")
    gif.add_argument("--set", action="append", default=[], dest="settings", metavar="NAME=VALUE")
    gif.add_argument("--frames", type=int, default=100, help="(default: 100)")
    gif.add_argument("--seed", type=int)

    app = command("app", "open an interactive app in the browser")
    app.add_argument("name", type=str.lower, choices=["foraging", "punishment"])
    app.add_argument("options", nargs=argparse.REMAINDER, help="passed to `solara run`, such as --port 8800")
    return parser
