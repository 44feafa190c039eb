"""Finds which parameters of the response stage would add anything to a theory.

A parameter of its own, such as a softmax's temperature, may do just what one of those does. To
search both would leave neither with a meaning. No theory declares that: one participant goes
through a short experiment again and again, each time with one parameter changed.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.experiment.experiment import Condition, Experiment, Item, Phase
from chrest_sim.core.model.parameters import Choice, Real, Weights
from chrest_sim.core.model.response_stage import BIAS, LAPSE, SCALING, to_probabilities
from chrest_sim.core.model.sizes import Sizes
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats

TAUGHT_ITEMS, BLOCKS, TESTED_ITEMS = 10, 3, 6
FEWEST_TRIALS = 12
FEWEST_CHANGED = 3
"""Fewer responses than this could be reproduced by luck."""
SAME, CHANGED, LEAST_PROBABILITY = 1e-7, 1e-4, 1e-8


def shortened(condition: Condition) -> Condition:
    """Return a few blocks of some of a condition's items, in which every trial is answered."""
    taught, tested = dict[Item, None](), dict[Item, None]()
    for phase in condition.phases:
        for item in phase.distinct_items:
            own = taught if condition.has_feedback(item, phase) else tested
            own[attrs.evolve(item, kind=None)] = None
    interval_ms, phases = condition.phases[0].interval_ms, []
    if items := _spread_among(list(taught), TAUGHT_ITEMS):
        blocks = max(BLOCKS, FEWEST_TRIALS // len(items))
        phases.append(Phase("training", items, blocks=blocks, interval_ms=interval_ms))
    if items := _spread_among(list(tested), TESTED_ITEMS):
        phases.append(Phase("test", items, kind="test", interval_ms=interval_ms))
    design, trials = condition.design, sum(phase.trials for phase in phases)
    if design.response != "choice":
        return Condition("probe", design, phases)
    # Drawn responses would differ with each parameter, and so would all that is learnt from them.
    rng = np.random.default_rng(0)
    responses, rewards = rng.choice(design.categories, trials).tolist(), []
    if design.feedback == "reward":
        rewards = (rng.random(trials) * Sizes.of([condition], 0).reward).tolist()
    design = attrs.evolve(design, offers={}) if design.offers else design
    return Condition("probe", design, phases, responses=responses, rewards=rewards)


def _spread_among(items: Sequence[Item], most: int) -> list[Item]:
    places = np.random.default_rng(0).permutation(len(items))[:most]
    return [items[place] for place in sorted(places)]


@lru_cache(maxsize=128)
def redundant(
    base: Model, searched: tuple[str, ...], fixed: tuple[str, ...], condition: Condition
) -> frozenset[str]:
    """Name the stage's parameters that can change nothing, or whose job one of these others does.

    ``base`` has the values of those that are ``fixed``, and ``condition`` is a shortened one.
    """
    found, graded = set[str](), []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        # A theory that fails is left for the usual checks, which say why.
        with suppress(Exception):
            probe = _Variations(base, (*searched, *fixed), condition)
            for model in probe.starts(searched):
                found |= probe.jobs_done(model)
            graded = [_is_graded(each) for each in probe.responses.values() if each is not None]
    return frozenset(found | {SCALING} if graded and not any(graded) else found)


class _Variations:
    def __init__(self, base: Model, names: Sequence[str], condition: Condition) -> None:
        self.base, self.experiment = base, Experiment("probe", [condition])
        self.responses: dict[Model, Floats | None] = {}
        sizes = Sizes.of([condition], 0)
        self.values = {
            name: _two_values(base, name, condition, sizes)
            for name in names
            if isinstance(base.parameters[name], Real | Weights)
            if base.parameters[name].unit != "ms"
        }

    def starts(self, searched: Sequence[str]) -> Iterator[Model]:
        """Yield models about which to look.

        The defaults may learn nothing, or suit stimuli of other sizes. A mechanism that is off by
        default may hide what a parameter does, so it is tried both off and on.
        """
        base = self.base
        middle = {name: self.values[name][0] for name in searched if name in self.values}
        already_on = {name: value for name, value in middle.items() if getattr(base, name)}
        options = [
            {name: option}
            for name in searched
            if isinstance(parameter := base.parameters[name], Choice)
            for option in parameter.options[1:]
        ]
        for option in ({}, *options):
            for values in ({}, already_on, middle):
                yield from _changed(base, values | option)

    def jobs_done(self, model: Model) -> set[str]:
        """A lapse of the theory's own hides its scaling and its bias, so look without it too."""
        found, without_lapses = set[str](), {}
        for name, other, before, after in self._changes(model):
            if (kept := _share_kept(before, after)) is not None:
                found |= {LAPSE} if name != LAPSE else set()
                if isinstance(parameter := model.parameters[name], Real):
                    has_risen = getattr(other, name) > getattr(model, name)
                    without_lapses[name] = _end(parameter, upper=has_risen == (kept > 1))
        for start in (model, *_changed(model, without_lapses)):
            for name, _, before, after in self._changes(start):
                if (job := _job_in_choosing(before, after)) and job != name:
                    found.add(job)
        return found

    def _changes(self, model: Model) -> Iterator[tuple[str, Model, Floats, Floats]]:
        """Yield each parameter that matters, its changed model, and the responses of both."""
        if (before := self._responses(model)) is None:
            return
        for name, values in self.values.items():
            value = values[1] if values[0] == getattr(model, name) else values[0]
            for other in _changed(model, {name: value}):
                after = self._responses(other)
                if after is not None and _moved(before, after).sum() >= FEWEST_CHANGED:
                    yield name, other, before, after

    def _responses(self, model: Model) -> Floats | None:
        """Return the probabilities as [trial, category], or None if the model fails."""
        if model not in self.responses:
            self.responses[model] = None
            with suppress(Exception):
                run = Run(model, self.experiment)
                found = np.array([trial.response.probabilities for trial in run if trial.response])
                self.responses[model] = found if np.isfinite(found).all() else None
        return self.responses[model]


def _two_values(base: Model, name: str, condition: Condition, sizes: Sizes) -> tuple[Any, Any]:
    """Return two from the middle of a parameter's range or, if it has none, from near its value."""
    parameter = base.parameters[name]
    if isinstance(parameter, Real) and parameter.search is None:
        value = getattr(base, name)
        return value, 0.8 * value if value else 0.2
    space = Space(parameter.genes(name, condition.design, base, sizes))
    # Weights must differ from each other, or they would be the equal ones.
    quantiles = np.array([[0.25], [0.4]]) + np.linspace(0, 0.3, len(space.genes))
    first, second = (space.values(point)[name] for point in space.at_quantiles(quantiles))
    return parameter.check(first, name), parameter.check(second, name)


def _changed(model: Model, values: dict[str, Any]) -> list[Model]:
    """Return the model with these values, unless it refuses them."""
    with suppress(Exception):
        return [model.with_values(values)]
    return []


def _end(parameter: Real, *, upper: bool) -> float:
    """Return where a parameter that acts as a lapse is likely to cause none."""
    low, high = parameter.search or parameter.valid
    return max(high, 1.0) if upper else min(low, 0.0)


def _moved(before: Floats, after: Floats) -> Any:
    return abs(after - before).max(axis=1) > CHANGED


def _is_graded(responses: Floats) -> bool:
    """Whether any response has two different probabilities above 0, which scaling would change."""
    return bool(((responses > 0) & (responses < responses.max(axis=1, keepdims=True))).any())


def _share_kept(before: Floats, after: Floats) -> float | None:
    """If a lapse would make this change, return by what it multiplies the distances from chance."""
    old, new = (each - 1 / before.shape[1] for each in (before, after))
    if not _moved(old, 0 * old).any():
        return None
    kept = float((old * new).sum() / (old**2).sum())
    return kept if kept > CHANGED and abs(new - kept * old).max() < SAME else None


def _job_in_choosing(before: Floats, after: Floats) -> str | None:
    """Name the bias if that alone would make this change, or the scaling if it takes both."""
    rows = np.minimum(before, after).min(axis=1) > LEAST_PROBABILITY
    if (rows & _moved(before, after)).sum() < FEWEST_CHANGED:
        return None
    old, new = (np.log(each[rows] / each[rows, :1]) for each in (before, after))
    spread = old - old.mean(axis=0)
    slope = (spread * new).sum() / (spread**2).sum()
    for job, scaling in ((BIAS, 1.0), (SCALING, slope)):
        bias, expected = np.exp((new - scaling * old).mean(axis=0)), before.copy()
        for response in expected:
            to_probabilities(response, scaling, bias, 0.0)
        if scaling > CHANGED and abs(expected - after).max() < SAME:
            return job
    return None
