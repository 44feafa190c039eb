"""Compares searches on equal budgets. It needs the `benchmark` extra.

    python benchmarks/search/run.py FOLDER [--problem NAME] [--search NAME] [--seeds N]

The search was tuned on seeds below 100, so these begin at 101.

Each run is kept in the folder, so delete those that a change has outdated.
"""

import argparse
import itertools
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import attrs
import moocore
import numpy as np
from problems import PROBLEMS
from searches import SEARCHES

from chrest_sim.studies.scoring.executor import Executor

WITHIN = 0.05
FIRST_SEED = 101
# Where there is noise, what a search puts forward is judged at these shares of the budget.
CHECKS = (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.25, 0.33, 0.5, 0.75, 1)
NOMINEES_PER_TASK = 3


def trace(name, search, seed):
    """Return costs, the best true fitness at each, and the true fitness of the final front."""
    with Executor(seed, 1) as executor, Executor(0, 1) as judge:
        benchmark, spent, seen = PROBLEMS[name](executor, judge), [0], []

        def counted(batches):
            scores = list(benchmark.problem.score(batches))
            seen.extend(each.fitness for each in scores)
            sizes = (len(b.points) * (b.cohort.size if benchmark.truth else 1) for b in batches)
            spent[0] += sum(sizes)
            return scores

        costs, best, checks = [], [], list(CHECKS)
        problem = attrs.evolve(benchmark.problem, score=counted)
        for points, fitness, favourites in SEARCHES[search](problem, seed, benchmark.budget):
            if benchmark.truth and spent[0] >= checks[0] * benchmark.budget:
                rows = [] if fitness is None else np.argsort(fitness, axis=0)[:NOMINEES_PER_TASK]
                nominees = np.vstack([points[np.unique(rows).astype(int)], favourites])
                costs.append(min(spent[0], benchmark.budget))
                best.append(benchmark.truth(np.unique(nominees, axis=0)).min(axis=0))
                checks = [each for each in checks if each * benchmark.budget > spent[0]]
            if spent[0] >= benchmark.budget:
                break
        if benchmark.truth:
            final = benchmark.truth(np.vstack([points, favourites]))
        else:
            final = np.vstack(seen)[: benchmark.budget]
            costs, best = np.arange(1, len(final) + 1), np.minimum.accumulate(final)
    front = final[moocore.is_nondominated(final)]
    return {"costs": costs, "best": best, "front": front, "scales": problem.scales}


def kept(path, *run):
    if not path.exists():
        np.savez_compressed(path, **trace(*run))
    return dict(np.load(path))


def figures(run, optimum):
    """Return the cost of coming within 5% on all tasks, the last worst gap, and hypervolume."""
    gaps = (run["best"] / optimum - 1).max(axis=1)
    there = np.flatnonzero(gaps <= WITHIN)
    # On a logarithmic scale, from each task's optimum to a tenth worse than its best constant.
    scaled = np.log(run["front"] / optimum) / np.log(1.1 * run["scales"] / optimum)
    volume = moocore.hv_approx(scaled, ref=np.ones(len(optimum)), nsamples=30_000)
    return run["costs"][there[0] if len(there) else -1], len(there) > 0, gaps[-1], volume


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--problem", action="append", choices=PROBLEMS)
    parser.add_argument("--search", action="append", choices=SEARCHES)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    searches, seeds = (
        options.search or list(SEARCHES),
        range(FIRST_SEED, FIRST_SEED + options.seeds),
    )
    print("problem | search | mean cost to 5% | seeds that got there | median gap | hypervolume")
    with ProcessPoolExecutor(options.workers) as pool:
        for name in options.problem or PROBLEMS:
            runs = {
                (search, seed): pool.submit(
                    kept, options.folder / f"{name} {search} {seed}.npz", name, search, seed
                )
                for search, seed in itertools.product(searches, seeds)
            }
            runs = {key: future.result() for key, future in runs.items()}
            everyones = (np.load(path)["best"] for path in options.folder.glob(f"{name} *.npz"))
            optimum = np.min([best.min(axis=0) for best in everyones], axis=0)
            for search in searches:
                cost, there, gap, volume = np.transpose(
                    [figures(runs[search, s], optimum) for s in seeds]
                )
                cells = f"{cost.mean():,.0f}", f"{there.sum():.0f}", f"{np.median(gap):.1%}"
                print(name, search, *cells, f"{volume.mean():.4f}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
