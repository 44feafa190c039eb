"""Supervised SUSTAIN (Love, Medin & Gureckis, 2004)."""

import math
from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import attribute_amounts, choice, real, response_time
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.sizes import per_difference
from chrest_sim.core.model.theory import theory
from chrest_sim.theories.arithmetic import highest, share_raised, softmax
from chrest_sim.theories.input_units import input_names, inputs, owners

TIE = 1e-12
"""Of the clusters whose activations are this close to the highest, the oldest wins."""
LEAST_TUNING = 1e-6
"""Only attributes that differ by much more than 1 can push a tuning down to this."""


@theory
class Sustain(ArrayModel):
    """Gathers stimuli into clusters, and makes a new one whenever it is surprised.

    A cluster's activation is H = Σ λ^r exp(-λ μ) / Σ λ^r, with μ its distance on each attribute
    and λ the tunings. The winner alone gives an output, H · H^β / Σ H^β.
    """

    deterministic = True
    published_name = "SUSTAIN"
    references = (
        "Love, B. C., Medin, D. L. & Gureckis, T. M. (2004). SUSTAIN: A network model of category "
        "learning. Psychological Review, 111, 309-332.",
    )
    counted_by = dict.fromkeys(("positions", "weights", "made_for"), "clusters")

    attentional_focus: float = real(
        2.8, valid=(0, 1_000), search=(0, 20), doc="How much the sharpest tunings dominate."
    )
    cluster_competition: float = real(
        2.4, valid=(0, 1_000), search=(0, 10), doc="How little the losers hold the winner back."
    )
    decision_consistency: float = real(
        12.0, valid=(0, 1e6), search=(0, 40), doc="Decisiveness of a choice."
    )
    learning_rate: float = real(0.09, valid=(0, 1), search=(0.001, 1), doc="Size of every step.")
    initial_tuning: Any = attribute_amounts(
        1.0,
        valid=(0, 1e6),
        search=(0.1, 5),
        doc="Attention at first; by default 1 for each attribute.",
        scale=per_difference,
    )
    variant: str = choice("paper", "catlearn", free=False, doc="Whose rules make a new cluster.")
    response_ms: float = response_time()

    def state(self, design: Design) -> dict[str, Any]:
        return {
            "tuning": np.zeros(len(design.attributes)),
            "clusters": 0,
            "positions": np.zeros((design.trials, len(input_names(design)))),
            "weights": np.zeros((design.trials, len(design.categories))),
            "made_for": np.zeros(design.trials, int),
        }

    def workspace(self, design: Design) -> dict[str, Any]:
        return {
            "ends": np.array([0, *np.bincount(owners(design)).cumsum()], np.uint32),
            "activations": np.zeros(design.trials),
            "outputs": np.zeros(len(design.categories)),
            "winner": 0,
            "strength": 0.0,
            "as_catlearn": self.variant == "catlearn",
        }

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        return {"inputs": inputs(design, stimulus)}

    def start(self, person: Any, now: Moment) -> None:
        for index in range(len(person.tuning)):
            person.tuning[index] = max(self.initial_tuning[index], LEAST_TUNING)

    def look(self, person: Any, seen: Any) -> None:
        activations = person.activations[: person.clusters]
        sharpest, total = highest(person.tuning), 0.0
        activations[:] = 0
        for index in range(len(person.tuning)):
            # Taken relative to the sharpest tuning, so that no power overflows.
            tuning, first, end = person.tuning[index], person.ends[index], person.ends[index + 1]
            focus = share_raised(tuning / sharpest, self.attentional_focus)
            total, opposite = total + focus, math.exp(-tuning)
            for cluster in range(len(activations)):
                gap = _gap(person, seen, cluster, first, end)
                if gap == 0:
                    activations[cluster] += focus
                else:
                    near = opposite if gap == 1 else math.exp(-tuning * gap)
                    activations[cluster] += focus * near
        for cluster in range(len(activations)):
            activations[cluster] /= total
        self.compete(person, -1)
        for category in range(len(person.outputs)):
            weight = person.weights[person.winner, category] if person.clusters else 0.0
            person.outputs[category] = weight * person.strength

    def compete(self, person: Any, winner: int) -> None:
        """Find the winner, unless that is given, and the strength of its output."""
        activations = person.activations[: person.clusters]
        top, total, own = highest(activations), 0.0, 0.0
        if top <= 0:
            person.winner, person.strength = max(winner, 0), 0.0
            return
        for cluster in range(len(activations)):
            strength = share_raised(activations[cluster] / top, self.cluster_competition)
            if winner < 0 and activations[cluster] >= top - TIE:
                winner = cluster
            total += strength
            own = strength if cluster == winner else own
        person.winner, person.strength = winner, activations[winner] * own / total

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        softmax(person.outputs, self.decision_consistency, response.strengths)

    def recruits(self, person: Any, seen: Any, answer: int) -> bool:
        outputs, as_high, weakest = person.outputs, 0, 0
        if not person.as_catlearn:
            for category in range(len(outputs)):
                as_high += outputs[category] >= outputs[answer]
            return not person.clusters or as_high > 1
        for cluster in range(person.clusters):
            same = not _gap(person, seen, cluster, person.ends[0], person.ends[-1])
            if same and person.made_for[cluster] == answer:
                return False
        for category in range(len(outputs)):
            weakest += outputs[category] == outputs.min()
        return bool(not person.clusters or outputs.argmax() != answer or weakest > 1)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        if self.recruits(person, seen, answer):
            new, person.clusters = person.clusters, person.clusters + 1
            for unit in range(len(seen.inputs)):
                person.positions[new, unit] = seen.inputs[unit]
            person.weights[new], person.made_for[new], person.activations[new] = 0, answer, 1
            self.compete(person, new)
            # catlearn teaches the new cluster by the errors of the one that has just failed.
            if not person.as_catlearn:
                person.outputs[:] = 0
        winner, rate = person.winner, self.learning_rate
        for index in range(len(person.tuning)):
            gap = _gap(person, seen, winner, person.ends[index], person.ends[index + 1])
            spread = person.tuning[index] * gap
            step = rate * (math.exp(-spread) if spread else 1.0) * (1 - spread)
            person.tuning[index] = max(person.tuning[index] + step, LEAST_TUNING)
        for unit in range(len(seen.inputs)):
            position = person.positions[winner, unit]
            person.positions[winner, unit] = position + rate * (seen.inputs[unit] - position)
        for category in range(len(person.outputs)):
            output = person.outputs[category]
            error = max(1 - output, 0.0) if category == answer else min(-output, 0.0)
            person.weights[winner, category] += rate * error * person.strength

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        cluster, category = f"cluster {person.winner + 1}", design.categories[answer]
        if person.clusters > before.clusters:
            return f"made {cluster} at {stimulus.name}, for {category}"
        return f"moved {cluster} towards {stimulus.name}, and its weights towards {category}"

    def describe(self, design: Design, person: Any) -> State:
        tunings = zip((a.name for a in design.attributes), person.tuning.tolist(), strict=True)
        numbers = np.hstack([person.positions, person.weights]).tolist()
        rows = [(n + 1, design.categories[k], *numbers[n]) for n, k in enumerate(person.made_for)]
        weights = (f"weight to {category}" for category in design.categories)
        return (
            StateTable("Tunings", ("attribute", "tuning"), tunings),
            StateTable("Clusters", ("cluster", "made for", *input_names(design), *weights), rows),
        )


def _gap(person: Any, seen: Any, cluster: int, first: int, end: int) -> float:
    """An attribute with a unit for each value differs by half their summed differences."""
    if end - first == 1:
        return float(abs(seen.inputs[first] - person.positions[cluster, first]))
    total = 0.0
    for unit in range(first, end):
        total += abs(seen.inputs[unit] - person.positions[cluster, unit])
    return total / 2
