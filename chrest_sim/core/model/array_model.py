"""A theory that is written once: Python runs it for one person, and numba for a cohort."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_participant import ArrayParticipant
from chrest_sim.core.model.participant import Participant, State
from chrest_sim.core.model.state_data import as_table
from chrest_sim.core.model.theory import Model


class Steps:
    """What a person holds, and what they do in a trial.

    The methods that are given the design are plain Python. The others are compiled.
    """

    counted_by: ClassVar[Mapping[str, str]] = {}
    """Arrays that fill up, each with the number in the state that counts its rows in use. Only
    those are shown and saved."""

    responding_leaves_no_trace: ClassVar[bool] = False
    """True if a response that no task reads may be skipped. ``deterministic`` implies it."""

    sorted_by: ClassVar[str] = ""
    """A parameter by whose value a cohort's models are taken in turn."""

    @staticmethod
    def cohort_loop(models: Any, plan: Any) -> Any:
        """Return a quicker way than the usual one to take these models through their steps."""

    def state(self, design: Design) -> dict[str, Any]:
        """Return the numbers and arrays that a new ``person`` holds, by name."""
        return {}

    def workspace(self, design: Design) -> dict[str, Any]:
        """Return more, which a model's people share: tables, and room for one trial's sums."""
        return {}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        """Return what is ``seen`` of a stimulus, beside its number, features and levels."""
        return {}

    def start(self, person: Any, now: Moment) -> None:
        """Give a new person what depends on chance or on the parameters."""

    def look(self, person: Any, seen: Any) -> None:
        """Work out, once in a trial, what both responding and learning need."""

    @abstractmethod
    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        """Give ``response.strengths`` a number of 0 or more for each category. They start at 0."""

    @abstractmethod
    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> str | None:
        """Learn that the category of this number is right, and perhaps say what was learnt."""

    def finish_block(self, person: Any) -> str | None:
        """Do whatever is done between blocks."""

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        """Say what was learnt, if ``learn`` did not. By default, the names of what changed."""
        return ""

    def describe(self, design: Design, person: Any) -> State:
        """Return the state, for people to read."""
        return tuple(as_table(name, getattr(person, name)) for name in self.state(design))


class ArrayModel(Steps, Model):
    """The base of a theory whose state is numbers and arrays."""

    needs_attributes: ClassVar[bool] = True

    compiled: ClassVar[bool] = True
    """False if cohorts are to be run as plain Python too."""

    def participant(self, design: Design, draws: Draws) -> Participant:
        return ArrayParticipant(self, design, draws)

    @classmethod
    def compiled_steps(cls, design: Design) -> type[Steps] | None:
        return cls if cls.compiled and cls.participant is ArrayModel.participant else None
