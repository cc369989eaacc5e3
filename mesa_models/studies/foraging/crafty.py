"""Section 5: when the droppers die, do crafty free-riders go back to dropping sooner than naive ones?"""

from mesa_models.core.intervals import estimate, relative_change
from mesa_models.foraging import Death, Forager, ForagingModel
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, Check, Claim, tally
from mesa_models.studies.foraging.colonies import halfway, mean_or_nan, treated, untouched
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

KINDS = ("naive", "crafty")
WATCHED_TICKS = 3000
RESOLUTION = 10
COLONIES = 400  # since few have both kinds


class Watched(ForagingModel):
    """Times each free-rider's first drop in the last `WATCHED_TICKS`."""

    columns = (*ForagingModel.columns, "naive_delay", "crafty_delay")

    def setup(self) -> None:
        super().setup()
        self.watch_starts = self.duration - WATCHED_TICKS
        self.watched: dict[Forager, str] = {}
        self.delays: dict[Forager, int] = {}

    def step(self) -> None:
        if self.tick == self.watch_starts:
            self.watched = {forager: forager.kind for forager in self.foragers if forager.kind in KINDS}
            self.ticks_per_step = RESOLUTION
        super().step()
        for forager in self.watched.keys() - self.delays.keys():
            if forager.last_drop > self.watch_starts:
                self.delays[forager] = self.tick - self.watch_starts

    def _mean_delay(self, kind: str) -> float:
        return mean_or_nan([self.delays.get(f, WATCHED_TICKS) for f, its in self.watched.items() if its == kind])

    @property
    def naive_delay(self) -> float:
        return self._mean_delay("naive")

    @property
    def crafty_delay(self) -> float:
        return self._mean_delay("crafty")


def run(lab: Lab) -> Findings:
    at = halfway(lab)
    (runs,) = treated(
        lab, {"": Death(at, "dropper", fraction=1.0)}, record="final", model=Watched, replicates=lab.size(COLONIES, 6),
        max_ticks=at + WATCHED_TICKS,
    ).values()  # fmt: skip
    both = runs.ends[runs.ends["trail_before_event"]].dropna(subset=["naive_delay", "crafty_delay"])
    naive, crafty = both["naive_delay"].to_numpy(), both["crafty_delay"].to_numpy()
    change = relative_change(crafty, naive)
    coexist = estimate(
        runs.ends["naive_delay"].notna() & runs.ends["crafty_delay"].notna() & runs.ends["trail_before_event"]
    )
    two_kinds = Claim(
        "5",
        "Free-riders of both kinds, naive and crafty, can emerge",
        f"{tally(coexist)} colonies have both halfway.",
        [Check("share of colonies with a trail and both kinds", coexist, above=MATTERS)],
    )
    sooner = Claim(
        "5",
        "Crafty free-riders go back to dropping sooner than naive ones",
        f"The crafty take {estimate(crafty)} ticks and the naive {estimate(naive)}. The crafty are sooner in "
        f"{tally(estimate(crafty < naive))} colonies.",
        [Check("relative difference in the crafty ones' delay", change, below=-MATTERS)],
    )

    figure, (counts, delays) = style.panels(1, 2, (4.8, 3.8))
    history = untouched(lab).established().steps
    for look, kind in enumerate(KINDS):
        style.band(counts, summarise(history, f"{kind}_free_riders", "tick"), "tick", kind, look)
    counts.set(ylabel="free-riders", title="with no deaths")
    style.time_axis(counts, "tick")
    style.legend(counts)
    delays_seen = [*naive, *crafty] or [RESOLUTION]
    ends = 0.8 * min(delays_seen), 1.25 * max(delays_seen)
    delays.loglog(ends, ends, color=style.GREY, linestyle="--")
    delays.plot(naive, crafty, "o", color=style.BLUE, alpha=0.6)
    delays.set(
        xlabel="naive: mean ticks to the first drop",
        ylabel="crafty: mean ticks to the first drop",
        title="when all droppers die",
    )
    caption = (
        "A free-rider is crafty if it still dropped a whole window after the trail had formed. (B) Each dot is one of "
        f"the {len(both)} colonies, of {len(runs)}, that had a trail and both kinds when the droppers died; below the "
        f"line, the crafty were sooner. First drops are timed to {RESOLUTION} ticks, and count as {WATCHED_TICKS:,} if "
        "there was none by then."
    )
    return Findings(summarise(both, ["naive_delay", "crafty_delay"], []), figure, caption, [two_kinds, sooner])
