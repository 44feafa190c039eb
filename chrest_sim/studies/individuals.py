"""Fits each participant of a study file by themselves."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import attrs
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.model import Model
from chrest_sim.studies.files import output_folder, write_csv
from chrest_sim.studies.finding import open_study_file
from chrest_sim.studies.optimisation import optimise
from chrest_sim.studies.results import Results

TABLE = "fits.csv"


@attrs.frozen
class IndividualFits(Displayable):
    """Each participant's results, by their name."""

    study: str
    results: dict[str, Results] = attrs.field(repr=False)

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
    results = {}
    for number, (name, study) in enumerate(studies.items(), start=1):
        tell(f"Participant {name} ({number} of {len(studies)})")
        archive = path / f"participant-{quote(name, safe='')}.sqlite"
        results[name] = optimise(study, archive=archive, **options)
    found = IndividualFits(file.name, results)
    write_csv(found.comparison(), path / TABLE)
    tell(f"Wrote {path / TABLE}.")
    return found
