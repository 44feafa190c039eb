"""Results of every kind to draw, whose names are as long as a figure must allow."""

from functools import cached_property
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import attrs
import numpy as np
import pandas as pd
from helpers import ranking_of

import chrest_sim
from chrest_sim import read_record
from chrest_sim.studies.results.analyses import (
    ExperimentPlan,
    PowerAt,
    Prospect,
    Recovery,
    SimulatedDataSet,
)
from chrest_sim.studies.results.discoveries import CurvePoint, OnFront
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.results import TimeDensities

FIXTURES = Path(__file__).parents[1] / "fixtures"
TASK = "choices-in-the-second-replication-of-the-experiment-with-older-adults"
EXEMPLARS = "exemplars-with-equal-attention-and-a-fixed-rate-of-guessing"
PROTOTYPES = "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"
GROUPS = "taught the family resemblance structure first", "taught the rule first"
PEOPLE = [f"5f3a9c1e7b2d4a6f8c0e1b{number:02}" for number in range(6)]
START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR"
PATTERNS = ["000", "011", "101", "111"]
THEORIES = f"""
[theories]
{EXEMPLARS} = {{ theory = "context", weights = "equal" }}
{PROTOTYPES} = {{ theory = "prototype", weights = "equal", guessing = 0.02 }}
[search]
person_draws = 240
generations = 2
population = 4
"""
REPLAY = f"""
response_stage = false
[tables.trials]
file = "trials.csv"
participant = "who"
condition = "group"
feature_string = "pattern"
category = "right"
response = "said"
time = "rt"
[experiment]
replay = "trials"
categories = ["A", "B"]
test_trials = {{ phase = "test" }}
[[tasks]]
name = "{TASK}"
measure = "choices"
fitness = "log-likelihood"
{THEORIES}
"""
PLANNED = f"""
response_stage = false
[tables.items]
file = "items.csv"
condition = "group"
feature_string = "pattern"
category = "right"
[tables.blocks]
file = "blocks.csv"
condition = "group"
block = "block"
[tables.groups]
file = "groups.csv"
condition = "group"
[experiment]
stimuli = "items"
categories = ["A", "B"]
phases = [{{ kind = "training", blocks = 3 }}]
[[tasks]]
name = "{TASK}"
table = "items"
measure = "choice-proportion"
category = "A"
values = "share"
participants = 30
[[tasks]]
name = "curve-of-{TASK}"
table = "blocks"
measure = "errors"
by = "block"
values = "errors"
[[tasks]]
name = "total"
table = "groups"
measure = "errors"
by = "all"
values = "errors"
{THEORIES}
"""


def replayed_trials():
    """People train for different lengths, and one goes on long after the others in their group."""
    rng, rows = np.random.default_rng(0), []
    for number, (who, blocks) in enumerate(zip(PEOPLE, [3, 3, 4, 4, 5, 9], strict=True)):
        for block in range(blocks + 2):
            for pattern in rng.permutation(PATTERNS):
                right = int(pattern[number % 2])
                said = right if rng.random() < 0.8 else 1 - right
                phase = "train" if block < blocks else "test"
                rows.append((who, GROUPS[number % 2], phase, pattern, "AB"[right], "AB"[said]))
    columns = ["who", "group", "phase", "pattern", "right", "said"]
    return pd.DataFrame(rows, columns=columns).assign(rt=rng.integers(500, 900, len(rows)))


def with_task(record, **changes):
    """Return a record whose first task has other results."""
    first, *others = record.results.tasks
    tasks = (attrs.evolve(first, **changes), *others)
    return attrs.evolve(record, results=attrs.evolve(record.results, tasks=tasks))


def described_as(record, design=None, **changes):
    """Return a record whose first task is described otherwise."""
    copy, snapshot = attrs.evolve(record), record.snapshot
    task = attrs.evolve(snapshot.tasks[TASK], **changes)
    conditions = [
        each | {"design": each["design"] | (design(n) if design else {})}
        for n, each in enumerate(snapshot.experiments[task.experiment])
    ]
    copy.__dict__["snapshot"] = attrs.evolve(
        snapshot, tasks={TASK: task}, experiments={task.experiment: conditions}
    )
    return copy


