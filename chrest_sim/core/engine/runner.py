"""Takes one participant through an experiment on the simulated clock, a trial at a time."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import accumulate, islice
from typing import Self

import attrs

from chrest_sim.core.display import Displayable
from chrest_sim.core.draws import DEFAULT_SEED, SIMULATION_COHORT, Draws, Moment, Purpose, drawn
from chrest_sim.core.errors import (
    MAX_PARTICIPANTS,
    MAX_SEED,
    MAX_TRIALS,
    InputError,
    require_count,
    require_kind,
)
from chrest_sim.core.experiment.boards import recall_scores
from chrest_sim.core.experiment.drawn_stimuli import StimulusSource
from chrest_sim.core.experiment.experiment import Experiment, Item, Phase
from chrest_sim.core.experiment.stimuli import Answer, Feature, Stimulus
from chrest_sim.core.feedback import Feedback
from chrest_sim.core.model.model_set import AnyModel, require_able_in
from chrest_sim.core.model.participant import Response
from chrest_sim.core.model.response_history import ResponseHistory
from chrest_sim.core.names import look_up

AnyStimulus = Stimulus | str | Sequence[Feature]
"""A stimulus, the name of one in the design, or its features."""


@attrs.frozen(kw_only=True)
class Trial:
    """The record of one trial.

    ``number`` and ``block`` count from 1. ``position`` counts from 0 through the planned trials,
    so it jumps where a criterion cut a phase short; it is negative for an extra trial. ``given``
    is drawn from the response's probabilities. ``learnt`` is None without ``feedback``, which is
    on the real person's response if the theory learns from that. ``squared_error`` is reckoned only
    in a phase with a tolerance, and a ``rating`` is drawn only where there is a scale.
    """

    number: int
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
    squared_error: float | None = None
    met_criterion: bool = False
    feedback: Feedback | None = None
    rating: float | None = None

    @property
    def correct(self) -> bool | None:
        """Whether the right answer was given; None without an answer given, or a right one."""
        if self.answer is None or self.given is None:
            return None
        return self.given == self.answer


@attrs.define
class Progress:
    """How far a run has got. ``position`` is that of the next planned trial."""

    position: int = 0
    trials: int = 0
    extra_trials: int = 0
    time_ms: float = 0.0
    perfect_blocks: int = 0
    errors_in_block: float = 0.0
    history: ResponseHistory = attrs.field(factory=ResponseHistory, repr=False)


class Run(Iterator[Trial], Displayable):
    """One simulated participant's way through an experiment, a trial at a time.

    Each ``next(run)`` runs a trial and returns its record. Between trials, ``run.participant`` is
    the :class:`Participant`, whose ``describe()`` shows what has been learnt.

    :param condition: The name of the condition, if the experiment has several.
    :param participant: Which of the participants that :func:`simulate` averages this is, from 0.
    :param cohort: Which sample of participants they belong to. The default is that of ``simulate``.
    """

    def __init__(
        self,
        model: AnyModel,
        experiment: Experiment,
        *,
        condition: str | None = None,
        seed: int = DEFAULT_SEED,
        participant: int = 0,
        cohort: int = SIMULATION_COHORT,
    ) -> None:
        require_kind("The experiment", experiment, Experiment, "five_four()")
        require_count("seed", seed, 0, MAX_SEED)
        require_count("participant", participant, 0, MAX_PARTICIPANTS)
        index = experiment.condition_index(condition)
        self.experiment, self.condition = experiment, experiment.conditions[index]
        require_able_in(model, [experiment.only(index)])
        self.model = model.for_condition(experiment.name, self.condition.group)
        self.seed, self.cohort, self.number = seed, cohort, participant
        self._group = Draws().at(seed, cohort, experiment.first_place + index)
        self._draws = self._group.at(participant)
        self._source = StimulusSource(self.condition, self._draws)
        start = self._source.start(seed, cohort, participant)
        self.design = self.condition.foreseen.drawn_for(self._draws)
        self.participant = self.model.participant(self.design, start)
        self._acts = self.model.acts_in(self.design)
        self._stage = self.model.stage_in(self.design)
        self._history_values = self.model.history_in(self.design)
        reads_responses = self.model.reads_responses_in(self.design)
        self.learns_from_person = reads_responses and bool(self.condition.responses)
        self.progress = Progress()
        sizes = (phase.trials for phase in self.condition.phases)
        self._phase_starts = list(accumulate(sizes, initial=0))
        self._block: tuple[int, Sequence[int]] = (-1, ())

    @property
    def time_ms(self) -> float:
        """The clock: when the next trial starts."""
        return self.progress.time_ms

    @property
    def finished(self) -> bool:
        return self.progress.position == self._phase_starts[-1]

    @property
    def _phase_index(self) -> int:
        index = bisect_right(self._phase_starts, self.progress.position) - 1
        return min(index, len(self.condition.phases) - 1)

    def __next__(self) -> Trial:
        if self.finished:
            raise StopIteration
        progress, index = self.progress, self._phase_index
        phase, position = self.condition.phases[index], progress.position
        size = len(phase.items)
        block, place = divmod(position - self._phase_starts[index], size)
        listed = self._order(phase, position - place)[place]
        item = phase.items[listed]
        shown = self._source.member(self._stimulus(item.stimulus), index, listed)
        if item.chances:
            draw = self._draws.at(position, Purpose.OUTCOME).uniform()
            item = attrs.evolve(item, answer=self.design.categories[drawn(item.chances, draw)])
        trial = self._trial(phase, block + 1, position, shown, item)
        progress.position += 1
        error = trial.correct is False if trial.squared_error is None else trial.squared_error
        progress.errors_in_block += error
        return self._finish_block(trial, index) if place == size - 1 else trial

    def _finish_block(self, last: Trial, phase_index: int) -> Trial:
        progress, phase = self.progress, self.condition.phases[phase_index]
        perfect = progress.errors_in_block < phase.error_limit
        progress.perfect_blocks = progress.perfect_blocks + 1 if perfect else 0
        progress.errors_in_block = 0.0
        met = progress.perfect_blocks == phase.criterion
        if met or last.block == phase.blocks:
            progress.position, progress.perfect_blocks = self._phase_starts[phase_index + 1], 0
        learnt = "; ".join(filter(None, (last.learnt, self.participant.finish_block())))
        return attrs.evolve(last, learnt=learnt or last.learnt, met_criterion=met)

    def advance(self, trials: int | None = None) -> Self:
        """Run this many trials, or all that are left, and return the run itself."""
        if trials is not None:
            require_count("the number of trials", trials, 0, MAX_TRIALS)
        for _ in islice(self, trials):
            pass
        return self

    def present(self, stimulus: AnyStimulus, answer: Answer | None = None) -> Trial:
        """Run an extra trial now, with feedback if there is an ``answer``, and return its record.

        Give a stimulus, its name or its features. The trial has the present phase's interval and
        deadline, and delays the planned trials.
        """
        shown = self._stimulus(stimulus)
        self.condition.design.check_answer(answer)
        is_rewarded = self.design.feedback == "reward"
        if is_rewarded and answer is not None:
            raise InputError("Here feedback is a reward, so an extra trial can have no answer.")
        item = Item(shown.name, answer, "test" if is_rewarded else "training")
        timing = self.condition.phases[self._phase_index]
        extra = attrs.evolve(timing, name="extra", criterion=None, tolerance=None)
        self.progress.extra_trials += 1
        return self._trial(extra, 1, -self.progress.extra_trials, shown, item)

    def probe(self, stimulus: AnyStimulus) -> Response:
        """Return how the participant would respond now. No time passes, and no trace is left."""
        response = self.fork().present(stimulus).response
        assert response is not None
        return response

    def draws_of(self, trial: Trial, purpose: Purpose) -> Draws:
        return self._draws.at(trial.position, purpose)

    def fork(self, participant: int | None = None) -> Self:
        """Return a copy that goes on by itself, with the same draws or another participant's."""
        other = copy(self)
        other.progress, other.participant = copy(self.progress), self.participant.fork()
        if participant is not None:
            require_count("participant", participant, 0, MAX_PARTICIPANTS)
            other.number, other._draws = participant, self._group.at(participant)
            other._source = StimulusSource(self.condition, other._draws)
        return other

    def _order(self, phase: Phase, first: int) -> Sequence[int]:
        if self._block[0] != first:
            size, draws = len(phase.items), self._draws.at(first, Purpose.ORDER)
            shuffled = phase.is_shuffled(self.model.shuffles)
            self._block = first, draws.permutation(size) if shuffled else range(size)
        return self._block[1]

    def _stimulus(self, given: AnyStimulus) -> Stimulus:
        design = self.design
        if isinstance(given, str):
            return design.stimuli[look_up(given, design.positions, "stimulus")]
        if not isinstance(given, Stimulus):
            given = Stimulus(" ".join(map(str, given)), given)
        if design.attributes:
            design.encode(given)
        return given

    def _trial(
        self, phase: Phase, block: int, position: int, stimulus: Stimulus, item: Item
    ) -> Trial:
        start_ms, draws, design = self.time_ms, self._draws.at(position), self.condition.design
        answer, rating, feedback = item.answer, None, None
        stimulus, interval_ms = self._source.exposed(stimulus, position, phase.interval_ms)
        response, given, late, learnt, error = None, None, False, None, None
        if (item.kind or phase.kind) != "study":
            now = Moment(start_ms, interval_ms, draws.at(Purpose.RESPOND))
            own = self.participant.respond(stimulus, now)
            self._check(own)
            offered = design.offered(stimulus.name) if design.offers else ()
            scaling, bias, lapse = self._stage
            if values := self._history_values:
                bias = list(bias or [1.0] * len(design.categories))
                scaling, bias = self.progress.history.swayed(values, stimulus.name, scaling, bias)
            own = own.staged(scaling, bias, lapse, offered)
            deadline_ms = math.inf if phase.deadline_ms is None else phase.deadline_ms
            response = own.by_deadline(deadline_ms)
            draw = draws.at(Purpose.CHOOSE).uniform()
            if design.scale:
                normal = Moment(start_ms, interval_ms, draws.at(Purpose.CHOOSE)).normal()
                mean = self.model.mean_rating(response)
                rating = float(design.scale.drawn(mean, self.model.rating_noise, normal))
            if design.response == "board":
                scores = recall_scores(map(str, stimulus.features), response.items)
                response = attrs.evolve(response, quantities={**scores, **response.quantities})
            if design.response != "rating":
                chances = response.probabilities
                given = design.categories[drawn(chances, draw)] if chances else response.items
            times = own.choice_ms
            late = (times[drawn(own.probabilities, draw)] if times else own.time_ms) > deadline_ms
            if phase.tolerance and answer is not None:
                error = response.squared_error(answer, self.condition.design)
        if self.condition.has_feedback(item, phase):
            feedback = self._feedback(item, position, given, is_asked=response is not None)
        if feedback:
            told = feedback if self._acts else None
            now = Moment(start_ms, interval_ms, draws.at(Purpose.LEARN), told)
            learnt = self.participant.learn(stimulus, feedback.answer, now)
        said = None if response is None else self._response_at(position, given)
        if self._history_values and said is not None:
            number, count = self.design.answers.index(said), len(self.design.answers)
            self.progress.history = self.progress.history.after(
                self._history_values, stimulus.name, number, count, feedback
            )
        self.progress.time_ms += interval_ms
        self.progress.trials += 1
        return Trial(
            number=self.progress.trials,
            position=position,
            phase=phase.name,
            block=block,
            start_ms=start_ms,
            stimulus=stimulus,
            answer=answer,
            response=response,
            given=given,
            late=late,
            learnt=learnt,
            squared_error=error,
            feedback=feedback,
            rating=rating,
        )

    def _response_at(self, position: int, drawn: Answer | None) -> Answer | None:
        """Return the response that counts, which in a replay may be the real person's."""
        is_replayed = self.learns_from_person and position >= 0
        return self.condition.responses[position] if is_replayed else drawn

    def _feedback(
        self, item: Item, position: int, given: Answer | None, *, is_asked: bool
    ) -> Feedback | None:
        """Return None if there was no response, and the theory can learn nothing without one."""
        condition, design, right = self.condition, self.design, item.shown or item.answer
        given = self._response_at(position, given)
        if not (is_asked or design.shows_answers):
            given = item.answer
        if given is None and not (design.shows_answers and "answer" in self.model.learns_from):
            return None
        reward = float(given == right)
        if condition.rewards:
            reward = float(condition.rewards[position])
        elif item.rewards:
            number = design.answers.index(given)
            payoff = item.rewards[number]
            draw = self._draws.at(position, Purpose.OUTCOME).uniform(number)
            reward = payoff.amount if draw < payoff.chance else payoff.otherwise
        return Feedback(right if design.shows_answers else None, given, reward)

    def _check(self, response: Response) -> None:
        """Refuse what cannot be a response. NaN passes, for a search to count as a failure."""
        design, chances, times = self.condition.design, response.probabilities, response.choice_ms
        count = len(design.categories) if design.response == "choice" else 0
        impossible = chances and (abs(sum(chances) - 1) > 1e-6 or min(chances) < 0)
        miscounted = design.response != "rating" and len(chances) != count
        uneven = miscounted or len(times) not in (0, len(chances))
        if impossible or uneven or min((response.time_ms, *times)) < 0:
            raise InputError(
                f"{self.model!r} gave {response}. Give a time of 0 or more, and "
                f"{count} probabilities, one per category, that sum to 1."
            )
