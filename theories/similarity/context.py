"""The context model (Medin & Schaffer, 1978; Nosofsky, 1986)."""

import math
from typing import Any

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.theory import theory
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import dot
from chrest_sim.theories.input_units import activities_of, is_kept, kept_activities
from chrest_sim.theories.similarity.comparison import UNSEEN, Similarity, SimilarityModel

# Below this a sum of similarities may have lost terms to underflow.
SMALLEST_SUM = 1e-280


class Exemplars(Similarity):
    """S_K sums the similarity to every remembered trial of category K."""

    def workspace(self, design: Design) -> dict[str, Any]:
        return super().workspace(design) | kept_activities(design)

    def compare(self, person: Any, seen: Any, logs: Floats) -> None:
        similarity = activities_of(person, seen.number)
        if not is_kept(person, seen.number):
            for exemplar in range(len(similarity)):
                similarity[exemplar] = math.exp(_compared(self, person, seen, exemplar))
        for category in range(len(person.counts)):
            counts = person.counts[category]
            total = dot(counts, similarity)
            log = math.log(total) if total > SMALLEST_SUM else self.log_sum(person, seen, counts)
            logs[category] = log

    def log_sum(self, person: Any, seen: Any, counts: Floats) -> float:
        """Return log S however small it is, by measuring from the nearest exemplar."""
        nearest, total = UNSEEN, 0.0
        for exemplar in range(len(counts)):
            if counts[exemplar]:
                log = _compared(self, person, seen, exemplar)
                total *= math.exp(min(nearest - log, 0.0))
                nearest = max(nearest, log)
                total += counts[exemplar] * math.exp(log - nearest)
        return nearest + math.log(total) if total else UNSEEN

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        person.counts[answer, seen.exemplar] += 1

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        copies = person.counts[answer, design.exemplars[design.encode(stimulus)]]
        category = design.categories[answer]
        return f"stored {stimulus.name} as an example of {category} (copy {copies:.0f})"

    def describe(self, design: Design, person: Any) -> State:
        names = (attribute.name for attribute in design.attributes)
        rows = [
            (category, *design.decode(exemplar), int(copies))
            for category, counts in zip(design.categories, person.counts, strict=True)
            for exemplar, copies in zip(design.exemplars, counts, strict=True)
            if copies
        ]
        return (StateTable("Exemplars", ("category", *names, "copies"), rows),)


def _compared(model: Exemplars, person: Any, seen: Any, exemplar: int) -> float:
    """This is kept for all of a model's participants, so no variant may override it."""
    remembered = person.exemplars[exemplar]
    return model.log_similarity(model.differences(seen.features, remembered, person.widest))


@theory
class Context(Exemplars, SimilarityModel):
    """The exemplar model (GCM): compares a stimulus with every remembered training trial."""

    ignores_order = True
    published_name = "the generalised context model"
    references = (
        "Medin, D. L. & Schaffer, M. M. (1978). Context theory of classification learning. "
        "Psychological Review, 85, 207-238.",
        "Nosofsky, R. M. (1986). Attention, similarity, and the identification-categorization "
        "relationship. Journal of Experimental Psychology: General, 115, 39-57.",
    )

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        self.compare(person, seen, response.strengths)
        self.choose(response.strengths)
