"""The loops that take any array model through its trials. They do what the runner does.

They are compiled afresh for each theory, with its own types of record in place of these.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.compiler.compiled_draws import (
    CHOOSE,
    LEARN,
    OUTCOME,
    RESAMPLE,
    RESPOND,
    START,
    Now,
    at,
    lesson,
    moment,
    uniform,
)
from chrest_sim.core.compiler.records import moved, record, unowned
from chrest_sim.core.draws import drawn
from chrest_sim.core.engine.rating_chances import chance_of_point
from chrest_sim.core.experiment.schedule import NOT_ASKED, NOT_RECORDED, Recorded, Trials
from chrest_sim.core.feedback import NO_CATEGORY
from chrest_sim.core.model.participant import cut_off
from chrest_sim.core.model.response_history import HistoryValues, lean, reinforce, succeeded
from chrest_sim.core.model.response_stage import among_offered, raise_to, to_probabilities
from chrest_sim.core.types import Bools, Floats, Ints

MODEL: Any = None
PERSON: Any = None
SEEN: Any = None
RESPONSE: Any = None
CHOICE, RECALL, RATING = range(3)
KIND = CHOICE
SKIPS_UNREAD = ACTS = REMEMBERS = False
HABIT, HABIT_RATE, CONFIDENCE, CONFIDENCE_RATE, PERSEVERATION = range(len(HistoryValues._fields))

inlined(cut_off), inlined(raise_to), inlined(to_probabilities), inlined(among_offered)
inlined(lean), inlined(reinforce), inlined(succeeded)


class Cast(NamedTuple):
    """The tables of the records, each with its layout.

    ``people`` has a row for a new person, and then one for each who runs. Each of ``segments`` is a
    first word of the state, the bytes in a row, the word that counts the rows (or -1, for one row)
    and the most that there can be. ``numbers`` is the response again, in which ``quantities`` are
    the words of those that are wanted. ``scaling`` to ``is_neutral`` are the response stages.
    ``offered`` and ``responses`` to ``payoffs`` are the plan's. A theory that ``takes_answers``
    learns even from a trial without a response. Where earlier responses sway the next, each model
    has a row of ``histories``, and each who runs has ``habits``, ``success`` and a ``last``
    response. ``leaning`` is room for the bias that follows from those.
    """

    models: Ints
    model_layout: Ints
    order: Ints
    people: Ints
    workspaces: Ints
    person_layout: Ints
    stimuli: Ints
    seen_layout: Ints
    response: Ints
    response_layout: Ints
    numbers: Floats
    segments: Ints
    scaling: Floats
    bias: Floats
    lapse: Floats
    is_neutral: Bools
    response_ms: Floats
    targets: Floats
    quantities: Ints
    offered: Bools
    responses: Ints
    rewards: Floats
    payoffs: Floats
    shows_answers: bool
    takes_answers: bool
    histories: Floats
    habits: Floats
    success: Floats
    last: Ints
    leaning: Floats


class Said(NamedTuple):
    """The category that a real person gave in each trial, or -1 where that is not scored.

    If their ratings are scored instead, it is 0, and ``rated`` has each one's place among the
    scale's ``points``. ``stages`` is then each model's intercept, slope and noise: [3, model].
    """

    category: Ints
    rated: Floats
    points: int
    stages: Floats


def run_people(whole: Cast, planned: Trials, into: Recorded) -> None:
    cast, trials, out = unowned(whole), unowned(planned), unowned(into)
    model = record(MODEL, cast.model_layout, cast.models, cast.models)
    seen = record(SEEN, cast.seen_layout, cast.stimuli, cast.stimuli)
    response = record(RESPONSE, cast.response_layout, cast.response, cast.response)
    for who, own in enumerate(trials.people):
        # Like models in a row take like branches on one person's draws, which a processor learns.
        for row in cast.order:
            model, clock = moved(model, cast.models, row), 0.0
            person = record(PERSON, cast.person_layout, cast.people[1:], cast.workspaces[row:])
            fork(cast, 0, 1)
            if REMEMBERS:
                _forget(cast, 0)
            model.start(person, moment(0.0, 0.0, at(at(own, 0), START)))
            for phase in trials.phases:
                interval, in_a_row = phase.interval_ms, 0
                for block in range(phase.blocks):
                    errors, first = 0.0, phase.first + block * phase.size
                    steps = trials.steps[who, first : first + phase.size]
                    for place in range(len(steps)):
                        step, key = steps[place], at(own, first + place)
                        seen = moved(seen, cast.stimuli, step.stimulus)
                        draws = ACTS and _draws_response(cast, step)
                        draws = draws or (REMEMBERS and _needs_own_response(cast, step))
                        asked = draws or step.column >= (0 if SKIPS_UNREAD else NOT_RECORDED)
                        records = model, person, seen, response
                        if asked or step.feedback >= 0:
                            model.look(person, seen)
                        if asked:
                            stage = (
                                _swayed(cast, row, 0, step) if REMEMBERS else stage_of(cast, row)
                            )
                            answer(cast, row, stage, records, step, clock, phase, key, KIND, draws)
                            if step.column >= 0:
                                write(cast, response, out, row, who, step.column, KIND)
                            if phase.criterion and step.answer >= 0:
                                errors += _error(cast, response, step.answer, phase, key, KIND)
                        reward = math.nan
                        if step.feedback >= 0:
                            now = lesson(clock, interval, at(key, LEARN), step.first, step.second)
                            reward = _teach(cast, records, step, first + place, key, now, ACTS)
                        if REMEMBERS and step.column != NOT_ASKED:
                            given = _given(cast, response, first + place, key)
                            _remember(cast, row, 0, step.stimulus, given, reward)
                        clock += interval
                    model.finish_block(person)
                    in_a_row = in_a_row + 1 if errors < phase.error_limit else 0
                    if in_a_row == phase.criterion > 0:
                        out.met[row, who, steps[-1].column] = True
                        break


def follow_person(whole: Cast, planned: Trials, theirs: Said, predicted: Floats) -> None:
    """Run the participants side by side as particles. See :mod:`particle_filter`."""
    cast, trials, said = unowned(whole), unowned(planned), unowned(theirs)
    model = record(MODEL, cast.model_layout, cast.models, cast.models)
    seen = record(SEEN, cast.seen_layout, cast.stimuli, cast.stimuli)
    response = record(RESPONSE, cast.response_layout, cast.response, cast.response)
    count = len(trials.people)
    weights, parents = np.empty(count), np.empty(count, np.int64)
    for row in cast.order:
        model, clock = moved(model, cast.models, row), 0.0
        person = record(PERSON, cast.person_layout, cast.people, cast.workspaces[row:])
        for who in range(count):
            weights[who] = 1 / count
            fork(cast, 0, who + 1)
            if REMEMBERS:
                _forget(cast, who)
            start = moment(0.0, 0.0, at(at(trials.people[who], 0), START))
            model.start(moved(person, cast.people, who + 1), start)
        for phase in trials.phases:
            for trial in range(phase.first, phase.first + phase.size * phase.blocks):
                step = trials.steps[0, trial]
                slot, taught = step.column, step.feedback >= 0
                seen = moved(seen, cast.stimuli, step.stimulus)
                draws, category = ACTS and _draws_response(cast, step), said.category[trial]
                asked = draws or slot >= (0 if SKIPS_UNREAD else NOT_RECORDED)
                ends_block = (trial + 1 - phase.first) % phase.size == 0
                for who in range(count):
                    person = moved(person, cast.people, who + 1)
                    key = at(trials.people[who], trial)
                    records = model, person, seen, response
                    if asked or taught:
                        model.look(person, seen)
                    if asked:
                        stage = _swayed(cast, row, who, step) if REMEMBERS else stage_of(cast, row)
                        answer(cast, row, stage, records, step, clock, phase, key, CHOICE, draws)
                    if slot >= 0 and said.points:
                        chance = _of_rating(cast, said, row, trial, response)
                        predicted[row, slot, 0] += weights[who] * chance
                        weights[who] *= chance if category >= 0 else 1.0
                    elif slot >= 0:
                        for choice in range(len(response.strengths)):
                            share = weights[who] * response.strengths[choice]
                            predicted[row, slot, choice] += share
                        weights[who] *= response.strengths[category] if category >= 0 else 1.0
                    reward = math.nan
                    if taught:
                        now = moment(clock, phase.interval_ms, at(key, LEARN))
                        reward = _teach(cast, records, step, trial, key, now, ACTS)
                    if REMEMBERS and slot != NOT_ASKED:
                        # The responses are the real person's, so no history needs resampling.
                        given = _given(cast, response, trial, key)
                        _remember(cast, row, who, step.stimulus, given, reward)
                    if ends_block:
                        model.finish_block(person)
                clock += phase.interval_ms
                if category >= 0 and resample(weights, trials.people[0], trial, parents):
                    for who in range(count):
                        if parents[who] != who:
                            fork(cast, parents[who] + 1, who + 1)


@inlined
def _of_rating(cast: Cast, said: Said, row: int, trial: int, response: Any) -> float:
    """The only quantity that is wanted is the strength."""
    strength = cast.numbers[cast.quantities[0]]
    strength = response.strengths[0] if math.isnan(strength) else strength
    mean = said.stages[0, row] + said.stages[1, row] * strength
    return float(chance_of_point(said.rated[trial], mean, said.stages[2, row], said.points))


@inlined
def _draws_response(cast: Cast, step: Any) -> bool:
    """Whether feedback will be on the participant's own response, and not on a real person's."""
    return bool(step.feedback >= 0 and _needs_own_response(cast, step))


@inlined
def _needs_own_response(cast: Cast, step: Any) -> bool:
    return bool(step.column != NOT_ASKED and not len(cast.responses))


@inlined
def _given(cast: Cast, response: Any, trial: int, key: Any) -> int:
    if len(cast.responses):
        return int(cast.responses[trial])
    return drawn(response.strengths, uniform(at(key, CHOOSE), 0))


@inlined
def _forget(cast: Cast, who: int) -> None:
    cast.success[who], cast.last[who] = 0.0, NO_CATEGORY
    for stimulus in range(cast.habits.shape[1]):
        for choice in range(cast.habits.shape[2]):
            cast.habits[who, stimulus, choice] = 0.0


@inlined
def _remember(cast: Cast, row: int, who: int, stimulus: int, given: int, reward: float) -> None:
    """The ``reward`` is NaN without feedback."""
    if given < 0:
        return
    reinforce(cast.habits[who, stimulus], given, cast.histories[row, HABIT_RATE])
    cast.last[who] = given
    if not math.isnan(reward):
        rate = cast.histories[row, CONFIDENCE_RATE]
        cast.success[who] = succeeded(cast.success[who], reward > 0, rate)


@inlined
def stage_of(cast: Cast, row: int) -> tuple[float, Floats, bool]:
    """Return a model's scaling and bias, and whether its response stage changes nothing."""
    return cast.scaling[row], cast.bias[row], cast.is_neutral[row]


