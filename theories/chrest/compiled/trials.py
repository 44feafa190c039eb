"""CHREST in categorisation and verbal learning, as steps on arrays.

Two facts save most of the graph's work:

- A new node takes over exactly the words that begin with its contents, because the newest matching
  test wins. So the node that each word has ``reached`` is kept, never searched for.
- Contents and images are beginnings of words. Each distinct beginning has a number, so matching one
  is a single comparison.

Short-term memories affect no response, and are left out.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import Steps
from chrest_sim.core.types import Ints
from chrest_sim.theories.arithmetic import in_proportion, softmax_among
from chrest_sim.theories.chrest.graph.network import END, Pattern, items_of
from chrest_sim.theories.chrest.graph.parameters import Parameters

# Columns of the node table. SOURCE is a word that begins with the node's contents.
PARENT, DEPTH, SIZE, SOURCE, IMAGE_SIZE, IMAGE, LINK, NEWEST_CHILD, OLDER_SIBLING = range(9)
# What is known of a label.
ABSENT, NEW, FAMILIAR = range(3)
ROOT = NO_LINK = END_ITEM = 0
NO_ITEM, MATCHES_NOTHING = 2**31, 2**31 + 1

# An unsigned index saves the test for a negative one.
Index = int | np.uint32

# A node is grown again only if a newer one has hidden it, which is rare.
NODES_PER_ITEM = 8


class CompiledMemory(Steps, Parameters):
    """Its steps are run on a CHREST model."""

    counted_by: ClassVar[Mapping[str, str]] = {"nodes": "count"}
    sorted_by: ClassVar[str] = "learning_probability"

    def learn_word(self, person: Any, word: Index) -> float:
        """Do one act of learning for a word that is not known in full, and return its time."""
        nodes, node = person.nodes, person.reached[word]
        known = nodes[node, IMAGE_SIZE]
        familiar = person.beginnings[known, word] == nodes[node, IMAGE]
        offset = known if familiar else nodes[node, SIZE]
        item = person.items[word, offset]
        primitive = person.primitives[item]
        if primitive == ROOT:
            person.primitives[item] = person.count
            grow(person, ROOT, word, 1, item, item != END_ITEM)
            return self.discrimination_ms if item != END_ITEM else 0.0
        if familiar:
            nodes[node, IMAGE_SIZE] = known + 1
            nodes[node, IMAGE] = person.beginnings[known + 1, word]
            return self.familiarisation_ms
        size = np.uint32(offset + size_of_chunk(person, primitive, word, offset))
        grow(person, node, word, size, person.beginnings[size, word], False)
        return self.discrimination_ms


def blank_memory(words: Sequence[Pattern], most_nodes: int) -> dict[str, Any]:
    """``items`` holds the finished words as [word, place], with a number for each item."""
    numbers = {END: END_ITEM}
    items = np.full((len(words), max(map(len, words)) + 1), NO_ITEM, np.uint32)
    for row, word in zip(items, words, strict=True):
        row[: len(word) + 1] = [numbers.setdefault(item, len(numbers)) for item in (*word, END)]
    beginnings = np.zeros((items.shape[1] + 1, len(words)), np.uint32)
    number_beginnings(items, beginnings, len(numbers))
    nodes = np.zeros((most_nodes, OLDER_SIBLING + 1), np.uint32)
    nodes[ROOT, IMAGE] = MATCHES_NOTHING
    return {
        "nodes": nodes,
        "count": 1,
        "busy_until": 0.0,
        "items": items,
        "beginnings": beginnings,
        "lengths": np.array(list(map(len, words)), np.uint32),
        "reached": np.zeros(len(words), np.uint32),
        "primitives": np.zeros(len(numbers), np.uint32),
    }


@compiled
def number_beginnings(items: Ints, beginnings: Ints, vocabulary: int) -> None:
    """Fill [size, word] so that equal beginnings get equal numbers. One item gets its own."""
    words, places = items.shape
    seen = np.empty((max(words, vocabulary), vocabulary), np.uint32)
    for word in range(words):
        beginnings[1, word] = items[word, 0]
    for size in range(1, places):
        for word in range(words):
            if items[word, size] != NO_ITEM:
                seen[beginnings[size, word], items[word, size]] = word
        for word in range(words):
            item = items[word, size]
            beginnings[size + 1, word] = (
                item if item == NO_ITEM else seen[beginnings[size, word], item]
            )


def is_familiar(person: Any, node: Index, word: Index) -> bool:
    """Whether a word begins with a node's image."""
    return bool(
        person.beginnings[person.nodes[node, IMAGE_SIZE], word] == person.nodes[node, IMAGE]
    )


