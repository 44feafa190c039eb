"""CHREST's paired-associate learning for whole cohorts.

Each node keeps its contents and image as rows of item numbers. Short-term memory affects no
response, and is left out.
"""

from collections.abc import Sequence

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.draws import Purpose
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.theories.chrest.model import Chrest
from chrest_sim.theories.chrest.patterns import END, items_of

# Columns of the node table. From CONTENTS on come the contents, and after them the image.
DEPTH, SIZE, IMAGE_SIZE, LINK, NEWEST_CHILD, OLDER_SIBLING, CONTENTS = range(7)
ROOT = 0
END_ITEM = 0
NO_ITEM = NO_LINK = -1


def simulate(models: Sequence[Chrest], schedule: Schedule) -> tuple[Floats, Floats]:
    design, last = schedule.design, schedule.condition.phases[-1]
    words = [*(items_of(stimulus, design) for stimulus in design.stimuli), *schedule.answers]
    numbers = {END: END_ITEM}
    table = np.full((len(words), max(map(len, words)) + 2), NO_ITEM, dtype=np.int32)
    for row, word in zip(table, words, strict=True):
        row[: len(word) + 1] = [numbers.setdefault(item, len(numbers)) for item in (*word, END)]
    # Nothing follows the last phase, so whoever has met its criterion there can stop.
    can_stop = last.criterion == 1 and last.deadline_ms is None
    probabilities, response_ms = schedule.blank_responses(len(models))
    for index, model in enumerate(models):
        _simulate(
            (model.learning_probability, model.reaction_ms, model.sorting_ms),
            (model.discrimination_ms, model.familiarisation_ms, model.link_ms),
            table,
            np.array([len(word) for word in words]),
            len(design.stimuli),
            schedule.condition.trials - (last.trials if can_stop else 0),
            schedule.stimulus,
            schedule.answer,
            schedule.feedback,
            schedule.start_ms,
            schedule.interval_ms,
            schedule.column,
            schedule.ends_block,
            schedule.trial_draws(Purpose.LEARN, 1),
            probabilities[index],
            response_ms[index],
        )
    return probabilities, response_ms


@compiled
def _sort(nodes: Ints, primitives: Ints, words: Ints, word: int, offset: int) -> int:
    """Return the node that a word's items reach, from ``offset`` on."""
    node = primitives[words[word, offset]]
    child = nodes[node, NEWEST_CHILD] if node != ROOT else ROOT
    while child != ROOT:
        place, size = nodes[node, SIZE], nodes[child, SIZE]
        while place < size and nodes[child, CONTENTS + place] == words[word, offset + place]:
            place += 1
        if place == size:
            node, child = child, nodes[child, NEWEST_CHILD]
        else:
            child = nodes[child, OLDER_SIBLING]
    return int(node)


@compiled
def _matched(nodes: Ints, words: Ints, node: int, word: int) -> int:
    """Return the size of a node's image if the word begins with it, and else -1."""
    image = CONTENTS + words.shape[1]
    for place in range(nodes[node, IMAGE_SIZE]):
        if nodes[node, image + place] != words[word, place]:
            return -1
    return int(nodes[node, IMAGE_SIZE]) if node != ROOT else -1


@compiled
def _simulate(
    responding: tuple[float, float, float],
    costs: tuple[float, float, float],
    words: Ints,
    lengths: Ints,
    first_answer: int,
    stop_from: int,
    stimulus: Ints,
    answer: Ints,
    feedback: Ints,
    start_ms: Floats,
    interval_ms: Floats,
    column: Ints,
    ends_block: Bools,
    draws: Floats,
    probabilities: Floats,
    response_ms: Floats,
) -> None:
    chance, reaction, sorting = responding
    discrimination, familiarisation, link = costs
    image = CONTENTS + words.shape[1]
    primitives = np.empty(words.max() + 1, dtype=np.int32)
    # Every other node's contents are a beginning of some word.
    nodes = np.empty((1 + len(primitives) + words.size, image + words.shape[1]), dtype=np.int32)

    for person in range(stimulus.shape[0]):
        primitives[:] = ROOT
        nodes[ROOT] = 0
        nodes[ROOT, LINK] = NO_LINK
        count, busy_until, perfect = 1, 0.0, True

        for trial in range(stimulus.shape[1]):
            shown, slot = stimulus[person, trial], column[trial]
            if slot >= 0:
                cue = _sort(nodes, primitives, words, shown, 0)
                wanted, linked = first_answer + answer[person, trial], nodes[cue, LINK]
                right = wanted >= first_answer and linked != NO_LINK
                right = right and _matched(nodes, words, linked, wanted) >= lengths[wanted]
                probabilities[person, slot, 0 if right else 1] = 1.0
                response_ms[person, slot] = reaction + sorting * nodes[cue, DEPTH]
                perfect &= right or wanted < first_answer

            response = first_answer + feedback[person, trial]
            start, bar = start_ms[person % len(start_ms), trial], chance
            while response >= first_answer:
                now = max(start, busy_until)
                if now >= start + interval_ms[trial] or draws[person, trial, 0] >= bar:
                    break
                bar *= chance

                # Choose the act.
                word = response
                node = target = _sort(nodes, primitives, words, response, 0)
                known = _matched(nodes, words, node, word)
                if known >= lengths[word]:
                    word, node = shown, _sort(nodes, primitives, words, shown, 0)
                    known, linked = _matched(nodes, words, node, word), nodes[node, LINK]
                    if known >= 0:
                        if (
                            linked != NO_LINK
                            and _matched(nodes, words, linked, response) >= lengths[response]
                        ):
                            break
                        if linked == NO_LINK or known >= lengths[word]:
                            nodes[node, LINK] = target
                            busy_until = now + link
                            continue

                # Learn the word.
                offset = known if known >= 0 else nodes[node, SIZE]
                item = words[word, offset]
                if known >= 0 and primitives[item] != ROOT:
                    nodes[node, image + known] = item
                    nodes[node, IMAGE_SIZE] = known + 1
                    busy_until = now + familiarisation
                    continue
                if primitives[item] == ROOT:
                    parent, first, size, blank = ROOT, offset, 1, item != END_ITEM
                    primitives[item] = count
                    busy_until = now + discrimination if blank else now
                else:
                    chunk = _sort(nodes, primitives, words, word, offset)
                    parent, first, size, blank = node, 0, offset + nodes[chunk, SIZE], False
                    busy_until = now + discrimination
                for place in range(size):
                    nodes[count, CONTENTS + place] = words[word, first + place]
                    nodes[count, image + place] = words[word, first + place]
                nodes[count, DEPTH] = nodes[parent, DEPTH] + 1
                nodes[count, SIZE] = size
                nodes[count, IMAGE_SIZE] = 0 if blank else size
                nodes[count, LINK] = NO_LINK
                nodes[count, NEWEST_CHILD] = ROOT
                nodes[count, OLDER_SIBLING] = nodes[parent, NEWEST_CHILD]
                nodes[parent, NEWEST_CHILD] = count
                count += 1

            if ends_block[trial]:
                if perfect and trial >= stop_from:
                    break
                perfect = True
