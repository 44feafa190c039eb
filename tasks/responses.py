"""The responses behind a likelihood: who gave how many of each kind, and to what."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self, cast

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.experiment.experiment import Condition, Experiment, Phase
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.tasks.cells import Layout
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.measures.ratings import Ratings

NO_ANSWER = NO_VALUE = -1
PARTS_OF_A_SESSION = 10
ENTRY = ["person", "condition", "cell", "count"]


@attrs.frozen(eq=False)
class Pooling:
    """A condition's groups of stimuli. Each response to one is predicted by some cells' mean.

    ``members`` lists those cells, and ``starts`` says where each response's begin.
    """

    names: list[str]
    responses: Sequence[str]
    members: Ints
    starts: Ints

    def means(self, cells: Floats) -> Floats:
        sums = np.add.reduceat(cells[..., self.members], self.starts, axis=-1)
        return np.asarray(sums / np.diff(self.starts, append=len(self.members)))


@attrs.frozen(eq=False)
class Session:
    """One person's ``rows`` in one condition, at one level of each factor."""

    person: int
    condition: int
    levels: dict[str, int]
    rows: Ints


@attrs.frozen(eq=False, slots=False)
class ResponseCounts:
    """``counts`` is [row, response]. A row is of one person, and of one trial, item or block.

    ``rows`` has each one's ``person``, the number of its ``condition``, that of its ``group`` among
    the measure's or the pooled ones, and how many ``options`` there were. ``factors`` has its level
    in some columns of the data. ``values`` says to which of the task's values each count belongs.
    """

    experiment: Experiment
    measure: Measure
    rows: pd.DataFrame
    counts: Floats
    values: Ints
    factors: pd.DataFrame
    poolings: Mapping[int, Pooling]
    blocks: Mapping[str, Ints]

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        measure: Measure,
        entries: pd.DataFrame,
        factors: pd.DataFrame,
        cells: pd.DataFrame,
        poolings: Mapping[int, Pooling],
        blocks: Mapping[str, Ints],
    ) -> Self:
        """Gather ``entries``, which have the columns ``ENTRY``, and each one's ``factors``.

        ``cells`` has the ``value`` that each ``condition`` and ``cell`` belongs to.
        """
        sizes = np.array(
            [len(measure.variants(c.design.categories)) for c in experiment.conditions]
        )
        for index, pooling in poolings.items():
            sizes[index] = len(pooling.responses)
        options = sizes[entries["condition"]]
        groups, responses = np.divmod(entries["cell"].to_numpy(), options)
        rows = entries[["person", "condition"]].assign(group=groups, options=options)
        keys = [rows[name] for name in rows] + [factors[name] for name in factors]
        numbers = rows.groupby(keys, sort=False, observed=True).ngroup().to_numpy()
        first = np.unique(numbers, return_index=True)[1]
        rows = rows.iloc[first].reset_index(drop=True)
        rows["person"] = pd.Categorical(rows["person"], list(pd.unique(rows["person"])))
        counts = np.zeros((len(rows), options.max()))
        np.add.at(counts, (numbers, responses), entries["count"].to_numpy())
        places = np.arange(options.max())
        wanted = (rows["group"] * rows["options"]).to_numpy()[:, None] + places
        known = cells.drop_duplicates(["condition", "cell"]).set_index(["condition", "cell"])
        index_of_all = pd.MultiIndex.from_arrays(
            [rows["condition"].repeat(len(places)), wanted.ravel()]
        )
        values = known["value"].reindex(index_of_all, fill_value=NO_VALUE).to_numpy()
        is_option = places < rows["options"].to_numpy()[:, None]
        values = np.where(is_option, values.reshape(counts.shape), NO_VALUE)
        own = factors.iloc[first].reset_index(drop=True)
        return cls(experiment, measure, rows, counts, values, own, poolings, blocks)

    @cached_property
    def people(self) -> list[str]:
        return list(self.rows["person"].cat.categories)

    @property
    def owners(self) -> Ints:
        """The number of each row's person."""
        return np.asarray(self.rows["person"].cat.codes, int)

    @cached_property
    def sessions(self) -> list[Session]:
        codes = [self.factors[name].cat.codes for name in self.factors]
        keys = np.column_stack([self.owners, self.rows["condition"], *codes])
        distinct, numbers = np.unique(keys, axis=0, return_inverse=True)
        order = np.argsort(numbers.ravel(), kind="stable")
        rows = np.split(order, np.bincount(numbers.ravel()).cumsum()[:-1])
        return [
            Session(person, condition, dict(zip(self.factors.columns, levels, strict=True)), own)
            for (person, condition, *levels), own in zip(distinct.tolist(), rows, strict=True)
        ]

    def predicted(self, session: Session, cells: Floats) -> Floats:
        """Turn a condition's cells, along the last axis, into a session's [row, response]."""
        if pooling := self.poolings.get(session.condition):
            cells = pooling.means(cells)
        groups, options = self.places[session.rows].T
        found = np.zeros((*cells.shape[:-1], len(groups), self.counts.shape[1]))
        found[..., : options[0]] = cells.reshape(*cells.shape[:-1], -1, options[0])[..., groups, :]
        return found

    @cached_property
    def places(self) -> Ints:
        """Each row's group and number of options."""
        return np.asarray(self.rows[["group", "options"]])

    @property
    def response_names(self) -> list[str]:
        """What the columns of ``counts`` are called, in a condition that has them all."""
        index = int(self.rows["condition"].iloc[self.rows["options"].argmax()])
        pooling = self.poolings.get(index)
        return list(
            pooling.responses if pooling else self.experiment.conditions[index].design.categories
        )

    def as_values(self, chances: Floats) -> Floats:
        """Turn each row's probabilities into predictions of the task's values."""
        known = self.values != NO_VALUE
        weights = self.counts.sum(axis=1, keepdims=True) * known
        totals = (np.bincount(self.values[known], w[known]) for w in (weights * chances, weights))
        return np.asarray(np.divide(*totals))

    @cached_property
    def ratings(self) -> Floats | None:
        """Each row's rating, if those are the responses."""
        if not isinstance(measure := self.measure, Ratings):
            return None
        found = np.empty(len(self.rows))
        for session in self.sessions:
            own = measure.ratings_in(self.experiment.conditions[session.condition])
            found[session.rows] = own[self.places[session.rows, 0]]
        return found

    @cached_property
    def offered(self) -> Bools:
        """Whether each row's responses could be given: [row, response]."""
        possible = np.arange(self.counts.shape[1]) < self.rows["options"].to_numpy()[:, None]
        for index, rows in self.rows.groupby("condition").indices.items():
            condition = self.experiment.conditions[cast(int, index)]
            if condition.design.offers and index not in self.poolings:
                offers = self._offers_in(condition)[self.places[rows, 0]]
                possible[rows, : offers.shape[1]] = offers
        return possible

    def _offers_in(self, condition: Condition) -> Bools:
        phase, by = condition.phase(self.measure.phase), getattr(self.measure, "by", "")
        names = (
            [item.stimulus for item in phase.items] * phase.blocks
            if by == "trial"
            else phase.stimuli
        )
        offers = np.array(list(map(condition.design.offered, names)))
        if by in ("trial", "item"):
            return offers
        return np.tile(offers.any(axis=0), (len(self.measure.groups(condition)), 1))

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each row's ``condition`` as the study names it, ``item``, ``block`` and ``answer``.

        The answer is the number of the right category, if there is one. Without blocks in the
        data, a replayed session is cut into tenths of the longest, each numbered by its first
        trial. ``stretch`` names the block or the tenth.
        """
        parts = []
        for _, own_rows in self.rows.groupby("condition"):
            index, rows = int(own_rows["condition"].iloc[0]), own_rows["group"]
            condition = self.experiment.conditions[index]
            own = self._labels_in(condition, index).iloc[rows.to_numpy()]
            parts.append(own.set_index(rows.index).assign(condition=condition.group))
        found = pd.concat(parts).sort_index()
        found["stretch"] = "block " + found["block"].astype(str)
        if getattr(self.measure, "by", "") == "trial" and not self.blocks:
            trials = found["block"]
            tenths = (trials - trials.min()) * PARTS_OF_A_SESSION // (np.ptp(trials) + 1)
            first, last = (trials.groupby(tenths).transform(end) for end in ("min", "max"))
            found["block"] = first
            found["stretch"] = "trials " + first.astype(str) + " to " + last.astype(str)
        return found

    def _labels_in(self, condition: Condition, index: int) -> pd.DataFrame:
        phase, by = condition.phase(self.measure.phase), getattr(self.measure, "by", "")
        numbers = {name: n for n, name in enumerate(condition.design.categories)}
        if pooling := self.poolings.get(index):
            return pd.DataFrame({"item": pooling.names, "block": 0, "answer": NO_ANSWER})
        if by == "trial":
            trials = phase.items * phase.blocks
            items, answers = items_in(condition, phase), [each.answer for each in trials]
            blocks: Ints = np.arange(1, len(trials) + 1)
            if condition.name in self.blocks:
                known = self.blocks[condition.name]
                blocks = known[np.minimum(blocks, len(known) - 1)]
        else:
            right = {each.stimulus: each.answer for each in phase.items if by == "item"}
            items = list(self.measure.groups(condition))
            answers, blocks = [right.get(each) for each in items], np.zeros(len(items), int)
        codes = [numbers.get(str(each), NO_ANSWER) if each else NO_ANSWER for each in answers]
        noun = "item" if by == "trial" else by
        names = (
            items if by == "all" or _is_bandit(condition) else [f"{noun} {each}" for each in items]
        )
        return pd.DataFrame({"item": names, "block": blocks, "answer": codes})


def _is_bandit(condition: Condition) -> bool:
    return bool(condition.rewards) and len(condition.design.stimuli) == 1


def items_in(condition: Condition, phase: Phase) -> list[str]:
    """Name each trial's stimulus or, in a bandit that has only one, what happened just before."""
    if not _is_bandit(condition):
        return [item.stimulus for item in phase.items] * phase.blocks
    middle, last, names = (min(condition.rewards) + max(condition.rewards)) / 2, "first trial", []
    for trial, item in zip(condition.positions(phase), phase.items * phase.blocks, strict=True):
        names.append(last)
        if condition.has_feedback(item, phase):
            result = "won" if condition.rewards[trial] > middle else "lost"
            last = f"after {condition.responses[trial]} {result}"
    return names


def cells_in(layout: Layout) -> pd.DataFrame:
    """Return the ``condition``, ``cell`` and ``value`` of each cell that a task's values pool."""
    firsts = np.cumsum([0, *layout.sizes])
    places = firsts.searchsorted(layout.members, "right") - 1
    values = layout.starts.searchsorted(np.arange(len(layout.members)), "right") - 1
    conditions = np.array(layout.conditions)[places]
    return pd.DataFrame(
        {"condition": conditions, "cell": layout.members - firsts[places], "value": values}
    )
