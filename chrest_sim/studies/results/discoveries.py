"""What a search for a new theory found, as plain data."""

from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.serialise import converter
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.results.data_files import DISCOVERY as DISCOVERY
from chrest_sim.studies.results.data_files import open_archive
from chrest_sim.studies.results.snapshot import Snapshot
from chrest_sim.studies.results.terms import Terms, read_terms

FOUND = "found"
"""Its key in an archive's description, and its name among the analyses."""


@attrs.frozen
class HeldOutFit:
    """A population's marginal −ln L on the people who were held out, with its Monte Carlo error.

    ``difference`` is how far that lies above the found theory's, and its error is paired over
    people. ``share`` is of the way from the best constant to the ceiling.
    """

    theory: str
    fitness: float
    se: float
    difference: float
    difference_se: float
    share: float | None


@attrs.frozen
class HeldOutTest:
    """The ``theories`` are in order, best first. ``rival`` names the best of the known ones.

    The ``controls`` are further ways in which people might merely differ.

    ``gap_closed`` is the share of the way from that one to the ceiling which the found theory
    gets. It is None unless the ceiling is clearly better than the rival.
    """

    people: tuple[str, ...]
    trials: int
    constant: float
    ceiling: float
    theories: tuple[HeldOutFit, ...]
    controls: tuple[HeldOutFit, ...]
    rival: str
    gap_closed: float | None
    gap_closed_se: float | None

    def fit(self, theory: str) -> HeldOutFit:
        return next(each for each in self.theories if each.theory == theory)


@attrs.frozen
class Worth:
    """The ``cost`` of removing a mechanism and refitting, in −ln L per 100 held-out trials.

    It is None for one that the theory cannot do without.
    """

    mechanism: str
    words: str
    cost: float | None
    se: float | None
    second_seed: bool


@attrs.frozen
class OnFront:
    """A theory that no smaller one beat, with its −ln L when everyone shares its parameters.

    The first is on a sample of the searched people's trials, and the second on all held out.
    """

    mechanisms: tuple[str, ...]
    parameters: int
    search_fitness: float
    held_out_fitness: float


@attrs.frozen
class CurvePoint:
    """Accuracy about some ``trial``: the people's, with its error, and some theories' own."""

    condition: str
    trial: float
    people: float
    se: float
    theories: dict[str, float]


@attrs.frozen
class Discovery(Displayable):
    """The theory that was found. It is ``discovered`` only if it beat every rival when held out.

    ``parameters`` are the typical person's, and ``source`` is the theory's file. ``same_as`` names
    any built-in theory that has all its mechanisms. Those were ``pruned`` that only stood in for
    differences between people, and those ``left_out`` that do not suit the design. Classic
    theories that were ``far_behind`` with shared parameters were not fitted as populations.
    ``terms`` and ``snapshot`` come from its archive, for the methods of a paper.
    """

    study: str
    task: str
    seed: int
    discovered: bool
    mechanisms: tuple[str, ...]
    same_as: str | None
    parameters: dict[str, Any]
    held_out: HeldOutTest
    worth: tuple[Worth, ...]
    pruned: tuple[str, ...]
    second_seed: tuple[str, ...]
    left_out: dict[str, str]
    far_behind: tuple[str, ...]
    searched_people: int
    sampled_trials: int
    generations: int
    theories_tried: int
    front: tuple[OnFront, ...] = attrs.field(repr=False)
    curves: tuple[CurvePoint, ...] = attrs.field(repr=False)
    curves_measure: str = attrs.field(repr=False)
    source: str = attrs.field(repr=False)
    terms: Terms = attrs.field(factory=Terms, repr=False, eq=False)
    snapshot: Snapshot | None = attrs.field(default=None, repr=False, eq=False)

    def table(self) -> pd.DataFrame:
        """Return a row for each theory's fit to the people who were held out."""
        return pd.DataFrame(map(attrs.asdict, self.held_out.theories))


def holds_discovery(archive: str | Path) -> bool:
    with Archive(archive) as store:
        return DISCOVERY in store.header.description


def read_discovery(archive: str | Path) -> Discovery:
    """Return what the archive of a finished discovery holds."""
    with open_archive(archive, also=DISCOVERY) as store:
        if not (stored := store.analysis(DISCOVERY)):
            raise InputError(f"{archive} holds no finished discovery. Run discover to its end.")
    found = converter.structure(stored, Discovery)
    # The search had the size of a theory as a further task.
    header = attrs.evolve(store.header, tasks=(found.task,))
    return attrs.evolve(found, terms=read_terms(header), snapshot=Snapshot.of(header))
