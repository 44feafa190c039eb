"""CHREST's parameters."""

from typing import ClassVar

from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.array_model import Steps
from chrest_sim.core.model.parameters import NOT_NEGATIVE, PROBABILITY, lapse_rate, real
from chrest_sim.core.model.sizes import with_intervals
from chrest_sim.core.model.theory import Model, theory
from chrest_sim.core.references import GOBET_2001
from chrest_sim.theories.chrest.participants import (
    Categoriser,
    ChrestParticipant,
    PairLearner,
    Recogniser,
)


@theory
class Chrest(Model):
    """Grows a discrimination network, one timed act of learning at a time.

    Learning follows the Java CHREST 4. How a stimulus becomes a pattern, how the network answers,
    and ``order_variability`` are this project's choices.
    """

    references: ClassVar[tuple[str, ...]] = (GOBET_2001,)
    recalls: ClassVar[bool] = True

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

    def check(self, design: Design) -> None:
        if design.attributes and design.response == "recall":
            raise InputError(f"{self.name} recalls only to sequences of items, not to attributes.")
        for attribute in design.attributes:
            if attribute.continuous and not attribute.bins:
                raise InputError(
                    f"{self.name} cannot read the continuous {attribute.name!r}. Give it bins."
                )
        super().check(design)

    def participant(self, design: Design, draws: Draws) -> ChrestParticipant:
        if design.response == "choice":
            return Categoriser(self, design, draws)
        return (Recogniser if design.recognition else PairLearner)(self, design, draws)

    @classmethod
    def compiled_steps(cls, design: Design) -> type[Steps] | None:
        from chrest_sim.theories.chrest import compiled_tasks

        # A variant may have changed what the twins stand for.
        if cls.participant is not Chrest.participant or design.recognition:
            return None
        choice = design.response == "choice"
        return compiled_tasks.CompiledCategoriser if choice else compiled_tasks.CompiledPairLearner
