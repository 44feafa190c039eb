"""The mechanisms from which a theory is built, and which of them go together."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import attrs

from chrest_sim.core.experiment.stimuli import Design

MOST_EXEMPLARS, MOST_COMBINATIONS, LARGEST_SET = 500, 200, 3
Structure = frozenset[str]
"""A theory's mechanisms, by name."""


@attrs.frozen
class Mechanism:
    """``words`` complete the sentence "People ...". A theory has at most one of each ``kind``.

    It makes sense only beside one of the ``representations``, and with any that it ``needs``.
    """

    name: str
    words: str
    parameters: tuple[str, ...] = ()
    kind: str = attrs.Factory(lambda self: self.name, takes_self=True)
    representations: tuple[str, ...] = ()
    needs: str = ""
    words_if_negative: str = ""

    def in_words(self, values: Mapping[str, Any]) -> str:
        """Say what people do, given a model's values."""
        is_reversed = self.words_if_negative and values[self.parameters[0]] < 0
        return self.words_if_negative if is_reversed else self.words


REPRESENTATION = "representation"
_SPATIAL, _LOOKED_UP = ("exemplars", "prototypes"), ("rules", "tables")
_NETWORKS = "exemplars", "cues", "configural_cues"
_OF_TABLES = "selectivity", "error_decay"

_ALL = (
    Mechanism(
        "exemplars",
        "compare a stimulus with those that they were taught",
        ("sensitivity",),
        REPRESENTATION,
    ),
    Mechanism(
        "prototypes",
        "compare a stimulus with each category's prototype",
        ("sensitivity",),
        REPRESENTATION,
    ),
    Mechanism("cues", "associate single features with categories", (), REPRESENTATION),
    Mechanism(
        "configural_cues",
        "associate features and their combinations with categories",
        ("largest_set",),
        REPRESENTATION,
    ),
    Mechanism(
        "rules",
        "keep a rule for each feature, and trust those that have erred least",
        _OF_TABLES,
        REPRESENTATION,
    ),
    Mechanism(
        "tables",
        "keep a table of answers for each set of features, and trust those that have erred least",
        (*_OF_TABLES, "largest_set"),
        REPRESENTATION,
    ),
    Mechanism(
        "averaging",
        "take a prototype to be its examples' mean, and not their commonest features",
        representations=("prototypes",),
    ),
    Mechanism(
        "euclidean_distance",
        "combine differences by the Euclidean metric",
        representations=_SPATIAL,
    ),
    Mechanism(
        "gaussian_similarity",
        "generalise by a Gaussian curve, and not an exponential one",
        representations=_SPATIAL,
    ),
    Mechanism(
        "simplicity",
        "favour combinations of few features",
        ("simplicity",),
        representations=("configural_cues", "tables"),
    ),
    Mechanism("selective_attention", "weigh the features unequally from the start", ("attention",)),
    Mechanism(
        "delta_rule",
        "learn from errors, and not by counting",
        ("learning_rate",),
        representations=(*_NETWORKS, *_LOOKED_UP),
    ),
    Mechanism(
        "humble_teacher",
        "learn nothing from an output beyond its target",
        representations=_NETWORKS,
        needs="delta_rule",
    ),
    Mechanism(
        "learned_attention",
        "learn which features to attend to",
        ("attention_rate",),
        representations=("exemplars",),
        needs="delta_rule",
    ),
    Mechanism("annealing", "learn more slowly as they go on", ("annealing",), needs="delta_rule"),
    Mechanism("exponential_forgetting", "forget at a constant rate", ("forgetting",), "forgetting"),
    Mechanism(
        "power_forgetting",
        "forget quickly at first, and then slowly",
        ("transience",),
        "forgetting",
    ),
    Mechanism(
        "ratio_rule",
        "choose by the ratio of the evidence, and not by its difference",
        ("background", "response_scaling"),
    ),
    Mechanism(
        "last_feedback",
        "lean towards the last trial's right answer",
        ("feedback_pull",),
        words_if_negative="lean away from the last trial's right answer",
    ),
    Mechanism(
        "perseveration",
        "repeat their last answer, whatever the stimulus",
        ("perseveration",),
        words_if_negative="switch from their last answer, whatever the stimulus",
    ),
    Mechanism("habit", "repeat their own earlier answers to a stimulus", ("habit", "habit_rate")),
    Mechanism("confidence", "choose more sharply after success", ("confidence", "confidence_rate")),
)
MECHANISMS = {each.name: each for each in _ALL}
REPRESENTATIONS = tuple(each.name for each in _ALL if each.kind == REPRESENTATION)

