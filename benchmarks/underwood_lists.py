"""How much the predictions for Underwood (1953) depend on the syllables.

Give it the archive of `chrest-sim optimise bugelski`. The first lists are the built-in study's.
"""

import random
import sys

import numpy as np

from chrest_sim import Condition, Design, Experiment, Item, Phase, Stimulus, fitted_model, simulate

CONSONANTS = "BCDFGHJKLMNPQRSTVWXZ"
# How many first letters the stimuli and the responses have.
CONDITIONS = [(10, 10), (10, 5), (10, 3), (5, 10), (3, 10)]


def syllables(rng, firsts):
    while True:
        words = [
            firsts[n % len(firsts)] + rng.choice("AEIOU") + rng.choice(CONSONANTS)
            for n in range(10)
        ]
        if len(set(words)) == 10 and all(word[0] != word[2] for word in words):
            return words


def experiment(seed):
    rng = random.Random(seed)
    stimuli, responses = (
        {count: syllables(rng, letters[:count]) for count in (10, 5, 3)}
        for letters in ("BDGLCFHJKM", "NSXQVPRTWZ")
    )
    for words in responses.values():
        rng.shuffle(words)
    conditions = []
    for cues, answers in CONDITIONS:
        items = map(Item, stimuli[cues], map(tuple, responses[answers]))
        phase = Phase("training", items, blocks=80, criterion=1, interval_ms=4_000)
        design = Design(stimuli=map(Stimulus, stimuli[cues], stimuli[cues]))
        conditions.append(Condition(f"{cues}-{answers}", design, [phase]))
    return Experiment("lists", conditions)


model = fitted_model(sys.argv[1], "chrest")
runs = (simulate(model, experiment(seed), participants=4_000) for seed in range(20))
passes = np.array([[each.blocks for each in run.learning] for run in runs])
shares = (100 * passes / passes[:, :1]).round()
print("first:", shares[0], "\nleast:", shares.min(axis=0), "\nmost: ", shares.max(axis=0))
