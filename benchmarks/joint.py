"""How often a theory's compromise beats both of Lane & Gobet's best fits, on fresh participants.

Usage: python benchmarks/joint.py [SEEDS [WORKERS]]
"""

import sys
import tempfile
from pathlib import Path

from chrest_sim import optimise

seeds, workers = (*map(int, sys.argv[1:]), None, None)[:2]
for seed in range(1, 1 + (seeds or 10)):
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "joint.sqlite"
        results = optimise("five-four-joint", archive=archive, seed=seed, workers=workers)
    for theory in results.searched:
        fits = [results.best(theory).fits[task.name].fitness for task in results.tasks]
        beats = all(fit < task.target for fit, task in zip(fits, results.tasks, strict=True))
        print(
            seed,
            theory,
            f"{fits[0]:.4f}",
            f"{fits[1]:,.0f}",
            "beats both" if beats else "",
            flush=True,
        )
