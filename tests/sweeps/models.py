"""A tiny model whose misbehaviour is set by files, so that its code and parameters can stay the same."""

import os
import time
from pathlib import Path

from mesa_models import StrategyModel, parameter


class Fickle(StrategyModel):
    class Parameters(StrategyModel.Parameters):
        max_generations: int = parameter(50, "Short")
        notes: str = parameter("", "A folder of instructions", seeding=False)

    def setup(self):
        super().setup()
        notes = Path(self.notes)
        with (notes / "started").open("a") as log:
            log.write(f"{self.seed}\n")
        if (notes / "slow").exists():
            time.sleep(0.03)
        if (notes / "fail").exists() and self.theta == 0.5:
            raise ZeroDivisionError("on purpose")
        if (notes / "die").exists() and self.theta == 0.9:
            os._exit(1)
