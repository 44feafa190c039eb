"""A participant whose whole state is how often each stimulus came with each category."""

from abc import abstractmethod
from collections import Counter

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.participant import Participant, Response
from chrest_sim.core.types import Json
from chrest_sim.theories.similarity import UNSEEN, SimilarityModel

Codes = tuple[float, ...]


class CountingParticipant(Participant):
    """Subclasses say how similar a stimulus is to a category that has been seen."""

    def __init__(self, model: SimilarityModel, design: Design) -> None:
        self.model, self.design = model, design
        self.counts: dict[str, Counter[Codes]] = {name: Counter() for name in design.categories}

    @abstractmethod
    def log_similarity(self, seen: Codes, category: str) -> float:
        """Return log S for an encoded stimulus and a category."""

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        seen = self.design.encode(stimulus)
        return self.model.choose(
            self.design,
            (
                self.log_similarity(seen, category) if counts else UNSEEN
                for category, counts in self.counts.items()
            ),
        )

    def count(self, stimulus: Stimulus, category: str) -> int:
        """Count one more trial, and return how many like it there have been."""
        seen = self.design.encode(stimulus)
        self.counts[category][seen] += 1
        return self.counts[category][seen]

    def save(self) -> Json:
        return {
            category: [{"stimulus": list(codes), "trials": n} for codes, n in counts.items()]
            for category, counts in self.counts.items()
        }

    def restore(self, state: Json) -> None:
        self.counts = {
            category: Counter({tuple(row["stimulus"]): row["trials"] for row in state[category]})
            for category in self.design.categories
        }
