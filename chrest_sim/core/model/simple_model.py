"""A theory in one class: the modeller writes the psychology, and the rest is supplied."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from chrest_sim.core.draws import Draws, Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.participant import (
    Participant,
    Response,
    State,
    as_table,
    from_data,
    shares,
    to_data,
)
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Json

Reply = Response | Answer | Mapping[str, float] | Sequence[float] | None


class SimpleModel(Model):
    """The base of a theory that keeps everyday Python values, such as lists, sets and dicts.

    Write ``respond`` and ``learn``, and usually ``start``. Each is given a ``person``, in whose
    attributes it keeps one participant's state. ``person.design`` and ``person.draws`` are there
    from the start. It runs as plain Python, so an :class:`ArrayModel` is much faster.
    """

    reads_sequences: ClassVar[bool] = False
    """True if stimuli may be sequences of any length, without attributes. Recall implies it."""

    def check(self, design: Design) -> None:
        super().check(design)
        if not (design.attributes or self.reads_sequences or self.recalls):
            raise InputError(f"{self.name} needs attributes, unless reads_sequences = True.")

    def start(self, person: Any) -> None:
        """Give a new person their starting state."""

    @abstractmethod
    def respond(self, person: Any, stimulus: Stimulus, now: Moment) -> Reply:
        """Return an answer, None to guess, a strength for each category, or a :class:`Response`.

        Unless it returns a ``Response``, the time is the parameter ``response_ms``, if any.
        """

    @abstractmethod
    def learn(self, person: Any, stimulus: Stimulus, answer: Answer, now: Moment) -> str | None:
        """Learn from the right answer, and perhaps say what was learnt."""

    def participant(self, design: Design, draws: Draws) -> "SimpleParticipant":
        return SimpleParticipant(self, design, draws)


class SimplePerson:
    """Whatever a theory keeps. The two slots are no part of that."""

    __slots__ = ("__dict__", "design", "draws")

    def __init__(self, design: Design, draws: Draws) -> None:
        self.design, self.draws = design, draws


class SimpleParticipant(Participant):
    def __init__(self, model: SimpleModel, design: Design, draws: Draws) -> None:
        self.model, self.person = model, SimplePerson(design, draws)
        model.start(self.person)

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        reply, design = self.model.respond(self.person, stimulus, now), self.person.design
        if isinstance(reply, Response):
            return reply
        time_ms = getattr(self.model, "response_ms", 0.0)
        if design.response == "rating":
            raise InputError(f"{self.model!r} must give a rating as Response(quantities={{...}}).")
        if design.response == "recall":
            return Response(items=tuple(map(str, reply or ())), time_ms=time_ms)
        if reply is None or (isinstance(reply, str) and reply in design.categories):
            return Response.naming(reply, design, time_ms)
        return Response(probabilities=shares(self._strengths(reply)), time_ms=time_ms)

    def _strengths(self, reply: Any) -> list[float]:
        categories, strengths = self.person.design.categories, []
        if isinstance(reply, Mapping) and reply.keys() <= set(categories):
            strengths = [float(reply.get(category, 0)) for category in categories]
        elif isinstance(reply, list | tuple | np.ndarray):
            strengths = list(map(float, reply))
        if len(strengths) != len(categories) or min(strengths) < 0:
            raise InputError(
                f"{self.model!r} responded with {reply!r}. Return None, one of "
                f"{', '.join(map(repr, categories))}, or a strength of 0 or more for each."
            )
        return strengths

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        usual = "took the feedback" if answer is None else "studied the answer"
        return str(self.model.learn(self.person, stimulus, answer, now) or usual)

    def describe(self) -> State:
        return tuple(as_table(name, value) for name, value in vars(self.person).items())

    def save(self) -> Json:
        return {name: to_data(value, name) for name, value in vars(self.person).items()}

    def restore(self, state: Json) -> None:
        self.person.__dict__ = {name: from_data(value) for name, value in state.items()}
