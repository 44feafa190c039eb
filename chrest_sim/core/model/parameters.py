"""A theory declares each parameter once; validation, search, help and archive all read that."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import attrs

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.sizes import Scale, Sizes, with_any_size, with_response_times
from chrest_sim.core.model.space import Gene
from chrest_sim.core.names import as_spelt, plain

Range = tuple[float, float]
PROBABILITY: Range = (0.0, 1.0)
NOT_NEGATIVE: Range = (0.0, math.inf)
ANY: Range = (-math.inf, math.inf)
LEAST_LAPSE = 1e-6
"""A search begins with this in place of 0, at which a likelihood might be infinite."""


@attrs.frozen(kw_only=True)
class Parameter(ABC):
    """One parameter of a theory. A study searches it when it is ``free`` or the study frees it."""

    default: Any
    free: bool
    doc: str
    unit: str = ""
    scale: Scale | None = None

    @abstractmethod
    def check(self, value: Any, name: str) -> Any:
        """Return a value, or its text, as this parameter holds it; or refuse it."""

    def holds(self, value: Any) -> bool:
        """Whether a value plainly needs no :meth:`check`. A search makes millions of models."""
        return False

    @abstractmethod
    def genes(self, name: str, design: Design, model: Any, sizes: Sizes) -> tuple[Gene, ...]:
        """Return the numbers by which a search varies this parameter of a model."""

    @property
    def limits(self) -> Range:
        """How far each gene could legally go."""
        return PROBABILITY

    @abstractmethod
    def legal_values(self) -> str:
        """Say in words which values are legal."""

    def as_numbers(self, value: Any, design: Design) -> Any:
        """Return a value as compiled code holds it, or None if it cannot."""
        return None if isinstance(value, str) else value

    def examples(self) -> tuple[Any, ...]:
        """Return values for the contract tests to try."""
        return (self.default,)

    def searched_values(self) -> str:
        """Say in words which values a search tries."""
        return "all"

    def within(self, search: Range, name: str) -> "Parameter":
        """Return this parameter with a search range that is kept as it is."""
        raise InputError(f"{name} is not a single number, so it has no range. Fix it or free it.")


@attrs.frozen(kw_only=True)
class Real(Parameter):
    """A real number, legal within ``valid``. It is searched within any range that was ``given``.

    Otherwise ``search`` is its first range, which is scaled and may be widened.
    """

    valid: Range
    search: Range | None
    given: Range | None = None

    def holds(self, value: Any) -> bool:
        return (
            type(value) is float
            and self.valid[0] <= value <= self.valid[1]
            and math.isfinite(value)
        )

    def check(self, value: Any, name: str) -> float:
        number = _finite(value, name)
        if not self.valid[0] <= number <= self.valid[1]:
            size = "small" if number < self.valid[0] else "large"
            raise InputError(f"{name} = {number:.15g} is too {size}. Use {self.legal_values()}.")
        return number

    def genes(self, name: str, design: Design, model: Any, sizes: Sizes) -> tuple[Gene, ...]:
        if self.scale and len(factors := self.scale(model, sizes)):
            return (self.gene(name, factors),)
        if self.unit == "ms" or name.startswith("response_ms"):
            return (self.gene(name, with_response_times(model, sizes)),)
        is_plain = is_built_in(type(model)) or self.valid[1] <= 1
        return (self.gene(name, [1] if is_plain else with_any_size(model, sizes)),)

    def gene(self, name: str, factors: Sequence[float]) -> Gene:
        """Return the gene whose range covers the declared one times each of these factors.

        A range that was ``given`` keeps its ends, but resolves as much as that one would.
        """
        if (declared := self.search or self.given) is None:
            raise InputError(f"{name} declares no search range. Give it one, or leave it fixed.")
        # Where no legal values are stated, 0 and 1 may well be the limits of what it can mean.
        widens = [self.given is None and (self.valid != ANY or e not in (0, 1)) for e in declared]
        ends = [
            _rounded(end * by) if by != 1 and moves else end
            for end, moves in zip(declared, widens, strict=True)
            for by in factors
        ]
        low, high = max(min(ends), self.valid[0]), min(max(ends), self.valid[1])
        low, high = self.given or ((low, high) if low < high else declared)
        spread = max(_rounded((high - low) / (declared[1] - declared[0]) / min(factors)), 1)
        return Gene(name, name, "real", low, high, self.unit, (), (widens[0], widens[1]), spread)

    @property
    def limits(self) -> Range:
        return self.valid

    def legal_values(self) -> str:
        return _in_words(self.valid)

    def searched_values(self) -> str:
        return _in_words(self.search) if self.search else "none"

    def within(self, search: Range, name: str) -> "Real":
        low, high = (self.check(end, name) for end in search)
        if low >= high:
            raise InputError(f"{name} cannot be searched from {low:g} to {high:g}. Use low < high.")
        return attrs.evolve(self, given=(low, high))


@attrs.frozen(kw_only=True)
class Integer(Real):
    """A whole number."""

    def holds(self, value: Any) -> bool:
        return False

    def check(self, value: Any, name: str) -> int:
        number = super().check(value, name)
        if not number.is_integer():
            raise InputError(f"{name} = {number:.15g} is a fraction. Use a whole number.")
        return int(number)

    def gene(self, name: str, factors: Sequence[float]) -> Gene:
        gene = super().gene(name, [max(factor, 1) for factor in factors])
        return attrs.evolve(gene, kind="integer", high=math.floor(gene.high))


@attrs.frozen(kw_only=True)
class Unscaled(Real):
    """Its range owes nothing to the sizes of the stimuli."""

    def genes(self, name: str, design: Design, model: Any, sizes: Sizes) -> tuple[Gene, ...]:
        return (self.gene(name, [1]),)


@attrs.frozen(kw_only=True)
class Unread(Unscaled):
    """Only the response stage reads it, and never a theory's steps."""

    def as_numbers(self, value: Any, design: Design) -> None:
        return None