class Sources:
    """What figures are drawn from. The results of slow analyses are made up."""

    def __init__(self, folder):
        self.folder = folder

    @cached_property
    def replay(self):
        replayed_trials().to_csv(self.folder / "trials.csv", index=False)
        (self.folder / "replay.toml").write_text(REPLAY)
        chrest_sim.optimise(self.folder / "replay.toml", archive=self.folder / "replay.sqlite")
        return read_record(self.folder / "replay.sqlite")

    @property
    def populations(self):
        return self.replay.results

    @cached_property
    def planned(self):
        rng = np.random.default_rng(1)
        items = pd.DataFrame(product(GROUPS, PATTERNS), columns=["group", "pattern"])
        blocks = pd.DataFrame(product(GROUPS, [1, 2, 3]), columns=["group", "block"])
        tables = {
            "items": items.assign(right=[*"AABBABAB"], share=rng.uniform(0.1, 0.9, 8)),
            "blocks": blocks.assign(errors=rng.uniform(0.1, 0.5, 6)),
            "groups": pd.DataFrame({"group": GROUPS, "errors": [0.2, 0.3]}),
        }
        for name, table in tables.items():
            table.to_csv(self.folder / f"{name}.csv", index=False)
        (self.folder / "planned.toml").write_text(PLANNED)
        ranking_of(self.folder / "planned.toml", archive=self.folder / "planned.sqlite")
        return read_record(self.folder / "planned.sqlite")

    @cached_property
    def apart(self):
        (self.folder / "each.toml").write_text(REPLAY)
        two = replayed_trials().query("who in @PEOPLE[:2]")
        return chrest_sim.optimise_each(
            self.folder / "each.toml", self.folder / "each", tables={"trials": two}
        )

    @property
    def crowd(self):
        """Too many people to name."""
        results = {f"{n}{name}": own for n in range(25) for name, own in self.apart.results.items()}
        return IndividualFits("crowd", results, (), self.folder)

    @property
    def many_items(self):
        fit, rng = self.replay.results.task(TASK).trials, np.random.default_rng(2)
        people, *models = rng.random((3, 70)).tolist()
        items = attrs.evolve(
            fit.by_item,
            labels=[f"photograph of a face, number {n}" for n in range(70)],
            counts=[4] * 70,
            people=people,
            theories=dict(zip(fit.by_item.theories, models, strict=True)),
            conditions=["all"] * 70,
        )
        return with_task(self.replay, trials=attrs.evolve(fit, by_item=items))

    @property
    def densities(self):
        people, *models = (
            dict(zip("AB", each.tolist(), strict=True))
            for each in np.random.default_rng(3).random((3, 2, 4)) / 1000
        )
        theories = dict(zip((EXEMPLARS, PROTOTYPES), models, strict=True))
        return with_task(
            self.replay, times=TimeDensities((0, 300, 600, 900, 1200), people, theories)
        )

    def _with_cells(self, cells, **changes):
        human = self.planned.snapshot.tasks[TASK].human
        human = [each | {"cell": cell} for each, cell in zip(human, cells * 2, strict=True)]
        return described_as(self.planned, human=human, **changes)

    @property
    def quantiles(self):
        measure = {"name": "time-quantiles", "quantiles": [0.1, 0.9]}
        return self._with_cells(["A 0.1", "A 0.9", "B 0.1", "B 0.9"], measure=measure)

    @property
    def viewing_times(self):
        def design(number):
            return {"viewing": {"nodes": 500, "arrangement": ("game", "random")[number]}}

        return self._with_cells(["1", "2", "5", "30"], design=design)

    @property
    def comparison(self):
        scores = np.random.default_rng(4).integers(1, 9, (2, 30)).astype(float)
        contenders = [
            SimpleNamespace(name=name, scores=own, ranked_scores=own)
            for name, own in zip((EXEMPLARS, PROTOTYPES), scores, strict=True)
        ]
        measured = "blocks to criterion"
        return SimpleNamespace(study=TASK, runs=30, measured=measured, contenders=contenders)

    @property
    def recovery(self):
        data_sets = [
            SimulatedDataSet(EXEMPLARS, {"study_ms": n}, {"study_ms": n**1.1}, {EXEMPLARS: 0}, ())
            for n in (300.0, 500.0, 900.0)
        ]
        about = {"study": "s", "seed": 1, "generations": 1, "judge": "BIC", "sizes": {}}
        return Recovery(**about, data_sets=data_sets, parameters=(), confounded=())

    @property
    def plan(self):
        theories = EXEMPLARS, PROTOTYPES
        power = [
            PowerAt(size, truth, 1 - (n + 2) / size, 1 - (n + 5) / size)
            for size in (8, 16, 32)
            for n, truth in enumerate(theories)
        ]
        blank = dict.fromkeys(attrs.fields_dict(ExperimentPlan))
        own = {"task": TASK, "theories": theories, "current": Prospect(power, ())}
        return ExperimentPlan(**blank | own)

    @property
    def discovery(self):
        fitness = {"found": 1_500.0, EXEMPLARS: 1_620.0}
        held_out = SimpleNamespace(
            rival=EXEMPLARS,
            ceiling=1_400.0,
            fit=lambda name: SimpleNamespace(fitness=fitness[name]),
        )
        curves = [
            CurvePoint(group, trial, trial / 40, 0.05, {"found": trial / 44, EXEMPLARS: trial / 50})
            for group, trial in zip(GROUPS * 2, (10, 12, 30, 33), strict=True)
        ]
        front = [OnFront(("habit",), size, 900.0, 1_800.0 - 20 * size) for size in (2, 5)]
        return SimpleNamespace(
            held_out=held_out, front=front, curves=curves, curves_measure="P(correct)"
        )

    @cached_property
    def player(self):
        return chrest_sim.load_network(FIXTURES / "network-2" / "player.npz")
