"""This version beside release 0.1.0, measured in turn in one run. It needs git, and Linux.

Usage: python benchmarks/release/run.py [own] [searches] [default] [replay]
"""

import os
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[2]
RELEASE = "b012103"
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


def measure(tree, *words):
    command = [sys.executable, Path(__file__).with_name("measures.py"), *map(str, words)]
    environment = os.environ | {"PYTHONPATH": str(tree)}
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return np.array(printed.split(), float).squeeze()


def own(released):
    page = (released / "docs" / "write-your-own-theory.md").read_text("utf-8")
    (released / "one_rule.py").write_text(re.search("```python\n(.*?)```", page, re.S)[1])
    then = measure(released, "own", released / "one_rule.py")
    now = measure(ROOT, "own", ROOT / "examples" / "one_rule.py")
    print(
        f"The tutorial's theory: {then:,.0f} -> {now:,.0f} trials a second, {now / then:.0f} times"
    )


def searches(released):
    for each in SEARCHES:
        rounds = [[measure(tree, "search", *each) for tree in (released, ROOT)] for _ in range(2)]
        then, now = np.max(rounds, axis=0)
        print(*each[:2], f"{then:,.0f} -> {now:,.0f} models a second, {now / then:.2f} times")


def default(released):
    for tree, theory in ((t, each[1]) for t in (released, ROOT) for each in SEARCHES[:4]):
        measure(tree, "search", "five-four", theory, 1)
    ratios = []
    for seed in (1, 2, 3):
        then, now = (measure(tree, "default", 2, seed) for tree in (released, ROOT))
        one = measure(ROOT, "default", 1, seed)
        ratios.append((now / then, one / now))
        print(f"The default study, seed {seed}: {then:.1f} -> {now:.1f} s; {one:.1f} s on one core")
    share, gain = map(statistics.median, zip(*ratios, strict=True))
    print(f"Medians: {share:.2f} of the time, and two cores give {gain:.2f} times one")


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
    for name in sys.argv[1:] or ("own", "searches", "default", "replay"):
        globals()[name](Path(folder))
