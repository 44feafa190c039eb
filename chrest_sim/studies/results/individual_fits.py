"""What fits to each participant say of the group, and the folder that holds them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote
from zlib import crc32

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.errors import InputError
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.results.estimates import estimate_columns
from chrest_sim.studies.results.groups import GroupShare, Selection, select, shares_of
from chrest_sim.studies.results.read_archive import COMPARISON, required_results
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.terms import Terms
from chrest_sim.studies.results.verdicts import TheoryFit, compare_by

TABLE = "fits.csv"
FITS = attrs.evolve(
    COMPARISON,
    name="table of fits",
    first=("participant", *COMPARISON.first),
    # A folder that 0.2.0 wrote may have hierarchical columns, and its table is still replaced.
    others=rf"{COMPARISON.others}|evidence|(hierarchical_)?(estimate|low|high)\(.+\)",
)


@attrs.frozen
class HeadCount:
    """How many people each theory wins outright, and the people whom none does.

    ``unfinished`` gives the leader for each of those who is undecided only because a rival's
    search may have missed a better fit. The others are ``tied``.
    """

    won: dict[str, int]
    undecided: tuple[str, ...]
    unfinished: dict[str, str]

    @property
    def tied(self) -> int:
        return len(self.undecided) - len(self.unfinished)

    @property
    def ahead_so_far(self) -> dict[str, int]:
        return {theory: list(self.unfinished.values()).count(theory) for theory in self.won}

    @property
    def led(self) -> dict[str, int]:
        """How many people each theory leads for, outright or so far."""
        return {theory: self.won[theory] + more for theory, more in self.ahead_so_far.items()}


@attrs.frozen(slots=False)
class IndividualFits(Displayable):
    """Each participant's results, by their name. Those ``left_out`` have no data to fit."""

    study: str
    results: dict[str, Results] = attrs.field(repr=False)
    left_out: tuple[str, ...]
    folder: Path

    @property
    def first(self) -> Results:
        return next(iter(self.results.values()))

    @cached_property
    def terms(self) -> Terms:
        return self.first.terms.shared_with([each.terms for each in self.results.values()])

    def head_count(self, task: str, *, by_bic: bool = False) -> HeadCount:
        """Count the people whom each theory fits best or, by the same rule, has the lowest BIC."""
        won, undecided, unfinished = dict.fromkeys(self.first.task(task).free, 0), [], {}
        criterion = "bic" if by_bic else "fitness"
        for name, results in self.results.items():
            own = results.task(task)
            verdict = compare_by(criterion, own.theory_fits, own.allowance)
            if verdict.best.verdict == "wins":
                won[verdict.best.theory] += 1
                continue
            undecided.append(name)
            if not verdict.tied:
                unfinished[name] = verdict.best.theory
        return HeadCount(won, tuple(undecided), unfinished)

    def ranking(self, task: str) -> list[str]:
        """Name the theories, with the commonest among these people first."""
        theories, selection = list(self.first.task(task).free), self.selections.get(task)
        support = selection.frequency if selection else list(self.head_count(task).led.values())
        return [theories[n] for n in np.argsort(np.negative(support), stable=True)]

    def totals(self, task: str) -> list[TheoryFit]:
        """Return each theory's fits summed over the people, best first by BIC or else fitness."""
        totals = []
        for theory in self.first.task(task).free:
            fits = [results.explanation(theory, task) for results in self.results.values()]
            is_likelihood = fits[0].bic is not None
            summed = TheoryFit(
                task,
                theory,
                fitness=sum(fit.fitness for fit in fits),
                # All participants' fits come from the same draws, so their errors may add up.
                se=sum(fit.se for fit in fits),
                free_parameters=sum(fit.free_parameters for fit in fits),
                aic=sum(fit.aic or 0 for fit in fits) if is_likelihood else None,
                bic=sum(fit.bic or 0 for fit in fits) if is_likelihood else None,
            )
            totals.append(summed)
        return sorted(totals, key=lambda fit: fit.fitness if fit.bic is None else fit.bic)

    def difference(self, task: str, theory: str, other: str) -> tuple[float, float]:
        """Return a theory's fitness plus penalty less another's, summed over two or more people.

        Its standard error is paired over the people, and includes the simulation's.
        """
        own, others = (
            [results.explanation(name, task) for results in self.results.values()]
            for name in (theory, other)
        )
        differences = [a.penalised - b.penalised for a, b in zip(own, others, strict=True)]
        sampling_se = math.sqrt(len(differences)) * np.std(differences, ddof=1)
        simulation_ses = (sum(fit.se for fit in fits) for fits in (own, others))
        return sum(differences), math.hypot(sampling_se, *simulation_ses)

    def clear_wins(self, task: str) -> dict[str, int]:
        """Count the people for whom each theory's lead is more than their responses' chance."""
        leaders = [each.task(task).leaders for each in self.results.values()]
        return {theory: leaders.count((theory,)) for theory in self.first.task(task).free}

    def evidence(self, task: str) -> pd.DataFrame:
        """Return each person's log evidence for each theory, which is −BIC/2."""
        if not self.first.task(task).responses:
            raise InputError(f"{task} is no likelihood, so it gives no evidence. Fit one.")
        rows = {
            name: {fit.theory: -(fit.bic or 0) / 2 for fit in each.task(task).theory_fits}
            for name, each in self.results.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    def estimates(self, theory: str, task: str) -> pd.DataFrame:
        """Return a row for each person."""
        rows = {name: each.best(theory, task).estimates for name, each in self.results.items()}
        return pd.DataFrame.from_dict(rows, orient="index")

    def quartiles(self, theory: str, task: str) -> dict[str, list[float]]:
        """Return each numeric estimate's median over the people, and its two quartiles."""
        numbers = self.estimates(theory, task).select_dtypes("number")
        return {
            gene: numbers[gene].quantile([0.5, 0.25, 0.75]).round(6).tolist()
            for gene in numbers.columns
        }

    @cached_property
    def selections(self) -> dict[str, Selection]:
        """For each likelihood, if there are theories to choose among."""
        tasks = (t.name for t in self.first.tasks if t.responses and len(t.free) > 1)
        return {name: select(self.evidence(name).to_numpy()) for name in tasks}

    @property
    def group(self) -> list[GroupShare]:
        return shares_of(self.selections, {task.name: task.free for task in self.first.tasks})

    def comparison(self) -> pd.DataFrame:
        """Return every participant's comparison table, stacked, with estimates and intervals."""
        tables = {name: each.comparison() for name, each in self.results.items()}
        table = pd.concat(tables, names=["participant"]).reset_index(0).reset_index(drop=True)
        more = []
        for name, task, theory, bic in table[["participant", "task", "theory", "bic"]].to_numpy():
            model = self.results[name].best(theory, task)
            row = {"evidence": None if pd.isna(bic) else -bic / 2}
            more.append(row | estimate_columns(model.estimates, model.intervals))
        return table.join(pd.DataFrame(more))


def archives_of(folder: Path, people: Iterable[str]) -> dict[str, Path]:
    """Windows and macOS take aB3x and Ab3X for one file, so such twins get a number."""
    names = list(people)
    spellings = Counter(map(str.casefold, names))
    paths = {}
    for name in names:
        number = f"+{crc32(name.encode()):08x}" if spellings[name.casefold()] > 1 else ""
        paths[name] = folder / f"participant-{quote(name, safe='')}{number}.sqlite"
    return paths


def archives_in(folder: Path) -> dict[str, Path]:
    """Return the archives that a folder holds, by participant."""
    return {
        unquote(re.sub(r"^participant-|\+\w{8}$", "", each.stem)): each
        for each in folder.glob("participant-*.sqlite")
    }


def read_individuals(folder: str | Path) -> IndividualFits:
    """Return what :func:`optimise_each` returned, from the folder that it filled."""
    path = Path(folder).expanduser()
    if not (path / TABLE).is_file():
        raise InputError(f"{path} has no {TABLE}. Name a folder in which --each has finished.")
    files = archives_in(path)
    if not FITS.recognises(path / TABLE):
        raise InputError(f"{path / TABLE} has been changed. Repeat --each, with --force.")
    # The table says who is in the group, as the folder may hold archives of others.
    listed = pd.read_csv(path / TABLE, dtype=str, keep_default_na=False)["participant"].unique()
    results = {}
    for name in (each if each in files else each.removeprefix("'") for each in listed):
        with Archive(files.get(name) or archives_of(path, [name])[name]) as archive:
            results[name] = required_results(archive)
        if not results[name].complete:
            raise InputError(f"The fits of {name} are unfinished. Repeat --each to finish them.")
    study = next(iter(results.values())).study
    return IndividualFits(study, results, (), path)
