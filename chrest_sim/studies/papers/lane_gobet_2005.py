"""Lane & Gobet (2005): Tables 2 and 3, Figs. 1, 3 and 4, and what they conclude from them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats
from chrest_sim.data.study_file.load import find_study
from chrest_sim.definition.rival import Rival
from chrest_sim.optimiser.analysis.predictive import THRESHOLD
from chrest_sim.optimiser.evolution.driver import unarchived
from chrest_sim.optimiser.evolution.ndsga_2005 import Ndsga2005
from chrest_sim.optimiser.search import Standing
from chrest_sim.studies.fitting.optimisation import Observer, optimise
from chrest_sim.studies.fitting.record import Record, read_record
from chrest_sim.studies.papers import Claim, Curves, Paper, Reproduction, Rerun, Row, Scatters
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.validation.comparison import bootstrapped_mean

SEARCHES = 5
SEEDS = 20
EARLY_GENERATIONS = 30
TIMED = "aad-time"
# The fit of Gobet et al. (1997), as the paper quotes it.
EARLIER_AAD_MS = 300
# Each task's best fit and its theory. The paper gives AAD time in seconds.
TABLE_2 = {
    "sse-avg": (0.082, "perceptron"),
    "aad-avg": (0.057, "perceptron"),
    "sse-time": (63_814, "chrest"),
    TIMED: (69, "chrest"),
}
# Each parameter's best value for AAD time, and its correlation.
TABLE_3 = {
    ("prototype", "response_ms"): (1129.73, 0.99),
    ("perceptron", "response_ms"): (1130.62, 0.98),
    ("chrest", "reaction_ms"): (242.52, 0.82),
    ("chrest", "sorting_ms"): (512.60, 0.86),
}
# The table has this row too, but our copy of it has lost the numbers.
TIMING = [("context", "response_ms"), *TABLE_3]

_FIVE_FOUR = find_study("five-four")
# Taking the theories as they come leaves CHREST without our order_variability.
_STUDY = attrs.evolve(
    _FIVE_FOUR,
    theories=[Rival(rival.theory).as_declared() for rival in _FIVE_FOUR.theories],
    algorithm=Ndsga2005(),
)


class Stoppable(Observer):
    """Ends a search in another thread, which Ctrl-C does not reach, after its generation."""

    asked = False

    def stop_if_asked(self) -> None:
        if self.asked:
            raise CancelledError

    def advanced(self, standing: Standing) -> None:
        self.stop_if_asked()


def two_at_a_time(searches: Iterable[Callable[[Stoppable], Any]]) -> list[Any]:
    """Return each search's result, in order."""
    observer, pool = Stoppable(), ThreadPoolExecutor(2)
    try:
        return list(pool.map(lambda search: search(observer), searches))
    finally:
        observer.asked = True
        pool.shutdown(cancel_futures=True)


def _fits(searches: Sequence[Results], task: str, theory: str | None = None) -> Floats:
    """Return each search's best fit to a task: by one theory, or by any."""
    models = (each.best(theory, task) if theory else each.winner(task) for each in searches)
    return np.array([model.fits[task].fitness for model in models])


def _variable(records: Sequence[Record], theory: str, parameter: str, task: str) -> Floats:
    """Return a parameter's best values for a task, and its correlations: [2, search]."""
    place = _STUDY.spaces[theory].columns[parameter][0], records[0].task_index(task)
    return np.array([[table[place] for table in each.correlations[theory]] for each in records]).T


def _span(values: Floats, shape: str = ",.5g") -> str:
    return " to ".join(dict.fromkeys(f"{each:{shape}}" for each in (values.min(), values.max())))


def _search(rerun: Rerun, number: int, seed: int, observer: Stoppable) -> Record:
    archive = rerun.folder / f"seed-{rerun.seed}-search-{number}.sqlite"
    optimise(_STUDY, archive=archive, seed=seed, workers=rerun.workers, observer=observer)
    rerun.tell(f"Search {number} is finished.")
    return read_record(archive)


def _early_means(rerun: Rerun, bias: bool, observer: Stoppable) -> Floats:
    """Return the whole population's mean fitness on the timed task: [seed, generation]."""
    study, means = _STUDY.with_search(bias=bias), []
    for seed in rerun.seeds(SEEDS):
        observer.stop_if_asked()
        with Executor(seed, rerun.workers) as executor:
            problem = Scorer(study, executor).problem
            task = problem.tasks.index(TIMED)
            for search in unarchived(study.algorithm, problem, seed, EARLY_GENERATIONS):
                scores = [members.fitness[:, task] for members in search.population.values()]
                means.append(np.concatenate(scores).mean())
    return np.reshape(means, (SEEDS, -1))


def _row(table: str, name: str, published: float, ours: Floats) -> Row:
    return Row(table, name, published, np.median(ours), span=(ours.min(), ours.max()))


def _rows(records: Sequence[Record], searches: Sequence[Results]) -> Iterator[Row]:
    for task, (published, theory) in TABLE_2.items():
        yield _row("Table 2", f"{task}, any theory", published, _fits(searches, task))
        yield _row("Table 2", f"{task}, {theory}", published, _fits(searches, task, theory))
    for (theory, parameter), (value, correlation) in TABLE_3.items():
        values, correlations = _variable(records, theory, parameter, TIMED)
        yield _row("Table 3", f"{theory} {parameter}, value", value, values)
        yield _row("Table 3", f"{theory} {parameter}, r", correlation, correlations)


