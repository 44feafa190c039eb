"""What an experiment shows: attributes, stimuli and categories."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Literal, get_args

import attrs
import numpy as np

from chrest_sim.core.draws import Draws, Purpose
from chrest_sim.core.errors import (
    MAX_ATTRIBUTES,
    MAX_CATEGORIES,
    MAX_STIMULI,
    InputError,
    require_at_most,
    require_distinct,
    within,
)
from chrest_sim.core.experiment.boards import LONGEST_EXPOSURE_MS, Viewing
from chrest_sim.core.experiment.rating_scale import RatingScale
from chrest_sim.core.feedback import FeedbackKind
from chrest_sim.core.names import look_up
from chrest_sim.core.types import Bools, Floats, Ints, as_tuple

Feature = str | float
Answer = str | tuple[str, ...]
"""A category or a sequence of items."""
Pool = tuple[tuple[Feature, ...], ...]
ResponseKind = Literal["choice", "recall", "rating", "board"]


@attrs.frozen
class Patterns:
    """How a design's stimuli are drawn afresh for each participant, as in dot-pattern tasks.

    :param prototypes: For each stimulus, the number (from 0) of the prototype that it distorts. A
        prototype's features are drawn uniformly.
    :param distortions: For each stimulus, the standard deviation of the normal noise in a
        continuous feature, or the probability that a nominal feature changes to another value.
    :param low: The lowest value of a prototype's continuous features.
    :param high: Their highest value.
    """

    prototypes: tuple[int, ...] = attrs.field(converter=as_tuple)
    distortions: tuple[float, ...] = attrs.field(converter=as_tuple)
    low: float = 0.0
    high: float = 1.0

    def __attrs_post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError("The range of the patterns must rise. Write it like [0, 30].")
        if not all(each >= 0 for each in (*self.prototypes, *self.distortions)):
            raise InputError("A distortion must be a number of 0 or more.")

    def drawn(self, kinds: Ints, draws: Draws) -> Floats:
        """Return codes as [stimulus, attribute]. ``kinds`` counts values: 0 if continuous."""
        count, bases = len(self.prototypes), max(self.prototypes) + 1
        numbers = draws.uniforms((bases + 2 * count) * len(kinds)).reshape(-1, len(kinds))
        base = numbers[list(self.prototypes)]
        first, second = numbers[bases:-count], numbers[-count:]
        size = np.array(self.distortions)[:, None]
        noise = np.sqrt(-2 * np.log1p(-first)) * np.cos(2 * np.pi * second)
        changes = (first < size) * (1 + np.floor(second * (kinds - 1)))
        nominal = (np.floor(base * kinds) + changes) % np.maximum(kinds, 1)
        continuous = self.low + base * (self.high - self.low) + size * noise
        return np.asarray(np.where(kinds > 0, nominal, continuous))


def _features(features: Iterable[Feature]) -> tuple[Feature, ...]:
    return tuple(each.item() if isinstance(each, np.generic) else each for each in features)


def _prototypes(stated: Mapping[str, Iterable[Feature]]) -> dict[str, tuple[Feature, ...]]:
    return {category: _features(features) for category, features in stated.items()}


def _pools(stated: Mapping[str, Iterable[Iterable[Feature]]]) -> dict[str, Pool]:
    return {name: tuple(map(_features, members)) for name, members in stated.items()}


def _offers(stated: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    return {stimulus: tuple(options) for stimulus, options in stated.items()}


def _usual_response(design: "Design") -> ResponseKind:
    return "board" if design.viewing else "choice" if design.categories else "recall"


def _targets(stated: Mapping[str, Iterable[float]]) -> dict[str, tuple[float, ...]]:
    return {category: tuple(map(float, outputs)) for category, outputs in stated.items()}


@attrs.frozen
class Attribute:
    """A dimension on which stimuli vary, such as ``Attribute("colour", ["red", "blue"])``.

    :param values: The values of a nominal attribute. Without any, the attribute is continuous.
    :param bins: Rising cut points, at which theories such as CHREST divide a continuous attribute.
    :param cue: True for a cue, which is present (1) or absent (0). Its absence is not a feature.
        Give it ``values=(0, 1)``.
    """

    name: str
    values: tuple[Feature, ...] = attrs.field(default=(), converter=_features)
    bins: tuple[float, ...] = attrs.field(default=(), converter=as_tuple)
    cue: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.cue and self.values != (0, 1):
            raise InputError(f"The cue {self.name} needs the values 0 and 1.")
        require_distinct(self.values, f"values of {self.name}")
        if self.bins and (self.values or list(self.bins) != sorted(set(self.bins))):
            raise InputError(f"{self.name}: give bins in rising order, and only without values.")

    @property
    def continuous(self) -> bool:
        return not self.values

    def bin_of(self, value: float) -> int:
        """Count from 0. A value on a cut point goes in the upper bin."""
        return bisect_right(self.bins, value)

    def code(self, feature: Feature) -> float:
        """Return a nominal value's index, or a continuous value itself."""
        if feature in self.values:
            return self.values.index(feature)
        if self.continuous and isinstance(feature, Real) and math.isfinite(feature):
            return float(feature)
        legal = " or ".join(map(repr, self.values)) or "a finite number"
        raise InputError(f"{self.name} cannot be {feature!r}. Use {legal}.")


