"""A sweep's folder: reading it, and adding to it. Names that start with _ or . are not results."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from mesa_models.core.files import UNFINISHED, atomic_write, write_csv
from mesa_models.core.parameters import ParameterError, unknown
from mesa_models.sweeps import manifest as manifests
from mesa_models.sweeps.manifest import MANIFEST, Manifest, key_of, read_manifest
from mesa_models.sweeps.parts import LIST, FolderError, Part, Parts
from mesa_models.sweeps.plan import RUN_COLUMNS, Plan

LOCK, FAILURES = "_lock", "_failures.csv"
RUN = ["condition", "replicate"]
AFRESH = "To start afresh, choose a new folder or delete this one"


def load(folder: str | Path, columns: list[str] | None = None) -> pd.DataFrame:
    """All the results in a sweep's folder, or some of their measures, in the order of the design."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    columns = [columns] if isinstance(columns, str) else columns
    wanted = list(dict.fromkeys([*manifest["parameters"], *RUN_COLUMNS, *columns])) if columns else None
    table = in_order(list(batches(folder, wanted)), manifest)
    for name in sorted(set(wanted or ()) - set(table)) if len(table) else ():
        raise unknown("column", name, next(batches(folder)).columns)
    if (n_runs := len(table[RUN].drop_duplicates())) < manifest["runs"]:
        warnings.warn(
            f"{folder} holds {n_runs:,} of {manifest['runs']:,} runs; the same sweep does the rest", stacklevel=2
        )
    return table


def in_order(parts: list[pd.DataFrame], sweep: Mapping[str, Any]) -> pd.DataFrame:
    """One table, whose `attrs` have the sweep's seed and record, and the parameters that vary in it."""
    if parts:
        table = pd.concat(parts).sort_values(RUN, kind="stable", ignore_index=True)
    else:
        table = pd.DataFrame({name: np.zeros(0, int) for name in RUN_COLUMNS})
    firsts = table.drop_duplicates("condition")
    varied = [name for name in sweep["parameters"] if name in table and firsts[name].nunique(dropna=False) > 1]
    table.attrs.update(seed=sweep["seed"], record=sweep["record"], varied=varied)
    return table


