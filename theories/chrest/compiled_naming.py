"""CHREST's categorisation for whole cohorts.

Three facts about the object model spare this kernel most of its work:

- A new node takes over exactly the stimuli that begin with its contents, because the newest
  matching test wins. So the node that each stimulus reaches is kept, never searched for.
- Contents and images are beginnings of stimuli. Each distinct beginning has a number, so
  matching one is a single comparison.
- A label is one item, so its verbal node is absent, new or familiar, and nothing else.

Short-term memories affect no response, and are left out.
"""

from collections.abc import Sequence
from functools import lru_cache

import attrs
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.draw_tables import permutations
from chrest_sim.core.engine.draws import Purpose
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories.chrest.model import Chrest
from chrest_sim.theories.chrest.patterns import END, items_of

# Columns of the node table. SOURCE is a stimulus that begins with the node's contents.
PARENT, DEPTH, SIZE, SOURCE, IMAGE_SIZE, IMAGE, NAME, NEWEST_CHILD, OLDER_SIBLING = range(9)
ROOT = 0
END_ITEM = 0
NO_ITEM = -1
MATCHES_NOTHING = -2
NAMES_NOTHING, NO_LINK = -1, -2
ABSENT, NEW, FAMILIAR = range(3)


@attrs.frozen(eq=False)
class Outcome:
    """The responses, and the network of the last participant of the last model."""

    probabilities: Floats
    response_ms: Floats
    nodes: Ints
    labels: Ints


def simulate(models: Sequence[Chrest], schedule: Schedule) -> tuple[Floats, Floats]:
    outcome = run(models, schedule)
    return outcome.probabilities, outcome.response_ms


def run(models: Sequence[Chrest], schedule: Schedule) -> Outcome:
    design = schedule.design
    settings = np.array(
        [
            (
                model.learning_probability,
                model.reaction_ms,
                model.sorting_ms,
                model.order_variability,
                model.discrimination_ms,
                model.familiarisation_ms,
                model.link_ms,
            )
            for model in models
        ]
    )
    start = schedule.start_draws(1 + len(design.attributes))
    probabilities, response_ms = schedule.blank_responses(len(models))
    # A trial grows at most one visual node.
    nodes = np.empty((schedule.condition.trials + 1, OLDER_SIBLING + 1), dtype=np.int32)
    labels = np.empty(len(design.categories), dtype=np.int32)
    count = _simulate(
        settings,
        _patterns(design),
        start[:, 0].copy(),
        permutations(start[:, 1:].copy()),
        schedule.stimulus,
        schedule.feedback,
        schedule.start_ms,
        schedule.column,
        schedule.trial_draws(Purpose.LEARN, 2),
        nodes,
        labels,
        probabilities,
        response_ms,
    )
    return Outcome(probabilities, response_ms, nodes[:count], labels)


@lru_cache(maxsize=64)
def _patterns(design: Design) -> Ints:
    """Number the items, and return the finished patterns as [stimulus, place]."""
    patterns = [(*items_of(stimulus, design), END) for stimulus in design.stimuli]
    numbers = {END: END_ITEM}
    table = np.full((len(patterns), max(map(len, patterns))), NO_ITEM, dtype=np.int32)
    for row, pattern in zip(table, patterns, strict=True):
        row[: len(pattern)] = [numbers.setdefault(item, len(numbers)) for item in pattern]
    return table


@compiled
def _number_beginnings(items: Ints, beginnings: Ints, seen: Ints) -> None:
    """Fill [size, stimulus] so that equal beginnings get equal numbers; one item gets its own."""
    stimuli, places = items.shape
    for shown in range(stimuli):
        beginnings[0, shown] = 0
        beginnings[1, shown] = items[shown, 0]
    for size in range(1, places):
        for shown in range(stimuli):
            if items[shown, size] != NO_ITEM:
                seen[beginnings[size, shown], items[shown, size]] = shown
        for shown in range(stimuli):
            item = items[shown, size]
            beginnings[size + 1, shown] = (
                NO_ITEM if item == NO_ITEM else seen[beginnings[size, shown], item]
            )


@compiled
def _size_of_chunk(nodes: Ints, items: Ints, node: int, shown: int, offset: int) -> int:
    """Sort a stimulus's items from ``offset`` on, below their primitive ``node``."""
    child = nodes[node, NEWEST_CHILD]
    while child != ROOT:
        place, size = nodes[node, SIZE], nodes[child, SIZE]
        if offset + size <= items.shape[1]:
            source = nodes[child, SOURCE]
            while place < size and items[source, place] == items[shown, offset + place]:
                place += 1
        if place == size:
            node, child = child, nodes[child, NEWEST_CHILD]
        else:
            child = nodes[child, OLDER_SIBLING]
    return int(nodes[node, SIZE])


