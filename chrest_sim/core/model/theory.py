"""Theories are classes, and models are their frozen instances."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

import attrs

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.display import Displayable
from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import SCORES
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.feedback import IN_WORDS, OWN_RESPONSE
from chrest_sim.core.model.parameters import Lapse, Parameter, Real, Weights, declare
from chrest_sim.core.model.participant import Participant, Response
from chrest_sim.core.model.response_history import (
    OF_HISTORY,
    HistoryValues,
    OfHistory,
    options_of,
    unmentioned,
)
from chrest_sim.core.model.response_stage import (
    BIAS,
    LAPSE,
    OF_RATINGS,
    SCALING,
    STRENGTH,
    SUPPLIED,
    Guessing,
    applied_names,
)
from chrest_sim.core.names import as_spelt, plain
from chrest_sim.core.own_code import reads, refuse_other_chance
from chrest_sim.core.types import Floats, as_tuple

if TYPE_CHECKING:
    from chrest_sim.core.experiment.schedule import Plan, Recorded, Schedule
    from chrest_sim.core.model.array_model import Steps
    from chrest_sim.core.model.model_set import ModelSet

TIME_QUANTITIES = ("#1", "#2", "#3", "#4")

Kernel = Callable[["ModelSet", "Schedule", Floats], None]
"""Takes models through a schedule as if it had no criterion, and fills in the probabilities."""

Engine = Callable[["ModelSet", "Schedule", "Recorded"], None]
"""Takes models through a schedule, and fills in all that is recorded."""


class Model(ABC, Displayable):
    """The base class of every theory; an instance is a model, which has a value for each parameter.

    Decorate a subclass with :func:`theory`, declare its parameters with :func:`real` and the like,
    and give it a method ``participant``. An :class:`ArrayModel` is easier to write, and faster.
    """

    name: ClassVar[str]
    parameters: ClassVar[dict[str, Parameter]]

    published_name: ClassVar[str] = ""
    """What a paper calls it within a sentence, such as "the generalised context model"."""

    references: ClassVar[tuple[str, ...]] = ()
    """The works that a report cites for it, each in full, as "Surname, A. (1999). Title."."""

    if TYPE_CHECKING:
        rating_intercept: ClassVar[float]
        rating_slope: ClassVar[float]
        rating_noise: ClassVar[float]

    only_with: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """Parameters that matter only under one option, with that choice's name and the option. They
    are not searched by default where the choice is fixed to another."""

    recalls: ClassVar[bool] = False
    """True if participants can also answer with a sequence of items."""

    recalls_boards: ClassVar[bool] = False
    """True if they can rebuild a position, and give its items as their answer."""

    quantities: ClassVar[tuple[str, ...]] = ()
    """The names of what a response holds beside its choice and time, such as a strength."""

    time_quantities: ClassVar[tuple[str, ...]] = ()
    """Up to four of them, from which :meth:`time_density` and :meth:`time_cdf` follow."""

    needs_attributes: ClassVar[bool] = False
    """True if stimuli that are mere sequences of items will not do."""

    learns_from: ClassVar[tuple[str, ...]] = ("answer",)
    """The kinds of feedback that it can learn from: "answer", "right-or-wrong" and "reward". With
    "response", it reads its own response even where it learns from the answer."""

    deterministic: ClassVar[bool] = False
    """True if participants use no draws, and only feedback changes them. Where all are taught in
    the same order, one of them then stands for a whole cohort."""

    ignores_order: ClassVar[bool] = False
    """True if, beyond that, the order of their past trials makes no difference."""

    def __attrs_post_init__(self) -> None:
        for name, parameter in self.parameters.items():
            if not parameter.holds(value := getattr(self, name)):
                object.__setattr__(self, name, parameter.check(value, f"{self.name}.{name}"))

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}"
            for name, value in self.values().items()
            if value != self.parameters[name].default
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    @classmethod
    def parameter_name(cls, name: str) -> str:
        """Return a parameter's name as declared, or refuse it."""
        return as_spelt(name, cls.parameters, f"{cls.name} parameter")

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.parameters}

    @classmethod
    def idle_in(cls, design: Design) -> Collection[str]:
        """Name the parameters that are for other kinds of experiment."""
        return ()

    @classmethod
    def acts_in(cls, design: Design) -> bool:
        """Whether what it learns depends on how it responded."""
        takes_answers = design.shows_answers and "answer" in cls.learns_from
        return OWN_RESPONSE in cls.learns_from or not takes_answers

    @classmethod
    def used_in(cls, designs: Iterable[Design], *, given: Iterable[str] = ()) -> list[str]:
        """Name the parameters that are not idle in all these designs, or refuse a ``given`` one.

        Options such as ``habit`` are named only if they are given.
        """
        designs, given, applied = list(designs), set(given), applied_names(cls.parameters)
        idle = set.intersection(*(set(cls.idle_in(design)) for design in designs))
        if all(design.response != "choice" for design in designs):
            idle |= {SCALING, BIAS} & applied.keys()
        if not any(design.scale for design in designs):
            idle |= {name for name in OF_RATINGS if cls.parameters.get(name) is SUPPLIED[name]}
        if not any(design.is_plain_choice for design in designs):
            idle |= {name for name, each in cls.parameters.items() if isinstance(each, OfHistory)}
        idle |= unmentioned(cls.parameters, given)
        used = [name for name in cls.parameters if name not in idle]
        for name in sorted(idle.intersection(given)):
            raise InputError(
                f"{cls.name}.{name} does nothing in this kind of experiment. "
                f"These do: {', '.join(used)}."
            )
        return used

    @classmethod
    def quantities_in(cls, design: Design) -> tuple[str, ...]:
        """Name the theory's quantities, and before them any that the runner scores."""
        return (*SCORES, *cls.quantities) if design.viewing else cls.quantities

    @classmethod
    def quantity_for(cls, wanted: str) -> str:
        """Say which quantity is meant. A plan asks for those of a distribution by their places."""
        return dict(zip(TIME_QUANTITIES, cls.time_quantities, strict=False)).get(wanted, wanted)

    def time_density(self, quantities: Mapping[str, Floats], choice: int, at_ms: Floats) -> Floats:
        """Return the density of times, per ms, given this choice. All arrays broadcast together."""
        raise InputError(f"{self.name} has time_quantities, so give it a method time_density.")

    def time_cdf(self, quantities: Mapping[str, Floats], choice: int, at_ms: Floats) -> Floats:
        """Return the share of this choice's times that are no longer than these."""
        raise InputError(f"{self.name} has time_quantities, so give it a method time_cdf.")

    @property
    def choices_take_equal_times(self) -> bool:
        """Whether all choices have one distribution of times, which is then worked out once."""
        return False

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """Return a model with some values changed. They may be text, as typed in a command."""
        changes = {self.parameter_name(name): value for name, value in values.items()}
        return type(self)(**{**self.values(), **changes})

    def check(self, design: Design) -> None:
        """Refuse a design that this model cannot do. Theories extend this."""
        if design.response == "rating" and not self.quantities:
            raise InputError(f"{self.name} has no quantities, so it cannot give a rating.")
        if design.response == "recall" and not self.recalls:
            raise InputError(f"{self.name} only names categories, so it cannot do a recall task.")
        if design.response == "board" and not self.recalls_boards:
            raise InputError(f"{self.name} cannot rebuild a position on a board. Use chrest.")
        if not set(design.feedback_kinds) & set(self.learns_from):
            own = " or ".join(IN_WORDS[each] for each in self.learns_from if each in IN_WORDS)
            raise InputError(
                f"{self.name} learns from {own}, and cannot learn from "
                f"{IN_WORDS[design.feedback]}. Leave it out, or use rescorla-wagner or chrest."
            )
        if self.acts_in(design) and design.response != "choice":
            raise InputError(f"{self.name} learns from its own choices, and here there are none.")
        if self.needs_attributes and not design.attributes:
            raise InputError(f"{self.name} needs stimuli with attributes. Name their features.")
        for name, parameter in self.parameters.items():
            if not isinstance(parameter, Weights):
                continue
            if weights := parameter.in_design(getattr(self, name), design):
                needed = len(parameter.labels(design))
                if len(weights) != needed:
                    raise InputError(
                        f"{self.name}.{name} has {len(weights)} numbers. "
                        f"Give {needed}, {parameter.legal_values()}, separated by commas."
                    )

    def for_condition(self, experiment: str, condition: str) -> Self:
        """Return the model that runs in a condition, which is this one."""
        return self

    def stage_in(self, design: Design) -> tuple[float, Any, float]:
        """Return the scaling, bias and lapse of its response stage, but none that it applies."""
        names = applied_names(self.parameters)
        scaling, bias, lapse = (
            getattr(self, names[each]) if each in names else SUPPLIED[each].default
            for each in (SCALING, BIAS, LAPSE)
        )
        declared = self.parameters.get(names.get(BIAS, ""))
        return (
            scaling,
            declared.in_design(bias, design) if isinstance(declared, Weights) else bias,
            lapse,
        )

    def history_in(self, design: Design) -> HistoryValues | None:
        """Return the values by which its earlier responses sway the next, if they do."""
        is_on = any(getattr(self, option) for option in options_of(self.parameters))
        if not (is_on and design.is_plain_choice):
            return None
        own = (name for name in OF_HISTORY if isinstance(self.parameters.get(name), OfHistory))
        defaults = {name: parameter.default for name, parameter in OF_HISTORY.items()}
        return HistoryValues(**defaults | {name: getattr(self, name) for name in own})

    def reads_responses_in(self, design: Design) -> bool:
        """Whether anything that it does depends on how it responded."""
        return self.acts_in(design) or self.history_in(design) is not None

    def mean_rating(self, response: Response) -> float:
        """Return the intended rating, as a share of the scale, before noise and its ends."""
        strength = response.quantities.get(STRENGTH, math.nan)
        strength = response.probabilities[0] if math.isnan(strength) else strength
        return self.rating_intercept + self.rating_slope * strength

    def timed(self, time_ms: float) -> float | None:
        """Return a time that the model gave, or None if it is the 0 of a theory without times."""
        return time_ms if time_ms or "response_ms" in self.parameters else None

    @property
    def shuffles(self) -> bool:
        """Whether to shuffle the blocks of a phase that leaves its order to the model."""
        return True

    @abstractmethod
    def participant(self, design: Design, draws: Draws) -> Participant:
        """Make a person who has learnt nothing yet."""

    @classmethod
    def compiled_steps(cls, design: Design) -> "type[Steps] | None":
        """Return methods that can be compiled, and that do just what the participants do."""
        return None

    @classmethod
    def own_engine(cls, plan: "Plan") -> Engine | None:
        """Return hand-written code that does just what the participants do in this plan.

        It is for what steps cannot do, or do at under half its speed. A variant may have changed
        what the code stands for, so check ``cls``.
        """
        return None

    def __deepcopy__(self, memo: object) -> Self:
        return self


