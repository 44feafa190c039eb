"""The prototype models of Smith & Minda (2000): multiplicative, additive and the mixture."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.parameters import PROBABILITY, choice, real
from chrest_sim.core.model.participant import Response, StateTable
from chrest_sim.core.model.theory import Kernel, theory
from chrest_sim.core.references import SMITH_MINDA_2000
from chrest_sim.theories.similarity import LEAST_SHARED, UNSEEN, SimilarityModel
from chrest_sim.theories.trial_counts import Codes, CountingParticipant


@theory
class Prototype(SimilarityModel):
    """Compares a stimulus with the most typical member of each category."""

    ignores_order: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (SMITH_MINDA_2000,)
    only_with: ClassVar[Mapping[str, tuple[str, str]]] = {
        "sensitivity": ("similarity", "multiplicative")
    }

    similarity: str = choice(
        "multiplicative", "additive", free=False, doc="exp(-c d), or 1 - d for the distance d."
    )
    memorisation: float = real(
        0.0,
        valid=PROBABILITY,
        search=(0, 1),
        free=False,
        doc="Chance of answering a trained item from memory.",
    )

    def log_similarity(
        self, design: Design, seen: Sequence[float], remembered: Sequence[float | None]
    ) -> float:
        if self.similarity == "multiplicative":
            return super().log_similarity(design, seen, remembered)
        shared = 1 - self.summed_differences(design, seen, remembered) ** (
            1 / self.distance_exponent
        )
        return math.log(shared) if shared > LEAST_SHARED else UNSEEN

    def participant(self, design: Design, draws: Draws) -> "PrototypeParticipant":
        return PrototypeParticipant(self, design)

    @classmethod
    def kernel(cls, design: Design) -> Kernel:
        from chrest_sim.theories.kernels.similarity import simulate_prototype

        return simulate_prototype


class PrototypeParticipant(CountingParticipant):
    """S_K is the similarity to the prototype of category K."""

    model: Prototype

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        """Memory, where there is any, takes its share of the answers that are not guesses."""
        response, seen = super().respond(stimulus, now), self.design.encode(stimulus)
        times = [counts[seen] for counts in self.counts.values()]
        if not (self.model.memorisation and any(times)):
            return response
        guessing, share = self.model.guessing, self.model.memorisation
        chances = [
            (1 - share) * chance + share * (guessing / len(times) + (1 - guessing) * n / sum(times))
            for chance, n in zip(response.probabilities, times, strict=True)
        ]
        return Response(probabilities=chances, time_ms=response.time_ms)

    def log_similarity(self, seen: Codes, category: str) -> float:
        return self.model.log_similarity(self.design, seen, self.prototype(category))

    def prototype(self, category: str) -> tuple[float | None, ...]:
        """Return the design's prototype, or else the one that the trials so far suggest."""
        if category in self.design.prototypes:
            return self.design.encode(Stimulus(category, self.design.prototypes[category]))
        return tuple(
            self._mean(category, index) if attribute.continuous else self._mode(category, index)
            for index, attribute in enumerate(self.design.attributes)
        )

    def _mean(self, category: str, attribute: int) -> float:
        counts = self.counts[category]
        return sum(codes[attribute] * n for codes, n in counts.items()) / counts.total()

    def _mode(self, category: str, attribute: int) -> float | None:
        """The commonest value; of those tied, the rarest elsewhere; None if that is tied too."""
        inside: Counter[float] = Counter()
        outside: Counter[float] = Counter()
        for name, counts in self.counts.items():
            for codes, n in counts.items():
                (inside if name == category else outside)[codes[attribute]] += n
        merits = {value: (inside[value], -outside[value]) for value in inside}
        best = [value for value, merit in merits.items() if merit == max(merits.values())]
        return best[0] if len(best) == 1 else None

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        self.count(stimulus, str(answer))
        features = " ".join(
            f"{each:g}" if isinstance(each, float) else str(each)
            for each in self.design.decode(self.prototype(str(answer)))
        )
        return f"counted {stimulus.name} towards {answer}, whose prototype is {features}"

    def describe(self) -> tuple[StateTable, ...]:
        names = (attribute.name for attribute in self.design.attributes)
        rows = [
            (category, *self.design.decode(self.prototype(category)), counts.total())
            for category, counts in self.counts.items()
            if counts
        ]
        return (StateTable("Prototypes", ("category", *names, "trials"), rows),)