@compiled
def _simulate(
    settings: Floats,
    listed: Ints,
    variability_draws: Floats,
    own_orders: Ints,
    stimulus: Ints,
    feedback: Ints,
    start_ms: Floats,
    column: Ints,
    draws: Floats,
    nodes: Ints,
    labels: Ints,
    probabilities: Floats,
    response_ms: Floats,
) -> int:
    # One long function, because passing arrays to helpers would cost more than a trial does.
    stimuli, places = listed.shape
    vocabulary = listed.max() + 1
    lengths = np.empty(stimuli, dtype=np.int32)
    for shown in range(stimuli):
        lengths[shown] = np.count_nonzero(listed[shown] > END_ITEM)
    seen = np.empty((max(stimuli, vocabulary), vocabulary), dtype=np.int32)
    listed_beginnings = np.empty((places + 1, stimuli), dtype=np.int32)
    _number_beginnings(listed, listed_beginnings, seen)
    own, own_beginnings = listed.copy(), listed_beginnings.copy()
    reached = np.empty(stimuli, dtype=np.int32)
    primitives = np.empty(vocabulary, dtype=np.int32)
    most_variable = settings[:, 3].max()
    count = 1

    for person in range(stimulus.shape[0]):
        clock = start_ms[person % len(start_ms)]
        if variability_draws[person] < most_variable:
            for place in range(own_orders.shape[1]):
                for shown in range(stimuli):
                    own[shown, place] = listed[shown, own_orders[person, place]]
            _number_beginnings(own, own_beginnings, seen)

        for model in range(settings.shape[0]):
            chance, reaction, sorting, variability, discrimination, familiarisation, link = (
                settings[model]
            )
            varies = variability_draws[person] < variability
            items = own if varies else listed
            beginnings = own_beginnings if varies else listed_beginnings
            reached[:] = ROOT
            primitives[:] = ROOT
            labels[:] = ABSENT
            nodes[ROOT] = 0
            nodes[ROOT, IMAGE] = MATCHES_NOTHING
            nodes[ROOT, NAME] = NO_LINK
            count = 1
            busy_until = 0.0

            for trial in range(stimulus.shape[1]):
                shown = stimulus[person, trial]
                node = reached[shown]

                # Respond.
                slot = column[trial]
                if slot >= 0:
                    response_ms[model, person, slot] = reaction + sorting * nodes[node, DEPTH]
                    named = node
                    while named != ROOT and nodes[named, NAME] < 0:
                        named = nodes[named, PARENT]
                    if nodes[named, NAME] >= 0:
                        probabilities[model, person, slot, nodes[named, NAME]] = 1.0
                    else:
                        for category in range(len(labels)):
                            probabilities[model, person, slot, category] = 1 / len(labels)

                category = feedback[person, trial]
                now = clock[trial]
                if category < 0 or busy_until > now:
                    continue

                # Learn the pattern. `&` in place of `and` saves branches that cannot be predicted.
                willing = draws[person, trial, 0] < chance
                busy_until = now if willing else busy_until
                known = nodes[node, IMAGE_SIZE]
                familiar = beginnings[known, shown] == nodes[node, IMAGE]
                if willing & ((not familiar) | (known < lengths[shown])):
                    offset = known if familiar else nodes[node, SIZE]
                    item = items[shown, offset]
                    primitive = primitives[item]
                    if familiar and primitive != ROOT:
                        nodes[node, IMAGE_SIZE] = known + 1
                        nodes[node, IMAGE] = beginnings[known + 1, shown]
                        busy_until += familiarisation
                    else:
                        if primitive == ROOT:
                            parent, size, contents = ROOT, 1, item
                            primitives[item] = count
                            blank = item != END_ITEM
                            busy_until += discrimination if blank else 0.0
                        else:
                            parent, size, blank = node, offset + 1, False
                            if nodes[primitive, NEWEST_CHILD] != ROOT:
                                size += _size_of_chunk(nodes, items, primitive, shown, offset) - 1
                            contents = beginnings[size, shown]
                            busy_until += discrimination
                        node = count
                        count += 1
                        nodes[node, PARENT] = parent
                        nodes[node, DEPTH] = nodes[parent, DEPTH] + 1
                        nodes[node, SIZE] = size
                        nodes[node, SOURCE] = shown
                        nodes[node, IMAGE_SIZE] = 0 if blank else size
                        nodes[node, IMAGE] = 0 if blank else contents
                        nodes[node, NAME] = NO_LINK
                        nodes[node, NEWEST_CHILD] = ROOT
                        nodes[node, OLDER_SIBLING] = nodes[parent, NEWEST_CHILD]
                        nodes[parent, NEWEST_CHILD] = node
                        for other in range(stimuli):
                            taken_over = beginnings[size, other] == contents
                            reached[other] = node if taken_over else reached[other]
                    if busy_until > now:
                        continue

                # Learn the label.
                willing = draws[person, trial, 1] < chance
                busy_until = now if willing else busy_until
                if willing & (labels[category] != FAMILIAR):
                    busy_until += discrimination if labels[category] == ABSENT else familiarisation
                    labels[category] += 1
                    if busy_until > now:
                        continue

                nodes[node, NAME] = NAMES_NOTHING if labels[category] == ABSENT else category
                busy_until += link
    return count
