"""A theory that is written once: Python runs it for one person, and numba for a cohort."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from copy import copy, deepcopy
from numbers import Real
from pathlib import Path
from traceback import extract_stack
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.draws import Draws, Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.feedback import NO_CATEGORY, Feedback
from chrest_sim.core.model.parameters import Weights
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

# A field can hold its own kind of number, and those before it.
_NUMBERS = bool, int, float
_ALIKE = (bool, np.bool_), (int, np.integer), (float, Real)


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
        """Return further values for ``person`` to hold, which are neither shown nor saved.

        Use it for tables, and for room for one trial's sums. A model's participants share it, so
        keep nothing in it that one of them has learnt.
        """
        return {}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        """Return further values for ``seen`` to hold, of the same shape for every stimulus."""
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
        """Learn that the category of this number is right, and perhaps say what was learnt.

        In a theory that ``learns_from`` other feedback, it is below 0 if none was shown.
        """

    def finish_block(self, person: Any) -> str | None:
        """Do whatever is done between blocks."""

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        """Say what was learnt, if ``learn`` did not. By default, the names of what changed.

        Where no answer was shown, this one is the response.
        """
        return ""

    def describe(self, design: Design, person: Any) -> State:
        """Return the state, for people to read."""
        return tuple(as_table(name, getattr(person, name)) for name in self.state(design))


class ArrayModel(Steps, Model):
    """The base of a theory whose state is numbers and arrays. It is compiled, and so is fast.

    Write ``state``, ``respond`` and ``learn``; the other methods are optional. Those that are given
    the ``design`` run as plain Python, and numba compiles the others. Their arguments are:

    - ``person``: one participant, with an attribute for each name in the state and the workspace.
    - ``seen``: the stimulus. ``features`` has a number for each attribute, ``levels`` the position
      of each feature among its attribute's values, and ``number`` its place in the design.
    - ``response``: what ``respond`` fills in. It has ``strengths``, optionally ``time_ms`` or a
      ``choice_ms`` for each category, and each of the theory's ``quantities``.
    - ``now``: the :class:`Moment`, whose ``uniform`` and ``normal`` give all random numbers.
    """

    needs_attributes: ClassVar[bool] = True

    compiled: ClassVar[bool] = True
    """False if cohorts are to be run as plain Python too."""

    def participant(self, design: Design, draws: Draws) -> Participant:
        return ArrayParticipant(self, design, draws)

    @classmethod
    def compiled_steps(cls, design: Design) -> type[Steps] | None:
        return cls if cls.compiled and cls.participant is ArrayModel.participant else None


def with_arrays(model: Model, design: Design, kind: type | None = None) -> Any:
    """Return a model as its steps see it, with an array for each set of weights."""
    values = model.values()
    for name, parameter in model.parameters.items():
        if isinstance(parameter, Weights):
            values[name] = _frozen(parameter.as_numbers(values[name], design))
    made: Any = object.__new__(kind or type(model))
    vars(made).update(values)
    return made


def seen_of(steps: type[Steps], model: Any, design: Design, number: int) -> dict[str, Any]:
    stimulus, usual = design.stimuli[number], dict[str, Any](number=number)
    # CHREST reads neither of these, and without them one compilation serves more designs.
    if design.attributes and issubclass(steps, ArrayModel):
        levels = [known[f] for known, f in zip(design.levels, stimulus.features, strict=True)]
        usual |= {"features": design.codes[number], "levels": np.array(levels)}
    return usual | steps.perceive(model, design, stimulus)


def blank_response(theory: type[Model], design: Design) -> dict[str, Any]:
    """NaN marks what a theory has not given. ``recalled`` is a position among the answers."""
    units = len(design.target_patterns[0]) if design.categories else 0
    return {
        "strengths": np.zeros(len(design.outcomes or design.categories)),
        "time_ms": 0.0,
        "choice_ms": np.full(len(design.categories) or 1, math.nan),
        "outputs": np.full(units or 1, math.nan),
        "recalled": -1,
        **dict.fromkeys((*theory.quantities, "#none"), math.nan),
    }


def _frozen(values: Any) -> Any:
    array = np.array(values)
    array.flags.writeable = False
    return array


class Fields:
    """Refuses what compiled code could not do alike."""

    def __init__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise _slip(f"{name} is not declared. Add it to the state, or to the quantities.")
        old = vars(self)[name]
        if isinstance(old, np.ndarray) and value is not old:
            raise _slip(f"An array cannot be replaced. Write into it: {name}[:] = ...")
        if type(value) is not type(old) and (room := _breadth(old)) is not None:
            if (needed := _breadth(value)) is None:
                raise _slip(f"{name} cannot hold {value!r}. Give it a number.")
            if needed > room:
                raise _slip(f"{name} cannot hold {value!r}. Start it as {_NUMBERS[needed]()}.")
            value = _NUMBERS[room](value)
        vars(self)[name] = value


def _breadth(value: object) -> int | None:
    """Return the place of a number's kind in ``_NUMBERS``."""
    return next((n for n, kinds in enumerate(_ALIKE) if isinstance(value, kinds)), None)


