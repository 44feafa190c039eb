"""Takes many CHREST models through one participant's draws together, while they learn alike.

Two models that differ in ``learning_probability`` grow the same network until a draw falls between
their values. So a group of models shares one network, and is split in two only then. In a search
that saves about three quarters of the learning.
"""

import numpy as np

from chrest_sim.core.compiler.compiled_draws import START, at, lesson, moment
from chrest_sim.core.compiler.records import moved, record, unowned
from chrest_sim.core.engine.trial_loop import (
    CHOICE,
    MODEL,
    PERSON,
    RESPONSE,
    SEEN,
    Cast,
    answer,
    fork,
    stage_of,
    write,
)
from chrest_sim.core.experiment.schedule import Plan, Recorded, Trials
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.theories.chrest.compiled.trials import FAMILIAR, LINK

TIMES = "discrimination_ms", "familiarisation_ms", "link_ms"


def is_suited(models: ModelSet, plan: Plan) -> bool:
    """The models must have the same times and weights, and no act may outlast a trial.

    The phases may have no criterion, and only one deadline. Responses are not shared, so it pays
    only where most trials are not recorded.
    """
    if 2 * plan.columns > plan.trials or models.has_history_in(plan.design):
        return False
    numbers, phases = models.numbers(plan.design), plan.phases
    alike = all(np.ptp(numbers[name]) == 0 for name in TIMES)
    alike &= not np.ptp(numbers["weights"], axis=0).any()
    quick = max(numbers[name][0] for name in TIMES) <= phases["interval_ms"].min()
    plain = np.ptp(np.minimum(phases["deadline_ms"], 1e300)) == 0 and not phases["criterion"].any()
    return bool(alike and quick and plain)


def run_branches(given: Cast, planned: Trials, into: Recorded) -> None:
    cast, trials, out = unowned((given, planned, into))
    model = record(MODEL, cast.model_layout, cast.models, cast.models)
    seen = record(SEEN, cast.seen_layout, cast.stimuli, cast.stimuli)
    response = record(RESPONSE, cast.response_layout, cast.response, cast.response)
    count, length = len(cast.order), trials.steps.shape[1]
    rows, chances = np.empty(count, np.int64), np.empty(count)
    # Each waiting group: its first and last place among the rows, and its next trial.
    waiting = np.empty((len(cast.people), 3), np.int64)
    for who, own in enumerate(trials.people):
        start = moment(0.0, 0.0, at(at(own, 0), START))
        for varies in (False, True):
            size = 0
            for row in cast.order:  # which is by learning_probability
                model = moved(model, cast.models, row)
                rows[size], chances[size] = row, model.learning_probability
                size += (start.first < model.order_variability) == varies
            depth = min(size, 1)
            waiting[1, 0], waiting[1, 1], waiting[1, 2] = 0, size - 1, 0
            person = record(PERSON, cast.person_layout, cast.people[1:], cast.workspaces)
            if size:
                fork(cast, 0, 1)
                moved(model, cast.models, rows[0]).start(person, start)
            while depth:
                first, last, begin = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
                person = moved(person, cast.people, depth)
                model = moved(model, cast.models, rows[first])
                least, most, draw = chances[first], chances[last], -1.0
                for trial in range(np.uint64(begin), np.uint64(length)):
                    step = trials.steps[who, trial]
                    if step.feedback >= 0:
                        is_new = person.labels[np.uint32(step.feedback)] != FAMILIAR
                        if (step.first >= most) & (step.column < 0) & (not is_new):
                            # Most trials only renew a link.
                            person.nodes[person.reached[step.stimulus], LINK] = step.feedback + 1
                            continue
                        if (least <= step.first) & (step.first < most):
                            draw, begin = step.first, np.int64(trial)
                            break
                        if is_new and least <= step.second < most:
                            draw, begin = step.second, np.int64(trial)
                            break
                    seen = moved(seen, cast.stimuli, step.stimulus)
                    if step.column >= 0:
                        phase = trials.phases[0]
                        for row in rows[first : last + 1]:
                            each = moved(model, cast.models, row)
                            records = each, person, seen, response
                            stage = stage_of(cast, row)
                            answer(cast, row, stage, records, step, 0.0, phase, own, CHOICE, False)
                            write(cast, response, out, row, who, step.column, CHOICE)
                    if step.feedback >= 0:
                        # Nobody is ever busy, so every trial may as well begin the clock.
                        person.busy_until = 0.0
                        now = lesson(0.0, 0.0, own, step.first, step.second)
                        model.learn(person, seen, np.int64(step.feedback), now)
                if draw < 0:
                    depth -= 1
                    continue
                cut = first + np.searchsorted(chances[first : last + 1], draw, "right")
                # The smaller part goes on first, which bounds how many wait.
                lower, upper = (first, cut - 1, begin), (cut, last, begin)
                later, sooner = (upper, lower) if 2 * cut <= first + last else (lower, upper)
                for index in range(3):
                    waiting[depth, index], waiting[depth + 1, index] = later[index], sooner[index]
                fork(cast, depth, depth + 1)
                depth += 1
