"""Scored models, and the record of all that a search has scored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats, Ints, Json


@attrs.frozen(eq=False)
class Scored:
    """Models of one theory, a row each. A model that failed has infinite fitness on every task."""

    ids: Ints
    points: Floats
    fitness: Floats
    participants: Ints

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Scored":
        return Scored(
            self.ids[rows], self.points[rows], self.fitness[rows], self.participants[rows]
        )

    @property
    def succeeded(self) -> Bools:
        return np.isfinite(self.fitness[:, 0])

    def columns(self) -> tuple[Ints, Floats, Floats, Ints]:
        return self.ids, self.points, self.fitness, self.participants

    def averaged_with(self, rows: Ints, again: "Scored") -> "Scored":
        """Return the models with a further score of some of them averaged in."""
        usable = again.succeeded & self.succeeded[rows]
        rows, again = rows[usable], again[usable]
        fitness, participants = self.fitness.copy(), self.participants.copy()
        participants[rows] += again.participants
        share = again.participants / participants[rows]
        fitness[rows] += (again.fitness - fitness[rows]) * share[:, None]
        return Scored(self.ids, self.points, fitness, participants)

    @classmethod
    def join(cls, parts: Iterable["Scored"]) -> Self:
        return cls(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))

    @classmethod
    def blank(cls, rows: int, genes: int, tasks: int) -> Self:
        counts = np.zeros(rows, dtype=np.int64)
        return cls(counts, np.zeros((rows, genes)), np.zeros((rows, tasks)), counts.copy())


class History:
    """Every evaluation so far, by theory. Ids count from 1 across the theories.

    ``lowest`` holds each theory's lowest fitness on each task.
    """

    def __init__(self, spaces: Mapping[str, Space], tasks: int) -> None:
        self._stores = {name: Scored.blank(0, len(s.genes), tasks) for name, s in spaces.items()}
        self._used = dict.fromkeys(spaces, 0)
        self.lowest: dict[str, Floats] = {name: np.full(tasks, np.inf) for name in spaces}

    def __len__(self) -> int:
        return sum(self._used.values())

    def add(self, theory: str, scored: Scored) -> None:
        store, first = self._stores[theory], self._used[theory]
        last = self._used[theory] = first + len(scored)
        if last > len(store):
            # Doubling keeps the cost of a generation constant, however long the run.
            room = Scored.blank(last, store.points.shape[1], store.fitness.shape[1])
            store = self._stores[theory] = Scored.join([store, room])
        for column, values in zip(store.columns(), scored.columns(), strict=True):
            column[first:last] = values
        self.lowest[theory] = np.vstack([self.lowest[theory], scored.fitness]).min(axis=0)

    def of(self, theory: str) -> Scored:
        return self._stores[theory][: self._used[theory]]

    def find(self, theory: str, ids: Sequence[int]) -> Scored:
        scored = self.of(theory)
        return scored[np.searchsorted(scored.ids, ids)]

    def save(self, theory: str, models: Scored) -> Json:
        """Return the models' ids, and those of their scores that have since been averaged."""
        first = self.find(theory, models.ids.tolist())
        rows = np.flatnonzero(models.participants != first.participants).tolist()
        averages = [[n, int(models.participants[n]), models.fitness[n].tolist()] for n in rows]
        return {"ids": models.ids.tolist(), "averages": averages}

    def restore(self, theory: str, saved: Json) -> Scored:
        models = self.find(theory, saved["ids"])
        for row, participants, fitness in saved["averages"]:
            models.participants[row], models.fitness[row] = participants, fitness
        return models
