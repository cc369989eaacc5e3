"""What the pages call each parameter, and what they say that it means."""

import re

from pydantic.fields import FieldInfo

from mesa_models.plots.style import words

PARAMETERS = {
    "scheduler": ("order of turns", "Whether foragers move one after another, or all at once."),
    "evaporation_rate": ("pheromone kept", "The share left after a tick: the paper's “evaporation rate”."),
    "dispersion_rate": ("pheromone spread", "How fast it evens out with the cells around."),
    "learning_rate": ("learning rate", "How far one experience shifts what a learner expects."),
    "discount": ("weight of the future", "At 0, only the next reward counts."),
    "initial_exploration_rate": ("exploration", "A forager's chance of a random action, before it fades."),
    "exploration_decay": ("exploration kept", "The share of that chance left after 100 ticks."),
    "trip_reward": ("reward for a trip", "Earned for bringing food home."),
    "action_reward": ("reward for any other tick", "Below 0, time has a cost."),
    "n_foragers": ("foragers", "How many there are at the start."),
    "target_dx": ("target east of home", "In cells; below 0 it lies to the west."),
    "target_dy": ("target north of home", "In cells; below 0 it lies to the south."),
    "width": ("width", "In cells. The world's edges wrap around."),
    "height": ("height", "In cells."),
    "can_drop": ("foragers can drop pheromone", "Without it there can be no trail."),
    "rng": ("seed", "The same number gives the same run. Leave it empty for a new one."),
    "steal_value": ("value of a theft", "What the thief gains, and the victim loses."),
    "punish_cost": ("cost of punishing", "What the victim pays to punish."),
    "punish_damage": ("damage of punishment", "What a punished thief loses."),
    "theta": ("thief's advantage, θ", "When both players are flexible, the chance that the victim gives up first."),
    "epsilon": ("variety of opponents, ε", "The share of games in which a player uses another strategy than its own."),
    "selection_intensity": ("strength of selection", "How much payoffs decide who has a child. At 0 it is luck."),
    "mutation_rate": ("mutation rate", "The chance that a child differs from its parent."),
    "population_size": ("agents", "The size of the population."),
    "steal_bias": ("taste for stealing", "Felt on top of the gain. It changes learning, and no payoff."),
    "punish_bias": ("taste for revenge", "Felt on punishing a theft. Below 0 it is a distaste."),
    "inverse_temperature": ("decisiveness", "At 0 a learner tosses a coin; when high, it takes what seems best."),
}
OPTIONS = {"sequential": "the same every tick", "random": "shuffled every tick", "parallel": "all at once"}


def title_of(name: str) -> str:
    return PARAMETERS[name][0] if name in PARAMETERS else words(name)


def meaning_of(name: str, field: FieldInfo | None) -> str:
    return PARAMETERS[name][1] if name in PARAMETERS else (field and field.description) or ""


def in_words(error: Exception) -> str:
    """An error's message, with the page's name for each parameter that it mentions."""
    text, got, value = str(error).partition("; got ")
    text = text.replace(", a NumPy generator or None", ", or empty")
    text = re.sub(r"\w+", lambda word: f"“{title_of(word[0])}”" if word[0] in PARAMETERS else word[0], text)
    return text.replace("torus", "world") + got + value
