"""A sweep's folder: Parquet batches and a manifest. Names that start with _ or . are not results."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from mesa_models.core.files import UNFINISHED, atomic_write, write_csv
from mesa_models.core.parameters import unknown
from mesa_models.core.seeds import resolve_seed
from mesa_models.sweeps.plan import Plan

FORMAT = "mesa_models sweep"
VERSION = 1
MANIFEST, LOCK, FAILURES = "_manifest.json", "_lock", "_failures.csv"
PACKAGES = ("mesa-social-dilemmas", "mesa", "numba", "numpy", "pandas", "pyarrow")


class FolderError(ValueError):
    """A folder cannot be used for this sweep, or read as one."""


def load(folder: str | Path, columns: list[str] | None = None) -> pd.DataFrame:
    """All the results in a sweep's folder, or some of their measures, in the order of the design."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    wanted = columns and list(dict.fromkeys([*manifest["parameters"], "condition", "replicate", "seed", *columns]))
    if wanted and (first := next(batches(folder), None)) is not None:
        for name in sorted(set(wanted) - set(first)):
            raise unknown("column", name, first.columns)
    table = in_order(list(batches(folder, wanted)))
    table.attrs["seed"] = manifest["seed"]
    return table


def in_order(parts: list[pd.DataFrame]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame({name: np.zeros(0, int) for name in ("condition", "replicate", "seed")})
    return pd.concat(parts).sort_values(["condition", "replicate"], kind="stable", ignore_index=True)


def batches(folder: Path, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
    """The results, a file at a time. A run is never split between two."""
    for path in sorted(folder.glob("part-*.parquet")):
        try:
            yield pd.read_parquet(path, columns=columns)
        except (OSError, ValueError) as error:
            raise FolderError(
                f"cannot read {path}: {str(error).splitlines()[0]}. If it is damaged, delete it and sweep again"
            ) from error


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        ours = manifest["format"] == FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise FolderError(f"{folder} is not a sweep's folder: it has no readable {MANIFEST}")
    if manifest.get("version") != VERSION:
        raise FolderError(f"{folder} has format version {manifest.get('version')}; this release reads {VERSION}")
    return manifest


class Store:
    """A folder that is locked for one plan."""

    def __init__(self, folder: Path, plan: Plan, manifest: dict[str, Any]) -> None:
        self.folder, self.plan, self.seed = folder, plan, manifest["seed"]
        # The manifest only ever gains conditions, so its numbers stay true for the batches on disk.
        numbers = {_key(row): number for number, row in enumerate(manifest["conditions"])}
        self._stored_number = np.array([numbers[condition.key] for condition in plan.conditions])
        self._plan_number = np.argsort(self._stored_number)
        self._next_part = 1 + max(
            (int(path.stem[5:]) for path in folder.glob("part-" + "[0-9]" * 8 + ".parquet")), default=0
        )

    def done(self) -> dict[int, np.ndarray]:
        """For each condition that has any results, which of its replicates do."""
        done: dict[int, np.ndarray] = {}
        sizes = self.plan.sizes
        for batch in self.planned(["condition", "replicate"]):
            for condition, replicate in batch.drop_duplicates().to_numpy().tolist():
                if condition not in done:
                    done[condition] = np.zeros(sizes[condition], bool)
                done[condition][replicate] = True
        return done

    def planned(self, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
        """The stored results that the plan asks for, with its own numbers for the conditions."""
        sizes = self.plan.sizes
        for batch in batches(self.folder, columns):
            batch["condition"] = self._plan_number[batch["condition"]]
            yield batch[batch["replicate"] < sizes[batch["condition"]]]

    def append(self, batch: pd.DataFrame) -> None:
        path, self._next_part = self.folder / f"part-{self._next_part:08}.parquet", self._next_part + 1
        contents = batch.assign(condition=self._stored_number[batch["condition"]]).to_parquet(index=False)
        try:
            with atomic_write(path) as file:
                file.write(contents)
        except OSError as error:
            error.add_note(f"Earlier batches are safe in {self.folder}. Once that is mended, the same sweep resumes.")
            raise

    def note_failures(self, failures: pd.DataFrame) -> None:
        if len(failures):
            write_csv(failures, self.folder / FAILURES)
        else:
            (self.folder / FAILURES).unlink(missing_ok=True)


@contextmanager
def open_store(folder: Path, plan: Plan, seed: int | None) -> Iterator[Store]:
    """Start or resume a folder. With no seed, a new folder draws one and an old one keeps its own."""
    _manifest_for(folder, plan, seed)  # Refuse before so much as a lock file is made.
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise FolderError(f"{folder} is in use by another sweep. Wait for it, or choose a new folder") from None
    try:
        manifest = _manifest_for(folder, plan, seed)
        for draft in folder.glob(UNFINISHED + "*"):
            draft.unlink()
        with atomic_write(folder / MANIFEST) as file:
            file.write(json.dumps(manifest, indent=1).encode())
        yield Store(folder, plan, manifest)
    finally:
        lock.release()


def _manifest_for(folder: Path, plan: Plan, seed: int | None) -> dict[str, Any]:
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "model": plan.model.__name__,
        "record": plan.record,
        "parameters": plan.names,
        "seed": resolve_seed(seed=seed),
        "rules": plan.rules.digest,
        "replicates": plan.replicates,
        "packages": _versions(),
        "conditions": [json.loads(condition.key) for condition in plan.conditions],
    }
    if folder.exists() and not folder.is_dir():
        raise FolderError(f"{folder} is a file, not a folder")
    if not folder.exists() or all(p.name == LOCK or p.name.startswith(".") for p in folder.iterdir()):
        return manifest
    afresh = "To start afresh, choose a new folder or delete this one"
    try:
        old = read_manifest(folder)
        reason = _conflict(old, manifest | ({"seed": old["seed"]} if seed is None else {}))
    except (FolderError, KeyError) as error:
        raise FolderError(f"{error}. Choose a new or an empty folder") from None
    if reason:
        raise FolderError(f"{folder} {reason}. {afresh}")
    known = set(map(_key, old["conditions"]))
    added = [row for row in manifest["conditions"] if _key(row) not in known]
    return old | {"conditions": old["conditions"] + added, "replicates": max(old["replicates"], plan.replicates)}


def _conflict(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    for name in ("model", "record", "parameters", "seed"):
        was, now = (sorted(m[name]) if name == "parameters" else m[name] for m in (old, new))
        if was != now:
            return f"holds another experiment: it has {name} {was}, not {now}"
    if dropped := set(map(_key, old["conditions"])) - set(map(_key, new["conditions"])):
        example = min(dropped)
        return f"holds another experiment: this design lacks its row {'of defaults' if example == '{}' else example}"
    if old["rules"] != new["rules"]:
        return "was made by other rules: the code of the model, or of a class in the design, has changed"
    return None


def _key(condition: dict[str, Any]) -> str:
    return json.dumps(condition, sort_keys=True)


def _versions() -> dict[str, str]:
    return {name: found.version for name in PACKAGES for found in metadata.distributions(name=name)}
