"""The prototype models of Smith & Minda (2000): multiplicative, additive and the mixture."""

import math
from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.parameters import PROBABILITY, choice, real
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.theory import theory
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import normalise, raised
from chrest_sim.theories.similarity.comparison import UNSEEN, Similarity, SimilarityModel

LEAST_SHARED = 1e-12
"""An additive similarity below this is only rounding, and counts as none."""
MORE_THAN_ANY_TALLY = 2.0**26


class Prototypes(Similarity):
    """S_K is the similarity to the prototype of category K."""

    def state(self, design: Design) -> dict[str, Any]:
        """A nominal attribute tallies each value. A continuous one keeps its sum in the first.

        The last row of the tallies is of all categories together.
        """
        values = max(len(attribute.values) or 1 for attribute in design.attributes)
        categories, attributes = len(design.categories), len(design.attributes)
        return super().state(design) | {
            "trials": np.zeros(categories),
            "tallies": np.zeros((categories + 1, attributes, values)),
        }

    def workspace(self, design: Design) -> dict[str, Any]:
        stated = np.full((len(design.categories), len(design.attributes)), math.nan)
        for category, features in design.prototypes.items():
            stated[design.categories.index(category)] = design.encode(Stimulus(category, features))
        return super().workspace(design) | {
            "stated": stated,
            "prototype": stated[0].copy(),
            "additive": False,
        }

    def typify(self, person: Any, category: int) -> None:
        """Put in ``prototype`` the design's, or else the one that the trials so far suggest."""
        for index in range(len(person.prototype)):
            value = person.stated[category, index]
            if math.isnan(value) and person.widest[index] > 1:
                value = person.tallies[category, index, 0] / person.trials[category]
            elif math.isnan(value):
                value = commonest(person.tallies, category, index)
            person.prototype[index] = value

    def compare(self, person: Any, seen: Any, logs: Floats) -> None:
        for category in range(len(logs)):
            logs[category] = UNSEEN
            if person.trials[category]:
                self.typify(person, category)
                differences = self.differences(seen.features, person.prototype, person.widest)
                if not person.additive:
                    logs[category] = self.log_similarity(differences)
                else:
                    shared = 1 - raised(differences, 1 / self.distance_exponent)
                    logs[category] = math.log(shared) if shared > LEAST_SHARED else UNSEEN

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        person.counts[answer, seen.exemplar] += 1
        person.trials[answer] += 1
        for index in range(len(seen.features)):
            if person.widest[index] > 1:
                person.tallies[answer, index, 0] += seen.features[index]
            else:
                person.tallies[answer, index, seen.levels[index]] += 1
                person.tallies[-1, index, seen.levels[index]] += 1

    def features(self, design: Design, person: Any, category: int) -> tuple[str | float, ...]:
        self.typify(person, category)
        return design.decode(
            None if math.isnan(each) else each for each in person.prototype.tolist()
        )

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        features = self.features(design, person, answer)
        words = " ".join(f"{each:g}" if isinstance(each, float) else str(each) for each in features)
        category = design.categories[answer]
        return f"counted {stimulus.name} towards {category}, whose prototype is {words}"

    def describe(self, design: Design, person: Any) -> State:
        names = (attribute.name for attribute in design.attributes)
        rows = [
            (name, *self.features(design, person, category), int(person.trials[category]))
            for category, name in enumerate(design.categories)
            if person.trials[category]
        ]
        return (StateTable("Prototypes", ("category", *names, "trials"), rows),)


def commonest(tallies: Floats, category: int, attribute: int) -> float:
    """Return the commonest value; of those tied, the rarest elsewhere; NaN if that is tied too."""
    best, most = math.nan, -math.inf
    for value in range(tallies.shape[2]):
        own, everywhere = tallies[category, attribute, value], tallies[-1, attribute, value]
        rank = own * MORE_THAN_ANY_TALLY - everywhere
        if rank >= most:
            best = value if rank > most else math.nan
            most = rank
    return best


@theory
class Prototype(Prototypes, SimilarityModel):
    """Compares a stimulus with the most typical member of each category."""

    ignores_order = True
    published_name = "the prototype model"
    references = (
        "Smith, J. D. & Minda, J. P. (2000). Thirty categorization results in search of a model. "
        "Journal of Experimental Psychology: Learning, Memory, and Cognition, 26, 3-27.",
    )
    only_with = {"sensitivity": ("similarity", "multiplicative")}

    similarity: str = choice(
        "multiplicative",
        "additive",
        free=False,
        doc="Multiplicative is exponential in distance, and additive is linear.",
    )
    memorisation: float = real(
        0.0,
        valid=PROBABILITY,
        search=(0, 1),
        free=False,
        doc="Chance of answering a trained item from memory.",
    )

    def workspace(self, design: Design) -> dict[str, Any]:
        return super().workspace(design) | {"additive": self.similarity == "additive"}

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        strengths = response.strengths
        self.compare(person, seen, strengths)
        self.choose(strengths)
        if self.memorisation and seen.exemplar >= 0:
            self.remember(person.counts[:, seen.exemplar], strengths)

    def remember(self, times: Floats, chances: Floats) -> None:
        """Memory, where there is any, takes its share of the answers that are not guesses."""
        normalise(chances)
        if not times.sum():
            return
        for category in range(len(times)):
            known = self.guessing / len(times) + (1 - self.guessing) * times[category] / times.sum()
            chances[category] += self.memorisation * (known - chances[category])
