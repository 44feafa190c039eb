"""Every theory that can be discovered, as one class with a switch for each mechanism.

:mod:`source` cuts a discovered theory's file out of this one, so what is written here is also what
a user reads. A test of switches is an ``if`` statement of its own, an entry of a returned dict has
a line of its own, and the steps use only names that ``chrest_sim`` makes public.
"""

import math
from itertools import combinations, product
from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import attribute_weights, integer, real
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.response_stage import from_stage
from chrest_sim.core.model.sizes import Sizes, per_difference, per_reward
from chrest_sim.core.model.theory import theory
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import dot, softmax
from chrest_sim.theories.associative.cues import per_squared_cue

SWITCH = "with_"
FINEST_SHARE = 0.05
"""A rate that is best at this share of its range must be resolved as well as one near its top."""
LIFETIMES = (2, 16, 128)


def _switch() -> Any:
    return integer(0, valid=(0, 1), search=(0, 1))


def _finely(model: object, sizes: Sizes) -> list[float]:
    return [FINEST_SHARE, 1]


def _finely_per_cue(model: object, sizes: Sizes) -> list[float]:
    return [FINEST_SHARE, *per_squared_cue(model, sizes)]


def _per_distance(model: object, sizes: Sizes) -> list[float]:
    return [*sizes.per_difference(1), *sizes.per_difference(2)]


