"""Writes trials.csv: simulated people, laid out as an experiment's program might log them."""

import attrs
import numpy as np
import pandas as pd

from chrest_sim import Context, five_four, trial_table

experiment = five_four(blocks=6)
(condition,) = experiment.conditions
training, test = condition.phases
longer = attrs.evolve(condition, phases=[training, attrs.evolve(test, blocks=8, shuffled=True)])
model = Context(weights=(0.4, 0.2, 0.2, 0.2), sensitivity=6)
trials = trial_table(model, attrs.evolve(experiment, conditions=[longer]), participants=6)

rng = np.random.default_rng(1)
answered = rng.random(len(trials)) > 0.01
pd.DataFrame(
    {
        "subject": trials["participant"] + 1,
        "phase": trials["phase"].replace("training", "train"),
        "block": trials["block"],
        "pattern": trials.filter(like="feature").astype(str).agg("".join, axis=1),
        "category": trials["answer"],
        "key": trials["given"].map({"A": "f", "B": "j"}).where(answered),
        "rt": np.where(answered, rng.lognormal(0, 0.25, len(trials)).round(3), np.nan),
    }
).to_csv("trials.csv", index=False)
print(f"Wrote {len(trials):,} trials to trials.csv.")
