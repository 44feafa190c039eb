"""Time and memory to read a table of trials, at a quarter, a half and a whole million rows.

Each size is read in a process of its own, and compared with pandas merely parsing the same file.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

TRIALS_EACH = 500
TABLE = """
[theories.context]
[tables.trials]
file = "trials.csv"
participant = "who"
block = "block"
feature_string = "pattern"
category = "category"
response = "key"
time = "rt"
[experiment]
categories = ["A", "B"]
"""
STUDIES = {
    "learning curve": TABLE
    + 'phases = { kind = "training", blocks = 25 }\n[[tasks]]\nmeasure = "errors"\nby = "block"\n'
    + '[[tasks]]\nmeasure = "response-time"',
    "replay": TABLE
    + 'replay = "trials"\n[[tasks]]\nmeasure = "choices"\nfitness = "log-likelihood"',
}
MEASURE = """
import resource, time, pandas, chrest_sim
chrest_sim.load_study("xor")
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
memory, start = peak(), time.perf_counter()
chrest_sim.load_study("study.toml")
ours, memory, start = time.perf_counter() - start, peak() - memory, time.perf_counter()
pandas.read_csv("trials.csv", dtype=object)
print(f"{ours:.1f} s, {ours / (time.perf_counter() - start):.0f} times parsing; {memory:.0f} MB")
"""


def write_trials(path, rows):
    rng = np.random.default_rng(1)
    shown, trial = rng.integers(32, size=rows), np.arange(rows)
    columns = {
        "who": trial // TRIALS_EACH,
        "block": trial % TRIALS_EACH // 20 + 1,
        "pattern": np.array([f"{n:05b}" for n in range(32)])[shown],
        "category": np.where(shown < 16, "A", "B"),
        "key": rng.choice(["A", "B"], rows),
        "rt": rng.lognormal(7, 0.3, rows).round(3),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


with tempfile.TemporaryDirectory() as folder:
    for rows in (250_000, 500_000, 1_000_000):
        write_trials(Path(folder) / "trials.csv", rows)
        for name, study in STUDIES.items():
            (Path(folder) / "study.toml").write_text(study)
            print(f"{rows:>9,} rows, {name}: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", MEASURE], cwd=folder, check=True)
