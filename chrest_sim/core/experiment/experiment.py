"""Experiments: phases of trials, with their order, timing, feedback and stopping rule."""

import math
from collections import Counter, defaultdict
from functools import cached_property
from typing import Literal, get_args

import attrs

from chrest_sim.core.errors import MAX_TRIALS, InputError, counts, require_distinct, require_kind
from chrest_sim.core.experiment.stimuli import Answer, Design
from chrest_sim.core.feedback import Reward
from chrest_sim.core.names import listed, look_up
from chrest_sim.core.types import as_tuple

Kind = Literal["training", "test", "study"]


@attrs.frozen
class Item:
    """An entry in a phase's list of trials, such as ``Item("E1", "A")``.

    :param stimulus: The name of one of the design's stimuli.
    :param answer: The right answer, if there is one: a category or, in a design without categories,
        a tuple of items to recall.
    :param kind: This trial's own kind, in an unshuffled training phase such as a replayed session.
    :param chances: The probability that each category is right. Each trial then draws its answer,
        and ``answer`` is only the usual one.
    :param shown: The category that false feedback calls right.
    :param rewards: What each category pays if it is chosen, where the feedback is a reward.
    """

    stimulus: str = attrs.field(converter=str)
    answer: Answer | None = None
    kind: Kind | None = None
    chances: tuple[float, ...] = attrs.field(default=(), converter=as_tuple, kw_only=True)
    shown: str | None = attrs.field(default=None, kw_only=True)
    rewards: tuple[Reward, ...] = attrs.field(default=(), converter=as_tuple, kw_only=True)


