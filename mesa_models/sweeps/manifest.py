"""What a folder's manifest says: which experiment it holds, and what made the results."""

import json
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import mesa_models
from mesa_models.core.identity import PACKAGE_DIGEST, changes
from mesa_models.core.parameters import label
from mesa_models.core.seeds import resolve_seed
from mesa_models.sweeps.parts import FolderError
from mesa_models.sweeps.plan import Plan

FORMAT = "mesa_models sweep"
VERSION = 2
MANIFEST = "_manifest.json"
LIBRARIES = ("mesa", "numba", "numpy", "pandas", "pyarrow", "scipy", "networkx")
SOFTWARE = ("python", "packages", "source")
# What is moved to the history when it is no longer so.
_ORIGIN = ("rules_version", *SOFTWARE, "defaults", "code")

Manifest = dict[str, Any]


def read_manifest(folder: Path) -> Manifest:
    """Version 1 gets the later keys, with nothing known under them."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        ours = manifest["format"] == FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise FolderError(f"{folder} is not a sweep's folder: it has no readable {MANIFEST}")
    if manifest.get("version") not in (1, VERSION):
        raise FolderError(f"{folder} has format version {manifest.get('version')}; this release reads 1 to {VERSION}")
    if lacking := {"model", "record", "parameters", "seed", "replicates", "conditions"} - manifest.keys():
        raise FolderError(f"{folder / MANIFEST} is damaged: it lacks {min(lacking)}")
    unknown = {"paired": False, "rules_version": 1, "defaults": {}, "code": {}, "labels": {}, "history": []}
    return unknown | {"runs": len(manifest["conditions"]) * manifest["replicates"]} | manifest


def new_manifest(plan: Plan, seed: int | None, old: Manifest | None = None) -> Manifest:
    """The plan's own manifest. With an `old` one, its values first take the labels that they have there."""
    software = {"python": platform.python_version(), "packages": _versions(), "source": PACKAGE_DIGEST}
    labels = plan.assign_labels(old["labels"] if old else {}, loosely=bool(old and is_upgraded(old, software)))
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": plan.model.__name__,
        "record": plan.record,
        "parameters": plan.names,
        "seed": old["seed"] if old and seed is None else resolve_seed(seed=seed),
        "paired": plan.paired,
        "replicates": plan.replicates,
        "runs": int(plan.sizes.sum()),
        "rules_version": 1,
        **software,
        "defaults": {name: label(value) for name, value in plan.model.keyword_defaults().items()},
        "code": plan.rules.stored(),
        "history": [],
        "labels": {name: found for name, found in labels.items() if found},
        "conditions": [plan.describe(condition) for condition in plan.conditions],
    }


def is_upgraded(old: Manifest, new: Manifest) -> bool:
    return any(old.get(name) != new[name] for name in SOFTWARE)


def other_experiment(old: Manifest, new: Manifest) -> str | None:
    """Why the new plan cannot go on from the old, in words."""
    for name in ("model", "record", "parameters", "seed", "paired"):
        was, now = (sorted(m[name]) if name == "parameters" else m[name] for m in (old, new))
        if was != now:
            return f"it has {name} {was}, not {now}"
    if dropped := set(map(key_of, old["conditions"])) - set(map(key_of, new["conditions"])):
        example = min(dropped)
        alike = any(text.endswith(" #2") for labels in new["labels"].values() for text in labels)
        hint = " (a value may print as it did, and hold something else)" * alike
        return f"this design lacks its row {'of defaults' if example == '{}' else example}{hint}"
    return None


def change_in_rules(old: Manifest, new: Manifest) -> str | None:
    """What can be seen to have changed without running anything, in words."""
    for name, was in old["defaults"].items():
        now = new["defaults"].get(name, was)
        # Text may stand for an object, which another version may print differently.
        if str(was) != str(now) and not (isinstance(was, str) and is_upgraded(old, new)):
            return f"the default of {name} is {now}, and was {was}"
    names = changes(old["code"], new["code"])
    return f"{', '.join(names)} changed" if names else None


def merged(old: Manifest, new: Manifest, *, new_rules: bool) -> Manifest:
    """The manifest only ever gains conditions, so its numbers stay true for the parts on disk."""
    known = set(map(key_of, old["conditions"]))
    manifest = new | {name: max(old[name], new[name]) for name in ("replicates", "runs")}
    manifest["conditions"] = old["conditions"] + [row for row in new["conditions"] if key_of(row) not in known]
    manifest["rules_version"], manifest["history"] = old["rules_version"] + new_rules, old["history"]
    if new_rules or is_upgraded(old, new):
        manifest["history"] = [*old["history"], {name: old.get(name) for name in _ORIGIN}]
    return manifest


def key_of(condition: dict[str, Any]) -> str:
    return json.dumps(condition, sort_keys=True)


def _versions() -> dict[str, str]:
    return {"mesa-social-dilemmas": mesa_models.__version__} | _library_versions()


@cache
def _library_versions() -> dict[str, str]:
    return {name: found.version for name in LIBRARIES for found in list(metadata.distributions(name=name))[:1]}
