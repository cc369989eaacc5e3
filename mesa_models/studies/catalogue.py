"""Every study, in the order of the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mesa_models.core.model import Simulation
from mesa_models.core.parameters import Parameters
from mesa_models.foraging import ForagingModel
from mesa_models.punishment import OpenEndedModel, PunishmentModel, StrategyModel
from mesa_models.punishment.parameters import MatchParameters, TheoryParameters
from mesa_models.studies.foraging import (
    birth,
    crafty,
    death,
    dilemma,
    emergence,
    freezing,
    offsets,
    parameters,
    schedulers,
    snapshots,
    tragedy,
)
from mesa_models.studies.foraging.readings import WAYS, Reading
from mesa_models.studies.lab import Study
from mesa_models.studies.punishment import (
    biases,
    exact,
    learners,
    open_ended,
    payoff_tables,
    people,
    stability,
    strategies,
    theta_map,
)


@dataclass(frozen=True, eq=False)
class Paper:
    name: str
    authors: str
    models: tuple[type[Simulation], ...]
    experiments: tuple[Study, ...]  # its own, which test its claims
    questions: tuple[Study, ...]  # ours
    central: str  # the study whose first claim is the paper's main one
    other_parameters: tuple[type[Parameters], ...] = ()  # that its studies use with no model
    readings: Mapping[str, Reading] = field(default_factory=dict)  # if there are several ways to read it

    @property
    def studies(self) -> tuple[Study, ...]:
        return *self.experiments, *self.questions


PAPERS = (
    Paper(
        "Punishment",
        "Morris, MacGlashan, Littman and Cushman (2017)",
        (StrategyModel, PunishmentModel, OpenEndedModel),
        experiments=(
            Study("payoffs", "Figs. 1B, S1, S2 and S4: payoffs and selection", payoff_tables.run),
            Study("ess", "Figs. 2 and S3: stable strategies", stability.run),
            Study("fig3", "Fig. 3: fixed strategies evolve", strategies.run_fig3, headline=True),
            Study("figS5", "Fig. S5: other selection and mutation", strategies.run_fig_s5),
            Study("drawn-payoffs", "Two learners, with drawn payoffs", learners.run_drawn_payoffs),
            Study("fig4a", "Fig. 4A: two learners, over the cost of punishing", learners.run_fig4a, headline=True),
            Study("fig4a-robustness", "Fig. 4A with drawn learning parameters", learners.run_robustness),
            Study("fig4b", "Fig. 4B: reward biases evolve", biases.run_fig4b, headline=True),
            Study("figS6", "Fig. S6: other selection, mutation, learning and perceived cost", biases.run_fig_s6),
            Study("human", "Figs. 5B and S7: people as thieves and victims", people.run_people),
        ),
        questions=(
            Study("human-learners", "Learners in the human experiment", people.run_learners),
            Study("exact", "Rare mutation and replicator dynamics", exact.run),
            Study("open-ended", "Biases that evolve from nothing", open_ended.run),
            Study("theta-map", "Theory, learning and evolution on one map", theta_map.run),
        ),
        central="fig4b",
        other_parameters=(MatchParameters, TheoryParameters),
    ),
    Paper(
        "Foraging",
        "Chandroth, Ramakrishnan and Chandrasekharan (2023)",
        (ForagingModel,),
        experiments=(
            Study("emergence", "A trail and its free-riders emerge", emergence.run, headline=True),
            Study("schedulers", "Sequential, random and parallel updating", schedulers.run, headline=True),
            Study("death", "Droppers or free-riders die", death.run, headline=True),
            Study("death-share", "From 10% to 100% of the droppers die", death.run_shares),
            Study("birth", "Children of droppers and of free-riders", birth.run, headline=True),
            Study("freezing", "Learning stops, in the same world or a new one", freezing.run),
            Study("colony-size", "From 1 to 40 foragers", parameters.run_colony_size),
            Study("evaporation", "The evaporation rate", parameters.run_evaporation),
            Study("dispersion", "The dispersion rate", parameters.run_dispersion),
            Study("exploration", "The exploration rate", parameters.run_exploration),
            Study("snapshots", "The phase transition in pictures", snapshots.run),
            Study("crafty", "Crafty and naive free-riders when the droppers die", crafty.run),
        ),
        questions=(
            Study("literal", "Three readings of the paper", emergence.run_readings),
            Study("offsets", "Where the target lies", offsets.run),
            Study("inheritance", "Children who copy a table, or share one", birth.run_inheritance),
            Study("dilemma", "Whom free-riding costs", dilemma.run),
            Study("tragedy", "Does learning avert the tragedy that evolution brings?", tragedy.run),
        ),
        central="emergence",
        readings=WAYS,
    ),
)
STUDIES = {study.name: study for paper in PAPERS for study in paper.studies}
