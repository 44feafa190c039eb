"""The configural-cue network (Gluck & Bower, 1988)."""

import math
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import require_at_most, within
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.parameters import integer, real, response_time
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.sizes import per_reward
from chrest_sim.core.model.theory import theory
from chrest_sim.theories.associative.cues import (
    Reinforced,
    choose,
    delta_rule,
    on_offer,
    per_squared_cue,
    sum_cues,
)

MOST_ACTIVE_CUES = 2_000


@theory
class ConfiguralCue(Reinforced):
    """A linear network with a cue for every feature, and for every combination of a few.

    Category k's output is o = Σ w u over the cues u. It learns by the delta rule.
    """

    deterministic = True
    published_name = "the configural-cue model"
    references = (
        "Gluck, M. A. & Bower, G. H. (1988). Evaluating an adaptive network model of human "
        "learning. Journal of Memory and Language, 27, 166-195.",
    )

    learning_rate: float = real(
        0.02, valid=(0, 10), search=(0, 0.3), doc="Step in a weight.", scale=per_squared_cue
    )
    choice_scale: float = real(
        4.0, valid=(0, 1e6), search=(0, 20), doc="Decisiveness of a choice.", scale=per_reward
    )
    largest_cue: int = integer(
        3, valid=(1, 200), search=(1, 4), free=False, doc="Most features in one cue."
    )
    response_ms: float = response_time()

    def check(self, design: Design) -> None:
        super().check(design)
        are_cues = [each.cue for each in design.attributes]
        most_present = int(design.codes[:, are_cues].sum(axis=1).max())
        nominal = sum(not each.continuous for each in design.attributes)
        nominal -= sum(are_cues) - most_present
        count = sum(math.comb(nominal, size + 1) for size in range(self.largest_cue))
        with within(f"{self.name} with largest_cue = {self.largest_cue}"):
            require_at_most(MOST_ACTIVE_CUES, count, "cues in a stimulus")

    def state(self, design: Design) -> dict[str, Any]:
        shape = len(design.categories), len(numbered_cues(design, self.largest_cue)) or 1
        return {"weights": np.zeros(shape)}

    def workspace(self, design: Design) -> dict[str, Any]:
        return {"outputs": np.zeros(len(design.categories))}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        numbers = numbered_cues(design, self.largest_cue)
        own = cues(design, stimulus, self.largest_cue)
        active, values = np.zeros((2, _most_cues(design, self.largest_cue)))
        active[: len(own)] = [numbers[cue] for cue, _ in own]
        values[: len(own)] = [value for _, value in own]
        present = {"cues": active.astype(np.uint32), "values": values, "present": len(own)}
        return present | on_offer(design, stimulus)

    def look(self, person: Any, seen: Any) -> None:
        sum_cues(person, seen)

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        choose(person, seen, self.choice_scale, response.strengths)

    def move(self, person: Any, seen: Any, category: int, target: float) -> None:
        delta_rule(person, seen, category, target, self.learning_rate)

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        count, category = len(cues(design, stimulus, self.largest_cue)), design.categories[answer]
        changes = (person.weights - before.weights)[answer]
        step = changes[abs(changes).argmax()]
        return f"changed the weights from {count} cues to {category} by {step:+.3g}"

    def describe(self, design: Design, person: Any) -> State:
        """Only the cues that have a weight are shown."""
        numbers = numbered_cues(design, self.largest_cue)
        rows = [
            (_name(design, cue), *weights)
            for cue in sorted(numbers, key=lambda cue: (len(cue), cue))
            if any(weights := person.weights[:, numbers[cue]].tolist())
        ]
        return (StateTable("Cues and their weights", ("cue", *design.categories), rows),)


Cue = tuple[tuple[int, float | None], ...]
"""Attributes by position, with their values' codes. A continuous one has None; () is a constant."""


def cues(design: Design, stimulus: Stimulus, largest: int) -> list[tuple[Cue, float]]:
    """Return a stimulus's cues with their values. Continuous attributes join no combination."""
    coded = enumerate(design.encode(stimulus))
    codes = [(index, code) for index, code in coded if code or not design.attributes[index].cue]
    nominal = [pair for pair in codes if not design.attributes[pair[0]].continuous]
    found: list[tuple[Cue, float]] = [
        (each, 1.0) for size in range(largest) for each in combinations(nominal, size + 1)
    ]
    found += [(((index, None),), code) for index, code in codes if (index, code) not in nominal]
    return found if len(nominal) == len(codes) else [*found, ((), 1.0)]


@lru_cache(maxsize=8)
def numbered_cues(design: Design, largest: int) -> dict[Cue, int]:
    """Number the cues as they first appear, so that a further stimulus changes no number."""
    found = dict.fromkeys(cue for each in design.stimuli for cue, _ in cues(design, each, largest))
    return {cue: number for number, cue in enumerate(found)}


@lru_cache(maxsize=8)
def _most_cues(design: Design, largest: int) -> int:
    """A stimulus with fewer is filled up, as all must have one shape."""
    return max(len(cues(design, each, largest)) for each in design.stimuli)


def _name(design: Design, cue: Cue) -> str:
    parts = ((design.attributes[index], code) for index, code in cue)
    names = (
        a.name if code is None or a.cue else f"{a.name}={a.values[int(code)]}" for a, code in parts
    )
    return " & ".join(names) or "constant"
