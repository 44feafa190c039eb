"""Lets a stopped fit of a population resume.

The archive keeps the likelihoods of each pass. A resumed fit makes the same draws again, and looks
their likelihoods up. Another machine's rounding may change the draws, so they are kept by a digest.
"""

import hashlib
from collections.abc import Callable, Mapping

import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.population.em import Fitting, Likelihoods
from chrest_sim.optimiser.population.importance import finite

KEPT = "population of "
DECIMALS = 2  # Of each stored ln L.


class Checkpoints:
    """The passes of one fit. ``name`` is that of its result among the archive's analyses."""

    def __init__(self, archive: Archive, subject: str, tell: Callable[[str], None]) -> None:
        self._archive, self._subject, self._tell = archive, subject, tell
        self.name = f"{KEPT}{subject}, from generation {archive.generations}"
        self._passes = 0

    def explore(self, fitting: Fitting, likelihoods: Likelihoods) -> None:
        """Make the next pass, or repeat it from the archive."""
        self._passes += 1
        name = f"{self.name}, pass {self._passes}"
        stored, calls = self._archive.analysis(name), {}
        if not stored:
            self.announce(f"pass {self._passes}")

        def remembered(draws: Mapping[int, Floats], number: int) -> dict[int, Floats]:
            digest = hashlib.sha256(np.vstack(list(draws.values())).tobytes()).hexdigest()
            if digest in stored:
                calls[digest] = stored[digest]
            else:
                logs = likelihoods(draws, number)
                calls[digest] = [finite(logs[who]).round(DECIMALS).tolist() for who in draws]
            return dict(zip(draws, map(np.array, calls[digest]), strict=True))

        fitting.explore(remembered)
        if calls != stored:
            self._archive.add_analysis(name, calls)

    def announce(self, step: str) -> None:
        self._tell(f"Fitting the population of {self._subject}: {step}")

    def forget(self) -> None:
        self._archive.remove_analyses(f"{self.name}, pass ")


def forget_checkpoints(archive: Archive) -> None:
    """Once the results are stored, they hold all that is worth keeping."""
    archive.remove_analyses(KEPT)