def require_theory(kind: object) -> None:
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise InputError(f"{kind!r} is not a theory. Give the class, such as Chrest.")
    # Undecorated, a variant would run under its parent's name and with its parent's claims.
    if "parameters" not in vars(kind):
        raise InputError(f"{kind.__name__} is not a theory yet. Put @theory above the class.")
    for method in sorted(kind.__abstractmethods__):
        raise InputError(f"{kind.__name__} has no method {method}. Give it one of just that name.")
    if not is_built_in(kind):
        refuse_other_chance(kind)


def require_model(model: object, designs: Sequence[Design]) -> None:
    """Refuse anything but a model that can do all these designs."""
    if not isinstance(model, Model):
        raise InputError(f"{model!r} is not a model. Give a theory with values, such as Chrest().")
    require_theory(type(model))
    for design in designs:
        model.check(design)
    for name, parameter in model.parameters.items():
        if getattr(model, name) not in (None, parameter.check(parameter.default, name)):
            require_same_labels(f"{model.name}.{name}", parameter, designs)


def require_same_labels(name: str, parameter: Parameter, designs: Sequence[Design]) -> None:
    """Refuse weights that would mean different things in different conditions."""
    if isinstance(parameter, Weights) and len(set(map(parameter.labels, designs))) > 1:
        raise InputError(
            f"{name} has a weight per {parameter.per}, but the conditions differ in these or in "
            "their order. List them alike, or search it per condition or per experiment."
        )