def _claim(claim: str, held: Sequence[bool] | Bools, evidence: str) -> Claim:
    return Claim(claim, np.sum(held), evidence, searches=len(held))


def _fit_claims(searches: Sequence[Results]) -> Iterator[Claim]:
    # The claims are of what this algorithm finds, so its optimisation gap does not come into them.
    verdicts = [[each.task(task).judged for task in TABLE_2] for each in searches]
    winners = np.array([[" = ".join((v.best.theory, *v.tied)) for v in row] for row in verdicts])
    yield _claim(
        "Different theories do best on different tasks.",
        [len(set(row)) > 1 for row in winners],
        f"The winners are {' and '.join(dict.fromkeys(winners.ravel()))}.",
    )
    for (task, (published, theory)), won in zip(TABLE_2.items(), winners.T, strict=True):
        wins = ", ".join(f"{name} {count}" for name, count in Counter(won).most_common())
        yield _claim(f"The best theory on {task} is {theory}.", won == theory, f"Wins: {wins}.")
        fits, claim = _fits(searches, task), f"A search reaches {published:,} on {task}."
        yield _claim(claim, fits <= published, f"{_span(fits)}.")
    constant = next(task.constant for task in searches[0].tasks if task.name == TIMED)
    yield _claim(
        f"It beats the earlier hand fit of {EARLIER_AAD_MS} ms on {TIMED}.",
        _fits(searches, TIMED) < EARLIER_AAD_MS,
        f"So does one constant time, with {constant:.0f} ms.",
    )


def _variable_claims(records: Sequence[Record], searches: Sequence[Results]) -> Iterator[Claim]:
    for theory, parameter in TIMING:
        values, r = _variable(records, theory, parameter, TIMED)
        yield _claim(
            f"For {theory}, {parameter} is predictive of {TIMED}.",
            r > THRESHOLD,
            f"r is {_span(r, '.2f')}, about {_span(values, ',.0f')} ms.",
        )
    _, r = _variable(records, "perceptron", "response_ms", "sse-1st")
    yield _claim(
        "For perceptron, response_ms is not predictive of sse-1st (Fig. 3).",
        ~(r > THRESHOLD),
        f"r is {_span(r, '.2f')}.",
    )
    others = {(name, g.name) for name, s in _STUDY.spaces.items() for g in s.genes} - set(TIMING)
    predictive = ({(v.theory, v.parameter) for v in each.predictive} for each in searches)
    found = np.array([len(each & others) for each in predictive])
    yield _claim(
        "Most other parameters are predictive of no task.",
        found < len(others) / 2,
        f"{_span(found)} of the {len(others)} are predictive.",
    )


def _bias_claim(biased: Floats, unbiased: Floats, seed: int) -> Claim:
    gain = bootstrapped_mean((unbiased - biased).mean(axis=1), np.random.default_rng(seed))
    return Claim(
        "The bias speeds convergence (Fig. 4).",
        gain.low > 0,
        f"Over {EARLY_GENERATIONS} generations it lowers the population's mean {TIMED} by "
        f"{gain.value:.0f} ms (95% interval of {SEEDS} seeds: {gain.low:.0f} to {gain.high:.0f}).",
    )


def _run(rerun: Rerun) -> Reproduction:
    rerun.tell(f"Running {SEARCHES} whole searches, and the start of {2 * SEEDS} more.")
    seeds = enumerate(rerun.seeds(SEARCHES), start=1)
    searching = [partial(_search, rerun, number, seed) for number, seed in seeds]
    starting = [partial(_early_means, rerun, bias) for bias in (True, False)]
    *records, biased, unbiased = two_at_a_time([*searching, *starting])
    searches = [record.fresh_results() for record in records]
    learner = records[0].participant(searches[0].best("chrest", TIMED))
    assert learner is not None
    return Reproduction(
        paper="Lane & Gobet (2005)",
        seed=rerun.seed,
        methods=(
            f"Ours is the median of {SEARCHES} searches by {_STUDY.algorithm.name}, each of the "
            "paper's size and over its parameters only. Fits are from "
            f"{_STUDY.fresh_participants:,} fresh participants, and times are in ms. A parameter "
            f"is predictive if r > {THRESHOLD}. Figs. 1 and 3 are from the first search.",
        ),
        rows=tuple(_rows(records, searches)),
        claims=(
            *_fit_claims(searches),
            *_variable_claims(records, searches),
            _bias_claim(biased, unbiased, rerun.seed),
        ),
        exhibits={
            "figure-1": learner.advance(),
            "figure-3": Scatters(records[0], "perceptron", "response_ms", ("sse-1st", TIMED)),
            "figure-4": Curves(
                f"population's mean {TIMED} (ms)", {"bias on": biased, "bias off": unbiased}
            ),
        },
    )


LANE_GOBET_2005 = Paper(
    "lane-gobet-2005",
    "Tables 2 and 3, and Figs. 1, 3 and 4.",
    ("figure-1", "figure-3", "figure-4"),
    _run,
)
