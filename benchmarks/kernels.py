"""Each kernel against its object model on the 5-4 experiment, on one core.

Usage: python benchmarks/kernels.py

A kernel's time includes shuffling the trials and making the random draws. In a search, 50 models
share that work and only test trials are answered. Alone, one model bears it all and answers every
trial, as the object model always does. Each rate is the best of several interleaved rounds.
"""

import time

import numpy as np

from chrest_sim import Chrest, Context, Perceptron, Prototype, Rival, five_four
from chrest_sim.core.engine.cohort import run_cohort, run_object_models
from chrest_sim.core.engine.schedule import Schedule

EXPERIMENT = five_four()
CONDITION = EXPERIMENT.conditions[0]
RIVALS = [Rival(Chrest, free=["order_variability"]), *map(Rival, (Perceptron, Context, Prototype))]
ROUNDS = 9


def rate(engine, cohorts, participants, record):
    """Return trials per second. Each list of models in ``cohorts`` gets a schedule of its own."""
    began = time.perf_counter()
    for cohort, models in enumerate(cohorts):
        people = range(participants)
        engine(
            models,
            Schedule(EXPERIMENT, 0, seed=1, cohort=cohort, participants=people, record=record),
        )
    trials = sum(map(len, cohorts)) * participants * CONDITION.trials
    return trials / (time.perf_counter() - began)


def main():
    print("theory | object model | kernel, in a search | kernel, alone (trials per second)")
    for rival in RIVALS:
        space = rival.space([EXPERIMENT])
        points = space.sample(50, np.random.default_rng(1))
        models = [rival.theory(**space.values(point)) for point in points]
        singly, every_trial = [[model] for model in models], ["training", "test"]
        rounds = [
            (
                rate(run_object_models, singly, 1, every_trial),
                rate(run_cohort, [models] * 5, 100, ["test"]),
                rate(run_cohort, singly, 500, every_trial),
            )
            for _ in range(ROUNDS)
        ]
        plain, *fast = np.max(rounds, axis=0)
        rates = (f"{each / 1e6:.1f} M ({each / plain:,.0f} times)" for each in fast)
        print(rival.name, f"{plain:,.0f}", *rates, sep=" | ")


if __name__ == "__main__":
    main()
