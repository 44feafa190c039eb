"""The configural-cue network for whole cohorts."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories import arithmetic
from chrest_sim.theories.configural_cue import ConfiguralCue, Cue, cues

bounded = inlined(arithmetic.bounded)


def simulate(models: Sequence[ConfiguralCue], schedule: Schedule) -> tuple[Floats, Floats]:
    probabilities, response_ms = schedule.blank_responses(len(models))
    trials = schedule.stimulus, schedule.feedback, schedule.column
    for model, chances, times in zip(models, probabilities, response_ms, strict=True):
        times[:] = model.response_ms
        table = _cue_table(schedule.design, model.largest_cue)
        _simulate(model.learning_rate, model.choice_scale, *table, *trials, chances)
    return probabilities, response_ms


@lru_cache(maxsize=64)
def _cue_table(design: Design, largest: int) -> tuple[Ints, Floats]:
    """Return the numbers of the active cues, and their strengths, as [stimulus, cue]."""
    numbers: dict[Cue, int] = {}
    active = [cues(design, stimulus, largest) for stimulus in design.stimuli]
    return (
        np.array([[numbers.setdefault(cue, len(numbers)) for cue, _ in each] for each in active]),
        np.array([[strength for _, strength in each] for each in active]),
    )


@compiled
def _simulate(
    rate: float,
    scale: float,
    active: Ints,
    strengths: Floats,
    stimulus: Ints,
    feedback: Ints,
    column: Ints,
    probabilities: Floats,
) -> None:
    categories = probabilities.shape[2]
    weights, outputs = np.empty((categories, active.max() + 1)), np.empty(categories)
    for person in range(stimulus.shape[0]):
        weights[:] = 0
        for trial in range(stimulus.shape[1]):
            shown, answer, slot = stimulus[person, trial], feedback[person, trial], column[trial]
            top, total = -math.inf, 0.0
            for category in range(categories):
                output = 0.0
                for cue in range(active.shape[1]):
                    output += weights[category, active[shown, cue]] * strengths[shown, cue]
                outputs[category], top = output, max(top, output)
                step = rate * ((category == answer) - output)
                for cue in range(active.shape[1] if answer >= 0 else 0):
                    moved = weights[category, active[shown, cue]] + step * strengths[shown, cue]
                    weights[category, active[shown, cue]] = bounded(moved)
            for category in range(categories if slot >= 0 else 0):
                behind = outputs[category] - top
                outputs[category] = math.exp(scale * behind) if behind else 1.0
                total += outputs[category]
            for category in range(categories if slot >= 0 else 0):
                probabilities[person, slot, category] = outputs[category] / total