def batches(folder: Path, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
    """The results, a part at a time. A run is never split between two."""
    manifest = read_manifest(folder)
    parts = Parts(folder, is_listed=(is_listed := _is_listed(folder, manifest)))
    if parts.missing:
        raise FolderError(f"{folder / parts.missing[0].name} is missing. Put it back, or sweep again to redo its runs")
    if not is_listed:
        _check_unlisted(parts, manifest)
    for part, batch in parts.read(columns):
        yield _marked(batch, part, manifest)


def _is_listed(folder: Path, manifest: Manifest) -> bool:
    """Without its list, a folder is still of use, unless only the list could tell its versions of the rules apart."""
    if manifest["version"] > 1 and manifest["rules_version"] == 1 and not (folder / LIST).exists():
        warnings.warn(f"{folder / LIST} is missing, so damage to a part may go unnoticed", stacklevel=2)
        return False
    return manifest["version"] > 1


def _marked(batch: pd.DataFrame, part: Part, manifest: Manifest) -> pd.DataFrame:
    return batch.assign(rules_version=part.rules_version) if manifest["rules_version"] > 1 else batch


def _check_unlisted(parts: Parts, manifest: Manifest, *, gaps_allowed: bool = False) -> None:
    """With no list, only the runs themselves and the parts' numbers can show what has gone wrong."""
    runs = [batch.drop_duplicates().assign(part=part.name) for part, batch in parts.read(RUN)]
    if not runs:
        return
    table = pd.concat(runs)
    if (twice := table.duplicated(RUN)).any():
        raise FolderError(f"{parts.folder / table['part'][twice].iloc[0]} repeats runs of another part; move it out")
    numbers = {int(part.name[5:13]) for part in parts.present}
    gaps = set(range(1, max(numbers))) - numbers
    if gaps and len(table) < manifest["runs"] and not gaps_allowed:
        raise FolderError(
            f"part {min(gaps)} of {parts.folder} is missing. Put it back, or sweep again to redo its runs"
        )


class Store:
    """A folder that is locked for one plan. Nothing in it changes before `begin`."""

    def __init__(self, folder: Path, plan: Plan, old: Manifest | None, new: Manifest) -> None:
        self.folder, self.plan, self.seed = folder, plan, new["seed"]
        self._old, self._new = old or new, new
        self.manifest = manifests.merged(self._old, new, new_rules=False)
        self._parts = Parts(folder, is_listed=(is_listed := old is not None and _is_listed(folder, old)))
        if not is_listed:
            _check_unlisted(self._parts, self._old, gaps_allowed=True)
        numbers = {key_of(row): number for number, row in enumerate(self.manifest["conditions"])}
        self._stored_number = np.array([numbers[key_of(row)] for row in new["conditions"]])
        self._plan_number = np.argsort(self._stored_number)

    @property
    def is_upgraded(self) -> bool:
        return manifests.is_upgraded(self._old, self._new)

    def change_in_rules(self) -> str | None:
        return manifests.change_in_rules(self._old, self._new)

    def latest_runs(self) -> pd.DataFrame:
        """The condition, replicate and seed of each run that the latest rules made, and the number of its part."""
        runs = [
            self._renumbered(self._parts.read_one(part, list(RUN_COLUMNS))).drop_duplicates().assign(part=number)
            for number, part in enumerate(self._parts.present)
            if part.rules_version == self._old["rules_version"]
        ]
        return pd.concat(runs, ignore_index=True) if runs else pd.DataFrame()

    def read_part(self, number: int) -> pd.DataFrame:
        return self._renumbered(self._parts.read_one(self._parts.present[number]))

    def begin(self, *, new_rules: bool) -> None:
        self.manifest = manifests.merged(self._old, self._new, new_rules=new_rules)
        for draft in self.folder.glob(UNFINISHED + "*"):
            draft.unlink()
        self._parts.write_list()
        with atomic_write(self.folder / MANIFEST) as file:
            file.write(json.dumps(self.manifest, indent=1).encode())

    def done(self) -> dict[int, np.ndarray]:
        """For each condition that has any results, which of its replicates do."""
        done: dict[int, np.ndarray] = {}
        sizes = self.plan.sizes
        for batch in self.planned(RUN):
            for condition, replicate in batch[RUN].drop_duplicates().to_numpy().tolist():
                if condition not in done:
                    done[condition] = np.zeros(sizes[condition], bool)
                done[condition][replicate] = True
        return done

    def planned(self, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
        """The stored results that the plan asks for, with its own numbers for the conditions."""
        sizes = self.plan.sizes
        for part, batch in self._parts.read(columns):
            batch = _marked(self._renumbered(batch), part, self.manifest)
            yield batch[batch["replicate"] < sizes[batch["condition"]]]

    def _renumbered(self, batch: pd.DataFrame) -> pd.DataFrame:
        return batch.assign(condition=self._plan_number[batch["condition"]])

    def append(self, batch: pd.DataFrame) -> None:
        contents = as_parquet(batch.assign(condition=self._stored_number[batch["condition"]]))
        try:
            self._parts.append(contents, self.manifest["rules_version"])
        except OSError as error:
            error.add_note(f"Earlier batches are safe in {self.folder}. Once that is mended, the same sweep resumes.")
            raise

    def note_failures(self, failures: pd.DataFrame) -> None:
        if len(failures):
            write_csv(failures, self.folder / FAILURES)
        else:
            (self.folder / FAILURES).unlink(missing_ok=True)


def as_parquet(table: pd.DataFrame) -> bytes:
    try:
        return table.to_parquet(index=False)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ParameterError(
            f"a folder holds numbers, text and flat lists of those, one kind to a column: {error.args[-1]}"
        ) from error


@contextmanager
def open_store(folder: Path, plan: Plan, seed: int | None) -> Iterator[Store]:
    """Start or resume a folder. With no seed, a new folder draws one and an old one keeps its own."""
    if not (folder / LOCK).exists():
        _manifests(folder, plan, seed)  # Refuse before so much as a lock file is made.
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        try:
            lock.acquire()
        except Timeout:
            raise FolderError(f"{folder} is in use by another sweep. Wait for it, or choose a new folder") from None
        yield Store(folder, plan, *_manifests(folder, plan, seed))
    finally:
        lock.release()


def _manifests(folder: Path, plan: Plan, seed: int | None) -> tuple[Manifest | None, Manifest]:
    """The folder's, if it has one, and the plan's."""
    if folder.exists() and not folder.is_dir():
        raise FolderError(f"{folder} is a file, not a folder")
    if not folder.exists() or all(p.name in (LOCK, LIST) or p.name.startswith(".") for p in folder.iterdir()):
        return None, manifests.new_manifest(plan, seed)
    try:
        old = read_manifest(folder)
    except FolderError as error:
        raise FolderError(f"{error}. Choose a new or an empty folder") from None
    new = manifests.new_manifest(plan, seed, old)
    if reason := manifests.other_experiment(old, new):
        raise FolderError(f"{folder} holds another experiment: {reason}. {AFRESH}")
    return old, new


def folders_holding(parent: Path, plan: Plan, seed: int) -> list[Path]:
    """The folders in `parent` whose names start with the model's and that hold just this experiment, latest first."""
    found = []
    for path in sorted(parent.glob(f"{plan.model.__name__}-*/{MANIFEST}"), key=lambda path: -path.stat().st_mtime):
        old = read_manifest(path.parent)
        if len(old["conditions"]) == len(plan.conditions) and sorted(old["parameters"]) == sorted(plan.names):
            found += [] if manifests.other_experiment(old, manifests.new_manifest(plan, seed, old)) else [path.parent]
    return found
