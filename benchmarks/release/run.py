"""This version beside release 0.2.0, measured in turn in one run. It needs git, and Linux.

Usage: python benchmarks/release/run.py [own] [searches] [default] [compiling] [replay]
"""

import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[2]
RELEASE = "25cecd5"
SEEDS = range(301, 308)
SEARCHES = [
    *(("five-four", name, 60) for name in ("chrest", "context", "prototype", "perceptron")),
    *(("shj", name, 30) for name in ("chrest", "context", "prototype", "configural-cue")),
    ("shj", "alcove", 30),
    ("shj", "sustain", 10),
    ("xor", "backprop", 10),
    ("bugelski", "chrest", 5),
]
REPLAY = """
[tables.trials]
file = "trials.csv"
participant = "who"
feature_string = "pattern"
category = "category"
response = "key"
[experiment]
replay = "trials"
categories = ["A", "B"]
[[tasks]]
measure = "choices"
fitness = "log-likelihood"
[theories.chrest]
[search]
generations = 2
population = 8
fresh_participants = 200
"""


def measure(tree, *words, **settings):
    command = [sys.executable, Path(__file__).with_name("measures.py"), *map(str, words)]
    environment = os.environ | {"PYTHONPATH": str(tree), **settings}
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return np.array(printed.split(), float).squeeze()


def own(released):
    then, now = (measure(t, "own", t / "examples" / "one_rule.py") for t in (released, ROOT))
    print(
        f"The tutorial's theory: {then:,.0f} -> {now:,.0f} trials a second, {now / then:.2f} times"
    )


def searches(released):
    for each in SEARCHES:
        rounds = [[measure(tree, "search", *each) for tree in (released, ROOT)] for _ in range(2)]
        then, now = np.max(rounds, axis=0)
        print(*each[:2], f"{then:,.0f} -> {now:,.0f} models a second, {now / then:.2f} times")


def default(released):
    for tree in (released, ROOT):
        measure(tree, "default", 2, 1, 6)
    rows = []
    for seed in SEEDS:
        (then, *old), (now, *new) = (measure(t, "default", 2, seed) for t in (released, ROOT))
        one, *_ = measure(ROOT, "default", 1, seed)
        rows.append((now / then, one / now, np.divide(new, old)))
        print(f"The default study, seed {seed}: {then:.1f} -> {now:.1f} s; {one:.1f} s on one core")
    shares, gains, fits = zip(*rows, strict=True)
    share, gain, fits = statistics.median(shares), statistics.median(gains), np.mean(fits, axis=0)
    print(f"Medians: {share:.2f} of the time, and two cores give {gain:.2f} times one")
    print(
        f"Its 32 fits are {fits.min():.3f} to {fits.max():.3f} of theirs, {fits.mean():.4f} in all"
    )


def compiling(released):
    """A short search with an empty cache takes so much longer than it does a second time."""

    def seconds(tree):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (measure(tree, "default", 2, 1, 6, NUMBA_CACHE_DIR=cache) for _ in "12")
        return cold[0] - warm[0]

    then, now = np.median([[seconds(tree) for tree in (released, ROOT)] for _ in range(3)], axis=0)
    print(
        f"Compiling for the default study: {then:.1f} -> {now:.1f} s, {now / then:.2f} of the time"
    )


def replay(released):
    (released / "study.toml").write_text(REPLAY)
    for people in (1, 20, 200):
        rng = np.random.default_rng(1)
        shown = rng.integers(32, size=people * 1_000)
        columns = {
            "who": np.arange(len(shown)) // 1_000,
            "pattern": [f"{each:05b}" for each in shown],
            "category": np.where(shown < 16, "A", "B"),
            "key": np.where((shown < 16) ^ (rng.random(len(shown)) < 0.2), "A", "B"),
        }
        pd.DataFrame(columns).to_csv(released / "trials.csv", index=False)
        then, now = (measure(tree, "replay", released / "study.toml") for tree in (released, ROOT))
        if people > 1:  # the first only compiles
            print(
                f"{people} people:", " -> ".join(f"{s:.1f} s, {mb:.0f} MB" for s, mb in (then, now))
            )


with tempfile.TemporaryDirectory() as folder:
    archive = Path(folder) / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    for name in sys.argv[1:] or ("own", "searches", "default", "compiling", "replay"):
        globals()[name](Path(folder))
