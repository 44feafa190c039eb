"""Could a theory have fitted anything? Refits it to the human values shuffled among the items."""

from collections.abc import Iterator, Sequence
from zlib import crc32

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_DATA_SETS, InputError
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.problem import tolerance_of
from chrest_sim.studies.inference.refitting import DATA_SETS_AT_ONCE, Refitter
from chrest_sim.studies.inference.simulated_data import with_every_category
from chrest_sim.studies.results.analyses import Shuffles
from chrest_sim.studies.results.results import Results
from chrest_sim.tasks.sampling import positions
from chrest_sim.tasks.task import Task

FEWEST_ITEMS = 3
RESTARTS, REAL_REFITS = (3, 6, 12, 24), 5
SHORTFALL = 0.1
"""A refit may miss this share of what the search gained over a constant."""


def _exchangeable(task: Task) -> list[list[list[int]]]:
    """Return sets of items, each item as its cells. They keep to their condition if they can."""
    layout = task.layout
    pools = np.split(layout.members // layout.variants, layout.starts[1:])
    items = positions([each.tobytes() for each in pools])
    items = [cells for cells in items if layout.reference not in cells]
    for within_conditions in (True, False):
        kinds = [(len(c), task.labels[c[0]][0] if within_conditions else "") for c in items]
        if max(map(len, found := positions(kinds)), default=0) >= FEWEST_ITEMS:
            return [[items[each] for each in kind] for kind in found]
    return []


def shuffled_tasks(study: Study) -> list[Task]:
    """Return the tasks that can be shuffled, or refuse if none can."""
    measured = [t for t in study.tasks if t.has_measurements and not t.measure.is_density]
    if any(study.learns_from_people(task.experiment) for task in measured):
        raise InputError("Theories here learn from people's responses, so none can be shuffled.")
    if tasks := [task for task in map(with_every_category, measured) if _exchangeable(task)]:
        return tasks
    raise InputError(f"No task has measured values for {FEWEST_ITEMS} or more items to shuffle.")


def shuffled(task: Task, number: int, seed: int) -> Task:
    """Tasks with the same items get the same shuffles."""
    values: Floats = np.array(list(task.human.values()))
    rng = np.random.default_rng([number, crc32(repr(task.labels).encode()), seed])
    for items in map(np.array, _exchangeable(task)):
        values[items] = values[rng.permutation(items)]
    return attrs.evolve(task, human=dict(zip(task.human, values.tolist(), strict=True)))


def further_shuffles(
    refitter: Refitter, tasks: Sequence[Task], count: int, results: Results
) -> Iterator[list[Shuffles]]:
    """Yield all that is known after each batch of refits, until each theory has had so many."""
    found = {
        (each.task, each.theory): each
        for each in results.shuffles
        if each.generations >= refitter.generations
    }
    for task, rival in ((t, rival) for t in tasks for rival in refitter.study.rivals_on(t)):
        key, label = (task.name, rival.name), f"Shuffles of {task.name}, {rival.name}"
        if (own := found.get(key)) is None:
            refitter.tell(f"{label}: refitting the real values")
            best = results.best(rival.name, task.name).shared_fit(task.name).fitness
            own = _of_real_values(refitter, rival, task, best)
        keen = attrs.evolve(refitter, restarts=own.attempts)
        while (done := len(own.shuffled)) < count:
            refitter.tell(f"{label}: {done} of {count} refitted")
            numbers = range(done + 1, min(done + DATA_SETS_AT_ONCE, count) + 1)
            data = [shuffled(task, number, refitter.executor.seed) for number in numbers]
            fits = _fits(keen, rival, data, numbers[0])
            own = found[key] = attrs.evolve(own, shuffled=(*own.shuffled, *fits))
            yield list(found.values())


def _of_real_values(refitter: Refitter, rival: Rival, task: Task, best: float) -> Shuffles:
    """Find how many restarts a refit needs to come near the search's ``best``, as a rule.

    The real fit is the median of such refits, so neither luck nor a longer search flatters it.
    """
    tolerance = tolerance_of(best, task.scale(), is_likelihood=task.fitness.is_likelihood)
    near = best + tolerance + SHORTFALL * max(task.scale() - best, 0)
    for restarts in RESTARTS:
        keen = attrs.evolve(refitter, restarts=restarts)
        real = float(np.median(_fits(keen, rival, [task] * REAL_REFITS, MAX_DATA_SETS + 1)))
        if real <= near:
            break
    return Shuffles(
        task.name, rival.name, real, (), tolerance, refitter.generations, restarts, real > near
    )


def _fits(refitter: Refitter, rival: Rival, tasks: Sequence[Task], first: int) -> list[float]:
    """Refit each task, and score that model on fresh participants."""
    quiet = attrs.evolve(refitter, tell=lambda news: None)
    refits, fits = quiet.refit(rival, [[task] for task in tasks], first=first), []
    for task, refit in zip(tasks, refits, strict=True):
        fitness = refitter.evaluate(rival.name, refit, task).fitness[0, 0]
        fits.append(float(fitness if np.isfinite(fitness) else refit.value))
    return fits
