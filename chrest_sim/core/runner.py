"""Takes one participant through an experiment on the simulated clock, a trial at a time."""

from collections.abc import Iterator
from itertools import accumulate

import attrs

from chrest_sim.core.clock import Moment
from chrest_sim.core.draws import DEFAULT_SEED, SIMULATION_COHORT, Draws, Purpose
from chrest_sim.core.errors import require_count
from chrest_sim.core.experiment import Answer, Experiment, Item, Phase
from chrest_sim.core.limits import MAX_PARTICIPANTS, MAX_SEED
from chrest_sim.core.model import Model
from chrest_sim.core.participant import Response
from chrest_sim.core.stimuli import Stimulus


@attrs.frozen(kw_only=True)
class Trial:
    """The record of one trial.

    ``position`` counts from 0 through the planned trials, so it jumps where a criterion cut a
    phase short. ``block`` counts from 1. ``given`` is drawn from the response's probabilities.
    """

    position: int
    phase: str
    block: int
    start_ms: float
    stimulus: Stimulus
    answer: Answer | None
    response: Response | None
    given: Answer | None
    late: bool
    learnt: str | None

    @property
    def correct(self) -> bool | None:
        """Whether the right answer was given; None without a response or a right answer."""
        if self.answer is None or self.response is None:
            return None
        return self.given == self.answer


class Run(Iterator[Trial]):
    """One participant's way through an experiment.

    Each ``next()`` runs a trial. Between trials, ``participant`` and ``time_ms`` can be read.
    """

    def __init__(
        self,
        model: Model,
        experiment: Experiment,
        *,
        condition: str | None = None,
        seed: int = DEFAULT_SEED,
        participant: int = 0,
        cohort: int = SIMULATION_COHORT,
    ) -> None:
        require_count("seed", seed, 0, MAX_SEED)
        require_count("participant", participant, 0, MAX_PARTICIPANTS)
        index = experiment.condition_index(condition)
        self.condition = experiment.conditions[index]
        model.check(self.condition.design)
        self._draws = Draws().at(seed, cohort, index, participant)
        self.participant = model.participant(
            self.condition.design, self._draws.at(0, Purpose.START)
        )
        self.time_ms = 0.0
        self._trials = (trial for phase in self.condition.phases for trial in self._phase(phase))

    def __next__(self) -> Trial:
        return next(self._trials)

    def _phase(self, phase: Phase) -> Iterator[Trial]:
        size = len(phase.items)
        perfect_blocks = 0
        for block, first in enumerate(self.condition.positions(phase)[::size], start=1):
            order = self._draws.at(first, Purpose.ORDER)
            perfect_blocks += 1
            for place, index in enumerate(
                order.permutation(size) if phase.shuffled else range(size)
            ):
                trial = self._trial(phase, block, first + place, phase.items[index])
                if trial.correct is False:
                    perfect_blocks = 0
                yield trial
            if perfect_blocks == phase.criterion:
                return

    def _trial(self, phase: Phase, block: int, position: int, item: Item) -> Trial:
        design = self.condition.design
        stimulus = design.stimuli[design.positions[item.stimulus]]
        start_ms, draws = self.time_ms, self._draws.at(position)
        response, given, late, learnt = None, None, False, None
        if phase.takes_responses:
            now = Moment(start_ms, phase.interval_ms, draws.at(Purpose.RESPOND))
            response = self.participant.respond(stimulus, now)
            if phase.deadline_ms is not None and response.time_ms > phase.deadline_ms:
                response, late = Response.naming(None, design, phase.deadline_ms), True
            given = self._choose(response, draws.at(Purpose.CHOOSE).uniform())
        if phase.shows_answers and item.answer is not None:
            now = Moment(start_ms, phase.interval_ms, draws.at(Purpose.LEARN))
            learnt = self.participant.learn(stimulus, item.answer, now)
        self.time_ms += phase.interval_ms
        return Trial(
            position=position,
            phase=phase.name,
            block=block,
            start_ms=start_ms,
            stimulus=stimulus,
            answer=item.answer,
            response=response,
            given=given,
            late=late,
            learnt=learnt,
        )

    def _choose(self, response: Response, draw: float) -> Answer:
        categories = self.condition.design.categories
        if not categories:
            return response.items
        for category, bound in zip(categories, accumulate(response.probabilities), strict=True):
            if draw < bound:
                return category
        return categories[-1]