@attrs.frozen
class Phase:
    """A part of an experiment, made of blocks that each show all its items.

    :param items: The trials of one block. List an item twice to show it twice as often.
    :param kind: ``"training"`` takes a response and then gives feedback. ``"test"`` only takes the
        response. ``"study"`` only shows the answer or, if feedback shows none, forces that choice.
    :param blocks: The number of blocks or, with a criterion, the most that there may be.
    :param shuffled: True shuffles each block, False keeps the listed order, and None leaves the
        order to the model. One unshuffled block replays a given sequence.
    :param interval_ms: The time from the start of one trial to the start of the next.
    :param deadline_ms: A response that would take longer than this becomes a guess.
    :param criterion: The phase ends once this many blocks in a row have had no error.
    :param tolerance: With this, a block counts towards the criterion if the summed squared error of
        a network's outputs is below it.
    """

    name: str
    items: tuple[Item, ...] = attrs.field(converter=as_tuple)
    kind: Kind = attrs.field(default="training", kw_only=True)
    blocks: int = attrs.field(default=1, kw_only=True, validator=counts(1, MAX_TRIALS))
    shuffled: bool | None = attrs.field(default=True, kw_only=True)
    interval_ms: float = attrs.field(default=10_000.0, kw_only=True, converter=float)
    deadline_ms: float | None = attrs.field(
        default=None, kw_only=True, converter=attrs.converters.optional(float)
    )
    criterion: int | None = attrs.field(
        default=None, kw_only=True, validator=attrs.validators.optional(counts(1, MAX_TRIALS))
    )
    tolerance: float | None = attrs.field(
        default=None, kw_only=True, converter=attrs.converters.optional(float)
    )

    def __attrs_post_init__(self) -> None:
        where = f"Phase {self.name!r}"
        for item in self.distinct_items:
            require_kind(f"{where}: an item", item, Item, "Item('E1', 'A')")
        answered = [item.answer is not None for item in self.distinct_items]
        own_kinds = {item.kind for item in self.distinct_items if item.kind}
        for kind in {self.kind, *own_kinds} - set(get_args(Kind)):
            raise InputError(f"{where} cannot be {kind!r}. Use training, test or study.")
        if own_kinds and (self.kind != "training" or self.shuffled is not False or self.criterion):
            raise InputError(f"{where} mixes kinds, so make it unshuffled training, no criterion.")
        if not self.items:
            raise InputError(f"{where} has no items. Give it at least one.")
        for name in ("interval_ms", "deadline_ms", "tolerance"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{where}: {name} cannot be {value:g}. Use a number above 0.")
        if self.tolerance and (self.deadline_ms or not self.criterion):
            raise InputError(f"{where} has a tolerance, so give it a criterion and no deadline.")
        if self.kind == "study" and not all(answered):
            raise InputError(f"{where} is for study, so give each of its items an answer.")
        if self.criterion and not (self.takes_responses and any(answered)):
            raise InputError(f"{where} has a criterion, so it needs responses and right answers.")

    @cached_property
    def distinct_items(self) -> list[Item]:
        # By identity, which is quick, and a replayed session repeats the same few objects.
        return list({id(item): item for item in self.items}.values())

    def is_shuffled(self, models_choice: bool) -> bool:
        return models_choice if self.shuffled is None else self.shuffled

    @property
    def draws_answers(self) -> bool:
        return any(item.chances for item in self.distinct_items)

    @property
    def error_limit(self) -> float:
        """A block counts towards the criterion if its errors sum to less than this."""
        return self.tolerance or 1.0

    @property
    def takes_responses(self) -> bool:
        return self.kind != "study"

    @property
    def shows_answers(self) -> bool:
        return self.kind != "test"

    @property
    def trials(self) -> int:
        """The number of trials if no criterion is met."""
        return self.blocks * len(self.items)

    @property
    def stimuli(self) -> tuple[str, ...]:
        """The stimuli shown, once each, as listed."""
        return tuple(dict.fromkeys(item.stimulus for item in self.distinct_items))


@attrs.frozen(slots=False)
class Condition:
    """What one group of participants goes through: a design, and its phases in order.

    The other arguments are for the replay of one real person's trials.

    :param group: The experimental condition that the person was in. By default it is ``name``.
    :param participant: The person's name.
    :param responses: Their response on each trial, or None where they gave none. A theory that
        learns from its responses then learns from these, in place of its own.
    :param rewards: Their reward on each trial, where the feedback is a reward.
    """

    name: str
    design: Design
    phases: tuple[Phase, ...] = attrs.field(converter=as_tuple)
    group: str = attrs.field(default=attrs.Factory(lambda self: self.name, takes_self=True))
    participant: str = ""
    responses: tuple[str | None, ...] = attrs.field(
        default=(), converter=as_tuple, kw_only=True, repr=False
    )
    rewards: tuple[float, ...] = attrs.field(
        default=(), converter=as_tuple, kw_only=True, repr=False
    )

    def __attrs_post_init__(self) -> None:
        require_distinct((phase.name for phase in self.phases), "phases")
        if not 0 < self.trials <= MAX_TRIALS:
            raise InputError(
                f"Condition {self.name!r} has {self.trials:,} trials. Use 1 to {MAX_TRIALS:,}."
            )
        for name, pool in self.design.pools.items():
            needed = sum(item.stimulus == name for phase in self.phases for item in phase.items)
            if needed > len(pool):
                raise InputError(f"The phases need {needed} of {name!r}, which has {len(pool)}.")
        for phase in self.phases:
            if self.design.response == "board" and (phase.kind != "test" or phase.criterion):
                raise InputError(f"Phase {phase.name!r} shows boards, so make it a plain test.")
            if phase.criterion and self.design.response == "rating":
                raise InputError(f"Phase {phase.name!r} has a criterion, but no rating is wrong.")
            if phase.tolerance and self.design.response != "choice":
                raise InputError(f"Phase {phase.name!r} has a tolerance, which needs categories.")
            for item in phase.distinct_items:
                self._check(item, phase)
            if self.design.offers and phase.deadline_ms:
                raise InputError("Where the options on offer vary, a phase can have no deadline.")
        self._check_record()

    def _check_record(self) -> None:
        has_rewards = self.design.feedback == "reward" and bool(self.responses)
        whole = self.trials, self.trials if has_rewards else 0
        if (len(self.responses), len(self.rewards)) not in [(0, 0), whole]:
            raise InputError(
                f"Condition {self.name!r} needs a response for each of its {self.trials:,} trials, "
                "or none, and as many rewards if those are its feedback."
            )
        for response in set(self.responses) - {None, *self.design.categories}:
            raise InputError(f"The response {response!r} is no category.")

    def _check(self, item: Item, phase: Phase) -> None:
        where = f"Phase {phase.name!r}"
        if item.stimulus not in self.design.positions:
            raise InputError(f"{where} shows {item.stimulus!r}. Add it to the design's stimuli.")
        where += f", stimulus {item.stimulus!r}"
        if item.chances and not (
            item.answer
            and len(item.chances) == len(self.design.categories)
            and min(item.chances) >= 0
            and math.isclose(sum(item.chances), 1)
        ):
            raise InputError(
                f"{where}: give it an answer, and a chance for each category, all summing to 1."
            )
        if item.shown and (item.chances or not item.answer):
            raise InputError(f"{where}: false feedback needs one right answer to differ from.")
        wanted = len(self.design.categories) if self.design.feedback == "reward" else 0
        if len(item.rewards) not in (0, wanted) or (wanted and (item.chances or item.shown)):
            raise InputError(
                f'{where}: rewards go with feedback="reward", one for each category, and with no '
                "drawn or false answer."
            )
        if wanted and self.has_feedback(item, phase) and not (item.rewards or self.rewards):
            raise InputError(f"{where}: give it a reward for each category.")
        for reward in item.rewards:
            require_kind(f"{where}: a reward", reward, Reward, "Reward(1, chance=0.8)")
        try:
            self.design.check_answer(item.shown)
            self.design.check_answer(item.answer)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None

    @property
    def trials(self) -> int:
        """The number of trials if no criterion is met."""
        return sum(phase.trials for phase in self.phases)

    @property
    def has_false_feedback(self) -> bool:
        return any(item.shown for phase in self.phases for item in phase.distinct_items)

    def has_feedback(self, item: Item, phase: Phase) -> bool:
        has_any = item.answer is not None or self.design.feedback == "reward"
        return has_any and (item.kind or phase.kind) != "test"

    @cached_property
    def foreseen(self) -> Design:
        """The design as a participant gets it, which says what will be taught."""
        design, answers, named = self.design, dict[Answer, None](), set[str]()
        lessons = defaultdict[tuple[str, Answer], float](float)
        for phase in self.phases:
            times = Counter(map(id, phase.items))
            for item in phase.distinct_items:
                if item.answer:
                    answers[item.answer] = None
                if not self.has_feedback(item, phase):
                    continue
                named.add(item.stimulus)
                if item.answer and design.shows_answers:
                    drawn = design.categories if item.chances else [item.shown or item.answer]
                    for answer, chance in zip(drawn, item.chances or [1], strict=True):
                        lessons[item.stimulus, answer] += phase.blocks * times[id(item)] * chance
        taught = design.taught
        if taught is None:
            taught = tuple(name for name in design.positions if name in named)
        possible: tuple[Answer, ...] = design.categories or (*answers,)
        return design.foreseeing(taught, self.trials, possible, dict(lessons))

    def phase(self, name: str) -> Phase:
        for phase in self.phases:
            if phase.name == name:
                return phase
        names = listed(phase.name for phase in self.phases)
        raise InputError(f"Unknown phase {name!r}. Choose from: {names}.")

    def positions(self, phase: Phase) -> range:
        """Return where a phase's trials stand among the condition's."""
        first = sum(earlier.trials for earlier in self.phases[: self.phases.index(phase)])
        return range(first, first + phase.trials)

    def same_experience(self, phase: Phase, *, in_any_order: bool) -> bool:
        """Whether all participants meet each item of a phase having been taught the same trials."""
        so_far = self.phases[: self.phases.index(phase) + 1]
        if self.design.is_drawn or any(each.criterion or each.draws_answers for each in so_far):
            return False
        ordered = [phase] if in_any_order else so_far
        return not any(each.is_shuffled(True) and each.shows_answers for each in ordered)


@attrs.frozen(slots=False)
class Experiment:
    """One or more conditions, each with participants of its own. Any theory can be run on it.

    :param conditions: They may differ in everything, their designs included.
    :param summary: A sentence that describes the experiment.
    :param first_place: The number of the first condition, on which its random draws depend. It is
        above 0 only for a part of a larger experiment.
    """

    name: str
    conditions: tuple[Condition, ...] = attrs.field(converter=as_tuple)
    summary: str = ""
    first_place: int = attrs.field(default=0, kw_only=True, repr=False)

    def __attrs_post_init__(self) -> None:
        require_distinct((condition.name for condition in self.conditions), "conditions")
        if not self.conditions:
            raise InputError(f"Experiment {self.name!r} has no conditions. Give it at least one.")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {condition.name: index for index, condition in enumerate(self.conditions)}

    @property
    def is_replay(self) -> bool:
        return bool(self.conditions[0].participant)

    def only(self, index: int) -> "Experiment":
        """Return one condition as an experiment, in which it gets the same draws as here."""
        place = self.first_place + index
        return Experiment(self.name, [self.conditions[index]], first_place=place)

    def condition_index(self, name: str | None) -> int:
        """Return a condition's position. The only condition needs no name."""
        if name is not None:
            return look_up(name, self._positions, "condition")
        if len(self.conditions) > 1:
            raise InputError(
                f"{self.name} needs a condition. Give one of: {listed(self._positions)}."
            )
        return 0