@theory
class ModularLearner(ArrayModel):
    """Units are active for a stimulus, and weights lead from them to each category's output."""

    name = "found"
    learns_from = ("answer", "reward")
    deterministic = True

    with_exemplars: int = _switch()
    with_prototypes: int = _switch()
    with_cues: int = _switch()
    with_configural_cues: int = _switch()
    with_rules: int = _switch()
    with_tables: int = _switch()
    with_averaging: int = _switch()
    with_euclidean_distance: int = _switch()
    with_gaussian_similarity: int = _switch()
    with_simplicity: int = _switch()
    with_selective_attention: int = _switch()
    with_learned_attention: int = _switch()
    with_delta_rule: int = _switch()
    with_humble_teacher: int = _switch()
    with_annealing: int = _switch()
    with_exponential_forgetting: int = _switch()
    with_power_forgetting: int = _switch()
    with_ratio_rule: int = _switch()
    with_last_feedback: int = _switch()
    with_perseveration: int = _switch()
    with_habit: int = _switch()
    with_confidence: int = _switch()
    with_rewards: int = _switch()

    largest_set: int = integer(3, valid=(1, 3), doc="Most features in one combination.")
    sensitivity: float = real(
        5.0,
        valid=(0, 1e6),
        search=(0, 20),
        doc="How fast similarity falls with distance.",
        scale=_per_distance,
    )
    selectivity: float = real(
        1.0,
        valid=(0, 100),
        search=(0, 10),
        doc="How much a table's recent errors count against it.",
    )
    error_decay: float = real(
        0.1,
        valid=(0, 1),
        search=(0, 1),
        doc="Share of a table's errors that is forgiven in each trial.",
    )
    simplicity: float = real(
        1.0,
        valid=(0, 50),
        search=(0, 10),
        doc="How much each further feature weakens a combination.",
    )
    attention: Any = attribute_weights(doc="Attention to each feature.", scale=per_difference)
    attention_rate: float = real(
        0.1, valid=(0, 100), search=(0, 20), doc="Size of a step in attention.", scale=_finely
    )
    learning_rate: float = real(
        0.1, valid=(0, 10), search=(0, 1), doc="Size of a step in a weight.", scale=_finely_per_cue
    )
    annealing: float = real(
        0.01,
        valid=(0, 100),
        search=(0, 2),
        doc="How fast the learning rate falls with practice.",
        scale=_finely,
    )
    forgetting: float = real(
        0.01,
        valid=(0, 100),
        search=(0, 1),
        doc="Rate at which weights decay, per trial.",
        scale=_finely,
    )
    transience: float = real(
        0.0, valid=(-20, 20), search=(-4, 4), doc="How far brief traces outweigh lasting ones."
    )
    choice_scale: float = real(
        3.0,
        valid=(0, 1e6),
        search=(0, 30),
        doc="How sharply a greater output is preferred.",
        scale=per_reward,
    )
    background: float = real(
        0.1,
        valid=(0, 1e6),
        search=(0, 20),
        doc="Evidence that every category has from the start.",
        scale=_finely,
    )
    feedback_pull: float = real(
        0.0, valid=(-20, 20), search=(-2, 2), doc="Pull of the last trial's right answer."
    )
    response_scaling: float = from_stage("response_scaling", 1.0)
    habit: float = from_stage("habit", 0.0)
    habit_rate: float = from_stage("habit_rate", 0.3)
    confidence: float = from_stage("confidence", 0.0)
    confidence_rate: float = from_stage("confidence_rate", 0.1)
    perseveration: float = from_stage("perseveration", 0.0)
    category_bias: Any = from_stage("category_bias", None)
    lapse: float = from_stage("lapse", 0.0)

    def check(self, design: Design) -> None:
        super().check(design)
        if self.with_configural_cues or self.with_rules or self.with_tables:
            if design.continuous.any():
                raise InputError(f"{self.name} needs features with a few values, not continuous.")

    def units(self, design: Design) -> list[Any]:
        """List the units. Each has some attributes' places, with a value for each."""
        if self.with_exemplars:
            return [tuple(enumerate(design.decode(each))) for each in design.exemplars]
        elif self.with_configural_cues or self.with_rules or self.with_tables:
            return [
                tuple(zip(places, values, strict=True))
                for places in self.feature_sets(design)
                for values in product(*(design.attributes[place].values for place in places))
            ]
        else:
            units: list[Any] = []
            for place, attribute in enumerate(design.attributes):
                if self.with_prototypes:
                    # None stands for a continuous feature, whose values are summed.
                    values = attribute.values or [None]
                else:
                    # None stands for a cue that is as strong as its feature's value.
                    is_number = set(attribute.values) <= {0, 1, "0", "1"}
                    values = [None] if is_number else attribute.values
                units += [((place, value),) for value in values]
            if self.with_prototypes:
                # The last unit is always active, so it counts a category's examples.
                return [*units, ()]
            else:
                return units

    def feature_sets(self, design: Design) -> list[tuple[int, ...]]:
        """List the sets of attributes that are seen together."""
        places = range(len(design.attributes))
        if self.with_configural_cues or self.with_tables:
            sizes = range(1, self.largest_set + 1)
            return [each for size in sizes for each in combinations(places, size)]
        else:
            return [(place,) for place in places]

    def input_to(self, unit: Any, design: Design, stimulus: Stimulus) -> float:
        """Return how strongly a stimulus drives a unit."""
        if self.with_configural_cues:
            # The absence of a cue is no feature.
            if any(design.attributes[place].cue and not value for place, value in unit):
                return 0.0
        if self.with_cues or self.with_prototypes:
            shown = ((stimulus.features[place], value) for place, value in unit)
            return math.prod(float(own if value is None else own == value) for own, value in shown)
        else:
            return float(all(stimulus.features[place] == value for place, value in unit))

    def state(self, design: Design) -> dict[str, Any]:
        shape = len(design.categories), len(self.units(design))
        return {
            "weights": np.zeros(shape),
            "traces": np.zeros((len(LIFETIMES), *shape)),
            "shares": np.zeros(len(LIFETIMES)),
            "salience": np.zeros(shape[1]),
            "attention": np.zeros(len(design.attributes)),
            "recent_errors": np.zeros(len(self.feature_sets(design))),
            "lessons": 0,
            "last_answer": -1,
        }

    def workspace(self, design: Design) -> dict[str, Any]:
        units = self.units(design)
        count = len(design.attributes)
        holds = [[place in dict(unit) for place in range(count)] for unit in units]
        return {
            "activity": np.zeros(len(units)),
            "outputs": np.zeros(len(design.categories)),
            "errors": np.zeros(len(design.categories)),
            "exemplars": np.reshape(list(design.exemplars), (-1, count)).astype(float),
            "continuous": np.array(design.continuous),
            "gaps": np.zeros((len(design.exemplars), count)),
            "gaps_to_prototype": np.zeros(count),
            "first_units": np.cumsum([0, *(len(each.values) or 1 for each in design.attributes)]),
            "holds": np.array(holds, bool).reshape(-1, count),
            "retention": np.exp(-1 / np.array(LIFETIMES)),
        }

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        if self.with_exemplars:
            inputs = np.zeros(1)
        else:
            inputs = np.array([self.input_to(u, design, stimulus) for u in self.units(design)])
        return {
            "exemplar": design.exemplars.get(design.encode(stimulus), 0),
            "inputs": inputs,
            "active_first": np.argsort(inputs == 0, kind="stable"),
        }

    def start(self, person: Any, now: Moment) -> None:
        if self.with_exemplars or self.with_prototypes:
            for index in range(len(person.attention)):
                if self.with_selective_attention:
                    person.attention[index] = self.attention[index]
                else:
                    person.attention[index] = 1 / len(person.attention)
        elif self.with_selective_attention or self.with_simplicity:
            self.weigh_units(person)
        if self.with_power_forgetting:
            total = 0.0
            for trace in range(len(person.shares)):
                person.shares[trace] = math.exp(-self.transience * trace)
                total += person.shares[trace]
            for trace in range(len(person.shares)):
                person.shares[trace] /= total

    def weigh_units(self, person: Any) -> None:
        """A unit's salience is a product over its features."""
        count = person.holds.shape[1]
        for unit in range(len(person.salience)):
            if self.with_simplicity:
                person.salience[unit] = math.exp(self.simplicity)
            else:
                person.salience[unit] = 1.0
            for index in range(count):
                if person.holds[unit, index]:
                    if self.with_simplicity:
                        person.salience[unit] *= math.exp(-self.simplicity)
                    if self.with_selective_attention:
                        person.salience[unit] *= count * self.attention[index]

    def look(self, person: Any, seen: Any) -> None:
        if self.with_prototypes:
            for category in range(len(person.outputs)):
                person.outputs[category] = self.compare_with_prototype(person, seen, category)
        else:
            if self.with_exemplars:
                self.compare_with_exemplars(person, seen)
            elif self.with_rules or self.with_tables:
                self.consult_tables(person, seen)
            else:
                for unit in range(len(person.activity)):
                    person.activity[unit] = seen.inputs[unit]
                    if self.with_selective_attention or self.with_simplicity:
                        person.activity[unit] *= person.salience[unit]
            for category in range(len(person.outputs)):
                person.outputs[category] = dot(person.weights[category], person.activity)

    def compare_with_exemplars(self, person: Any, seen: Any) -> None:
        """Each remembered stimulus is as active as it is similar to this one."""
        for unit in range(len(person.activity)):
            for index in range(len(person.attention)):
                gap = abs(person.exemplars[unit, index] - seen.features[index])
                person.gaps[unit, index] = gap if person.continuous[index] else min(gap, 1.0)
            person.activity[unit] = self.similarity(person.gaps[unit], person.attention)

    def compare_with_prototype(self, person: Any, seen: Any, category: int) -> float:
        """A category's weights tally its examples' features, which give its prototype."""
        tallies, gaps = person.weights[category], person.gaps_to_prototype
        if tallies[-1] < 1e-100:
            return 0.0
        for index in range(len(gaps)):
            first = person.first_units[index]
            if person.continuous[index]:
                gaps[index] = abs(seen.features[index] - tallies[first] / tallies[-1])
            else:
                if self.with_averaging:
                    gaps[index] = abs(1 - tallies[first + seen.levels[index]] / tallies[-1])
                else:
                    typical = self.commonest(person, category, index)
                    gap = 0.0 if typical == seen.levels[index] else 1.0
                    gaps[index] = 0.5 if typical < 0 else gap
        return self.similarity(gaps, person.attention)

    def commonest(self, person: Any, category: int, index: int) -> int:
        """Return the commonest value; of those tied, the rarest elsewhere; or else −1."""
        best, most, first = -1, -math.inf, person.first_units[index]
        for value in range(person.first_units[index + 1] - first):
            rank = 2.0**26 * person.weights[category, first + value]
            for other in range(len(person.outputs)):
                rank -= person.weights[other, first + value]
            if rank >= most:
                best, most = (value if rank > most else -1), rank
        return best

    def similarity(self, gaps: Floats, attention: Floats) -> float:
        """Similarity falls with the distance, which weighs each difference by its attention."""
        distance = 0.0
        for index in range(len(gaps)):
            if self.with_euclidean_distance:
                distance += attention[index] * gaps[index] * gaps[index]
            else:
                distance += attention[index] * gaps[index]
        if self.with_euclidean_distance:
            distance = math.sqrt(distance)
        if self.with_gaussian_similarity:
            return math.exp(-self.sensitivity * distance * distance)
        else:
            return math.exp(-self.sensitivity * distance)

    def consult_tables(self, person: Any, seen: Any) -> None:
        """Each set of features has a table, which counts for more the less it has erred lately."""
        least, total = math.inf, 1e-300
        for errors in person.recent_errors:
            least = min(least, errors)
        for unit in range(len(person.activity)):
            person.activity[unit] = 0.0
        for table in range(len(person.recent_errors)):
            unit = seen.active_first[table]
            trust = math.exp(self.selectivity * (least - person.recent_errors[table]))
            if self.with_selective_attention or self.with_simplicity:
                trust *= person.salience[unit]
            person.activity[unit] = trust
            total += trust
        for table in range(len(person.recent_errors)):
            person.activity[seen.active_first[table]] /= total

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        if self.with_ratio_rule:
            for category in range(len(person.outputs)):
                response.strengths[category] = max(person.outputs[category], 0.0) + self.background
        else:
            softmax(person.outputs, self.choice_scale, response.strengths)
        if self.with_last_feedback:
            if person.last_answer >= 0:
                response.strengths[person.last_answer] *= math.exp(self.feedback_pull)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        if self.with_delta_rule:
            rate = self.learning_rate
            if self.with_annealing:
                rate /= 1 + self.annealing * person.lessons
                person.lessons += 1
            if self.with_rules or self.with_tables:
                self.revise_tables(person, seen, answer, now, min(rate, 1.0))
            else:
                for category in range(len(person.errors)):
                    output = person.outputs[category]
                    person.errors[category] = self.error(output, category, answer, now)
                if self.with_learned_attention:
                    self.shift_attention(person)
                self.correct_weights(person, rate)
        elif self.with_exemplars:
            person.weights[answer, seen.exemplar] += 1
        else:
            for unit in range(len(seen.inputs)):
                person.weights[answer, unit] += seen.inputs[unit]
        if self.with_exponential_forgetting:
            self.fade(person)
        if self.with_power_forgetting:
            self.fade_traces(person)
        if self.with_last_feedback:
            person.last_answer = answer

    def error(self, output: float, category: int, answer: int, now: Moment) -> float:
        """Return how far an output falls short of its target."""
        if self.with_rewards:
            # Only the chosen option's reward is known.
            return now.reward - output if category == now.given else 0.0
        elif self.with_humble_teacher:
            # The targets are 1 and −1, and going beyond them is no error.
            return max(1 - output, 0.0) if category == answer else min(-1 - output, 0.0)
        else:
            return (1.0 if category == answer else 0.0) - output

    def correct_weights(self, person: Any, rate: float) -> None:
        """The delta rule: a weight moves in proportion to the error and to its unit's activity."""
        for category in range(len(person.errors)):
            step, weights = rate * person.errors[category], person.weights[category]
            for unit in range(len(weights)):
                weights[unit] = min(max(weights[unit] + step * person.activity[unit], -1e6), 1e6)

    def shift_attention(self, person: Any) -> None:
        """Attention moves down the gradient of the error, and never below 0."""
        for index in range(len(person.attention)):
            slope = 0.0
            for unit in range(len(person.activity)):
                blame = dot(person.errors, person.weights[:, unit])
                slope += blame * person.activity[unit] * person.gaps[unit, index]
            step = self.attention_rate * self.sensitivity * slope
            person.attention[index] = min(max(person.attention[index] - step, 0.0), 1e6)

    def revise_tables(self, person: Any, seen: Any, answer: int, now: Moment, rate: float) -> None:
        """Each table corrects its entry for this stimulus by its own error, and records that."""
        for table in range(len(person.recent_errors)):
            unit = seen.active_first[table]
            person.recent_errors[table] *= 1 - self.error_decay
            for category in range(len(person.outputs)):
                error = self.error(person.weights[category, unit], category, answer, now)
                person.weights[category, unit] += rate * error
                person.recent_errors[table] += error * error

    def fade(self, person: Any) -> None:
        """Every weight keeps the same share of itself."""
        kept = math.exp(-self.forgetting)
        for category in range(len(person.outputs)):
            for unit in range(person.weights.shape[1]):
                person.weights[category, unit] *= kept

    def fade_traces(self, person: Any) -> None:
        """A weight is the sum of traces with three lifetimes, so it fades about as a power law."""
        for category in range(len(person.outputs)):
            for unit in range(person.weights.shape[1]):
                before, after = 0.0, 0.0
                for trace in range(len(LIFETIMES)):
                    before += person.traces[trace, category, unit]
                learnt = person.weights[category, unit] - before
                for trace in range(len(LIFETIMES)):
                    held = person.traces[trace, category, unit] + person.shares[trace] * learnt
                    person.traces[trace, category, unit] = held * person.retention[trace]
                    after += held * person.retention[trace]
                person.weights[category, unit] = after

    def describe(self, design: Design, person: Any) -> State:
        names, rows = [each.name for each in design.attributes], []
        for unit, weights in zip(self.units(design), person.weights.T.tolist(), strict=True):
            if self.with_cues or self.with_prototypes:
                parts = (names[n] if value is None else f"{names[n]}={value}" for n, value in unit)
                rows.append((" ".join(parts) or "examples", *weights))
            else:
                rows.append((" ".join(f"{names[n]}={value}" for n, value in unit), *weights))
        table = StateTable("Units and their weights", ("unit", *design.categories), rows)
        if self.with_learned_attention:
            attention = zip(names, person.attention.tolist(), strict=True)
            return table, StateTable("Attention", ("attribute", "attention"), attention)
        else:
            return (table,)