@attrs.frozen
class Stimulus:
    """Something that is shown, such as ``Stimulus("E1", [1, 1, 1, 0])``.

    :param features: One value for each of the design's attributes or, in a design without
        attributes, a sequence of items such as letters.
    """

    name: str = attrs.field(converter=str)
    features: tuple[Feature, ...] = attrs.field(converter=_features)

    def __attrs_post_init__(self) -> None:
        if not self.features or not all(str(feature).strip() for feature in self.features):
            raise InputError(f"Stimulus {self.name!r} is empty, or a part of it is. Fill it in.")


@attrs.frozen(kw_only=True, slots=False)
class Design:
    """The stimuli and possible responses of a condition: all that a theory knows beforehand.

    :param attributes: The dimensions of the stimuli. Without any, stimuli are sequences of items.
    :param stimuli: Every stimulus that may be shown.
    :param categories: The responses to choose from. Without any, answers are sequences to recall.
    :param prototypes: The features of each category's prototype, if it is not to be learnt.
    :param targets: The outputs, from 0 to 1, that a network should give for each category.
    :param recognition: True if the first of two categories is the response to what seems familiar
        or, in recall, if the stimulus itself is to be recalled and not an associate.
    :param taught: The names of the stimuli that get feedback. By default the phases decide.
    :param pools: For a stimulus's name, some sequences. Each participant meets another of them,
        drawn at random, each time that the phases list the name.
    :param viewing: The board and positions of an experiment on recalling boards. The one feature of
        a stimulus is then how long a position is shown, in ms.
    :param patterns: How all features are drawn for each participant. The stated ones are examples.
    :param response: ``"choice"`` (the default if there are categories), ``"recall"``, ``"board"``,
        or ``"rating"``, which is only a time and named quantities.
    :param feedback: What follows a choice: ``"answer"``, ``"right-or-wrong"`` or ``"reward"``.
    :param offers: For a stimulus's name, the categories that can be chosen, if not all can.
    :param scale: The scale of a rating that comes with each choice.
    :param counterbalanced: True if the attributes' roles varied between people, so that no model
        may favour one from the start.

    The design that a theory is given also has ``trials``, the most that there will be; the
    ``answers`` that can be right; and ``lessons``, how often each stimulus is taught each answer.
    """

    attributes: tuple[Attribute, ...] = attrs.field(default=(), converter=as_tuple)
    stimuli: tuple[Stimulus, ...] = attrs.field(converter=as_tuple)
    categories: tuple[str, ...] = attrs.field(default=(), converter=as_tuple)
    prototypes: Mapping[str, tuple[Feature, ...]] = attrs.field(
        factory=dict, converter=_prototypes, hash=False
    )
    targets: Mapping[str, tuple[float, ...]] = attrs.field(
        factory=dict, converter=_targets, hash=False
    )
    recognition: bool = False
    taught: tuple[str, ...] | None = attrs.field(
        default=None, converter=attrs.converters.optional(as_tuple)
    )
    pools: Mapping[str, Pool] = attrs.field(factory=dict, converter=_pools, hash=False, repr=False)
    viewing: Viewing | None = None
    patterns: Patterns | None = attrs.field(default=None, repr=False)
    response: ResponseKind = attrs.field(default=attrs.Factory(_usual_response, True))
    feedback: FeedbackKind = "answer"
    offers: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict, converter=_offers, hash=False)
    scale: RatingScale | None = None
    counterbalanced: bool = False
    trials: int = attrs.field(default=0, init=False, eq=False, repr=False)
    lessons: Mapping[tuple[str, Answer], float] = attrs.field(
        factory=dict, init=False, eq=False, repr=False
    )
    answers: tuple[Answer, ...] = attrs.field(
        default=attrs.Factory(lambda self: self.categories, True), init=False, eq=False, repr=False
    )

    def __attrs_post_init__(self) -> None:
        if self.response not in get_args(ResponseKind):
            raise InputError(
                f"A response cannot be {self.response!r}. Use choice, recall or rating."
            )
        if self.response != "rating" and (self.response == "choice") != bool(self.categories):
            raise InputError(
                "A choice needs categories, and a recall has none. Change one of them."
            )
        self._check_drawn()
        self._check_choices()
        require_at_most(MAX_ATTRIBUTES, len(self.attributes), "attributes")
        require_at_most(MAX_STIMULI, len(self.stimuli), "stimuli in a condition")
        require_at_most(MAX_CATEGORIES, len(self.categories), "categories")
        require_distinct((attribute.name for attribute in self.attributes), "attributes")
        require_distinct((stimulus.name for stimulus in self.stimuli), "stimuli")
        require_distinct(self.categories, "categories")
        if not all(isinstance(category, str) for category in self.categories):
            raise InputError(f"Categories are named by text. Put {self.categories} in quotes.")
        for category in self.prototypes.keys() - set(self.categories):
            raise InputError(f"{category!r} has a prototype but is no category. Add or remove it.")
        if self.attributes:
            stated = [Stimulus(f"prototype of {k}", v) for k, v in self.prototypes.items()]
            for stimulus in (*self.stimuli, *stated):
                self.encode(stimulus)
        if self.targets:
            self._check_targets()
        for name in self.taught or ():
            look_up(name, self.positions, "taught stimulus")

    def _check_drawn(self) -> None:
        if (self.response == "board") != bool(self.viewing):
            raise InputError("A board is the response of an experiment on boards, and of no other.")
        if (drawn := self.patterns) and not (
            self.attributes and len(drawn.prototypes) == len(drawn.distortions) == len(self.stimuli)
        ):
            raise InputError("Patterns need attributes, and each a prototype and a distortion.")
        if self.has_stand_ins and (self.attributes or (self.pools and self.viewing)):
            raise InputError("Only sequences of items can be drawn from pools. Give no attributes.")
        for name, members in self.pools.items():
            look_up(name, self.positions, "pool")
            for member in members:
                Stimulus(name, member)
        for stimulus in self.stimuli if self.viewing else ():
            time_ms, *more = stimulus.features
            if more or isinstance(time_ms, str) or not 0 < time_ms <= LONGEST_EXPOSURE_MS:
                raise InputError(
                    f"A position cannot be shown for {time_ms} ms. "
                    f"Show it for up to {LONGEST_EXPOSURE_MS // 1000} s."
                )

    def _check_choices(self) -> None:
        if self.feedback not in get_args(FeedbackKind):
            kinds = ", ".join(get_args(FeedbackKind))
            raise InputError(f"Feedback cannot be {self.feedback!r}. Use {kinds}.")
        if (self.feedback != "answer" or self.offers or self.scale) and not self.is_plain_choice:
            raise InputError(
                "Rewards, right-or-wrong feedback, options on offer and a scale of ratings need "
                "categories to choose from, and no recognition or pools."
            )
        if self.feedback != "answer" and len(self.categories) < 2:
            raise InputError(
                "There is only one option to choose. If not responding was the other, name it, "
                'as in keys = { space = "go", "" = "no-go" }.'
            )
        for stimulus, options in self.offers.items():
            if stimulus not in self.positions or not set() < set(options) <= set(self.categories):
                raise InputError(f"{stimulus!r} must be a stimulus, and offer some categories.")

    @property
    def is_plain_choice(self) -> bool:
        return self.response == "choice" and not (self.recognition or self.pools)

    @cached_property
    def shows_answers(self) -> bool:
        """Of two categories, to hear right or wrong is to hear the answer."""
        is_implied = self.feedback == "right-or-wrong" and len(self.categories) == 2
        return self.feedback == "answer" or is_implied

    @property
    def feedback_kinds(self) -> tuple[FeedbackKind, ...]:
        """All that its feedback can serve as, the most telling first."""
        if self.response != "choice" or self.feedback == "reward":
            return (self.feedback,)
        kinds = get_args(FeedbackKind)
        return kinds if self.shows_answers else kinds[1:]

    @property
    def chance(self) -> float | None:
        """A guess's probability of each category, if that is the same in every trial."""
        return 1 / len(self.categories) if self.categories and not self.offers else None

    def offered(self, stimulus: str) -> list[bool]:
        """Say of each category whether it can be chosen."""
        options = self.offers.get(stimulus, self.categories)
        return [each in options for each in self.categories]

    @property
    def has_stand_ins(self) -> bool:
        return bool(self.pools or self.viewing)

    @property
    def is_drawn(self) -> bool:
        return self.has_stand_ins or self.patterns is not None

    def drawn_for(self, participant: Draws) -> "Design":
        """Return it with one person's patterns. Thousands are made, so none is checked again."""
        if self.patterns is None:
            return self
        kinds = np.array([len(attribute.values) for attribute in self.attributes])
        codes = self.patterns.drawn(kinds, participant.at(0, Purpose.SHOW))
        rows, stimuli = list(map(tuple, codes.tolist())), []
        for listed, row in zip(self.stimuli, rows, strict=True):
            stimuli.append(stimulus := object.__new__(Stimulus))
            object.__setattr__(stimulus, "name", listed.name)
            object.__setattr__(stimulus, "features", self.decode(row) if kinds.any() else row)
        own, kept = copy(self), {*attrs.fields_dict(Design), "positions", "continuous"}
        for name in vars(self).keys() - kept:
            del vars(own)[name]
        encoded = {stimulus.features: row for stimulus, row in zip(stimuli, rows, strict=True)}
        vars(own).update(stimuli=tuple(stimuli), patterns=None, codes=codes, _encoded=encoded)
        return own

    @cached_property
    def exposures_ms(self) -> Floats:
        """How long each stimulus of a viewing is shown."""
        return np.array([stimulus.features[0] for stimulus in self.stimuli], dtype=float)

    def foreseeing(
        self,
        taught: tuple[str, ...],
        trials: int,
        answers: tuple[Answer, ...],
        lessons: Mapping[tuple[str, Answer], float],
    ) -> "Design":
        """Fill in what will happen. A replay has thousands of designs, so none is checked again."""
        filled = copy(self)
        vars(filled).update(taught=taught, trials=trials, answers=answers, lessons=lessons)
        vars(filled).pop("exemplars", None)
        return filled

    def __deepcopy__(self, memo: object) -> "Design":
        return self

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """What a response has probabilities of. A recall is right or wrong."""
        return {"choice": self.categories, "recall": ("correct", "wrong")}.get(self.response, ())

    @cached_property
    def exemplars(self) -> dict[tuple[float, ...], int]:
        """Each different taught stimulus, encoded, with its number among them."""
        names = self.positions if self.taught is None else self.taught
        stimuli = (self.stimuli[look_up(name, self.positions, "stimulus")] for name in names)
        return {codes: n for n, codes in enumerate(dict.fromkeys(map(self.encode, stimuli)))}

    def _check_targets(self) -> None:
        patterns = self.targets.values()
        if self.targets.keys() != set(self.categories) or len(set(map(len, patterns))) > 1:
            raise InputError("Give every category a target, all with the same number of outputs.")
        if not all(each and all(0 <= output <= 1 for output in each) for each in patterns):
            raise InputError("A target's outputs must lie from 0 to 1. Rescale them.")
        require_distinct(patterns, "targets")

    @cached_property
    def target_patterns(self) -> tuple[tuple[float, ...], ...]:
        """Each category's outputs. Unless stated, two share one unit, and more have one each."""
        if self.targets:
            return tuple(self.targets[category] for category in self.categories)
        if len(self.categories) == 2:
            return (0.0,), (1.0,)
        return tuple(map(tuple, np.eye(len(self.categories)).tolist()))

    def check_answer(self, answer: Answer | None) -> None:
        """Refuse an answer that cannot be right in this design."""
        if answer is None or answer in self.categories:
            return
        if self.categories or not (isinstance(answer, tuple) and answer and all(answer)):
            legal = " or ".join(map(repr, self.categories)) or "a tuple of items, none empty"
            raise InputError(f"The answer cannot be {answer!r}. Use {legal}.")

    def encode(self, stimulus: Stimulus) -> tuple[float, ...]:
        """Return a stimulus as one :meth:`Attribute.code` per attribute."""
        features = stimulus.features
        if features not in self._encoded:
            if len(features) != len(self.attributes):
                raise InputError(
                    f"Stimulus {stimulus.name!r} has {len(features)} features. "
                    f"Give it {len(self.attributes)}, one per attribute."
                )
            with within(f"Stimulus {stimulus.name!r}"):
                self._encoded[features] = tuple(map(Attribute.code, self.attributes, features))
        return self._encoded[features]

    def decode(self, codes: Iterable[float | None]) -> tuple[Feature, ...]:
        """Undo :meth:`encode`, for people to read. None is an undecided attribute."""
        return tuple(
            "?" if code is None else code if attribute.continuous else attribute.values[int(code)]
            for attribute, code in zip(self.attributes, codes, strict=True)
        )

    @cached_property
    def _encoded(self) -> dict[tuple[Feature, ...], tuple[float, ...]]:
        return {}

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each stimulus's position, by name."""
        return {stimulus.name: position for position, stimulus in enumerate(self.stimuli)}

    @cached_property
    def names_by_features(self) -> dict[tuple[Feature, ...], list[str]]:
        found: dict[tuple[Feature, ...], list[str]] = {}
        for stimulus in self.stimuli:
            found.setdefault(stimulus.features, []).append(stimulus.name)
        return found

    @cached_property
    def codes(self) -> Floats:
        """Every stimulus encoded: [stimulus, attribute]."""
        return np.array([self.encode(stimulus) for stimulus in self.stimuli], dtype=float)

    @cached_property
    def levels(self) -> tuple[dict[Feature, int], ...]:
        """Each attribute's values, numbered. A continuous one has those of the stimuli."""
        columns = zip(self.attributes, *(each.features for each in self.stimuli), strict=False)
        return tuple(
            {value: level for level, value in enumerate(dict.fromkeys(attribute.values or shown))}
            for attribute, *shown in columns
        )

    @cached_property
    def continuous(self) -> Bools:
        """Whether each attribute is continuous."""
        return np.array([attribute.continuous for attribute in self.attributes], dtype=bool)
