"""How often fits of rewards and of ratings are right, for people simulated without the product.

Usage: python benchmarks/evidence/acting.py [DATA_SETS]
"""

import contextlib
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from chrest_sim import draft_study, optimise

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from actors import q_learners, raters

RATE, SCALE = 0.3, 4.0


def fitted(table):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table.to_csv("data.csv", index=False)
        return optimise(draft_study("data.csv").path)


def bandit(rng):
    table, truth = q_learners(30, 200, rng, RATE, SCALE, spread=0.6)
    results = fitted(table)
    best = results.best("rescorla-wagner")
    found = {"the check fails": not results.tasks[0].adequate}
    for name, column, value in (("learning_rate", "rate", RATE), ("choice_scale", "scale", SCALE)):
        each = [best.population.people[who].estimates[name] for who in truth["subject"]]
        found[f"the interval holds the {column}"] = best.intervals[name].holds(value)
        found[f"people's {column}s correlate by"] = np.corrcoef(each, truth[column])[0, 1]
    return found


def coins(rng):
    return {
        "beats a constant": fitted(q_learners(30, 200, rng, scale=0)[0]).tasks[0].beats_constant
    }


def _ratings(rng, **how):
    (task,) = fitted(raters(24, rng, **how)).tasks
    winner = task.winner if task.verdict == "decided" else "nothing"
    checks = {"the check fails": not task.adequate, "beats a constant": task.beats_constant}
    return {f"{winner} wins": True} | checks


CASES = {
    "Q-learners": bandit,
    "coins": coins,
    "ratings with blocking": _ratings,
    "ratings without it": lambda rng: _ratings(rng, compete=False, slope=0.4),
    "constant ratings": lambda rng: _ratings(rng, slope=0),
}
count = int(sys.argv[1]) if sys.argv[1:] else 40
for number, (name, case) in enumerate(CASES.items()):
    totals, began = Counter(), time.perf_counter()
    for seed in range(count):
        totals.update(case(np.random.default_rng([number, seed, 100])))
    means = "; ".join(f"{what} {total / count:.2f}" for what, total in totals.items())
    print(f"{name} ({(time.perf_counter() - began) / count:.1f} s each): {means}", flush=True)