def is_known(person: Any, node: Index, word: Index) -> bool:
    """``&`` in place of ``and`` saves a branch that cannot be predicted."""
    is_whole: bool = person.nodes[node, IMAGE_SIZE] >= person.lengths[word]
    return is_familiar(person, node, word) & is_whole


def size_of_chunk(person: Any, node: Index, word: Index, offset: Index) -> int:
    """Sort a word's items from ``offset`` on, below their primitive ``node``."""
    nodes, items = person.nodes, person.items
    child = nodes[node, NEWEST_CHILD]
    while child != ROOT:
        place, size = int(nodes[node, SIZE]), nodes[child, SIZE]
        if offset + size <= items.shape[1]:
            source = nodes[child, SOURCE]
            while place < size and items[source, place] == items[word, offset + place]:
                place += 1
        if place == size:
            node, child = child, nodes[child, NEWEST_CHILD]
        else:
            child = nodes[child, OLDER_SIBLING]
    return int(nodes[node, SIZE])


def grow(
    person: Any, parent: Index, word: Index, size: Index, contents: Index, is_blank: bool
) -> None:
    nodes, node = person.nodes, np.uint32(person.count)
    if node == len(nodes):
        raise ValueError("the network has outgrown its table")
    person.count += 1
    nodes[node, PARENT], nodes[node, DEPTH] = parent, nodes[parent, DEPTH] + 1
    nodes[node, SIZE], nodes[node, SOURCE] = size, word
    nodes[node, IMAGE_SIZE] = 0 if is_blank else size
    nodes[node, IMAGE] = 0 if is_blank else contents
    nodes[node, LINK], nodes[node, NEWEST_CHILD] = NO_LINK, ROOT
    nodes[node, OLDER_SIBLING], nodes[parent, NEWEST_CHILD] = nodes[parent, NEWEST_CHILD], node
    reached, beginnings = person.reached, person.beginnings[size]
    for other in range(len(reached)):
        reached[other] = node if beginnings[other] == contents else reached[other]


class CompiledCategoriser(CompiledMemory):
    """A label is one item, so its verbal node is absent, new or familiar, and nothing else.

    A node's link is 1 more than the number of the category that it names.
    """

    responding_leaves_no_trace: ClassVar[bool] = True

    @staticmethod
    def cohort_loop(models: Any, plan: Any) -> Any:
        from chrest_sim.theories.chrest.compiled import branching

        return branching.run_branches if branching.is_suited(models, plan) else None

    def state(self, design: Design) -> dict[str, Any]:
        # A trial grows at most one visual node.
        words = [items_of(each, design) for each in design.stimuli]
        memory = blank_memory(words, design.trials + 1)
        return memory | {"labels": np.zeros(len(design.categories), np.uint32)}

    def workspace(self, design: Design) -> dict[str, Any]:
        return {"left": np.zeros(len(design.attributes))}

    def start(self, person: Any, now: Moment) -> None:
        if now.uniform() < self.order_variability:
            items, left, is_even = person.items, person.left, True
            for place in range(len(left)):
                left[place] = self.weights[place]
                is_even &= left[place] == left[0]
            for place in range(len(left)):
                draw = now.uniform(1 + place)
                if is_even:
                    other = int(draw * (place + 1))
                else:
                    other = place + in_proportion(left[place:], draw)
                left[place], left[other] = left[other], left[place]
                for word in range(len(items)):
                    items[word, place], items[word, other] = items[word, other], items[word, place]
            number_beginnings(items, person.beginnings, len(person.primitives))

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        nodes, node = person.nodes, person.reached[seen.number]
        response.time_ms = self.reaction_ms + self.sorting_ms * nodes[node, DEPTH]
        while node != ROOT and nodes[node, LINK] == NO_LINK:
            node = nodes[node, PARENT]
        if nodes[node, LINK] != NO_LINK:
            response.strengths[nodes[node, LINK] - 1] = 1

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        time_ms, word = now.time_ms, np.uint32(seen.number)
        if person.busy_until > time_ms:
            return
        node, label = person.reached[word], person.labels[np.uint32(answer)]
        sees = now.uniform(0) < self.learning_probability
        hears = now.uniform(1) < self.learning_probability
        if sees and not is_known(person, node, word):
            grown = person.count
            until = time_ms + self.learn_word(person, word)
            if until > time_ms:
                person.busy_until = until
                return
            node = np.uint32(person.count - 1) if person.count > grown else node
        if hears & (label != FAMILIAR):
            label = person.labels[answer] = label + 1
            until = time_ms + (self.discrimination_ms if label == NEW else self.familiarisation_ms)
            if until > time_ms:
                person.busy_until = until
                return
        person.nodes[node, LINK] = NO_LINK if label == ABSENT else answer + 1
        person.busy_until = (time_ms if sees | hears else person.busy_until) + self.link_ms


