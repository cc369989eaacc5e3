"""Every study, in the order of the report."""

from mesa_models.studies.foraging import (
    birth,
    calibration,
    crafty,
    death,
    emergence,
    freezing,
    parameters,
    schedulers,
    snapshots,
)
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

PAPERS = {
    "Punishment: Morris, MacGlashan, Littman and Cushman (2017)": (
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
        Study("human-learners", "Learners in the human experiment", people.run_learners),
        Study("exact", "Rare mutation and replicator dynamics", exact.run),
        Study("open-ended", "Biases that evolve from nothing", open_ended.run),
        Study("theta-map", "Theory, learning and evolution on one map", theta_map.run),
    ),
    "Foraging: Chandroth, Ramakrishnan and Chandrasekharan (2023)": (
        Study("emergence", "A trail and its free-riders emerge", emergence.run, headline=True),
        Study("schedulers", "Sequential, random and parallel updating", schedulers.run, headline=True),
        Study("death", "Droppers or free-riders die", death.run, headline=True),
        Study("death-share", "From 10% to 100% of the droppers die", death.run_shares),
        Study("birth", "Children of droppers and of free-riders", birth.run, headline=True),
        Study("freezing", "Learning stops, in the same world or a new one", freezing.run),
        Study("colony-size", "From 1 to 40 foragers", parameters.run_colony_size),
        Study("evaporation", "The evaporation rate", parameters.run_evaporation),
        Study("dispersion", "The dispersion rate", parameters.run_dispersion),
        Study("exploration", "The exploration rate, fading or constant", parameters.run_exploration),
        Study("snapshots", "The phase transition in pictures", snapshots.run),
        Study("literal", "The paper's table read literally", calibration.run_literal),
        Study("offsets", "Where the target lies", calibration.run_offsets),
        Study("crafty", "Crafty and naive free-riders when the droppers die", crafty.run),
    ),
}
STUDIES = {study.name: study for studies in PAPERS.values() for study in studies}