M = TypeVar("M", bound=Model)
_STAGE = attrs.make_class(
    "Stage", {name: declare(each) for name, each in SUPPLIED.items()}, kw_only=True
)


def _with_response_stage(cls: type, fields: list[Any]) -> list[Any]:
    """Add those of the stage's parameters whose names the class does not use."""
    taken = {plain(name) for name in (*dir(cls), *(field.name for field in fields))}
    if any(isinstance(field.metadata.get(Parameter), Lapse | Guessing) for field in fields):
        taken.add(LAPSE)
    for name in SUPPLIED.keys() & vars(cls).keys() - {field.name for field in fields}:
        if isinstance(vars(cls)[name], int | float | tuple | list) and not reads(cls, name):
            raise InputError(
                f"{cls.__name__}.{name} is a plain value that no code reads, so it would change "
                "nothing. Leave it out, and give the value to a model or fix it in the study."
            )
    # attrs hands on no field that is marked as inherited, so each variant is supplied afresh.
    added = (field for field in attrs.fields(_STAGE) if plain(field.name) not in taken)
    return [*fields, *(field.evolve(inherited=True) for field in added)]


@dataclass_transform(frozen_default=True, kw_only_default=True)
def theory(cls: type[M]) -> type[M]:
    """Make a subclass of :class:`Model` a theory, named after the class in lower case.

    It gains the parameters of the response stage: ``response_scaling``, ``category_bias``,
    ``lapse``, the three that place a rating on its scale, and options such as ``habit``.
    """
    cls = attrs.frozen(
        cls, kw_only=True, repr=False, slots=False, field_transformer=_with_response_stage
    )
    fields = attrs.fields(cls)  # type: ignore[arg-type]
    for field in fields:
        # A plain value under an inherited parameter's name would change nothing.
        if Parameter not in field.metadata or field.name in vars(cls):
            raise InputError(
                f"{cls.__name__}.{field.name} is not declared as a parameter. "
                "Use real(), integer() or choice(); for a setting of the class, give no type."
            )
    cls.parameters = {field.name: field.metadata[Parameter] for field in fields}
    for name, parameter in cls.parameters.items():
        if isinstance(parameter, Real) and parameter.search:
            parameter.within(parameter.search, f"the search range of {cls.__name__}.{name}")
    timed = cls.time_quantities
    if len(timed) > len(TIME_QUANTITIES) or not {*timed} <= {*cls.quantities}:
        raise InputError(f"{cls.__name__}.time_quantities must be four at most of its quantities.")
    if "name" not in vars(cls):
        cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", cls.__name__).lower()
    # A variant inherits its parent's code but may change it, so it must claim these for itself.
    cls.ignores_order = vars(cls).get("ignores_order", False)
    cls.deterministic = vars(cls).get("deterministic", cls.ignores_order)
    # The class that says how it learns is the one to say from what.
    learner = next(
        c for c in cls.__mro__ if vars(c).keys() & {"learns_from", "learn", "participant"}
    )
    cls.learns_from = as_tuple(vars(learner).get("learns_from", Model.learns_from))
    if not set() < set(cls.learns_from) - {OWN_RESPONSE} <= IN_WORDS.keys():
        raise InputError(
            f"{cls.__name__}.learns_from must list some of {', '.join(map(repr, IN_WORDS))}, and "
            f'may add "{OWN_RESPONSE}". Write one like ("reward",).'
        )
    return cls
