"""Fits each participant of a study file by themselves."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zlib import crc32

import attrs
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.model.theory import Model
from chrest_sim.studies.definition.load import open_study_file
from chrest_sim.studies.files.output import Output, output_folder
from chrest_sim.studies.fitting.optimisation import optimise
from chrest_sim.studies.results.exporting import COMPARISON
from chrest_sim.studies.results.results import Results, lowest
from chrest_sim.studies.study_files.people import left_out_of

TABLE = "fits.csv"
FITS = attrs.evolve(COMPARISON, name="table of fits", first=("participant", *COMPARISON.first))


@attrs.frozen
class HeadCount:
    """How many people each theory wins outright, and the people whom none does."""

    won: dict[str, int]
    undecided: tuple[str, ...]


@attrs.frozen
class IndividualFits(Displayable):
    """Each participant's results, by their name. Those ``left_out`` have no data to fit."""

    study: str
    results: dict[str, Results] = attrs.field(repr=False)
    left_out: tuple[str, ...]

    def head_count(self, task: str, *, by_bic: bool = False) -> HeadCount:
        """Count each person's own verdict, or that which their BIC gives by the same rule."""
        best = {
            name: lowest(each.entries(task), "bic") if by_bic else each.task(task).leaders
            for name, each in self.results.items()
        }
        theories = next(iter(self.results.values())).searched
        return HeadCount(
            {theory: list(best.values()).count((theory,)) for theory in theories},
            tuple(name for name, leaders in best.items() if len(leaders) > 1),
        )

    def comparison(self) -> pd.DataFrame:
        """Return every participant's comparison table, stacked."""
        tables = {name: each.comparison() for name, each in self.results.items()}
        return pd.concat(tables, names=["participant"]).reset_index(0).reset_index(drop=True)


def optimise_each(
    source: str | Path,
    folder: str | Path | None = None,
    *,
    tables: Mapping[str, pd.DataFrame] | None = None,
    theories: Iterable[type[Model]] = (),
    force: bool = False,
    tell: Callable[[str], None] = lambda news: None,
    **options: Any,
) -> IndividualFits:
    """Run ``optimise``, with these options, for each participant of a study file.

    The folder, by default the study's name with ``-participants``, gets an archive for each and
    the table of all their fits. The same call again carries on.
    """
    file = open_study_file(source, tables, theories)
    studies = {name: file.study(name) for name in file.participants()}
    path = output_folder(f"{file.name}-participants" if folder is None else folder)
    table, left_out, results = (
        Output(path / TABLE, FITS, force),
        tuple(left_out_of(file.scored())),
        {},
    )
    spellings = Counter(map(str.casefold, studies))
    for number, (name, study) in enumerate(studies.items(), start=1):
        tell(f"Participant {name} ({number} of {len(studies)})")
        # Windows and macOS take aB3x and Ab3X for one file.
        twin = f"+{crc32(name.encode()):08x}" * (spellings[name.casefold()] > 1)
        archive = path / f"participant-{quote(name, safe='')}{twin}.sqlite"
        results[name] = optimise(study, archive=archive, **options)
    found = IndividualFits(file.name, results, left_out)
    table.write_table(found.comparison())
    tell(f"Wrote {path / TABLE}.")
    return found
