"""The scales on which people's parameters are normal."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
from scipy.linalg import helmert
from scipy.special import ndtr, ndtri

from chrest_sim.core.model.model_set import SEPARATOR
from chrest_sim.core.model.space import LEAST_STRETCH, Space
from chrest_sim.core.types import Bools, Floats
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.problem import Limits

END, FURTHEST = 2.0, 5.0
"""Coordinates of ±END are the ends of a search range, which is followed out to ±FURTHEST."""
WEIGHT_STEEPNESS = 1.5
START_SHARE, FURTHEST_START = 0.7, 1.5
"""A short search's best model is partly luck, so a fit starts only this far towards it."""
ASSUMED_SD = 0.5
"""Of each coordinate, where no data say how people differ. It is an eighth of a search range."""


class Scales:
    """Turns a person's coordinates into a point of a space.

    An amount is about logarithmic in its coordinate, a time linear, a probability an S-shaped
    curve, and weights are amounts that are scaled to sum to 1. Values stop at a legal limit or at a
    range that the study set, so people can lie on it. Genes that are not ``free`` are ``held``.

    A parameter with several ``levels`` has further coordinates, for the differences among those.
    """

    def __init__(
        self,
        space: Space,
        limits: Limits,
        free: Collection[str],
        held: Floats,
        levels: Mapping[str, int],
    ) -> None:
        self.space, self._held = space, held
        self.free = np.array([gene.parameter in free for gene in space.genes], bool)
        legal = np.reshape(limits, (-1, 2))
        widens = np.reshape([gene.widens for gene in space.genes], (-1, 2)).astype(bool)
        widens &= ~space.of_kind("integer")[:, None]
        self.low, self.high = np.where(widens, legal, np.column_stack([space.low, space.high])).T
        self.is_probability = space.of_kind("real") & (legal[:, 0] >= 0) & (legal[:, 1] <= 1)
        self._logs = np.log1p(np.maximum(space.stretches(), LEAST_STRETCH))

        # Each row says what one coordinate adds to each gene's.
        own = {name: self._loadings(space.columns[name]) for name in space.columns if name in free}
        loadings = [row for rows in own.values() for row in rows]
        self._means, self._codes = len(loadings), []
        for name, rows in own.items():
            parameter = name.partition(SEPARATOR)[0]
            if parameter in levels:
                # Two levels lie at −1/2 and 1/2 of their difference.
                for codes in helmert(levels[parameter]) / -np.sqrt(2):
                    loadings += list(rows)
                    self._codes += [(parameter, codes)] * len(rows)
        self._loadings_of_all = np.reshape(loadings, (len(loadings), len(space.genes)))
        self.size = len(loadings)
        self.is_choice = np.asarray(self._loadings_of_all[:, space.of_kind("choice")].any(axis=1))

    def _loadings(self, columns: list[int]) -> Floats:
        rows = np.eye(len(self.space.genes))[columns]
        if len(columns) == 2 and self.space.genes[columns[0]].kind == "weight":
            return np.array([(rows[0] - rows[1]) / WEIGHT_STEEPNESS])
        return rows

    def points(self, coordinates: Floats, levels: Mapping[str, int] | None = None) -> Floats:
        """Take [model, coordinate], and the level of some parameters. Others are at their mean."""
        levels = levels or {}
        codes = [each[levels[name]] if name in levels else 0 for name, each in self._codes]
        loadings = self._loadings_of_all * np.append(np.ones(self._means), codes)[:, None]
        return np.where(self.free, self._values(coordinates @ loadings), self._held)

    def _values(self, places: Floats) -> Floats:
        space, places = self.space, np.clip(places, -FURTHEST, FURTHEST)
        units = (places + END) / (2 * END)
        amounts = space.low + space.width * np.expm1(units * self._logs) / np.expm1(self._logs)
        shares = 0.5 + np.tanh(places) / (2 * np.tanh(END))
        widths = np.where(self.is_probability, self.high - self.low, 0)
        values = np.where(self.is_probability, self.low + widths * shares, amounts)
        values = np.where(space.of_kind("integer"), np.rint(values), values)
        options = np.floor(ndtr(places) * (space.high + 1))
        values = np.where(space.of_kind("choice"), options, values)
        for columns in space.weight_sets:
            weights = space.typical[columns] * np.exp(WEIGHT_STEEPNESS * places[:, columns])
            values[:, columns] = weights / weights.sum(axis=1, keepdims=True)
        return np.asarray(np.clip(values, self.low, self.high))

    @cached_property
    def range_of_means(self) -> Floats:
        """As [side, coordinate]. Beyond a bound, the data could not say how far a mean lies."""
        ends = self._values(np.outer([-END, END], np.ones(len(self.space.genes))))
        stops = np.isclose(ends, [self.low, self.high]) & self.space.of_kind("real")
        own = self._loadings_of_all[: self._means] != 0
        stopped = np.pad(stops @ own.T, [(0, 0), (0, len(self._codes))])
        return np.where(stopped, [[-END], [END]], [[-np.inf], [np.inf]])

    @cached_property
    def is_bounded(self) -> Bools:
        """Which means have a bound on each side."""
        return np.asarray(np.isfinite(self.range_of_means).all(axis=0))

    @property
    def reach(self) -> Floats:
        """The least and the greatest value that a gene of a single number can have."""
        return self._values(np.outer([-FURTHEST, FURTHEST], np.ones(len(self.space.genes))))

    def population(self, mean: Floats, sd: float) -> Normal:
        """The coordinate of a choice has an SD of 1, as only its sign or its bin matters."""
        return Normal(mean, np.where(self.is_choice, 1, sd))

    def assumed_about(self, points: Floats) -> Normal:
        """Return people who differ by the assumed amount, about the middle of some models."""
        mean = np.mean([self.coordinates_of(point) for point in points], axis=0)
        return Normal(mean, np.full(self.size, ASSUMED_SD))

    def centre(self, population: Normal) -> Floats:
        return np.asarray(self.points(population.mean[None])[0])

    def start_near(self, point: Floats) -> Floats:
        """Return coordinates from which to begin, given the best model that a search found."""
        near = self._nearest(point, np.linspace(-FURTHEST_START, FURTHEST_START, 61))
        return np.asarray(START_SHARE * near * ~self.is_choice)

    def coordinates_of(self, point: Floats) -> Floats:
        """Roughly undo :meth:`points`. A value on a bound gets the coordinate that reaches it."""
        grid = np.linspace(-FURTHEST, FURTHEST, 501)
        return self._nearest(point, grid[abs(grid).argsort(kind="stable")])

    def _nearest(self, point: Floats, grid: Floats) -> Floats:
        values = self._values(np.outer(grid, np.ones(len(point))))
        places, choices = grid[abs(values - point).argmin(axis=0)], self.space.of_kind("choice")
        places[choices] = ndtri((point[choices] + 0.5) / (self.space.high[choices] + 1))
        for columns in self.space.weight_sets:
            logs = np.log(np.maximum(self.space.evened(point[None])[0, columns], 0.05))
            places[columns] = (logs - logs.mean()) / WEIGHT_STEEPNESS
        means = np.linalg.lstsq(self._loadings_of_all[: self._means].T, places)[0]
        return np.append(means, np.zeros(len(self._codes)))