@inlined
def _swayed(cast: Cast, row: int, who: int, step: Any) -> tuple[float, Floats, bool]:
    """Return them as they are after this person's earlier responses."""
    own, bias = cast.histories[row], cast.leaning
    for choice in range(len(bias)):
        bias[choice] = cast.bias[row, choice]
    lean(bias, own[HABIT], cast.habits[who, step.stimulus], own[PERSEVERATION], cast.last[who])
    sharpness = math.exp(own[CONFIDENCE] * cast.success[who]) if own[CONFIDENCE] else 1.0
    return cast.scaling[row] * sharpness, bias, False


@inlined
def _teach(
    cast: Cast, records: Any, step: Any, trial: int, key: Any, now: Now, acts: bool
) -> float:
    """Return the reward, if there was one and it ``acts``, and else NaN."""
    model, person, seen, response = records
    shown, reward = np.int64(step.feedback), math.nan
    if acts:
        given = cast.responses[trial] if len(cast.responses) else NO_CATEGORY
        if _draws_response(cast, step):
            given = drawn(response.strengths, uniform(at(key, CHOOSE), 0))
        elif step.column == NOT_ASKED and not cast.shows_answers:
            given = np.int64(step.answer)
        if given < 0 and not (cast.shows_answers and cast.takes_answers):
            return reward
        reward = 1.0 if given == shown else 0.0
        if len(cast.rewards):
            reward = cast.rewards[trial]
        elif len(cast.payoffs):
            pays = uniform(at(key, OUTCOME), given) < cast.payoffs[shown, given, 1]
            reward = cast.payoffs[shown, given, 0 if pays else 2]
        now = Now(now[0], now[1], now[2], now[3], now[4], given, reward > 0, reward)
        shown = shown if cast.shows_answers else np.int64(NO_CATEGORY)
    model.learn(person, seen, shown, now)
    return reward


