"""People who learn from rewards or give ratings, simulated and scored without the product."""

import numpy as np
import pandas as pd
from scipy.stats import norm

ARMS = ["left", "right"]


def q_learners(people, trials, rng, rate=0.3, scale=4.0, spread=0.0, reverses_every=40):
    """Return their trials on a bandit whose arms pay with chances 0.8 and 0.2, and their values."""
    rows, truths = [], []
    for who in range(people):
        own_rate = 1 / (1 + (1 / rate - 1) * np.exp(spread * rng.normal()))
        own_scale, values = scale * np.exp(spread / 2 * rng.normal()), np.zeros(2)
        truths.append((f"p{who}", own_rate, own_scale))
        for trial in range(trials):
            best = trial // reverses_every % 2
            arm = int(rng.random() < 1 / (1 + np.exp(own_scale * (values[0] - values[1]))))
            reward = int(rng.random() < (0.8 if arm == best else 0.2))
            values[arm] += own_rate * (reward - values[arm])
            rows.append((f"p{who}", trial + 1, ARMS[arm], reward))
    table = pd.DataFrame(rows, columns=["subject", "trial", "choice", "reward"])
    return table, pd.DataFrame(truths, columns=["subject", "rate", "scale"])


def q_learning_fitness(table, rate, scale, lapse=0.0, first=0.0, arms=ARMS):
    """Return −ln L. A column ``offer`` lists the arms of each trial, like ``a,c``.

    A trial that is ``forced`` teaches, but is not scored.
    """
    total = 0.0
    for _, own in table.groupby("subject"):
        values = dict.fromkeys(arms, first)
        for trial in own.dropna(subset="choice").itertuples():
            offer = trial.offer.split(",") if "offer" in own else arms
            top = max(values[arm] for arm in offer)
            weights = {arm: np.exp(scale * (values[arm] - top)) for arm in offer}
            share = weights[trial.choice] / sum(weights.values())
            if not getattr(trial, "forced", False):
                total -= np.log(lapse / len(offer) + (1 - lapse) * share)
            if not np.isnan(trial.reward):
                values[trial.choice] += rate * (trial.reward - values[trial.choice])
    return total


BLOCKING = [
    *[[("ache", 1), ("zinc", 0)]] * 8,
    *[[("ache+burn", 1), ("cough+daze", 1), ("zinc", 0)]] * 8,
    *[[("burn", None), ("daze", None), ("ache", None), ("zinc", None)]] * 2,
]


def strengths(trials, rate, *, compete=True):
    """Return each trial's summed weights, under Rescorla-Wagner or else Bush-Mosteller."""
    weights, found = {}, []
    for cues, outcome in trials:
        found.append(sum(weights.get(cue, 0) for cue in cues.split("+")))
        for cue in cues.split("+") if not pd.isna(outcome) else ():
            own = weights.get(cue, 0)
            weights[cue] = own + rate * (outcome - (found[-1] if compete else own))
    return np.array(found)


def raters(people, rng, *, compete=True, slope=0.8, top=100):
    """Return their ratings from 0 in a blocking experiment. They differ in all that they can."""
    rows = []
    for who in range(people):
        trials = [block[n] for block in BLOCKING for n in rng.permutation(len(block))]
        own = strengths(trials, rng.uniform(0.15, 0.4), compete=compete)
        means = rng.normal(0.1, 0.08) + slope * rng.uniform(0.8, 1.2) * own
        ratings = np.clip(means + rng.uniform(0.08, 0.16) * rng.normal(size=len(own)), 0, 1)
        numbered = enumerate(zip(trials, ratings, strict=True), start=1)
        rows += [(who + 1, n, *trial, round(top * rating)) for n, (trial, rating) in numbered]
    table = pd.DataFrame(rows, columns=["subject", "trial", "cues", "outcome", "rating"])
    return table.astype({"outcome": "Int64"})


def rating_chances(ratings, means, noise, top):
    """Means and noise are in the units of a scale of whole numbers from 0."""
    upper = np.where(ratings == top, 1, norm.cdf(ratings + 0.5, means, noise))
    return upper - np.where(ratings == 0, 0, norm.cdf(ratings - 0.5, means, noise))
