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

FIRST_SEED = 301
"""The search was tuned on lower ones."""
SHOWN = [
    ("context", "sse-avg"),
    ("context", "aad-avg"),
    ("chrest", "sse-time"),
    ("chrest", "aad-time"),
    ("chrest", "sse-avg"),
    ("perceptron", "sse-avg"),
]
# Found by differential evolution on the equations alone.
OPTIMA = {
    ("context", "sse"): (0.03093, 0.02846, 0.02835),
    ("context", "aad"): (0.03354, 0.02984, 0.02547),
    ("prototype", "sse"): (0.18868, 0.12204, 0.08739),
    ("prototype", "aad"): (0.08989, 0.06125, 0.05812),
}
TIMED_THEORIES = ("context", "prototype", "perceptron")


def optimise(*options):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "chrest_sim", "optimise", "--json", *options]
        return json.loads(
            subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        )


def main(seeds="10", *options):
    optimise("--generations", "1")  # compiles the theories
    names = [
        "seconds",
        *(" ".join(pair) for pair in SHOWN),
        "Table 3 rows",
        "worst gap %",
        "generations",
        "improving",
        "stalled",
        "undecided",
    ]
    print("seed", *names, sep=" | ")
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + int(seeds)):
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
        gap = max(
            best[theory, f"{fitness}-{data}"] / optimum - 1
            for (theory, fitness), optima in OPTIMA.items()
            for data, optimum in zip(("1st", "2nd", "avg"), optima, strict=True)
        )
        searches = [each["search"] for each in found["comparison"]]
        undecided = sum(bool(task["level_with"]) for task in found["tasks"])
        state = found["generations"], *map(searches.count, ("improving", "stalled")), undecided
        rows.append([seconds, *(best[pair] for pair in SHOWN), table_3, 100 * gap, *state])
        print(seed, *(f"{value:.5g}" for value in rows[-1]), sep=" | ", flush=True)
    for summary in (min, statistics.median, max):
        columns = zip(*rows, strict=True)
        print(summary.__name__, *(f"{summary(column):.5g}" for column in columns), sep=" | ")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"Peak memory: {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