@inlined
def fork(cast: Cast, parent: int, child: int) -> None:
    """Copy one row of the people to another."""
    source, target = cast.people[parent], cast.people[child]
    for segment in range(len(cast.segments)):
        first, size = cast.segments[segment, 0], cast.segments[segment, 1]
        counter, most = cast.segments[segment, 2], cast.segments[segment, 3]
        rows = min(max(source[counter], 0), most) if counter >= 0 else 1
        for word in range(np.uint64(first), np.uint64(first + (size * rows + 7) // 8)):
            target[word] = source[word]


@inlined
def answer(
    cast: Cast,
    row: int,
    stage: Any,
    records: Any,
    step: Any,
    clock: float,
    phase: Any,
    key: Any,
    kind: int,
    draws: bool,
) -> None:
    """Have a person respond. Leave a response as it is given, to record or if one ``draws``."""
    model, person, seen, response = records
    for choice in range(len(response.strengths)):
        response.strengths[choice] = 0.0
    response.time_ms, response.recalled = cast.response_ms[row], -1
    response.outputs[0] = math.nan
    for choice in range(0 if math.isnan(response.choice_ms[0]) else len(response.choice_ms)):
        response.choice_ms[choice] = math.nan
    for word in cast.quantities:
        cast.numbers[word] = math.nan
    now = moment(clock, phase.interval_ms, at(key, RESPOND))
    if model.respond(person, seen, response, now) is not None:
        raise ValueError("respond must return nothing")
    if kind == RECALL:
        response.strengths[0 if response.recalled == step.answer >= 0 else 1] = 1.0
    if draws or step.column >= 0:
        _settle(cast, row, stage, response, step.stimulus, phase.deadline_ms, kind)


@inlined
def _settle(
    cast: Cast, row: int, stage: Any, response: Any, stimulus: int, deadline_ms: float, kind: int
) -> None:
    """Turn the strengths into the probabilities of the response as it is given."""
    scaling, bias, is_neutral = stage
    chances, total, least = response.strengths, 0.0, response.time_ms
    for choice in range(len(chances) if kind == CHOICE else 0):
        total, least = total + chances[choice], min(least, chances[choice])
    if least < 0:
        raise ValueError("a strength or a time is below 0")
    if kind == CHOICE and len(cast.offered):
        offered = cast.offered[stimulus]
        among_offered(chances, offered, scaling, bias, cast.lapse[row])
    elif kind == CHOICE and not is_neutral:
        to_probabilities(chances, scaling, bias, cast.lapse[row])
    elif kind == CHOICE and total != 1:
        for choice in range(len(chances)):
            chances[choice] = chances[choice] / total if total else 1 / len(chances)
    if kind == CHOICE and not math.isnan(response.choice_ms[0]):
        for time_ms in response.choice_ms:
            if time_ms < 0 or math.isnan(time_ms):
                raise ValueError("a choice's time is missing or below 0")
        response.time_ms = cut_off(chances, response.choice_ms, deadline_ms)
    elif response.time_ms > deadline_ms:
        response.time_ms = deadline_ms
        for choice in range(len(chances)):
            chances[choice] = choice if kind == RECALL else 1 / len(chances)


@inlined
def write(
    cast: Cast, response: Any, out: Recorded, row: int, who: int, column: int, kind: int
) -> None:
    slot = np.uint64(column)
    out.taken[row, who, slot], out.response_ms[row, who, slot] = True, response.time_ms
    for choice in range(len(response.strengths) if kind != RATING else 0):
        out.probabilities[row, who, slot, choice] = response.strengths[choice]
    for choice in range(out.choice_ms.shape[3]):
        own = not math.isnan(response.choice_ms[0])
        time_ms = response.choice_ms[choice] if own else response.time_ms
        out.choice_ms[row, who, slot, choice] = time_ms
    for number in range(len(cast.quantities)):
        out.quantities[row, who, slot, number] = cast.numbers[cast.quantities[number]]


@inlined
def _error(cast: Cast, response: Any, right: int, phase: Any, key: Any, kind: int) -> float:
    """Return what a response adds to its block's errors."""
    chances, targets, total = response.strengths, cast.targets, 0.0
    if not phase.tolerance:
        given = drawn(chances, uniform(at(key, CHOOSE), 0))
        return 0.0 if given == (0 if kind == RECALL else right) else 1.0
    for unit in range(targets.shape[1]):
        output = response.outputs[unit]
        if math.isnan(response.outputs[0]):
            output = 0.0
            for choice in range(len(chances)):
                output += chances[choice] * targets[choice, unit]
        total += (targets[right, unit] - output) * (targets[right, unit] - output)
    return total


@compiled
def resample(weights: Floats, key: Any, trial: int, parents: Ints) -> bool:
    """Scale the weights to sum to 1. If fewer than half count, even them and fill in ``parents``.

    This is systematic resampling (Kitagawa, 1996). A survivor is its own parent, to save copying.
    """
    count, total, squares = len(weights), 0.0, 0.0
    for weight in weights:
        total += weight
    for who in range(count):
        weights[who] = weights[who] / total if total > 0 else 1 / count
        squares += weights[who] ** 2
    if squares * count <= 2:
        return False
    reach, places = uniform(at(at(key, trial), RESAMPLE), 0), 0
    for who in range(count):
        reach += weights[who] * count
        children = (min(int(reach), count) if who < count - 1 else count) - places
        places += children
        weights[who], parents[who] = children, who if children else -1
    free = 0
    for who in range(count):
        for _ in range(int(weights[who]) - 1):
            while parents[free] >= 0:
                free += 1
            parents[free] = who
        weights[who] = 1 / count
    return True
