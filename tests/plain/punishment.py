"""The punishment models in plain Mesa, sharing no code with the package: a check on it, and the speed baseline."""

import math
from collections import Counter, defaultdict

import mesa


def play_match(random, s=5, c=5, p=15, steal_bias=0, punish_bias=0, rounds=5000):
    """The thief's and the victim's payoffs."""
    tables, totals, state = [defaultdict(float), defaultdict(float)], [0, 0], (0, 0, 0)

    def options(player, state):
        return (0, 1) if state[0] == player else ("wait",)

    for _ in range(2 * rounds):
        mover, _, last = state
        lead = 20 * (tables[mover][state, 1] - tables[mover][state, 0])
        acts = int(random.random() < 0.5 + 0.5 * math.tanh(lead / 2))
        paid = [acts * amount for amount in ((s, -s) if mover == 0 else (-p, -c))]
        felt = list(paid)
        felt[mover] += acts * (steal_bias if mover == 0 else punish_bias if last or punish_bias < 0 else 0)
        after = (1 - mover, last, acts)
        for player, q in enumerate(tables):
            done = state, acts if player == mover else "wait"
            q[done] += 0.2 * (felt[player] + 0.95 * max(q[after, a] for a in options(player, after)) - q[done])
            totals[player] += paid[player]
        state = after
    return totals


def strategy_matches(s=5, c=5, p=15, theta=0.72, rounds=5000):
    both, theft, spite, none = (s - p, -s - c), (s, -s), (-p, -c), (0, 0)
    half = (both[0] / 2, both[1] / 2)
    table = [
        [both, both, theft, theft, theft],
        [both, half, half, none, none],
        [spite, half, half, theft, spite if c <= s else theft],
        [spite, none, spite, none, none],
        [both, none, theft, theft, (theta * s, -theta * s)],
    ]
    return {(i, j): [[rounds * x for x in cell]] for i, row in enumerate(table) for j, cell in enumerate(row)}


def learner_matches(random, c=5, samples=100, rounds=5000):
    return {
        (i, j): [play_match(random, c=c, steal_bias=steal, punish_bias=punish, rounds=rounds) for _ in range(samples)]
        for i, steal in enumerate((0, 11, -6))
        for j, punish in enumerate((0, 11, -52))
    }


class Person(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.genotype = self.random.choice(list(model.matches))


class PlainMoran(mesa.Model):
    """With `strategy_matches` it is the strategy model, and with `learner_matches` the punishment model."""

    def __init__(self, matches, size=100, intensity=0.001, mutation=0.05, generations=10_000, rng=None):
        super().__init__(rng=rng)
        self.matches, self.intensity, self.mutation, self.generations = (matches, intensity, mutation, generations)
        Person.create_agents(self, size)
        self.datacollector = mesa.DataCollector({"counts": lambda m: Counter(m.agents.get("genotype"))})

    def step(self):
        people = list(self.agents)
        drawn = {pairing: self.random.choice(stored) for pairing, stored in self.matches.items()}
        counts = Counter(person.genotype for person in people)
        fitness = {
            (t, v): sum(
                (n - ((t, v) == (t2, v2))) * (drawn[t, v2][0] + drawn[t2, v][1]) for (t2, v2), n in counts.items()
            )
            / len(people)
            for t, v in counts
        }
        best = max(fitness.values())
        weights = [math.exp(self.intensity * (fitness[person.genotype] - best)) for person in people]
        child = self.random.choices(people, weights)[0].genotype
        if self.random.random() < self.mutation:
            child = self.random.choice([genotype for genotype in self.matches if genotype != child])
        self.random.choice(people).genotype = child
        if self.steps % 100 == 0:
            self.datacollector.collect(self)
        self.running = self.steps < self.generations