CLASSICS = {
    "context": frozenset({"exemplars", "selective_attention", "ratio_rule"}),
    "prototype": frozenset({"prototypes", "selective_attention", "ratio_rule"}),
    "alcove": frozenset({"exemplars", "delta_rule", "humble_teacher", "learned_attention"}),
    "rescorla-wagner": frozenset({"cues", "delta_rule"}),
    "configural-cue": frozenset({"configural_cues", "delta_rule"}),
}
"""The built-in theories that are points of the space."""


def in_order(structure: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in MECHANISMS if name in structure)


def parameters_of(structure: Structure) -> list[str]:
    """Every theory has a bias and a lapse, lest a mechanism be chosen to imitate those."""
    own = [name for each in in_order(structure) for name in MECHANISMS[each].parameters]
    scale = [] if "ratio_rule" in structure else ["choice_scale"]
    return [*own, *scale, "category_bias", "lapse"]


def classic_like(structure: Structure) -> str | None:
    """Name a built-in theory that has all these mechanisms, whatever its first attention."""
    same = (name for name, own in CLASSICS.items() if structure <= {*own, "selective_attention"})
    return next(same, None)


@attrs.frozen
class Menu:
    """The mechanisms that suit some designs. ``left_out`` says why each of the others does not."""

    left_out: dict[str, str]
    largest_set: int
    has_rewards: bool

    @classmethod
    def of(cls, designs: Sequence[Design]) -> "Menu":
        attributes = [each for design in designs for each in design.attributes]
        has_rewards = not all(design.shows_answers for design in designs)
        sizes = range(LARGEST_SET, 1, -1)
        affordable = (
            n for n in sizes if all(_combinations(d, n) <= MOST_COMBINATIONS for d in designs)
        )
        largest = next(affordable, 1)
        obstacles = {
            "features are continuous": (
                any(each.continuous for each in attributes),
                ("configural_cues", *_LOOKED_UP),
            ),
            f"features make over {MOST_COMBINATIONS} pairs": (
                largest == 1,
                ("configural_cues", "tables"),
            ),
            f"over {MOST_EXEMPLARS} stimuli are taught": (
                any(len(design.exemplars) > MOST_EXEMPLARS for design in designs),
                ("exemplars",),
            ),
            "no right answer is shown": (
                has_rewards,
                ("prototypes", "humble_teacher", "last_feedback"),
            ),
            "features are counterbalanced, or differ between conditions": (
                len({tuple(each.name for each in design.attributes) for design in designs}) > 1
                or any(design.counterbalanced for design in designs),
                ("selective_attention",),
            ),
        }
        left_out: dict[str, str] = {}
        for why, (holds, names) in obstacles.items():
            left_out |= {name: why for name in names if holds and name not in left_out}
        return cls(left_out, largest, has_rewards)

    @property
    def kinds(self) -> dict[str, tuple[str, ...]]:
        """Each kind's options, among which "" is to have none."""
        found: dict[str, tuple[str, ...]] = {REPRESENTATION: ()}
        for each in _ALL:
            if each.name not in self.left_out:
                found[each.kind] = (*found.get(each.kind, ("",)), each.name)
        return found

    def legal(self, names: Iterable[str]) -> Structure:
        """Add what a theory cannot do without, and drop what would do nothing in it."""
        wanted = {name for name in names if name and name not in self.left_out}
        if self.has_rewards or wanted.intersection(_LOOKED_UP):
            wanted.add("delta_rule")
        kept: set[str] = set()
        for each in map(MECHANISMS.__getitem__, in_order(wanted)):
            suits = not each.representations or kept.intersection(each.representations)
            if suits and (not each.needs or each.needs in kept):
                kept.add(each.name)
        return frozenset(kept)

    def neighbours(self, structure: Structure) -> Iterator[Structure]:
        """Yield each theory that differs in one kind of mechanism."""
        for options in self.kinds.values():
            others = (self.legal(structure.difference(options) | {each}) for each in options)
            yield from (each for each in others if each != structure)

    def without_each(self, structure: Structure) -> dict[str, Structure]:
        """Return the theory without each mechanism that it could do without."""
        optional = (name for name in in_order(structure) if name not in REPRESENTATIONS)
        smaller = {name: self.legal(structure - {name}) for name in optional}
        return {name: each for name, each in smaller.items() if each != structure}


def _combinations(design: Design, largest: int) -> int:
    values = [len(each.values) for each in design.attributes]
    if math.comb(len(values), largest) > MOST_COMBINATIONS:
        return math.comb(len(values), largest)
    sizes = range(1, largest + 1)
    return sum(math.prod(each) for size in sizes for each in combinations(values, size))
