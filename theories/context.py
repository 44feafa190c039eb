"""The context model (Medin & Schaffer, 1978; Nosofsky, 1986)."""

import math
from typing import ClassVar

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.participant import StateTable
from chrest_sim.core.model.theory import Kernel, theory
from chrest_sim.core.references import MEDIN_SCHAFFER_1978, NOSOFSKY_1986
from chrest_sim.theories.similarity import SimilarityModel
from chrest_sim.theories.trial_counts import Codes, CountingParticipant


@theory
class Context(SimilarityModel):
    """Compares a stimulus with every remembered training trial."""

    ignores_order: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (
        MEDIN_SCHAFFER_1978,
        NOSOFSKY_1986,
    )

    def participant(self, design: Design, draws: Draws) -> "ContextParticipant":
        return ContextParticipant(self, design)

    @classmethod
    def kernel(cls, design: Design) -> Kernel:
        from chrest_sim.theories.kernels.similarity import simulate_context

        return simulate_context


class ContextParticipant(CountingParticipant):
    """S_K sums the similarity to every remembered trial of category K."""

    def log_similarity(self, seen: Codes, category: str) -> float:
        counts = self.counts[category]
        logs = {each: self.model.log_similarity(self.design, seen, each) for each in counts}
        nearest = max(logs.values())
        return nearest + math.log(sum(counts[e] * math.exp(logs[e] - nearest) for e in counts))

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        copies = self.count(stimulus, str(answer))
        return f"stored {stimulus.name} as an example of {answer} (copy {copies})"

    def describe(self) -> tuple[StateTable, ...]:
        names = (attribute.name for attribute in self.design.attributes)
        rows = [
            (category, *self.design.decode(exemplar), copies)
            for category, counts in self.counts.items()
            for exemplar, copies in counts.items()
        ]
        return (StateTable("Exemplars", ("category", *names, "copies"), rows),)
