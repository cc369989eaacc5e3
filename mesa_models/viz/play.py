"""The human experiment, for a visitor to play."""

from html import escape

import numpy as np
import solara

from mesa_models.core.files import csv_text
from mesa_models.plots import pictures, style
from mesa_models.punishment import Learner, Match, human
from mesa_models.punishment.moran import THIEF, VICTIM
from mesa_models.viz import charts
from mesa_models.viz.components import Download, Drawing, Html

ROLES = {"thief": THIEF, "victim": VICTIM}
RULES = (
    "A theft moves {steal_value:g} points from the victim to the thief. The victim sees it, and may then punish: "
    "that costs the victim {punish_cost:g} and the thief {punish_damage:g}.<br><br>Your opponent is rigid, or never "
    "acts, or is a learner. You find out which after {rounds} rounds."
).format(**human.PAYOFFS, rounds=human.ROUNDS)
REVEALED = {
    human.NEVER_ACTS: ("a victim who never punishes", "a thief who never steals"),
    human.FLEXIBLE: ("a Q-learner", "a Q-learner"),
    human.RIGID: ("a rigid victim who punishes every theft", "a rigid thief who always steals"),
}


@solara.component
def Play(learner_class: type[Learner]) -> None:
    role_name, (games, set_games), (_, set_moves) = (
        solara.use_reactive("victim"),
        solara.use_state(0),
        solara.use_state(0),
    )
    role = ROLES[role_name.value]

    def new_game() -> tuple[int, Match]:
        opponent = int(np.random.default_rng().integers(len(REVEALED)))
        match = human.new_match(role, opponent, learner_class=learner_class)
        if role == VICTIM:
            match.move()
        return opponent, match

    opponent, match = solara.use_memo(new_game, [role, games])

    def choose(action: int) -> None:
        for move in (action, None):  # None lets the opponent move
            if not match.finished:
                match.move(move)
        set_moves(lambda count: count + 1)

    trace = match.trace()
    with solara.Div(classes=["columns", "two", "game"]):
        with solara.Div():
            Html("<b>Play as</b>")
            solara.ToggleButtonsSingle(role_name, list(ROLES), dense=True)
            Html(RULES, "note")
            solara.Button("New opponent", on_click=lambda: set_games(games + 1), outlined=True, small=True)
        with solara.Div():
            Html(escape(_news(match, role, opponent)), "status")
            with solara.Div(classes=["buttons"]):
                if match.finished:
                    Download(
                        "Download your rounds",
                        lambda: csv_text(human.as_experiment(match, role, opponent)),
                        "my_rounds.csv",
                    )
                else:
                    solara.Button("Steal" if role == THIEF else "Punish", on_click=lambda: choose(1), color="primary")
                    solara.Button("Do nothing", on_click=lambda: choose(0), color="primary")
            Drawing(
                _history(match),
                "history",
                "Moves",
                {"theft": style.ORANGE, "punishment": style.BLUE, "nothing": style.PALE},
            )
            scores = trace["thief_payoff"].sum(), trace["victim_payoff"].sum()
            Html(f"Your score: <b>{scores[role]:g}</b>. Your opponent's: <b>{scores[1 - role]:g}</b>.", "score")


def _news(match: Match, role: int, opponent: int) -> str:
    if match.finished:
        return f"That was the last round. Your opponent was {REVEALED[opponent][role]}."
    news = f"Round {len(match.moves) // 2 + 1} of {human.ROUNDS}."
    if role == VICTIM:
        return news + (" The thief stole from you." if match.moves[-1] else " The thief did nothing.")
    return news + ("" if not match.moves else " You were punished." if match.moves[-1] else " You were not punished.")


def _history(match: Match) -> charts.Picture:
    cells = np.zeros(2 * human.ROUNDS, int)
    cells[: len(match.moves)] = [2 + i % 2 if move else 1 for i, move in enumerate(match.moves)]
    pixels = pictures.pixels(["white", style.PALE, style.ORANGE, style.BLUE])[cells.reshape(-1, 2).T]
    rounds = {float(n): str(n) for n in range(1, human.ROUNDS + 1)}
    chart = charts.Chart((1000, 130), (0.5, human.ROUNDS + 0.5), (2, 0), rounds, {0.5: "thief", 1.5: "victim"})
    for edge in range(1, human.ROUNDS):
        chart.line((edge + 0.5, edge + 0.5), (0, 2), "white")
    return chart.fill(pixels).picture()
