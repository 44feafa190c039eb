"""Runs ``chrest-sim optimise`` as a user would, once per seed, and tables what it found.

Usage: python benchmarks/default_run.py [SEEDS] [OPTION...]
Options, such as --no-refine, go to the command. Memory is measured on Linux and macOS.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time

SHOWN = [
    ("context", "sse-avg"),
    ("context", "aad-avg"),
    ("chrest", "sse-time"),
    ("chrest", "aad-time"),
    ("chrest", "sse-avg"),
    ("perceptron", "sse-avg"),
]
TIMED_THEORIES = ("context", "prototype", "perceptron")


def optimise(*options):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "chrest_sim", "optimise", "--json", *options]
        return json.loads(
            subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        )


def main(seeds="10", *options):
    optimise("--generations", "1")  # compiles the kernels
    names = ["seconds", *(" ".join(pair) for pair in SHOWN), "Table 3 rows"]
    print("seed", *names, sep=" | ")
    rows = []
    for seed in range(1, int(seeds) + 1):
        began = time.perf_counter()
        found = optimise("--seed", str(seed), *options)
        seconds = time.perf_counter() - began
        best = {(each["theory"], each["task"]): each["fitness"] for each in found["best"]}
        table_3 = sum(
            each["theory"] in TIMED_THEORIES
            and (each["parameter"], each["task"]) == ("response_ms", "aad-time")
            and abs(each["value"] - 1130) < 5
            for each in found["predictive"]
        )
        rows.append([seconds, *(best[pair] for pair in SHOWN), table_3])
        print(seed, *(f"{value:.5g}" for value in rows[-1]), sep=" | ", flush=True)
    for summary in (min, statistics.median, max):
        columns = zip(*rows, strict=True)
        print(summary.__name__, *(f"{summary(column):.5g}" for column in columns), sep=" | ")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"Peak memory: {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
