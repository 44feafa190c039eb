"""One measurement, by the public API alone, so that any version of the package can make it."""

import resource
import runpy
import sys
import tempfile
import time
from pathlib import Path

import attrs

import chrest_sim as sim


class Stopwatch(sim.Observer):
    def launched(self, launch):
        self.began = time.perf_counter()

    def advanced(self, standing):
        self.rate = standing.evaluations / (time.perf_counter() - self.began)


def search(study, theory, generations):
    """Return the models that one core scores in a second.

    Without refinement, and in ranges that are kept, every version scores models alike.
    """
    whole, watch = sim.load_study(study), Stopwatch()
    rival = next(each for each in whole.theories if each.name == theory)
    declared = {name: rival.theory.parameters[name] for name in whole.spaces[theory].columns}
    ranges = {name: each.search for name, each in declared.items() if hasattr(each, "search")}
    rival = attrs.evolve(rival, ranges=ranges | dict(rival.ranges))
    alone = attrs.evolve(whole, theories=[rival], fresh_participants=100)
    with tempfile.TemporaryDirectory() as folder:
        options = {"generations": int(generations), "refine": False, "workers": 1}
        sim.optimise(alone, archive=Path(folder) / "a.sqlite", observer=watch, **options)
    return watch.rate


def default(workers, seed, generations=None):
    """Return the seconds that the default study takes, and each theory's fit to each task."""
    options = {"workers": int(workers), "seed": int(seed)}
    options["generations"] = generations and int(generations)
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        results = sim.optimise(archive=Path(folder) / "a.sqlite", **options)
        seconds = time.perf_counter() - began
    fits = (m.fits[m.goal].fitness for m in results.models if m.goal in m.fits)
    return " ".join(map(str, (seconds, *fits)))


def own(file):
    """Return the trials that one core simulates in a second, on the theory's default cohort."""
    model, rates = runpy.run_path(file)["OneRule"](), []
    sim.simulate(model, participants=1)
    until = time.perf_counter() + 10
    while time.perf_counter() < until:
        began = time.perf_counter()
        rates.append(
            sim.simulate(model, workers=1).trials_simulated / (time.perf_counter() - began)
        )
    return max(rates)


def replay(study):
    """Return the seconds and the megabytes that a short search takes."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        sim.optimise(study, archive=Path(folder) / "a.sqlite")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return f"{time.perf_counter() - began} {peak}"


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