class CompiledActor(CompiledCategoriser):
    """``actions`` has the weight of each node's link to each category, or NaN without one."""

    counted_by: ClassVar[Mapping[str, str]] = {"nodes": "count", "actions": "count"}
    responding_leaves_no_trace: ClassVar[bool] = True

    @staticmethod
    def cohort_loop(models: Any, plan: Any) -> Any:
        return None

    def state(self, design: Design) -> dict[str, Any]:
        state = CompiledCategoriser.state(self, design)
        return state | {"actions": np.full((len(state["nodes"]), len(design.categories)), np.nan)}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        return {"offered": np.array(design.offered(stimulus.name))}

    def worth(self, person: Any, node: Index, option: int) -> float:
        while node != ROOT and math.isnan(person.actions[node, option]):
            node = person.nodes[node, PARENT]
        weight: float = person.actions[node, option]
        return 0.0 if math.isnan(weight) else weight

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        node, strengths = person.reached[seen.number], response.strengths
        response.time_ms = self.reaction_ms + self.sorting_ms * person.nodes[node, DEPTH]
        for option in range(len(strengths)):
            strengths[option] = self.worth(person, node, option)
        softmax_among(strengths, seen.offered, self.choice_scale, strengths)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        word, node = np.uint32(seen.number), person.reached[seen.number]
        weight = self.worth(person, node, now.given)
        person.actions[node, now.given] = weight + self.reinforcement_rate * (now.reward - weight)
        is_willing = person.busy_until <= now.time_ms and now.uniform() < self.learning_probability
        if is_willing and not is_known(person, node, word):
            grown = person.count
            person.busy_until = now.time_ms + self.learn_word(person, word)
            person.actions[grown : person.count] = math.nan


class CompiledPairLearner(CompiledMemory):
    """The words are the stimuli, and then the answers."""

    responding_leaves_no_trace: ClassVar[bool] = True

    def state(self, design: Design) -> dict[str, Any]:
        words = [*(items_of(each, design) for each in design.stimuli), *map(tuple, design.answers)]
        return blank_memory(words, NODES_PER_ITEM * sum(len(word) + 1 for word in words))

    def workspace(self, design: Design) -> dict[str, Any]:
        """``answer_in`` says which answer, if any, an image of some size and number is."""
        memory, first = CompiledPairLearner.state(self, design), len(design.stimuli)
        beginnings = memory["beginnings"]
        answer_in = np.full((len(beginnings), beginnings.shape[1] + len(memory["primitives"])), -1)
        for number, answer in enumerate(design.answers):
            for size in (len(answer), len(answer) + 1):
                answer_in[size, beginnings[size, first + number]] = number
        return {"answer_in": answer_in, "first_answer": first}

    def recalled(self, person: Any, cue: int) -> int:
        nodes, linked = person.nodes, person.nodes[cue, LINK]
        if linked == NO_LINK:
            return -1
        return int(person.answer_in[nodes[linked, IMAGE_SIZE], nodes[linked, IMAGE]])

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        cue = person.reached[seen.number]
        response.recalled = self.recalled(person, cue)
        response.time_ms = self.reaction_ms + self.sorting_ms * person.nodes[cue, DEPTH]

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        stimulus, associate = np.uint32(seen.number), np.uint32(person.first_answer + answer)
        draw, bar = now.uniform(), self.learning_probability
        while max(now.time_ms, person.busy_until) < now.time_ms + now.interval_ms and draw < bar:
            time_ms = max(now.time_ms, person.busy_until)
            bar *= self.learning_probability
            cue, target = person.reached[stimulus], person.reached[associate]
            word = stimulus if is_known(person, target, associate) else associate
            if is_known(person, target, associate) and is_familiar(person, cue, stimulus):
                if self.recalled(person, cue) == answer:
                    return
                if person.nodes[cue, LINK] == NO_LINK or is_known(person, cue, stimulus):
                    person.nodes[cue, LINK], person.busy_until = target, time_ms + self.link_ms
                    continue
            person.busy_until = time_ms + self.learn_word(person, word)
