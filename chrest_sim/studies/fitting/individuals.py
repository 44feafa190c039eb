"""Fits each participant of a study file by themselves."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.output import Output, output_folder
from chrest_sim.data.study_file.load import open_study_file, with_classes_apart
from chrest_sim.definition.study import Theories
from chrest_sim.studies.fitting.optimisation import Observer, Order
from chrest_sim.studies.results.individual_fits import (
    FITS,
    TABLE,
    IndividualFits,
    archives_of,
)
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.studies.scoring.workers import Scheduler

FEWEST_FOR_PROCESSES, PEOPLE_PER_WORKER = 10, 10


def optimise_each(
    source: str | Path,
    folder: str | Path | None = None,
    *,
    tables: Mapping[str, pd.DataFrame] | None = None,
    theories: Theories = (),
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: Scheduler = None,
    observer: Observer | None = None,
    force: bool = False,
    tell: Callable[[str], None] = lambda news: None,
    **options: Any,
) -> IndividualFits:
    """Fit each participant of a study file separately, passing the ``options`` to :func:`optimise`.

    The ``folder``, by default the study's name with ``-participants``, gets an archive for each and
    the table of all their fits, ``fits.csv``. The same call again carries on. ``tables`` are
    DataFrames that stand in for the file's tables, by name. ``force`` replaces a table of fits that
    has been edited, and ``tell`` is called with each line of news.
    """
    classes, options["theories"] = with_classes_apart(theories)
    file = open_study_file(source, tables, classes)
    folder = Path(f"{file.name}-participants" if folder is None else folder).expanduser()
    archives = archives_of(folder, file.participants())
    orders = {
        name: Order.of(file.study(name), archive, seed, hurries=True, **options)
        for name, archive in archives.items()
    }
    table = Output(output_folder(folder) / TABLE, FITS, force)
    results: dict[str, Results] = {}
    with Executor(seed, workers) as executor:
        # A cluster's workers may not see the folder, so there they only simulate.
        alone = len(orders) < FEWEST_FOR_PROCESSES or scheduler or observer
        step = 1 if alone else PEOPLE_PER_WORKER * executor.workers
        while names := list(orders)[len(results) : len(results) + step]:
            others = f" and the next {len(names) - 1}" if len(names) > 1 else ""
            tell(f"Participant {names[0]}{others} ({len(results) + 1} of {len(orders)})")
            if alone:
                results[names[0]] = orders[names[0]].carry_out(workers, scheduler, observer)
                continue
            errands = [
                Errand(partial(orders[n].carry_out, 1), orders[n].study.parts) for n in names
            ]
            results.update(zip(names, executor.run(errands), strict=True))
    found = IndividualFits(file.name, results, tuple(file.left_out(orders)), folder)
    table.write_table(found.comparison())
    tell(f"Wrote {table.path}.")
    return found
