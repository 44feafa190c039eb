"""Theories are classes, and models are their frozen instances."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

import attrs

from chrest_sim.core.display import Displayable
from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import InputError, as_spelt
from chrest_sim.core.parameters import Parameter, Real, Weights
from chrest_sim.core.participant import Participant
from chrest_sim.core.stimuli import Design
from chrest_sim.core.types import Floats

if TYPE_CHECKING:
    from chrest_sim.core.schedule import Schedule

Kernel = Callable[[Sequence[Any], "Schedule"], tuple[Floats, ...]]
"""Takes models through a schedule. Returns probabilities as [model, participant, recorded trial,
category] and response times as [model, participant, recorded trial]; a network adds its squared
errors, shaped like the times. A trial without feedback must leave no trace."""


class Model(ABC, Displayable):
    """The base of every theory. Decorate a subclass with :func:`theory`."""

    name: ClassVar[str]
    parameters: ClassVar[dict[str, Parameter]]
    references: ClassVar[tuple[str, ...]] = ()

    ignores_order: ClassVar[bool] = False
    """True if participants use no draws, and the order of their past trials makes no difference.
    One of them can then often stand for a whole cohort."""

    def __attrs_post_init__(self) -> None:
        for name, parameter in self.parameters.items():
            value = parameter.check(getattr(self, name), f"{self.name}.{name}")
            object.__setattr__(self, name, value)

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

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """Return a model with some values changed. They may be text, as typed in a command."""
        changes = {self.parameter_name(name): value for name, value in values.items()}
        return type(self)(**{**self.values(), **changes})

    def check(self, design: Design) -> None:
        """Refuse a design that this model cannot do. Theories extend this."""
        for name, parameter in self.parameters.items():
            weights = getattr(self, name) if isinstance(parameter, Weights) else None
            if weights is not None and len(weights) != len(design.attributes):
                raise InputError(
                    f"{self.name}.{name} has {len(weights)} numbers. "
                    f"Give {len(design.attributes)}, one per attribute, separated by commas."
                )

    @property
    def shuffles(self) -> bool:
        """Whether to shuffle the blocks of a phase that leaves its order to the model."""
        return True

    @abstractmethod
    def participant(self, design: Design, draws: Draws) -> Participant:
        """Make a person who has learnt nothing yet."""

    @classmethod
    def kernel(cls) -> Kernel | None:
        """Return a faster equal of the object model, if there is one."""
        return None


def require_theory(kind: object) -> None:
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise InputError(f"{kind!r} is not a theory. Give the class, such as Chrest.")
    # Undecorated, a variant would run under its parent's name and on its parent's kernel.
    if "parameters" not in vars(kind):
        raise InputError(f"{kind.__name__} is not a theory yet. Put @theory above the class.")


def require_model(model: object, designs: Sequence[Design]) -> None:
    """Refuse anything but a model that can do all these designs."""
    if not isinstance(model, Model):
        raise InputError(f"{model!r} is not a model. Give a theory with values, such as Chrest().")
    require_theory(type(model))
    for design in designs:
        model.check(design)
    if any(isinstance(each, Weights) and getattr(model, n) for n, each in model.parameters.items()):
        require_same_attributes(model.name, designs)


def require_same_attributes(theory: str, designs: Sequence[Design]) -> None:
    if len({tuple(attribute.name for attribute in each.attributes) for each in designs}) > 1:
        raise InputError(
            f"{theory} has a weight per attribute, but the conditions differ in their attributes "
            "or in their order. List them alike, or use separate experiments and studies."
        )


M = TypeVar("M", bound=Model)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def theory(cls: type[M]) -> type[M]:
    """Make a subclass of :class:`Model` a theory, named after the class in lower case."""
    cls = attrs.frozen(cls, kw_only=True, repr=False, slots=False)
    fields = attrs.fields(cls)  # type: ignore[arg-type]
    for field in fields:
        # A plain value under an inherited parameter's name would change nothing.
        if Parameter not in field.metadata or field.name in vars(cls):
            raise InputError(
                f"{cls.__name__}.{field.name} is not declared as a parameter. "
                "Use real(), integer(), choice() or attribute_weights()."
            )
    cls.parameters = {field.name: field.metadata[Parameter] for field in fields}
    for name, parameter in cls.parameters.items():
        if isinstance(parameter, Real) and parameter.search:
            parameter.within(parameter.search, f"the search range of {cls.__name__}.{name}")
    if "name" not in vars(cls):
        cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", cls.__name__).lower()
    # A variant inherits its parent's code but may change it, so it must claim these for itself.
    if "kernel" not in vars(cls):
        cls.kernel = vars(Model)["kernel"]  # type: ignore[method-assign]
    cls.ignores_order = vars(cls).get("ignores_order", False)
    return cls
