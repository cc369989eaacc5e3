"""Reproduce both papers' headline figures. `python run_batch.py --help` lists what else it does."""

from mesa_models.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