def _slip(message: str) -> InputError:
    """Name the line of the step that set a field."""
    line = extract_stack(limit=3)[0]
    return InputError(f"{Path(line.filename).name}, line {line.lineno}: {message}")


class ArrayParticipant(Participant):
    """``person`` holds the state and the workspace.

    A stimulus or a lesson that was not planned enlarges the design, and the arrays with it.
    """

    def __init__(self, model: ArrayModel, design: Design, draws: Draws) -> None:
        self.model, self._planned = model, design
        self._self: Any = with_arrays(model, design)
        self._lessons, self._looked = 0, math.nan
        self._blank = blank_response(type(model), design)
        self._begin(design)
        self._self.start(self.person, Moment(0.0, 0.0, draws))

    def _begin(self, design: Design, state: dict[str, Any] | None = None) -> None:
        blank = deepcopy(self._self.state(design))
        for name, value in (state or {}).items():
            if isinstance(blank[name], np.ndarray):
                blank[name][tuple(map(slice, np.shape(value)))] = value
            else:
                blank[name] = value
        self.design, self._names, self._looked = design, tuple(blank), math.nan
        self._seen: dict[int, Any] = {}
        self.person: Any = Fields(deepcopy(self._self.workspace(design)) | blank)

    @property
    def state(self) -> dict[str, Any]:
        """The state, without any rows that are not in use."""
        values, counts = vars(self.person), self.model.counted_by
        return {
            n: values[n][: values[counts[n]]] if n in counts else values[n] for n in self._names
        }

    def _enlarged(self, stimuli: Any, taught: Any, trials: int) -> Design:
        planned, design = self._planned, attrs.evolve(self._planned, stimuli=stimuli)
        return design.foreseeing(tuple(taught), trials, planned.answers, planned.lessons)

    def meet(self, stimulus: Stimulus, *, is_lesson: bool) -> Any:
        """Make room for a stimulus, and return what is seen of it."""
        design, name = self.design, stimulus.name
        stimuli, trials = design.stimuli, design.trials
        taught = tuple(design.positions) if design.taught is None else design.taught
        listed = stimuli[design.positions[name]] if name in design.positions else None
        if listed is not stimulus and listed != stimulus:
            names = design.names_by_features.get(stimulus.features)
            name = names[0] if names else f"{name} (extra {len(stimuli)})"
            stimuli += () if names else (Stimulus(name, stimulus.features),)
        new = (name,) if is_lesson and name not in taught else ()
        trials = 2 * self._lessons + 1 if is_lesson and self._lessons >= trials else trials
        if new or (len(stimuli), trials) != (len(design.stimuli), design.trials):
            self._begin(self._enlarged(stimuli, taught + new, trials), self.state)
        if (number := self.design.positions[name]) not in self._seen:
            values = seen_of(type(self.model), self._self, self.design, number)
            fixed = {k: _frozen(v) if isinstance(v, np.ndarray) else v for k, v in values.items()}
            self._seen[number] = SimpleNamespace(**fixed)
        return self._seen[number]

    @np.errstate(all="ignore")
    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        seen = self.meet(stimulus, is_lesson=False)
        said: Any = Fields(_copied(self._blank))
        said.time_ms = getattr(self.model, "response_ms", 0.0)
        self._self.look(self.person, seen)
        self._looked = now.time_ms
        if self._self.respond(self.person, seen, said, now) is not None:
            raise InputError("respond must return nothing. Write into response.strengths.")
        strengths = said.strengths.tolist() if self.design.response == "choice" else []
        if min(strengths, default=0) < 0:
            raise InputError(f"{self.model!r} gave the strengths {strengths}. Give 0 or more.")
        times = said.choice_ms.tolist()
        missing = sum(map(math.isnan, times))
        if 0 < missing < len(times):
            raise InputError(f"{self.model!r} gave only some of choice_ms. Give all or none.")
        timing: dict[str, Any] = {"time_ms": said.time_ms} if missing else {"choice_ms": times}
        return Response(
            probabilities=shares(strengths),
            outputs=() if math.isnan(said.outputs[0]) else said.outputs.tolist(),
            quantities={name: getattr(said, name) for name in self.model.quantities},
            **timing,
        )

    @np.errstate(all="ignore")
    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        seen, number = self.meet(stimulus, is_lesson=True), self._number(answer)
        if told := now.feedback:
            numbered = Feedback(number, self._number(told.given), told.reward)
            now = attrs.evolve(now, feedback=numbered)
        if self._looked != now.time_ms:
            self._self.look(self.person, seen)
        self._lessons, self._looked = self._lessons + 1, math.nan
        before, about = _copied(self.state), number if number >= 0 else now.given
        said = self._self.learn(self.person, seen, number, now) or self._self.explain(
            self.design, SimpleNamespace(**before), self.person, stimulus, about
        )
        if said:
            return str(said)
        changed = [k for k, v in self.state.items() if not np.array_equal(v, before[k])]
        return f"changed {', '.join(changed)}" if changed else "nothing"

    def _number(self, answer: Answer | None) -> int:
        return NO_CATEGORY if answer is None else self.design.answers.index(answer)

    @np.errstate(all="ignore")
    def finish_block(self) -> str:
        return str(self._self.finish_block(self.person) or "")

    def fork(self) -> Self:
        other = copy(self)
        values = vars(self.person)
        own = self._names if is_built_in(self.model.workspace) else values
        other.person = Fields(values | _copied({name: values[name] for name in own}))
        return other

    def describe(self) -> State:
        person = SimpleNamespace(**vars(self.person) | self.state)
        return tuple(self._self.describe(self.design, person))

    def save(self) -> Json:
        design, planned = self.design, self._planned
        return {
            "person": {name: to_data(value, name) for name, value in self.state.items()},
            "extra_stimuli": [[s.name, s.features] for s in design.stimuli[len(planned.stimuli) :]],
            "taught": design.taught,
            "trials": design.trials,
            "lessons": self._lessons,
        }

    def restore(self, state: Json) -> None:
        stimuli = (*self._planned.stimuli, *(Stimulus(*each) for each in state["extra_stimuli"]))
        taught = [s.name for s in stimuli] if state["taught"] is None else state["taught"]
        values = {name: from_data(value) for name, value in state["person"].items()}
        self._begin(self._enlarged(stimuli, taught, state["trials"]), values)
        self._lessons = state["lessons"]


def _copied(state: dict[str, Any]) -> dict[str, Any]:
    """Do what ``deepcopy`` does, in a fraction of its time."""
    copies = state.copy()
    for name, value in state.items():
        if type(value) is np.ndarray:
            copies[name] = value.copy()
        elif type(value) not in _NUMBERS:
            copies[name] = deepcopy(value)
    return copies
