"""The human experiment, for a visitor to play."""

from collections.abc import Callable
from html import escape
from typing import Any, cast

import numpy as np
import solara

from mesa_models.core.files import csv_text
from mesa_models.plots import pictures, style
from mesa_models.punishment import Learner, human
from mesa_models.punishment.experiment import Assignment, Participant
from mesa_models.punishment.moran import THIEF
from mesa_models.viz import charts
from mesa_models.viz.components import Alert, Button, Download, Drawing, Html, use_requests
from mesa_models.viz.playback import describe

ROLES = ("thief", "victim")
RULES = (
    "You will play three games, at least one as the thief and one as the victim. In each round the thief may steal, "
    "which moves {steal_value:g} points from the victim to the thief. The victim sees that, and may then punish: that "
    "costs the victim {punish_cost:g} and the thief {punish_damage:g}.<br><br>You are not told how long a game will "
    "last, or who your opponents were, until the end. This browser keeps your moves, so a reload loses nothing."
).format(**human.PAYOFFS)
REVEALED = {
    human.NEVER_ACTS: ("a victim who never punishes", "a thief who never steals"),
    human.FLEXIBLE: ("a victim who learns", "a thief who learns"),
    human.RIGID: ("a rigid victim who punishes every theft", "a rigid thief who always steals"),
}
MOVE_COLOURS = {"nothing": style.PALE, "theft": style.ORANGE, "punishment": style.BLUE}


@solara.component_vue("vue/experiment.vue", vuetify=False)
def _Choices(record: dict[str, Any] | None, options: list[str], answered: int, event_request: Callable) -> None: ...


@solara.component
def Experiment(assignment: Assignment, learner_class: type[Learner], on_resume: Callable[[], None]) -> None:
    person, set_person = solara.use_state(cast(Participant | None, None))
    problem, set_problem = solara.use_state("")

    def handle(action: str, given: Any, milliseconds: int = 0) -> None:
        try:
            if action == "start":
                set_person(Participant.new(given, assignment, learner_class))
            elif action == "restore":
                set_person(restored := Participant.restored(given, learner_class) if given else None)
                if restored and not restored.finished:
                    on_resume()
            elif person and person.match.finished:
                person.next_game()
            elif person:
                person.choose(1 - given, milliseconds)  # The first button acts.
            set_problem("")
        except Exception as error:  # A user's learner may raise anything, and the page must outlive it.
            set_problem(describe(error))

    answered, on_request = use_requests(handle)
    with solara.Div(classes=["columns", "two", "game"]):
        with solara.Div():
            Html(escape(_news(person)), "status")
            _Choices(
                record=person.record() if person else None,
                options=_options(person),
                answered=answered,
                event_request=on_request,
            )
            Alert(problem)
            if person:
                _draw_game(person, lambda: set_person(None))
        Html(RULES, "note side")


@solara.component
def Leave(on_click: Callable[[], None]) -> None:
    Button("Let someone else play", on_click)


def _draw_game(person: Participant, leave: Callable[[], None]) -> None:
    mine, theirs = person.scores()
    Html(
        f"Playing as {escape(person.subject)}. Your score over all games: <b>{mine:g}</b>. "
        f"This opponent's: <b>{theirs:g}</b>.",
        "score",
    )
    Drawing(_history(person.match.moves), "history", "Moves, by round", MOVE_COLOURS)
    with solara.Div(classes=["buttons"]):
        if person.choices:
            label = "Download your rounds" if person.finished else "Download your rounds so far"
            Download(label, lambda: csv_text(person.rounds()), f"rounds-{person.subject}.csv")
        Leave(leave)


def _options(person: Participant | None) -> list[str]:
    if person is None or person.finished:
        return []
    if person.match.finished:
        return ["Start the next game"]
    return ["Steal" if person.game.role == THIEF else "Punish", "Do nothing"]


def _news(person: Participant | None) -> str:
    if person is None:
        return "Choose a name or number that nobody else in your class has."
    if person.finished:
        opponents = ", then ".join(REVEALED[game.opponent][game.role] for game in person.games)
        return f"That was the last round, {person.subject}. You played against {opponents}."
    moves, role, number = person.match.moves, person.game.role, len(person.matches)
    punished = "" if not moves or role != THIEF else " You were punished." if moves[-1] else " You were not punished."
    if person.match.finished:
        return f"Game {number} is over.{punished} The next has a new opponent."
    news = f"Game {number} of {len(person.games)}, round {len(moves) // 2 + 1}. You are the {ROLES[role]}."
    return news + (
        punished if role == THIEF else " The thief stole from you." if moves[-1] else " The thief did nothing."
    )


def _history(moves: list[int]) -> charts.Picture:
    """It always has room to spare, so it does not show when the game will end."""
    room = 5 * (len(moves) // 10 + 2)
    cells = np.zeros(2 * room, int)
    cells[: len(moves)] = [2 + i % 2 if move else 1 for i, move in enumerate(moves)]
    pixels = pictures.pixels(["white", *MOVE_COLOURS.values()])[cells.reshape(-1, 2).T]
    rounds = {float(n): str(n) for n in (1, *range(5, room + 1, 5))}
    chart = charts.Chart((0.5, room + 0.5), (2, 0), rounds, dict(zip((0.5, 1.5), ROLES, strict=True)))
    for edge in range(1, room):
        chart.line((edge + 0.5, edge + 0.5), (0, 2), "white")
    return chart.fill(pixels).picture()
