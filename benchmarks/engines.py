"""Each built-in theory in plain Python, compiled, and by any hand-written kernel, on one core.

Usage: python benchmarks/engines.py

In each case 50 random models meet 100 participants, whose trials are laid out beforehand. Plain
Python always answers every trial. Each rate is the best of several interleaved rounds.
"""

import time

import numpy as np

from chrest_sim import Rival, load_study
from chrest_sim.core.engine.choice_of_engine import run_cohort
from chrest_sim.core.engine.cohort import run_compiled, run_plain
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.theories import built_in_theories

# On the 5-4 only the test is read, and on the sixth of the six problems every trial.
PLANS = [
    Plan(load_study("five-four").experiments[0], ["test"]),
    Plan(load_study("shj").experiments[0].only(5), ["training"]),
]
ROUNDS = 5


def rate(engine, models, plan, participants):
    schedule = Schedule(plan, seed=1, cohort=1, participants=range(participants))
    began = time.perf_counter()
    engine(models, schedule)
    return len(models) * participants * plan.trials / (time.perf_counter() - began)


def rates(theory, plan):
    space = Rival(theory).space([plan.experiment])
    models = ModelSet.at(theory, space, space.sample(50, np.random.default_rng(1)))
    ways = [(run_plain, models[:2], plan, 1), (run_compiled, models, plan, 100)]
    if theory.own_engine(plan):
        ways.append((run_cohort, models, plan, 100))
    plain, *fast = np.max([[rate(*way) for way in ways] for _ in range(ROUNDS)], axis=0)
    return plain, " -> ".join(f"{each / 1e6:.3g} M" for each in fast)


print("Trials a second | plain Python | compiled -> kernel, on the 5-4 | on type VI")
for name, theory in built_in_theories().items():
    (plain, tested), (_, learnt) = (rates(theory, plan) for plan in PLANS)
    print(name, f"{plain:,.0f}", tested, learnt, sep=" | ")
