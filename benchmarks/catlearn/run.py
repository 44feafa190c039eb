"""Fits each theory of these study files by itself, to data sets that come with R's catlearn.

Usage: python benchmarks/catlearn/run.py FOLDER [SEED...]

The folder holds the data as the CSV files that the study files name.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import attrs

from chrest_sim import load_study, optimise


def main(data, *seeds):
    print("data | theory | seed | SSE | seconds | search | parameters")
    with tempfile.TemporaryDirectory() as folder:
        for table in Path(data).glob("*.csv"):
            shutil.copyfile(table, Path(folder, table.name))
        for file in sorted(Path(__file__).parent.glob("*.toml")):
            study = load_study(shutil.copy(file, folder))
            for rival in study.theories:
                for seed in seeds or [1]:
                    archive = Path(folder, f"{study.name}-{rival.name}-{seed}.sqlite")
                    began = time.perf_counter()
                    alone = attrs.evolve(study, theories=[rival])
                    results = optimise(alone, archive=archive, seed=int(seed))
                    (entry,) = results.entries()
                    fit = f"{entry.fitness:.4f} ± {entry.se:.4f}"
                    rest = (
                        f"{time.perf_counter() - began:.0f}",
                        entry.convergence.verdict,
                        results.best(rival.name).settings(),
                    )
                    print(study.name, rival.name, seed, fit, *rest, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
