"""Sets of input and target patterns, trained to a criterion as in Ritter (1991)."""

from collections.abc import Iterable, Sequence

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition, Experiment, Item, Phase
from chrest_sim.core.experiment.stimuli import Attribute, Design, Stimulus
from chrest_sim.core.references import RITTER_1991
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.learning import BlocksToCriterion, Failures
from chrest_sim.tasks.task import Task


def pattern_set(
    name: str,
    inputs: Iterable[Sequence[float]],
    targets: Iterable[Sequence[float]],
    *,
    epochs: int = 400,
    tolerance: float = 0.1,
) -> Experiment:
    """Return an experiment in which a model learns to map rows of numbers to others, as in XOR.

    Each row of ``inputs`` is a stimulus, and the row of ``targets`` in the same place is its
    category. An epoch shows every pair once, in an order that is left to the model. Training ends
    when an epoch's summed squared error is below ``tolerance``, or after so many ``epochs``.
    """
    given, wanted = _rows(inputs, "inputs"), _rows(targets, "targets")
    if len(given) != len(wanted):
        raise InputError(f"{name} has {len(given)} inputs but {len(wanted)} targets. Pair them.")
    design = Design(
        attributes=[
            Attribute(f"in{number}", (0, 1) if set(values) <= {0, 1} else ())
            for number, values in enumerate(zip(*given, strict=True), start=1)
        ],
        stimuli=[Stimulus(spelt(row), row) for row in dict.fromkeys(given)],
        categories=[spelt(row) for row in sorted(set(wanted))],
        targets={spelt(row): row for row in wanted},
    )
    items = map(Item, map(spelt, given), map(spelt, wanted))
    phase = Phase("training", items, blocks=epochs, shuffled=None, criterion=1, tolerance=tolerance)
    return Experiment(name, [Condition("all", design, [phase])])


def _rows(rows: Iterable[Sequence[float]], what: str) -> list[tuple[float, ...]]:
    try:
        numbers = [tuple(int(n) if n in (0, 1) else float(n) for n in row) for row in rows]
    except (TypeError, ValueError):
        numbers = []
    if len(set(map(len, numbers))) != 1:
        raise InputError(f"Give the {what} as rows of equally many numbers, like [[0, 1], [1, 1]].")
    return numbers


def spelt(row: Sequence[float]) -> str:
    return " ".join(str(number).removesuffix(".0") for number in row)


def learning_tasks(experiment: Experiment) -> tuple[Task, Task]:
    """Return two tasks that measure how fast and how reliably a :func:`pattern_set` is learnt.

    ``epochs`` is the number of epochs to the criterion, and ``failures`` is the share of
    participants who never reach it. Neither has human data, so a search minimises them.
    """
    cited = (RITTER_1991,)
    return (
        Task("epochs", experiment, BlocksToCriterion("training"), None, Mean(), references=cited),
        Task("failures", experiment, Failures("training"), None, Mean(), references=cited),
    )
