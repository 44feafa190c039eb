"""Reads and exports an archive: its results, and every model in it."""

import warnings
from pathlib import Path
from typing import get_args

import attrs
import pandas as pd

from chrest_sim.core.errors import DataWarning, InputError
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.model_set import AnyModel, model_of
from chrest_sim.core.model.theory import Model
from chrest_sim.core.output import Columns, Output
from chrest_sim.optimiser.archive.archive import LABELS, Archive
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.results.analyses import CrossValidation, HeldOut, Recovery, Shuffles
from chrest_sim.studies.results.data_files import DISCOVERY, open_archive
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.snapshot import Snapshot
from chrest_sim.studies.results.terms import read_terms


def latest_results(archive: Archive) -> Results | None:
    stored = archive.results()
    if stored is None:
        return None
    return with_analyses(converter.structure(stored, Results), archive)


def with_analyses(results: Results, archive: Archive) -> Results:
    held_out = [stored for over in get_args(HeldOut) if (stored := archive.analysis(over))]
    refits = archive.analysis("shuffles").get("refits", [])
    return attrs.evolve(
        results,
        recovery=converter.structure(archive.analysis("recovery") or None, Recovery | None),  # type: ignore[arg-type]
        cross_validations=converter.structure(held_out, tuple[CrossValidation, ...]),
        ceilings=archive.analysis("ceilings"),
        shuffles=converter.structure(refits, tuple[Shuffles, ...]),
        terms=read_terms(archive.header),
    )


def required_results(archive: Archive) -> Results:
    results = latest_results(archive)
    if results is None:
        raise InputError(
            f"{archive.path} has no results yet. Repeat its optimise command to finish it, or see "
            "the fits so far with 'chrest-sim results'."
        )
    return results


def read_results(archive: str | Path) -> Results:
    """Return what :func:`optimise` returned, from the archive that it wrote."""
    with open_archive(archive) as store:
        return required_results(store)


def has_current_results(archive: str | Path) -> bool:
    with Archive(archive) as store:
        return store.has_current_results


def _results_to_use(store: Archive) -> Results:
    """Return the stored results, with a warning if an unfinished run has left them behind."""
    results = required_results(store)
    if results.generations < store.generations:
        news = (
            f"These results are from generation {results.generations:,}, though {store.path} has "
            f"gone on to {store.generations:,}. Let optimise finish for newer ones."
        )
        warnings.warn(news, DataWarning, stacklevel=3)
    elif not results.complete:
        news = "These results are provisional, and have no intervals. Let optimise finish."
        warnings.warn(news, DataWarning, stacklevel=3)
    return results


def fitted_setup(
    archive: str | Path, theory: str | type[Model], task: str
) -> tuple[AnyModel, Experiment]:
    """Return :func:`fitted_model`, and the experiment in which it was fitted."""
    with open_archive(archive) as store:
        results, snapshot = _results_to_use(store), Snapshot.of(store.header)
    if isinstance(theory, str):
        best = results.best(theory, task)
        model = snapshot.model(best)
    else:
        names = [name for name, each in snapshot.rivals.items() if each == theory.name]
        if len(names) != 1:
            raise InputError(
                f"{archive} has {len(names)} variants of {theory.name}. In Python, call the class "
                "with read_results(archive).best(name, task).parameters."
            )
        best = results.best(names[0], task)
        model = model_of(theory, best.parameters)
    if model is None:
        raise InputError(
            f"{best.theory} in {archive} is not built in. Give its .py file or its class."
        )
    return model, snapshot.experiment_of(best)


def fitted_model(
    archive: str | Path, theory: str | type[Model], task: str = COMPROMISE
) -> AnyModel:
    """Return a theory's best model in an archive: for a task, or its best compromise.

    Name a built-in theory, but give the class of your own.
    """
    return fitted_setup(archive, theory, task)[0]


def read_evaluations(archive: str | Path) -> pd.DataFrame:
    """Return a row for every evaluation in an archive.

    Each searched parameter has a column ``theory.parameter``. Each task has a column
    ``search_fitness.task``, which holds the search's own score and is no result.
    """
    with open_archive(archive, also=DISCOVERY) as store:
        header = store.header
        scores = [f"search_fitness.{task}" for task in header.tasks]
        columns = pd.Index([*LABELS, *range(header.width), *scores])
        numeric = dict.fromkeys(columns[len(LABELS) :], float)
        parts = [
            pd.DataFrame(rows, columns=columns).astype(numeric) for rows in store.evaluations()
        ]
    stored = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)
    parameters = {}
    for theory, space in header.spaces.items():
        for index, gene in enumerate(space.genes):
            values = stored[index].where(stored["theory"] == theory)
            if gene.kind == "choice":
                values = values.map(dict(enumerate(gene.options)))
            parameters[f"{theory}.{gene.name}"] = (
                values.astype("Int64") if gene.kind == "integer" else values
            )
    return pd.concat([stored[list(LABELS)], pd.DataFrame(parameters), stored[scores]], axis=1)


EVALUATIONS = Columns("table of evaluations", (".csv",), LABELS, r".+\..+", "search_fitness.")
RESULTS = Columns(
    "table of results",
    (".csv",),
    ("theory", "best_for", "task", "fitness", "se", "participants", "generations"),
    "parameters",
)
COMPARISON = Columns(
    "comparison table",
    (".csv",),
    ("task", "theory", "fitness", "se", "free_parameters", "aic", "bic", "at_bounds", "search"),
    "lack|verdict|cost|penalised|difference(_se)?|parameters|held_out_(se_)?(items|participants)",
)
PEOPLE = Columns(
    "table of people",
    (".csv",),
    ("participant", "task", "theory", "evidence"),
    r"(estimate|low|high)\(.+\)",
)


def export(
    archive: str | Path,
    output: str | Path,
    *,
    results: bool = False,
    comparison: bool = False,
    people: bool = False,
    force: bool = False,
) -> int:
    """Write a table from an archive to a CSV file, and return the number of rows.

    By default it has every model that was evaluated. Ask instead for the ``results`` (each best
    model's fit to each task), the ``comparison`` (the theories' ranking on each task) or the
    ``people`` (each person's estimates under each population).
    Without ``force``, only an export of the same kind is replaced.
    """
    kinds = (
        (results, RESULTS, Results.table),
        (comparison, COMPARISON, Results.comparison),
        (people, PEOPLE, Results.people),
    )
    wanted = [(columns, table_of) for is_wanted, columns, table_of in kinds if is_wanted]
    if len(wanted) > 1:
        raise InputError("Those are two tables or more. Ask for one at a time.")
    if wanted:
        ((columns, table_of),) = wanted
        target = Output(output, columns, force)
        with open_archive(archive) as store:
            table = table_of(_results_to_use(store))
    else:
        target, table = Output(output, EVALUATIONS, force), read_evaluations(archive)
    target.write_table(table)
    return len(table)
