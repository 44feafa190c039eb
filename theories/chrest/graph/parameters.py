"""CHREST's parameters, which all of its forms read."""

import math
from typing import Any

from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    PROBABILITY,
    attribute_weights,
    choice,
    integer,
    real,
)
from chrest_sim.core.model.sizes import per_reward, with_intervals
from chrest_sim.core.model.theory import Model, theory

LARGEST_STM = 20
# Shorter times would only make a recall slow to simulate.
_TIMES = (10.0, math.inf)


def _learning_time(default: float, search: tuple[float, float], doc: str) -> Any:
    """Its range grows with the interval between trials."""
    return real(
        default,
        valid=NOT_NEGATIVE,
        search=search,
        free=False,
        unit="ms",
        doc=doc,
        scale=with_intervals,
    )


@theory
class Parameters(Model):
    """The base of :class:`~chrest_sim.Chrest`, which adds its participants."""

    learning_probability: float = real(
        1.0, valid=PROBABILITY, search=(0, 1), doc="Chance of trying to learn a pattern."
    )
    reaction_ms: float = real(
        200.0, valid=NOT_NEGATIVE, search=(0, 1_500), unit="ms", doc="Time to perceive and react."
    )
    sorting_ms: float = real(
        350.0, valid=NOT_NEGATIVE, search=(0, 1_500), unit="ms", doc="Time to pass a test link."
    )
    order_variability: float = real(
        0.0,
        valid=PROBABILITY,
        search=(0, 1),
        free=False,
        doc="Chance that a participant reads the attributes in an order of their own.",
    )
    weights: Any = attribute_weights(
        free=False, doc="In an order of their own, how likely each attribute is to come next."
    )
    discrimination_ms: float = _learning_time(10_000.0, (1_000, 20_000), "Time to grow a node.")
    familiarisation_ms: float = _learning_time(
        2_000.0, (500, 8_000), "Time to add an item to an image."
    )
    link_ms: float = _learning_time(10_000.0, (1_000, 20_000), "Time to link two nodes.")

    reinforcement_rate: float = real(
        0.2, valid=PROBABILITY, search=(0, 1), doc="Rewards: an action link's step towards one."
    )
    choice_scale: float = real(
        4.0, valid=(0, 1e6), search=(0, 20), doc="Rewards: φ in exp(φ weight).", scale=per_reward
    )

    variant: str = choice("default", "java", free=False, doc="Boards: whose rules of memory.")
    stm_size: int = integer(
        4, valid=(2, LARGEST_STM), search=(2, 7), doc="Boards: chunks in short-term memory."
    )
    similarity: int = integer(
        4, valid=(1, 1_000), search=(2, 6), free=False, doc="Boards: items shared by linked chunks."
    )
    template_items: int = integer(
        5, valid=(1, 1_000), search=(3, 7), free=False, doc="Boards: least contents of a template."
    )
    slot_repeats: int = integer(
        4, valid=(1, 1_000), search=(2, 6), free=False, doc="Boards: repeats that make a slot."
    )
    field_of_view: int = integer(
        2, valid=(1, 25), search=(1, 3), free=False, doc="Boards: squares seen to each side."
    )
    fixation_ms: float = real(
        250.0, valid=_TIMES, search=(150, 400), free=False, unit="ms", doc="Boards: one fixation."
    )
    keep_chunk_ms: float = real(
        8_000.0, valid=_TIMES, search=(250, 10_000), unit="ms", doc="Boards: time to keep a chunk."
    )
    keep_piece_ms: float = real(
        8_000.0, valid=_TIMES, search=(250, 10_000), unit="ms", doc="Boards: time to keep a piece."
    )
    core_items: int = integer(
        0, valid=(0, 1_000), search=(0, 6), doc="Boards: items seen before a template is filled."
    )
    first_glances: str = choice("salient", "any-piece", doc="Boards: where a recall first looks.")

    most_chunks: int = integer(
        4, valid=(0, 1_000), search=(1, 8), free=False, doc="Strings: chunks in a familiar one."
    )
    most_single_items: int = integer(
        1, valid=(0, 1_000), search=(0, 4), free=False, doc="Strings: its chunks of one item."
    )

    @property
    def java(self) -> bool:
        return self.variant == "java"

    @property
    def any_piece_first(self) -> bool:
        return self.first_glances == "any-piece"

    def shaping(self) -> tuple[tuple[str, Any], ...]:
        """Return the names and values that decide what network and templates practice gives.

        By default only the front of short-term memory affects learning, so its size does not.
        """
        names = ["variant", "similarity", "template_items", "slot_repeats", "field_of_view"]
        if self.java:
            names.append("stm_size")
        return tuple((name, getattr(self, name)) for name in names)
