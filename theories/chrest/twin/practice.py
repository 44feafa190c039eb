"""Studying positions, and building templates, on tables."""

from typing import Any

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.compiler.compiled_draws import at
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.experiment.boards import NO_PIECE
from chrest_sim.theories.chrest.perception.settings import STUDY_FIXATIONS, Settings
from chrest_sim.theories.chrest.twin.eye import (
    AT,
    NEARBY_PIECE,
    PIECE,
    SQUARE,
    Gaze,
    begin,
    fixate,
    in_view,
    lay_out,
)
from chrest_sim.theories.chrest.twin.memory import learn
from chrest_sim.theories.chrest.twin.tables import (
    CONTENTS,
    END_NODE,
    INFORMATION,
    NEWEST_CHILD,
    NEWEST_LINK,
    NODES,
    OLDER_LINK,
    ROOT,
    SIBLING,
    SLOTS,
    STUDIED,
    Tables,
    contents,
    image,
    richest_linked,
    shared_prefix,
)


@compiled
def study_boards(
    tables: Tables, gaze: Gaze, s: Settings, positions: Any, key: Any, nodes: int
) -> int:
    """Study positions until there are so many nodes, and return how many that took."""
    t, g = unowned((tables, gaze))
    path = np.empty(STUDY_FIXATIONS + 1, np.int64)
    for done in range(len(positions)):
        if t.used[NODES] > nodes:
            return done
        lay_out(g, positions[done])
        begin(g, s)
        path[0], since, draws = g.centre, 0, at(key, t.used[STUDIED])
        t.used[STUDIED] += 1
        for number in range(1, STUDY_FIXATIONS + 1):
            pauses = fixate(t, g, s, draws, False) == NEARBY_PIECE or number == STUDY_FIXATIONS
            path[number] = g.state[AT]
            for earlier in range(number):
                pauses |= path[earlier] == path[number]
            if pauses or g.cells[path[number]] == NO_PIECE:
                for each in range(since, number):
                    g.marked[path[each]] = 1
                learn(t, s, in_view(g, s))
                for each in range(since, number):
                    g.marked[path[each]] = 0
                since = number
    return len(positions)


@inlined
def _count_rest(t: Tables, g: Gaze, node: int, other: int, counts: Any) -> None:
    items, pieces = image(t, other), len(counts) - len(g.cells)
    for place in range(shared_prefix(items, contents(t, node)), len(items)):
        counts[g.facts[items[place], PIECE]] += 1
        counts[pieces + g.facts[items[place], SQUARE]] += 1


@compiled
def build_templates(tables: Tables, gaze: Gaze, s: Settings, slots: Any) -> int:
    """Fill in ``slots``, which is blank, and ``richest``. Return the number of templates."""
    t, g = unowned((tables, gaze))
    counts, templates = np.zeros(slots.shape[1], np.int32), 0
    for node in range(1, t.used[NODES]):
        found = 0
        if t.nodes[node, CONTENTS] >= s.template_items:
            _count_rest(t, g, node, node, counts)
            child, link = t.nodes[node, NEWEST_CHILD], t.nodes[node, NEWEST_LINK]
            while child != ROOT:
                _count_rest(t, g, node, child, counts)
                child = t.nodes[child, SIBLING]
            while link:
                _count_rest(t, g, node, t.links[link, END_NODE], counts)
                link = t.links[link, OLDER_LINK]
            for slot in range(len(counts)):
                if counts[slot] >= s.slot_repeats:
                    slots[templates + 1, slot], found = True, found + 1
                counts[slot] = 0
        templates += found > 0
        t.nodes[node, SLOTS] = templates if found else 0
        t.nodes[node, INFORMATION] = len(image(t, node)) + found
    for node in range(t.used[NODES]):
        t.richest[node] = richest_linked(t, node)
    return templates
