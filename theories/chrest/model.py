"""CHREST's parameters."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, ClassVar

from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.array_model import Steps
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    PROBABILITY,
    attribute_weights,
    choice,
    integer,
    lapse_rate,
    real,
)
from chrest_sim.core.model.participant import Participant
from chrest_sim.core.model.sizes import with_intervals
from chrest_sim.core.model.theory import Engine, Model, theory
from chrest_sim.core.references import GOBET_2001
from chrest_sim.theories.chrest.graph.chunks import LARGEST_STM
from chrest_sim.theories.chrest.graph.viewing import CHUNK_SIZES
from chrest_sim.theories.chrest.participants import (
    Categoriser,
    PairLearner,
    Recogniser,
    StringJudge,
    Viewer,
)

if TYPE_CHECKING:
    from chrest_sim.core.experiment.schedule import Plan

FOR_TRIALS = (
    *("learning_probability", "reaction_ms", "sorting_ms", "order_variability", "weights"),
    *("discrimination_ms", "familiarisation_ms", "link_ms", "lapse"),
)
FOR_BOARDS = (
    *("variant", "stm_size", "similarity", "template_items", "slot_repeats", "field_of_view"),
    *("fixation_ms", "keep_chunk_ms", "keep_piece_ms", "core_items", "first_glances"),
)
FOR_JUDGEMENTS = ("learning_probability", "lapse", "most_chunks", "most_single_items")
# Shorter times would only make a recall slow to simulate.
_TIMES = (10.0, math.inf)


def _judges(design: Design) -> bool:
    return design.recognition and design.response == "choice" and not design.attributes


@theory
class Chrest(Model):
    """Grows a discrimination network, one timed act of learning at a time.

    Learning follows the Java CHREST 4. How a stimulus becomes a pattern, how the network answers,
    ``order_variability`` and ``weights`` are this project's choices.
    """

    references: ClassVar[tuple[str, ...]] = (GOBET_2001,)
    recalls: ClassVar[bool] = True
    recalls_boards: ClassVar[bool] = True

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
    discrimination_ms: float = real(
        10_000.0,
        valid=NOT_NEGATIVE,
        search=(1_000, 20_000),
        free=False,
        unit="ms",
        doc="Time to grow a node.",
        scale=with_intervals,
    )
    familiarisation_ms: float = real(
        2_000.0,
        valid=NOT_NEGATIVE,
        search=(500, 8_000),
        free=False,
        unit="ms",
        doc="Time to add an item to an image.",
        scale=with_intervals,
    )
    link_ms: float = real(
        10_000.0,
        valid=NOT_NEGATIVE,
        search=(1_000, 20_000),
        free=False,
        unit="ms",
        doc="Time to link two nodes.",
        scale=with_intervals,
    )
    lapse: float = lapse_rate()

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

    @classmethod
    def idle_in(cls, design: Design) -> Collection[str]:
        used: Collection[str] = FOR_JUDGEMENTS if _judges(design) else FOR_TRIALS
        if design.response == "board":
            used = FOR_BOARDS
        return {*FOR_TRIALS, *FOR_BOARDS, *FOR_JUDGEMENTS}.difference(used)

    @classmethod
    def quantities_in(cls, design: Design) -> tuple[str, ...]:
        sizes = CHUNK_SIZES if design.response == "board" else ()
        return (*super().quantities_in(design), *sizes)

    def check(self, design: Design) -> None:
        if design.attributes and design.response == "recall":
            raise InputError(f"{self.name} recalls only to sequences of items, not to attributes.")
        if _judges(design) and len(design.categories) != 2:
            raise InputError("Recognition needs two categories: the familiar one, and the other.")
        for attribute in design.attributes:
            if attribute.continuous and not attribute.bins:
                raise InputError(
                    f"{self.name} cannot read the continuous {attribute.name!r}. Give it bins."
                )
        super().check(design)

    def participant(self, design: Design, draws: Draws) -> Participant:
        if design.viewing:
            return Viewer(self, design.viewing, draws)
        if _judges(design):
            return StringJudge(self, design)
        if design.response == "choice":
            return Categoriser(self, design, draws)
        return (Recogniser if design.recognition else PairLearner)(self, design, draws)

    @classmethod
    def compiled_steps(cls, design: Design) -> type[Steps] | None:
        from chrest_sim.theories.chrest.compiled import trials

        # A variant may have changed what the compiled steps stand for.
        if cls.participant is not Chrest.participant or design.recognition:
            return None
        choice = design.response == "choice"
        return trials.CompiledCategoriser if choice else trials.CompiledPairLearner

    @classmethod
    def own_engine(cls, plan: "Plan") -> Engine | None:
        is_board = plan.design.response == "board"
        if cls.participant is not Chrest.participant or not (is_board or _judges(plan.design)):
            return None
        from chrest_sim.theories.chrest.compiled import engines

        if is_board:
            return engines.recall_cohort
        return None if plan.phases["criterion"].any() else engines.judge_cohort
