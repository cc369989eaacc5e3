"""Section 5: when the droppers die, do crafty free-riders go back to dropping sooner than naive ones?"""

from mesa_models.core.intervals import estimate
from mesa_models.foraging import Forager, ForagingModel
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.foraging.colonies import EVENT_TICK, colonies, established, mean_or_nan
from mesa_models.studies.foraging.death import ALL_DROPPERS
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

KINDS = ("naive", "crafty")
WATCHED_TICKS = 3000
RESOLUTION = 10


class Watched(ForagingModel):
    """Times each free-rider's first drop after the event."""

    columns = (*ForagingModel.columns, "naive_delay", "crafty_delay")

    def setup(self) -> None:
        super().setup()
        self.waiting: list[tuple[Forager, str]] = []
        self.delays: dict[str, list[int]] = {kind: [] for kind in KINDS}

    def step(self) -> None:
        if self.tick == EVENT_TICK:
            self.waiting = [(forager, forager.kind) for forager in self.foragers if forager.kind in KINDS]
        self.ticks_per_step = RESOLUTION if self.waiting else self.window
        super().step()

    def _advance(self, until: int) -> None:
        super()._advance(until)
        for forager, kind in list(self.waiting):
            if forager.last_drop > EVENT_TICK or self.finished:
                self.delays[kind].append(self.tick - EVENT_TICK)
                self.waiting.remove((forager, kind))

    @property
    def naive_delay(self) -> float:
        return mean_or_nan(self.delays["naive"])

    @property
    def crafty_delay(self) -> float:
        return mean_or_nan(self.delays["crafty"])


def run(lab: Lab) -> Findings:
    replicates = lab.size(100, 6)
    runs = lab.sweep(Watched, {"events": ALL_DROPPERS}, replicates, max_ticks=EVENT_TICK + WATCHED_TICKS)
    both = runs[runs["trail_before_event"]].dropna(subset=["naive_delay", "crafty_delay"])
    both = both.assign(crafty_lead=both["naive_delay"] - both["crafty_delay"])
    check = Check("the crafty ones' lead, in ticks, within a colony", estimate(both["crafty_lead"]), above=0)
    claim = Claim("5", "Crafty free-riders go back to dropping sooner than naive ones", [check], calibrated=True)

    figure, (counts, delays) = style.panels(1, 2, (4.8, 3.8))
    history = established(colonies(lab))
    for look, kind in enumerate(KINDS):
        style.band(counts, summarise(history, f"{kind}_free_riders", "tick"), "tick", kind, look)
    counts.set(ylabel="free-riders", title="with no deaths")
    style.time_axis(counts, "tick")
    style.legend(counts)
    delays.plot(both["naive_delay"], both["crafty_delay"], "o", color=style.BLUE, alpha=0.6)
    delays.loglog()
    delays.plot([RESOLUTION, WATCHED_TICKS], [RESOLUTION, WATCHED_TICKS], color=style.GREY, linestyle="--")
    delays.set(
        xlabel="naive: mean ticks to the first drop",
        ylabel="crafty: mean ticks to the first drop",
        title="when all droppers die",
    )
    caption = (
        "A free-rider is crafty if it still dropped a whole window after the trail had formed. Each dot is "
        f"one of the {len(both)} colonies, of {replicates}, that had a trail and both kinds when the droppers "
        f"died; below the line, the crafty were sooner. First drops are timed to {RESOLUTION} ticks, and "
        f"count as {WATCHED_TICKS:,} if there was none by then."
    )
    return Findings(summarise(both, ["naive_delay", "crafty_delay", "crafty_lead"]), figure, caption, [claim])
