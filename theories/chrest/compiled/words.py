"""CHREST's network as arrays, for cohorts. Tests hold it equal to the graph, trial by trial.

Two facts spare it most of the graph's work:

- A new node takes over exactly the words that begin with its contents, because the newest matching
  test wins. So the node that each word has ``reached`` is kept, never searched for.
- Contents and images are beginnings of words. Each distinct beginning has a number, so matching one
  is a single comparison.

Short-term memories affect no response, and are left out.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.model.array_model import Steps
from chrest_sim.core.types import Ints
from chrest_sim.theories.chrest.graph.network import END, Pattern

# Columns of the node table. SOURCE is a word that begins with the node's contents.
PARENT, DEPTH, SIZE, SOURCE, IMAGE_SIZE, IMAGE, LINK, NEWEST_CHILD, OLDER_SIBLING = range(9)
# What is known of a label.
ABSENT, NEW, FAMILIAR = range(3)
ROOT = NO_LINK = END_ITEM = 0
NO_ITEM, MATCHES_NOTHING = 2**31, 2**31 + 1

# An unsigned index spares the test for a negative one.
Index = int | np.uint32


class CompiledMemory(Steps):
    """Its steps are run on a CHREST model, and read these of its parameters."""

    learning_probability: float
    reaction_ms: float
    sorting_ms: float
    order_variability: float
    weights: Any
    discrimination_ms: float
    familiarisation_ms: float
    link_ms: float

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
            nodes[node, IMAGE_SIZE], nodes[node, IMAGE] = (
                known + 1,
                person.beginnings[known + 1, word],
            )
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
    nodes[node, IMAGE_SIZE], nodes[node, IMAGE] = (
        (0 if is_blank else size),
        0 if is_blank else contents,
    )
    nodes[node, LINK], nodes[node, NEWEST_CHILD] = NO_LINK, ROOT
    nodes[node, OLDER_SIBLING], nodes[parent, NEWEST_CHILD] = nodes[parent, NEWEST_CHILD], node
    reached, beginnings = person.reached, person.beginnings[size]
    for other in range(len(reached)):
        reached[other] = node if beginnings[other] == contents else reached[other]
