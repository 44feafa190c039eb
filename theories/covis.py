"""COVIS (Ashby, Paul & Maddox, 2011)."""

import math
from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import (
    PROBABILITY,
    Range,
    attribute_amounts,
    choice,
    real,
    response_time,
)
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.theory import theory
from chrest_sim.theories.arithmetic import bounded, dot, in_proportion, raised
from chrest_sim.theories.input_units import (
    activities_of,
    all_inputs,
    exemplar_positions,
    exemplar_weights,
    input_names,
    is_kept,
    kept_activities,
    owners,
    within_range,
)

FIRST_WEIGHTS = (0.001, 0.0035)
EXPECTATION_RATE, BASE_DOPAMINE = 0.025, 0.2
_LARGE: Range = (0, 100)
MOST_PAIRS = 50


def poisson(mean: float, draw: float) -> int:
    count, chance = 0, math.exp(-mean)
    while draw > chance > 0:
        draw, count = draw - chance, count + 1
        chance *= mean / count
    return count


@theory
class Covis(ArrayModel):
    """A system of rules on one attribute competes with one that learns slowly from reward.

    Each learns from whether its own answer was right. ``by_rule`` is 1 where the rule answers.
    """

    published_name = "COVIS"
    references = (
        "Ashby, F. G., Paul, E. J. & Maddox, W. T. (2011). COVIS. In E. M. Pothos & A. J. Wills "
        "(Eds.), Formal Approaches in Categorization (pp. 65-87). Cambridge University Press.",
    )
    quantities = ("by_rule",)

    salience: Any = attribute_amounts(
        0.25, valid=_LARGE, search=(0, 1), doc="Salience of each attribute's rule, at first."
    )
    selection_power: float = real(
        1.0, valid=(0, 20), search=(0, 5), doc="How surely salience wins."
    )
    rule_noise: float = real(0.0, valid=_LARGE, search=(0, 1), doc="SD of a rule's criterion.")
    salience_gain: float = real(0.0025, valid=_LARGE, search=(0, 0.2), doc="For a right rule.")
    salience_loss: float = real(0.02, valid=_LARGE, search=(0, 0.2), doc="For a wrong rule.")
    perseveration: float = real(
        1.0, valid=(0, 1e6), search=(0.01, 20), doc="Pull of the last rule."
    )
    selection: float = real(5.0, valid=(0, 500), search=(0, 20), doc="Mean boost of a random rule.")
    criterion: float = real(
        0.5, valid=PROBABILITY, search=(0, 1), free=False, doc="Where rules cut."
    )
    largest_distance: float = real(0.5, valid=(1e-6, 100), doc="A rule's distance when it is sure.")
    width: float = real(
        0.14, valid=(1e-9, 1e9), search=(0.01, 2), doc="Width of a stimulus's receptive field."
    )
    striatal_noise: float = real(0.0125, valid=_LARGE, search=(0, 0.1), doc="SD of an output.")
    strengthening: float = real(
        0.65, valid=_LARGE, search=(0, 3), doc="Learning rate after much dopamine."
    )
    weakening: float = real(
        0.19, valid=_LARGE, search=(0, 3), doc="Unlearning rate after little dopamine."
    )
    decay: float = real(
        0.02, valid=_LARGE, search=(0, 3), doc="Unlearning rate of a barely active output."
    )
    nmda: float = real(0.0022, valid=_LARGE, doc="Activity above which dopamine counts.")
    ampa: float = real(0.01, valid=_LARGE, doc="How far below the NMDA threshold weights decay.")
    initial_trust: float = real(
        0.99, valid=PROBABILITY, search=(0, 1), free=False, doc="Trust in the rules, at first."
    )
    trust_gain: float = real(0.01, valid=PROBABILITY, search=(0, 0.5), doc="After a right rule.")
    trust_loss: float = real(0.04, valid=PROBABILITY, search=(0, 0.5), doc="After a wrong rule.")
    variant: str = choice("ours", "catlearn", free=False, doc="catlearn reverses no rule.")
    response_ms: float = response_time()

    def check(self, design: Design) -> None:
        super().check(design)
        if len(design.categories) != 2:
            raise InputError(f"{self.name} needs exactly two categories.")

    def state(self, design: Design) -> dict[str, Any]:
        """``widest`` is the greatest difference so far between the procedure's two outputs."""
        return {
            "salience": np.zeros(len(input_names(design))),
            "weights": np.zeros((2, len(design.exemplars))),
            "rule": 0,
            **dict.fromkeys(("trust", "expected", "reward", "widest"), 0.0),
        }

    def workspace(self, design: Design) -> dict[str, Any]:
        units = within_range(all_inputs(design), 0)
        lessons = np.zeros(len(units))
        if self.variant == "ours":
            for (name, answer), count in design.lessons.items():
                sign = 1 if answer == design.categories[1] else -1
                lessons[design.positions[name]] += sign * count
        return {
            "units": units,
            "nodes": units[exemplar_positions(design)],
            "lessons": lessons,
            "owners": owners(design),
            **kept_activities(design),
            "directions": np.zeros(units.shape[1]),
            "pulls": np.zeros(units.shape[1]),
            "outputs": np.zeros(2),
            **dict.fromkeys(("is_ready", "has_decided"), False),
            **dict.fromkeys(("rules_answer", "procedures_answer"), 0),
        }

    def prepare(self, person: Any) -> None:
        """Work out what is the same for all of a model's people."""
        for rule in range(len(person.directions)):
            lead = 0.0
            for number in range(len(person.units)):
                is_above = person.units[number, rule] >= self.criterion
                lead += person.lessons[number] if is_above else -person.lessons[number]
            person.directions[rule] = -1.0 if lead < 0 else 1.0
        person.is_ready = True

    def activities(self, person: Any, number: int) -> Any:
        found = activities_of(person, number)
        if not is_kept(person, number):
            for node in range(len(found)):
                gap = 0.0
                for unit in range(person.units.shape[1]):
                    gap += (person.units[number, unit] - person.nodes[node, unit]) ** 2
                found[node] = math.exp(-gap / self.width)
        return found

    def start(self, person: Any, now: Moment) -> None:
        (least, most), nodes = FIRST_WEIGHTS, person.weights.shape[1]
        for index in range(2 * nodes):
            person.weights[index % 2, index // 2] = least + (most - least) * now.uniform(1 + index)
        for rule in range(len(person.salience)):
            person.salience[rule] = person.pulls[rule] = self.salience[person.owners[rule]]
        person.trust = self.initial_trust
        self.choose_rule(person, now.uniform())

    def choose_rule(self, person: Any, draw: float) -> None:
        for rule in range(len(person.pulls)):
            person.pulls[rule] = raised(person.pulls[rule], self.selection_power)
        person.rule = in_proportion(person.pulls, draw)

    def look(self, person: Any, seen: Any) -> None:
        if not person.is_ready:
            self.prepare(person)
        person.has_decided = False

    def decide(self, person: Any, seen: Any, now: Moment) -> bool:
        """Let each system answer, and return whether the rule prevails."""
        outputs, rule = person.outputs, person.rule
        distance = person.directions[rule] * (person.units[seen.number, rule] - self.criterion)
        noise = self.rule_noise * now.normal(0) if self.rule_noise else 0.0
        for category in range(2):
            outputs[category] = dot(person.weights[category], self.activities(person, seen.number))
        for pair in range(MOST_PAIRS if self.striatal_noise else 0):
            # Marsaglia's polar method gives both noises for one logarithm.
            x, y = 2 * now.uniform(3 + 2 * pair) - 1, 2 * now.uniform(4 + 2 * pair) - 1
            squared = x * x + y * y
            if 0 < squared < 1:
                size = self.striatal_noise * math.sqrt(-2 * math.log(squared) / squared)
                outputs[0], outputs[1] = outputs[0] + size * x, outputs[1] + size * y
                break
        person.rules_answer, person.has_decided = 0 if distance < noise else 1, True
        person.procedures_answer = 1 if outputs[1] > outputs[0] else 0
        apart = abs(outputs[0] - outputs[1])
        person.widest = max(person.widest, apart)
        sureness = (1 - person.trust) * apart / person.widest if apart else 0.0
        return bool(person.trust * abs(distance) / self.largest_distance > sureness)

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        by_rule = self.decide(person, seen, now)
        response.by_rule = 1.0 if by_rule else 0.0
        response.strengths[person.rules_answer if by_rule else person.procedures_answer] = 1.0

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        if not person.has_decided:
            self.decide(person, seen, now)
        self.reinforce(person, seen, 1.0 if person.procedures_answer == answer else -1.0)
        salience, rule = person.salience, person.rule
        if person.rules_answer == answer:
            salience[rule] += self.salience_gain
            person.trust += self.trust_gain * (1 - person.trust)
            return
        salience[rule] = max(salience[rule] - self.salience_loss, 0.0)
        person.trust -= self.trust_loss * person.trust
        for each in range(len(salience)):
            person.pulls[each] = salience[each] + (self.perseveration if each == rule else 0.0)
        person.pulls[int(now.uniform(0) * len(salience))] += poisson(self.selection, now.uniform(1))
        self.choose_rule(person, now.uniform(2))

    def reinforce(self, person: Any, seen: Any, reward: float) -> None:
        person.expected += EXPECTATION_RATE * (person.reward - person.expected)
        person.reward, activities = reward, self.activities(person, seen.number)
        dopamine = min(max(0.8 * (reward - person.expected) + BASE_DOPAMINE, 0.0), 1.0)
        surprise = dopamine - BASE_DOPAMINE
        for category in range(2):
            weights, above = person.weights[category], person.outputs[category] - self.nmda
            up = max(above, 0.0) * self.strengthening * max(surprise, 0.0)
            down = max(above, 0.0) * self.weakening * max(-surprise, 0.0)
            down += self.decay * max(-above - self.ampa, 0.0)
            if not (up or down):
                continue
            for node in range(len(weights)):
                step = up * max(1 - weights[node], 0.0) - down * weights[node]
                weights[node] = bounded(weights[node] + activities[node] * step)

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        names = input_names(design)
        fate = "was right" if person.rules_answer == answer else f"gave way to {names[person.rule]}"
        procedure = "right" if person.reward > 0 else "wrong"
        return f"the rule on {names[before.rule]} {fate}; the procedure was {procedure}"

    def describe(self, design: Design, person: Any) -> State:
        rules = [
            (name, float(person.salience[rule]), "in use" if rule == person.rule else "")
            for rule, name in enumerate(input_names(design))
        ]
        return (
            StateTable(f"Rules, trusted at {person.trust:.3f}", ("on", "salience", ""), rules),
            exemplar_weights("The procedure's weights", design, person.weights),
        )