@attrs.frozen(kw_only=True)
class Lapse(Real):
    """See :func:`lapse_rate`."""


@attrs.frozen(kw_only=True)
class Choice(Parameter):
    """One of a few named options."""

    options: tuple[str, ...]

    def holds(self, value: Any) -> bool:
        return type(value) is str and value in self.options

    def check(self, value: Any, name: str) -> str:
        return as_spelt(value, self.options, name)

    def genes(self, name: str, design: Design, model: Any, sizes: Sizes) -> tuple[Gene, ...]:
        return (Gene(name, name, "choice", 0, len(self.options) - 1, options=self.options),)

    def legal_values(self) -> str:
        return " or ".join(self.options)

    def as_numbers(self, value: Any, design: Design) -> int:
        return self.options.index(value)

    def examples(self) -> tuple[str, ...]:
        return self.options


@attrs.frozen(kw_only=True)
class Weights(Parameter):
    """One weight per attribute or category, scaled to sum to 1. ``None`` is "equal" ones."""

    per: Literal["attribute", "category"]

    def labels(self, design: Design) -> tuple[str, ...]:
        names = tuple(attribute.name for attribute in design.attributes)
        return names if self.per == "attribute" else design.categories

    def check(self, value: Any, name: str) -> tuple[float, ...] | None:
        if _is_equal(value):
            return None
        numbers = self._numbers(value, name)
        total = sum(numbers)
        if not 0 < total < math.inf or min(numbers) < 0:
            raise InputError(f"{name} cannot be {value!r}. Use numbers of 0 or more, not all 0.")
        # Scaling twice would move the last digits of a model that is read back from an archive.
        return tuple(numbers if abs(total - 1) < 1e-12 else (n / total for n in numbers))

    def in_design(self, value: Any, design: Design) -> Any:
        """Return the value, or None if it is a default for another number of weights."""
        if self.default is None or len(self.default) == len(self.labels(design)):
            return value
        return None if value == self.check(self.default, "default") else value

    def as_numbers(self, value: Any, design: Design) -> Any:
        count = len(self.labels(design))
        return self.in_design(value, design) or tuple(1 / count for _ in range(count))

    def _numbers(self, value: Any, name: str) -> list[float]:
        parts = value.split(",") if isinstance(value, str) else value
        if not hasattr(parts, "__len__") or hasattr(parts, "keys"):
            raise InputError(f"{name} must be a list: one for each {self.per}, in their order.")
        return [_finite(part, name) for part in parts]

    def genes(self, name: str, design: Design, model: Any, sizes: Sizes) -> tuple[Gene, ...]:
        return tuple(
            Gene(f"{name}[{label}]", name, "weight", 0, 1, typical=_rounded(factor))
            for label, factor in self._factors(design, model, sizes).items()
        )

    def _factors(self, design: Design, model: Any, sizes: Sizes) -> dict[str, float]:
        if self.scale is None:
            return dict.fromkeys(self.labels(design), 1.0)
        factors = dict(zip(sizes.differences, self.scale(model, sizes), strict=True))
        return {label: factors[label] for label in self.labels(design)}

    def legal_values(self) -> str:
        return f"one per {self.per}"


