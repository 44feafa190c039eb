"""The 5-4 category structure (Medin & Schaffer, 1978), with Lane & Gobet's (2005) Table 1."""

from chrest_sim.core.experiment import Condition, Experiment, Item, Phase
from chrest_sim.core.references import (
    GOBET_1997,
    LANE_GOBET_2005,
    MEDIN_SCHAFFER_1978,
    SMITH_MINDA_2000,
)
from chrest_sim.core.stimuli import Attribute, Design, Stimulus
from chrest_sim.tasks.fitness import AAD, SSE
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.measures.choice_proportion import ChoiceProportion
from chrest_sim.tasks.measures.response_time import ResponseTime
from chrest_sim.tasks.task import Cell, Task

# Item, features, category; P(A) in 1ST, 2ND and AVG; response time in ms.
_TABLE = (
    ("E1", "1110", "A", 0.78, 0.97, 0.83, 1110),
    ("E2", "1010", "A", 0.88, 0.97, 0.82, 1340),
    ("E3", "1011", "A", 0.81, 0.92, 0.89, 1080),
    ("E4", "1101", "A", 0.88, 0.81, 0.89, 1270),
    ("E5", "0111", "A", 0.81, 0.72, 0.74, 1070),
    ("E6", "1100", "B", 0.16, 0.33, 0.30, 1300),
    ("E7", "0110", "B", 0.16, 0.28, 0.28, 1080),
    ("E8", "0001", "B", 0.12, 0.03, 0.15, 1130),
    ("E9", "0000", "B", 0.03, 0.05, 0.11, 1190),
    ("E10", "1001", None, 0.59, 0.72, 0.62, None),
    ("E11", "1000", None, 0.31, 0.56, 0.40, None),
    ("E12", "1111", None, 0.94, 0.98, 0.88, None),
    ("E13", "0010", None, 0.34, 0.23, 0.34, None),
    ("E14", "0101", None, 0.50, 0.27, 0.40, None),
    ("E15", "0011", None, 0.62, 0.39, 0.55, None),
    ("E16", "0100", None, 0.16, 0.09, 0.17, None),
)
_CHOICES = "Smith & Minda (2000), as given in Lane & Gobet (2005), Table 1"
_TIMES = "Gobet, Richman, Staszewski & Simon (1997), as given in Lane & Gobet (2005), Table 1"
_CITED = (MEDIN_SCHAFFER_1978, SMITH_MINDA_2000, GOBET_1997, LANE_GOBET_2005)


def five_four(
    *, blocks: int = 16, interval_ms: float = 10_000, deadline_ms: float | None = None
) -> Experiment:
    """Return the experiment. The paper gives no schedule, so the defaults are this project's."""
    design = Design(
        attributes=[Attribute(f"d{number}", values=(0, 1)) for number in range(1, 5)],
        stimuli=[Stimulus(row[0], map(int, row[1])) for row in _TABLE],
        categories=("A", "B"),
    )
    items = [Item(row[0], row[2]) for row in _TABLE]
    trained = [item for item in items if item.answer]
    training = Phase(
        "training", trained, blocks=blocks, interval_ms=interval_ms, deadline_ms=deadline_ms
    )
    test = Phase(
        "test", items, kind="test", shuffled=False, interval_ms=interval_ms, deadline_ms=deadline_ms
    )
    return Experiment(
        "five-four",
        [Condition("all", design, [training, test])],
        summary="Medin & Schaffer's 5-4 structure: nine items are learnt, and all 16 tested.",
    )


FIVE_FOUR = five_four()


def five_four_tasks(experiment: Experiment = FIVE_FOUR) -> tuple[Task, ...]:
    """Return the eight tasks: SSE and AAD on each column of human data."""
    choices = ChoiceProportion("test", "A")
    columns: list[tuple[str, Measure, dict[Cell, float], str]] = [
        ("1st", choices, {row[0]: row[3] for row in _TABLE}, _CHOICES),
        ("2nd", choices, {row[0]: row[4] for row in _TABLE}, _CHOICES),
        ("avg", choices, {row[0]: row[5] for row in _TABLE}, _CHOICES),
        ("time", ResponseTime("test"), {row[0]: row[6] for row in _TABLE if row[6]}, _TIMES),
    ]
    return tuple(
        Task(f"{fitness.name}-{name}", experiment, measure, human, fitness, source, _CITED)
        for name, measure, human, source in columns
        for fitness in (SSE(), AAD())
    )
