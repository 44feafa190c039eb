"""Counts false discoveries among people who follow classic theories, and planted mechanisms found.

python benchmarks/evidence/discovery.py null|kinds|planted [FIRST_SEED] [COUNT]
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import loky
import numpy as np
import pandas as pd

import chrest_sim as cs

PEOPLE, SPREAD = 40, 0.5
STUDY = """
[tables.trials]
file = "trials.csv"
participant = "person"
feature_string = "pattern"
category = "category"
response = "response"

[experiment]
replay = "trials"
categories = ["A", "B"]
fresh_start = ["problem"]
test_trials = { phase = "test" }

[[tasks]]
name = "choices"
measure = "choices"
fitness = "log-likelihood"

[theories]
context = {}
"""
FIVE_FOUR = {"A": "1110 1010 1011 1101 0111", "B": "1100 0110 0001 0000"}
COLUMNS = "person", "problem", "phase", "pattern", "category", "response"
TYPE_TWO = {"A": "000 001 110 111", "B": "010 011 100 101"}
TYPE_FOUR = {"A": "000 001 010 100", "B": "111 110 101 011"}
CLASSICS = [
    (cs.Context, {"sensitivity": 5, "response_scaling": 1.5, "guessing": 0.05}),
    (cs.Prototype, {"sensitivity": 4, "guessing": 0.05}),
    (
        cs.Alcove,
        {"specificity": 4, "association_learning_rate": 0.05, "attention_learning_rate": 0.1},
    ),
    (cs.RescorlaWagner, {"learning_rate": 0.1, "choice_scale": 3, "lapse": 0.05}),
    (cs.ConfiguralCue, {"learning_rate": 0.02, "choice_scale": 3, "lapse": 0.05}),
]


@cs.theory
class Forgetful(cs.RescorlaWagner):
    forgetting: float = cs.real(0.0)

    def learn(self, person, seen, answer, now):
        cs.RescorlaWagner.learn(self, person, seen, answer, now)
        person.weights[:] *= np.exp(-self.forgetting)


PLANTED = [
    ("habit", cs.Alcove, CLASSICS[2][1] | {"habit": 1.2}),
    ("confidence", cs.ConfiguralCue, CLASSICS[4][1] | {"choice_scale": 1.5, "confidence": 2}),
    ("habit", cs.Prototype, CLASSICS[1][1] | {"habit": 1.2}),
    ("perseveration", cs.Context, CLASSICS[0][1] | {"perseveration": 0.6}),
    ("forgetting", Forgetful, {"learning_rate": 0.15, "choice_scale": 6, "forgetting": 0.15}),
]


def experiment(members, criterion=None):
    taught = [cs.Item(name, own) for own, names in members.items() for name in names.split()]
    width = len(taught[0].stimulus)
    names = ["".join(each) for each in product("01", repeat=width)]
    design = cs.Design(
        attributes=[cs.Attribute(f"d{n}", (0, 1)) for n in range(width)],
        stimuli=[cs.Stimulus(name, map(int, name)) for name in names],
        categories=list(members),
    )
    training = cs.Phase("training", taught, blocks=12, criterion=criterion)
    test = cs.Phase("test", [cs.Item(name) for name in names], kind="test")
    return cs.Experiment("simulated", [cs.Condition("all", design, [training, test])])


def person(kind, values, spread, width, rng):
    """People who differ do so in every parameter, and in their bias and any attention weights."""
    own = {name: value * np.exp(rng.normal(0, spread)) for name, value in values.items()}
    own["category_bias"] = np.exp(rng.normal(0, spread / 2, 2)).tolist()
    if "weights" in kind.parameters:
        own["weights"] = np.exp(rng.normal(0, 2 * spread, width)).tolist()
    return kind(**own)


def rows_of(model, chosen, seed, who, problem=0):
    trials = cs.Run(model, chosen, seed=seed + 1_000 * problem, participant=who)
    return [(who, problem, t.phase, t.stimulus.name, t.answer, t.given) for t in trials]


def discovery_in(rows, label, seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pd.DataFrame(rows, columns=COLUMNS).to_csv(folder / "trials.csv", index=False)
        (folder / "study.toml").write_text(STUDY)
        found = cs.discover(
            folder / "study.toml", archive=folder / "a.sqlite", seed=seed, workers=1
        )
    fits = found.held_out.fit(found.held_out.rival), *found.held_out.controls
    leads = "; ".join(f"{f.difference:.1f} ± {f.difference_se:.1f} over {f.theory}" for f in fits)
    print(f"{seed} {label}: {found.discovered}; {leads}; {' '.join(found.mechanisms)}", flush=True)
    return found


def group(kind, values, differ, seed):
    rng, rows = np.random.default_rng(seed), []
    chosen = experiment(FIVE_FOUR if seed % 4 < 2 else TYPE_FOUR)
    width = len(chosen.conditions[0].design.attributes)
    for who in range(PEOPLE):
        rows += rows_of(person(kind, values, SPREAD * differ, width, rng), chosen, seed, who)
    return discovery_in(rows, f"{kind.name}{', differing' if differ else ''}", seed)


def is_discovered_among_kinds(seed):
    """ALCOVE's users nearly guess, or are slow, or are quick. Each does two problems to criterion.

    In every other group their kind is drawn anew for the second.
    """
    rng, rows = np.random.default_rng(seed), []
    problems = [experiment(each, criterion=3) for each in (TYPE_TWO, TYPE_FOUR)]
    for who in range(PEOPLE):
        kinds = rng.integers(3, size=2) if seed % 2 else [rng.integers(3)] * 2
        for problem, (chosen, kind) in enumerate(zip(problems, kinds, strict=True)):
            model = cs.Alcove(**CLASSICS[2][1], choice_scale=(0.3, 2, 6)[kind], lapse=0.02)
            rows += rows_of(model, chosen, seed, who, problem)
    return discovery_in(
        rows, "kinds by problem" if seed % 2 else "kinds by person", seed
    ).discovered


def is_discovered(seed):
    """Every eleventh group tosses coins, which is what a network that never learns does."""
    if seed % 11 == 10:
        still = cs.theory(type("Coins", (cs.RescorlaWagner,), {"learn": lambda *_: None}))
        return group(still, {}, seed % 2, seed).discovered
    return group(*CLASSICS[seed % 11 % 5], seed % 11 >= 5, seed).discovered


def is_named(seed):
    name, kind, values = PLANTED[seed % 5]
    found = group(kind, values, seed % 2, seed)
    return any(name in each for each in found.mechanisms)


if __name__ == "__main__":
    trials = {
        "null": (is_discovered, 44),
        "kinds": (is_discovered_among_kinds, 10),
        "planted": (is_named, 10),
    }
    trial, count = trials[sys.argv[1]]
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    count = int(sys.argv[3]) if len(sys.argv) > 3 else count
    outcomes = list(loky.get_reusable_executor().map(trial, range(first, first + count)))
    print(f"{sum(outcomes)} of {count}")