@attrs.frozen(kw_only=True)
class Amounts(Weights):
    """One number per attribute, ``each`` like this one and taken as given.

    Equal ones are each one's default or, without that, sum to 1.
    """

    each: Real

    def as_numbers(self, value: Any, design: Design) -> Any:
        usual = self.each.default and (self.each.default,) * len(design.attributes)
        return super().as_numbers(value or usual, design)

    def check(self, value: Any, name: str) -> tuple[float, ...] | None:
        if _is_equal(value):
            return None
        return tuple(self.each.check(number, name) for number in self._numbers(value, name)) or None

    def genes(self, name: str, design: Design, model: Any, sizes: Sizes) -> tuple[Gene, ...]:
        return tuple(
            attrs.evolve(self.each.gene(name, [factor]), name=f"{name}[{label}]")
            for label, factor in self._factors(design, model, sizes).items()
        )

    @property
    def limits(self) -> Range:
        return self.each.valid

    def searched_values(self) -> str:
        return self.each.searched_values()

    def within(self, search: Range, name: str) -> "Amounts":
        return attrs.evolve(self, each=self.each.within(search, name))


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")


def _is_equal(value: Any) -> bool:
    return value is None or (isinstance(value, str) and plain(value) == "equal")


def _finite(value: Any, name: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} = {value!r} is not a finite number. Write it like 0.25 or 1500.")
    return number


def _in_words(bounds: Range) -> str:
    low, high = bounds
    if high == math.inf:
        return "any number" if low == -math.inf else f"{low:g} or more"
    return f"{high:g} or less" if low == -math.inf else f"{low:.15g} to {high:.15g}"


def declare(parameter: Parameter) -> Any:
    """Make a parameter a field of a theory."""
    return attrs.field(default=parameter.default, metadata={Parameter: parameter})


def real(
    default: float,
    *,
    valid: Range = ANY,
    search: Range | None = None,
    free: bool = True,
    unit: str = "",
    doc: str = "",
    scale: Scale | None = None,
) -> Any:
    """Declare a theory's parameter that is a real number.

    Values outside ``valid`` are refused. ``search`` is the range in which a fit begins, and is
    widened if a better fit lies beyond it. Without one, the parameter stays fixed; with
    ``free=False``, it is fixed unless a study frees it. ``doc`` says in a line what it does, and
    appears in a report's methods. ``scale`` adapts the search range to the size of the stimuli.
    """
    free = free and search is not None
    return declare(
        Real(
            default=default, valid=valid, search=search, free=free, unit=unit, doc=doc, scale=scale
        )
    )


def integer(
    default: int,
    *,
    valid: Range = ANY,
    search: tuple[int, int] | None = None,
    free: bool = True,
    unit: str = "",
    doc: str = "",
) -> Any:
    """Declare a parameter that is a whole number. The arguments are those of :func:`real`."""
    free = free and search is not None
    return declare(
        Integer(default=default, valid=valid, search=search, free=free, unit=unit, doc=doc)
    )


def choice(default: str, *others: str, free: bool = True, doc: str = "") -> Any:
    """Declare a parameter that is one of some named options. The first is its default."""
    return declare(Choice(default=default, options=(default, *others), free=free, doc=doc))


def attribute_weights(
    *,
    default: tuple[float, ...] | None = None,
    free: bool = True,
    doc: str = "",
    scale: Scale | None = None,
) -> Any:
    """Declare one weight per attribute, summing to 1, such as attention.

    They are equal unless ``default`` has one for each attribute. See :func:`real` for the rest.
    """
    return declare(Weights(default=default, free=free, doc=doc, per="attribute", scale=scale))


def attribute_amounts(
    usual: float | None = None, *, valid: Range, search: Range, doc: str, scale: Scale | None = None
) -> Any:
    """Declare one number per attribute, fixed unless freed."""
    each = Real(default=usual, valid=valid, search=search, free=False, doc=doc)
    return declare(
        Amounts(default=None, free=False, doc=doc, per="attribute", each=each, scale=scale)
    )


def response_time() -> Any:
    """Declare the one time that every answer takes."""
    return real(1_000.0, valid=NOT_NEGATIVE, search=(0, 3_000), unit="ms", doc="Time to answer.")


def category_weights(*, free: bool = True, doc: str = "") -> Any:
    """Declare one weight per category, summing to 1 and equal by default."""
    return declare(Weights(default=None, free=free, doc=doc, per="category"))


def lapse_rate() -> Any:
    """Declare the response stage's chance of guessing evenly, under a name of one's own."""
    doc = "Probability of answering at random; searched if a study has a likelihood."
    search = LEAST_LAPSE, 1
    return declare(Lapse(default=0.0, valid=PROBABILITY, search=search, free=False, doc=doc))
