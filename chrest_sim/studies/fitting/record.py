"""All that a report shows of a search, finished or not, read from its archive alone."""

from functools import cached_property
from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.space import Space
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.analysis.predictive import correlations
from chrest_sim.optimiser.archive.archive import Archive, Header
from chrest_sim.optimiser.search import History, Scored, Standing
from chrest_sim.studies.fitting.finalists import Selector
from chrest_sim.studies.fitting.reporting import Tell, ranking
from chrest_sim.studies.fitting.selection import review
from chrest_sim.studies.results.data_files import changes_since, open_archive
from chrest_sim.studies.results.read_archive import latest_results, with_analyses
from chrest_sim.studies.results.results import FittedModel, Results
from chrest_sim.studies.results.snapshot import Snapshot
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer


@attrs.frozen(eq=False, repr=False)
class Procedure:
    """What one search was given and what it did, which is what its methods are written from.

    ``spaces`` holds the first ranges, and ``last`` any that were widened. ``origins`` names the
    theories that had models of each origin, such as "random" or "bred".
    """

    snapshot: Snapshot
    spaces: dict[str, Space]
    last: Standing
    origins: dict[str, set[str]]
    versions: dict[str, str]


@attrs.frozen(eq=False, repr=False, slots=False)
class Record:
    """A search as its archive holds it.

    ``results`` may be of an earlier generation, or None, only while a study with code of the
    user's own is unfinished: that code would be needed to score fresh participants.
    """

    header: Header
    history: History
    standings: list[Standing]
    planned_generations: int
    versions: dict[str, str]
    results: Results | None
    changed_data: str
    origins: dict[str, set[str]]

    @property
    def generations(self) -> int:
        return len(self.standings)

    @property
    def spaces(self) -> dict[str, Space]:
        """What was searched, in the ranges that it has come to."""
        return self.standings[-1].spaces(self.header.spaces)

    @property
    def theories(self) -> list[str]:
        return list(self.header.spaces)

    def theory_name(self, name: str) -> str:
        return as_spelt(name, self.theories, "theory")

    def task_index(self, name: str) -> int:
        return look_up(name, {each: index for index, each in enumerate(self.header.tasks)}, "task")

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot.of(self.header)

    @property
    def procedure(self) -> Procedure:
        last = self.standings[-1]
        return Procedure(self.snapshot, self.header.spaces, last, self.origins, self.versions)

    def fresh_results(self) -> Results:
        if self.results is None:
            raise InputError(
                "The archive has no results yet. Its study uses code of your own, which reading an "
                "archive never runs. Repeat its optimise command to finish the search or, with "
                f"--generations {self.generations}, to rank the fits so far."
            )
        return self.results

    def scored_on(self, theory: str, task: int) -> Scored:
        models = self.history.of(theory)
        return models[np.isfinite(models.fitness[:, task])]

    @cached_property
    def correlations(self) -> dict[str, tuple[Floats, Floats]]:
        """For each theory, the best values and the correlations, as [gene, task]."""
        spaces = self.header.spaces
        return {name: correlations(space, self.history.of(name)) for name, space in spaces.items()}

    def fair_scores(self, theory: str) -> Floats:
        """Return [model, task] for models whose scores owe nothing to the search's luck.

        They are the best, with all else of a deterministic theory or a stochastic one's finalists.
        One that failed, or was not scored on a task, has no finite score there.
        """
        results = self.fresh_results()
        best = [
            [model.shared_fit(t).fitness if t in model.fits else None for t in self.header.tasks]
            for model in results.models
            if model.theory == theory
        ]
        if results.best(theory).exact:
            return np.vstack([np.array(best, float), self.history.of(theory).fitness])
        finalists = [f.fitness for f in results.finalists if f.theory == theory and f.fitness]
        return np.array([*best, *finalists], float)

    def participant(self, fitted: FittedModel) -> Run | None:
        """Return a new participant of a fitted model, unless its theory is the user's own."""
        model = self.snapshot.model(fitted)
        if model is None:
            return None
        experiment = self.snapshot.experiment_of(fitted)
        return Run(
            model, experiment, condition=experiment.conditions[0].name, seed=self.header.seed
        )


def read_record(archive: str | Path, *, tell: Tell = lambda news: None) -> Record:
    """Read a whole search: its results, every model that it evaluated, and each generation.

    The plotting functions take this in place of a path, to read it only once. If the search is
    unfinished, its best models so far are ranked, and the archive is not changed.
    """
    with open_archive(archive) as store:
        # A search in progress may get further meanwhile, so all else is read up to these.
        results = latest_results(store)
        standings = store.standings()
        if not standings:
            raise InputError(f"{archive} has no finished generation yet. Try again shortly.")
        history, planned = store.history(standings[-1].evaluations), len(standings)
        if results is None or results.generations < len(standings):
            results = _ranking_so_far(store, history, standings[-1], tell) or results
            planned = store.planned_generations
        changed, versions = changes_since(store), store.versions()
        return Record(
            store.header, history, standings, planned, versions, results, changed, store.origins()
        )


def read_procedure(archive: Path) -> Procedure:
    """Read it without the models, as a group may have hundreds of archives."""
    with Archive(archive) as store:
        header, last = store.header, store.standing(store.generations)
        return Procedure(
            Snapshot.of(header), header.spaces, last, store.origins(), store.versions()
        )


def _ranking_so_far(
    store: Archive, history: History, standing: Standing, tell: Tell
) -> Results | None:
    study = Snapshot.of(store.header).study(standing.spaces(store.header.spaces))
    if study is None:
        return None
    with Executor(store.header.seed) as executor:
        selector = Selector(Scorer(study, executor), store, history)
        results = ranking(selector, review(selector, standing, tell), standing.generation, tell)
    return with_analyses(results, store)
