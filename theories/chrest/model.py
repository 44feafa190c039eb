"""Which of CHREST's parameters, participants and compiled forms serve each kind of task."""

from collections.abc import Collection
from typing import TYPE_CHECKING, ClassVar

from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.array_model import Steps
from chrest_sim.core.model.participant import Participant
from chrest_sim.core.model.theory import Engine, theory
from chrest_sim.theories.chrest import participants
from chrest_sim.theories.chrest.graph.parameters import Parameters
from chrest_sim.theories.chrest.graph.viewing import CHUNK_SIZES

if TYPE_CHECKING:
    from chrest_sim.core.experiment.schedule import Plan

FOR_TRIALS = (
    *("learning_probability", "reaction_ms", "sorting_ms", "order_variability", "weights"),
    *("discrimination_ms", "familiarisation_ms", "link_ms", "lapse"),
)
FOR_REWARDS = (
    *(name for name in FOR_TRIALS if name != "link_ms"),
    "reinforcement_rate",
    "choice_scale",
)
FOR_BOARDS = (
    *("variant", "stm_size", "similarity", "template_items", "slot_repeats", "field_of_view"),
    *("fixation_ms", "keep_chunk_ms", "keep_piece_ms", "core_items", "first_glances"),
)
FOR_JUDGEMENTS = ("learning_probability", "lapse", "most_chunks", "most_single_items")


def _judges(design: Design) -> bool:
    return design.recognition and design.response == "choice" and not design.attributes


@theory
class Chrest(Parameters):
    """Grows a discrimination network, one timed act of learning at a time.

    Learning follows the Java CHREST 4. How a stimulus becomes a pattern, how the network answers,
    ``order_variability`` and ``weights`` are this project's choices.
    """

    published_name = "CHREST"
    references = (
        "Gobet, F., Lane, P. C. R., Croker, S., Cheng, P. C-H., Jones, G., Oliver, I. & Pine, J. "
        "M. (2001). Chunking mechanisms in human learning. Trends in Cognitive Sciences, 5, "
        "236-243.",
    )
    recalls: ClassVar[bool] = True
    recalls_boards: ClassVar[bool] = True
    learns_from: ClassVar[tuple[str, ...]] = ("answer", "reward")

    @classmethod
    def idle_in(cls, design: Design) -> Collection[str]:
        used: Collection[str] = FOR_JUDGEMENTS if _judges(design) else FOR_TRIALS
        if design.response == "board":
            used = FOR_BOARDS
        elif not design.shows_answers:
            used = FOR_REWARDS
        return {*FOR_TRIALS, *FOR_REWARDS, *FOR_BOARDS, *FOR_JUDGEMENTS}.difference(used)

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
            return participants.Viewer(self, design.viewing, draws)
        if _judges(design):
            return participants.StringJudge(self, design)
        if not design.shows_answers:
            return participants.Actor(self, design, draws)
        if design.response == "choice":
            return participants.Categoriser(self, design, draws)
        kind = participants.Recogniser if design.recognition else participants.PairLearner
        return kind(self, design, draws)

    @classmethod
    def compiled_steps(cls, design: Design) -> type[Steps] | None:
        from chrest_sim.theories.chrest.compiled import trials

        # A variant may have changed what the compiled steps stand for.
        if cls.participant is not Chrest.participant or design.recognition:
            return None
        if not design.shows_answers:
            return trials.CompiledActor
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
