"""Trials a second on one core, as a search scores 50 random models on 100 participants.

Usage: python benchmarks/catlearn/speeds.py

The designs are those on which catlearn is usually timed. Each rate is the best of some interleaved
rounds, and is also given as a ratio to the context model's on the six problems.
"""

import time

import attrs
import numpy as np

from chrest_sim import Context, Covis, Diva, Exit, Gating, RescorlaWagner, Shifting, load_study
from chrest_sim.core.draws import Cohort
from chrest_sim.optimiser.problem import Batch
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer

CASES = {
    "shj": (Context, Diva, Covis, RescorlaWagner),
    "inverse-base-rate": (Exit, Gating, Shifting, RescorlaWagner),
}
MODELS, PARTICIPANTS, ROUNDS = 50, 100, 4


def rate(scorer, name):
    points = scorer.study.spaces[name].sample(MODELS, np.random.default_rng(1))
    began = time.process_time()
    list(scorer.problem.score([Batch(name, points, Cohort(1, PARTICIPANTS))]))
    return MODELS * PARTICIPANTS * scorer.plan.trials / (time.process_time() - began)


with Executor(1, workers=1) as executor:
    runs = [
        (Scorer(attrs.evolve(load_study(study), theories=[theory]), executor), theory.name)
        for study, theories in CASES.items()
        for theory in theories
    ]
    rates = np.max([[rate(*each) for each in runs] for _ in range(ROUNDS)], axis=0)
for (scorer, name), each in zip(runs, rates, strict=True):
    print(f"{name} | {scorer.study.name} | {each / 1e6:.3g} M | {each / rates[0]:.2f}")
