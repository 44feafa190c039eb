"""Turns a fitted population's coordinates into what is said of its parameters."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
from scipy.special import ndtri, stdtrit

from chrest_sim.core.model.space import Gene
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.population.estimate import Estimate
from chrest_sim.optimiser.population.importance import PersonSample
from chrest_sim.studies.populations.theory_on_task import TheoryOnTask
from chrest_sim.studies.results.estimates import Contrast, Interval, Limit, PersonEstimates, Spread

TAILS = (0.025, 0.975)
MEANS, PEOPLE, PEOPLE_FOR_EACH_MEAN, POSTERIOR_DRAWS = 4_000, 4_000, 100, 400
STEP = 0.01  # In standard errors, for the delta method.
MOST_MARGINS = 2  # How far from its estimate a probability near 0 or 1 may plausibly lie.


class Summariser:
    """``centre`` is the point at the population's means: each number's median among people."""

    def __init__(self, own: TheoryOnTask, found: Estimate) -> None:
        self._own, self._found, self._scales = own, found, own.scales
        self._rng = np.random.default_rng([10, own.people.scorer.executor.seed])
        population, degrees = found.population, len(found.people) - 1
        self.centre = self._scales.centre(population)
        genes = enumerate(self._scales.space.genes)
        self._free = [(column, gene) for column, gene in genes if self._scales.free[column]]
        self._numbers = [(column, gene) for column, gene in self._free if gene.kind != "choice"]
        errors = np.asarray(np.linalg.cholesky(found.covariance_of_means).T, float)
        margins = float(stdtrit(degrees, TAILS[1])) * self._standard_errors(errors)
        self._bounds = np.array([self._scales.low, self._scales.high])
        self._is_near = self._scales.is_probability & (abs(self.centre - self._bounds) <= margins)
        # Means that might be true, from Student's t about the estimate. Near 0 or 1 the scale is
        # stretched, so they would stop short of that bound, and go much too far the other way.
        tails = np.sqrt(degrees / self._rng.chisquare(degrees, (MEANS, 1)))
        means = population.mean + tails * self._normal(MEANS) @ errors
        is_far = abs(self._scales.points(means) - self.centre) > MOST_MARGINS * margins
        is_plausible = ~(is_far & self._is_near.any(axis=0)).any(axis=1)
        self._means = np.resize(means[is_plausible], means.shape)

    def _standard_errors(self, errors: Floats) -> Floats:
        """Return those of the centre's values, by the delta method."""
        mean = self._found.population.mean
        up, down = (self._scales.points(mean + step * errors) for step in (STEP, -STEP))
        slopes = np.maximum(abs(up - self.centre), abs(down - self.centre)) / STEP
        return np.asarray(np.linalg.norm(slopes, axis=0))

    def _normal(self, count: int) -> Floats:
        """Each coordinate's numbers are evenly spread, which steadies their mean and quantiles."""
        even = ndtri((np.arange(count) + 0.5) / count)
        return self._rng.permuted(np.outer(even, np.ones(self._scales.size)), axis=0)

    def estimates(self, point: Floats) -> dict[str, float | str]:
        return {gene.name: gene.value(point[column]) for column, gene in self._free}

    def intervals(self) -> dict[str, Interval]:
        ends = np.quantile(self._scales.points(self._means), TAILS, axis=0, method="nearest")
        return self._intervals(np.where(self._is_near, self._bounds, ends))

    def _intervals(self, ends: Floats) -> dict[str, Interval]:
        """Take [side, gene]."""
        found, bounds, reach = {}, self._bounds, self._scales.reach
        for column, gene in self._numbers:
            sides: list[tuple[float | None, Limit]] = []
            for side, end in enumerate(ends[:, column].tolist()):
                if end == bounds[side][column]:
                    sides.append((end, "bound"))
                elif end == reach[side, column] and gene.kind != "weight":
                    sides.append((None, "open"))
                else:
                    sides.append((end, ""))
            found[gene.name] = Interval(sides[0][0], sides[1][0], (sides[0][1], sides[1][1]))
        return found

    def spread(self) -> tuple[dict[str, Spread], dict[str, dict[str, float]]]:
        """Return how each number varies among simulated people, and who takes each option."""
        population, scales = self._found.population, self._scales
        people = scales.points(population.mean + population.sd * self._normal(PEOPLE))
        offsets = population.sd * self._normal(PEOPLE_FOR_EACH_MEAN)
        means = [scales.points(mean + offsets).mean(axis=0) for mean in self._means[: MEANS // 4]]
        of_means = self._intervals(np.quantile(means, TAILS, axis=0))
        quartiles = np.quantile(people, [0.25, 0.75], axis=0).T.tolist()
        spread = {
            gene.name: Spread(
                float(people[:, column].std()),
                (quartiles[column][0], quartiles[column][1]),
                float(people[:, column].mean()),
                of_means[gene.name],
            )
            for column, gene in self._numbers
        }
        shares = {g.name: _shares(g, people[:, n]) for n, g in self._free if g.kind == "choice"}
        return spread, shares

    def posterior_draws(self, count: int) -> dict[int, Floats]:
        """Return so many of each person's coordinates."""
        return {n: each.resampled(count, self._rng) for n, each in enumerate(self._found.people)}

    def people(self, of_centre: Mapping[str, Interval]) -> dict[str, PersonEstimates]:
        """A person who had only one level of a factor is described at that level."""
        counts, found = self._own.people.counts, {}
        seen: dict[int, set[tuple[str, int]]] = {}
        for session in counts.sessions:
            seen.setdefault(session.person, set()).update(self._own.levels_in(session).items())
        for number, person in enumerate(self._found.people):
            names = [name for name, _ in seen[number]]
            levels = {name: level for name, level in seen[number] if names.count(name) == 1}
            centre = self._scales.points((person.weights @ person.draws)[None], levels)[0]
            draws = self._scales.points(self._with_uncertain_means(person), levels)
            intervals = self._intervals(np.quantile(draws, TAILS, axis=0, method="nearest"))
            for column, gene in self._numbers:
                # One who may be typical may lie on any bound on which the centre may.
                if intervals[gene.name].holds(self.centre[column]):
                    intervals[gene.name] = _to_bounds(intervals[gene.name], of_centre[gene.name])
            found[counts.people[number]] = PersonEstimates(
                float(self._found.evidence[number]),
                self.estimates(centre),
                intervals,
                person.effective_size,
            )
        return found

    def _with_uncertain_means(self, person: PersonSample) -> Floats:
        """The less that a person's own data say, the more their posterior moves with the means."""
        population, offsets = self._found.population, person.draws - person.weights @ person.draws
        following = (offsets.T * person.weights) @ offsets / population.sd[:, None] ** 2
        shifts = (self._means[:POSTERIOR_DRAWS] - population.mean) @ following
        return np.asarray(person.resampled(POSTERIOR_DRAWS, self._rng) + shifts)

    def contrasts(self) -> Iterator[Contrast]:
        own, means = self._own, np.vstack([self._found.population.mean, self._means])
        for name, factor in own.rival.by.items():
            levels = list(map(str, own.people.counts.factors[factor].cat.categories))
            points = [self._scales.points(means, {name: level}) for level in range(len(levels))]
            for column in self._scales.space.columns[name]:
                for first, second in combinations(range(len(levels)), 2):
                    one, other = points[first][:, column], points[second][:, column]
                    low, high = np.quantile((other - one)[1:], TAILS).tolist()
                    yield Contrast(
                        own.people.task.name,
                        own.rival.name,
                        self._scales.space.genes[column].name,
                        factor,
                        (levels[first], levels[second]),
                        (float(one[0]), float(other[0])),
                        float(other[0] - one[0]),
                        (low, high),
                    )


def _to_bounds(own: Interval, of_centre: Interval) -> Interval:
    """Extend an interval to each bound that the centre's reaches."""
    for side, end in enumerate(of_centre.ends):
        if of_centre.limits[side] == "bound":
            own = own.joined(Interval(end, end, ("bound", "bound")))
    return own


def _shares(gene: Gene, options: Floats) -> dict[str, float]:
    return {name: float((options == number).mean()) for number, name in enumerate(gene.options)}
