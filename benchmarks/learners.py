"""The learning networks' kernels on the six Shepard-Hovland-Jenkins problems, on one core.

Usage: python benchmarks/learners.py

Every trial is answered. "In a search" is 20 models that share the shuffled trials of 100
participants, which are laid out beforehand, for numpy too. "Alone" is one model with 1,000, and
includes the shuffling. Each rate is the best of several interleaved rounds.
"""

import time

import numpy as np

from chrest_sim import Alcove, ConfiguralCue, Rival, Sustain, load_study
from chrest_sim.core.engine.cohort import run_cohort, run_object_models
from chrest_sim.core.engine.schedule import Schedule

(EXPERIMENT,) = load_study("shj").experiments
ROUNDS = 7


def schedules(participants):
    people = range(participants)
    return [
        Schedule(EXPERIMENT, problem, seed=1, cohort=1, participants=people, record=["training"])
        for problem in range(6)
    ]


def alcove_in_numpy(models, schedule):
    """ALCOVE with r = q = 1, one model at a time and all its participants at once."""
    nodes, (people, trials) = schedule.design.codes, schedule.stimulus.shape
    gaps_of = np.abs(nodes[:, None] - nodes)
    targets_of = np.eye(2, dtype=bool)
    found = np.empty((len(models), people, trials, 2))
    for model, chances in zip(models, found, strict=True):
        attention, weights = np.full((people, 3), 1 / 3), np.zeros((people, 2, len(nodes)))
        for trial in range(trials):
            gaps = gaps_of[schedule.stimulus[:, trial]]
            activity = np.exp(-model.specificity * np.einsum("pji,pi->pj", gaps, attention))
            outputs = np.einsum("pkj,pj->pk", weights, activity)
            strengths = np.exp(model.choice_scale * outputs)
            chances[:, trial] = strengths / strengths.sum(axis=1, keepdims=True)
            right = targets_of[schedule.feedback[:, trial]]
            errors = np.where(right, np.maximum(1 - outputs, 0), np.minimum(-1 - outputs, 0))
            blame = np.einsum("pk,pkj->pj", errors, weights) * activity
            step = model.attention_learning_rate * model.specificity
            attention = np.maximum(attention - step * np.einsum("pj,pji->pi", blame, gaps), 0)
            weights += model.association_learning_rate * errors[:, :, None] * activity[:, None]
    return found


def rate(engine, models, laid_out):
    """Return trials per second. ``laid_out`` gives the schedules."""
    began, trials = time.perf_counter(), 0
    for schedule in laid_out():
        engine(models, schedule)
        trials += len(models) * schedule.stimulus.size
    return trials / (time.perf_counter() - began)


def main():
    hundred, thousand = schedules(100), schedules(1_000)
    check = [Alcove()], hundred[3]
    np.testing.assert_allclose(alcove_in_numpy(*check), run_cohort(*check).probabilities, atol=1e-9)
    print("theory | object model | kernel, in a search | kernel, alone (trials per second)")
    for theory in (Alcove, Sustain, ConfiguralCue):
        space = Rival(theory).space([EXPERIMENT])
        models = [
            theory(**space.values(point)) for point in space.sample(20, np.random.default_rng(1))
        ]
        ways = [
            (run_object_models, models[:2], lambda: schedules(1)),
            (run_cohort, models, lambda: hundred),
            (run_cohort, [theory()], lambda: schedules(1_000)),
        ]
        if theory is Alcove:
            ways += [(alcove_in_numpy, [Alcove()] * 2, each.copy) for each in (hundred, thousand)]
        plain, *fast = np.max([[rate(*way) for way in ways] for _ in range(ROUNDS)], axis=0)
        rates = (f"{each / 1e6:.1f} M ({each / plain:,.0f} times)" for each in fast[:2])
        print(theory.name, f"{plain:,.0f}", *rates, sep=" | ")
        for people, each in zip((100, 1_000), fast[2:], strict=False):
            ratios = f"{fast[0] / each:.1f} and {fast[1] / each:.1f}"
            print(f"  numpy over {people:,}: {each / 1e6:.2f} M. Kernel: {ratios} times that.")


if __name__ == "__main__":
    main()
