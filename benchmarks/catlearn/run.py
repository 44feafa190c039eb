"""Fits to the classics the variants of which R's catlearn has archived fits, each by itself.

Usage: python benchmarks/catlearn/run.py
"""

import tempfile
from pathlib import Path

from chrest_sim import Alcove, Rival, Sustain, optimise

BACKGROUND = {"choice_rule": "background_noise", "absent_target": 0, "normalise_attention": True}
VARIANTS = [
    ("shj", Rival(Alcove, name="ALCOVE with background noise", fixed=BACKGROUND)),
    ("shj", Rival(Sustain, name="catlearn's SUSTAIN", fixed={"variant": "catlearn"})),
    ("frequency", Rival(Alcove, name="Euclidean ALCOVE", fixed={"distance_exponent": 2})),
    ("size", Rival(Alcove, name="Euclidean ALCOVE", fixed={"distance_exponent": 2})),
]

for task, rival in VARIANTS:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "a.sqlite")
        (fit,) = optimise(
            "classics", archive=archive, tasks=[task], theories=[rival], generations=40
        ).entries()
    print(task, rival.name, f"{fit.fitness:.4f} ± {fit.se:.4f}", fit.convergence.verdict, sep=" | ")
