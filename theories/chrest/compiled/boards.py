"""Studying positions, building templates and recalling positions, on tables."""

from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import called, compiled, inlined
from chrest_sim.core.compiler.compiled_draws import at
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.experiment.boards import NO_PIECE
from chrest_sim.theories.chrest.compiled.eye import (
    AT,
    GUIDED,
    GUIDED_TO_A_NEWCOMER,
    NEARBY_PIECE,
    PIECE,
    PIECES,
    SQUARE,
    Gaze,
    begin,
    fixate,
    in_view,
    lay_out,
)
from chrest_sim.theories.chrest.compiled.tables import (
    CONTENTS,
    END_NODE,
    HELD,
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
    are_similar,
    contents,
    hold,
    hypothesis,
    image,
    learn,
    place_held,
    richest_linked,
    shared_prefix,
    sort,
)
from chrest_sim.theories.chrest.graph.chunks import LARGEST_STM, STUDY_FIXATIONS, Settings

# What a shelf holds of a square: that its piece is in the image, or a filling, and whether the
# view from it has been taken in full.
IN_IMAGE, FILLING, TAKEN = 1, 2, 4
# Columns of ``owners``, and places in ``used``.
OWNER, CONFIRMED, FILLINGS = range(3)
SHELVES, KEPT_NODES = range(2)
UNSORTED = -1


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


class Desk(NamedTuple):
    """Each template that is filled gets a shelf. ``sorted_at`` is what each square's view sorts to.

    ``kept`` marks items, and ``rebuilt`` holds each square's piece.
    """

    shelves: Any
    owners: Any
    sorted_at: Any
    kept: Any
    kept_nodes: Any
    rebuilt: Any
    used: Any


def desk_for(gaze: Gaze, fixations: int) -> Desk:
    size = len(gaze.cells)
    return Desk(
        shelves=np.zeros((fixations + 1, size), np.uint8),
        owners=np.zeros((fixations + 1, FILLINGS + 1), np.int32),
        sorted_at=np.zeros(size, np.int32),
        kept=np.zeros(len(gaze.facts), np.bool_),
        kept_nodes=np.zeros(fixations + LARGEST_STM, np.int32),
        rebuilt=np.zeros(size, np.int32),
        used=np.zeros(2, np.int64),
    )


@compiled
def recall_boards(
    tables: Tables, gaze: Gaze, desk: Desk, models: Any, trials: tuple[Any, Any, Any], out: Any
) -> None:
    """Fill in [model, trial, score], given each trial's position, exposure and draws.

    The models must share their field of view. A ``java`` one changes ``richest``.
    """
    t, g, d, (positions, exposures_ms, keys), settings = unowned(
        (tables, gaze, desk, trials, models)
    )
    for trial in range(len(keys)):
        lay_out(g, positions[trial])
        d.sorted_at[:] = UNSORTED
        for row in range(len(settings)):
            s = settings[row]
            _look(t, g, d, s, exposures_ms[trial], keys[trial])
            _rebuild(t, g, d, s)
            _score(t, g, d, out[row, trial])


@inlined
def _look(t: Tables, g: Gaze, d: Desk, s: Settings, time_ms: float, draws: Any) -> None:
    begin(g, s)
    t.used[HELD], d.used[SHELVES], d.used[KEPT_NODES], chunks, pieces = 0, 0, 0, 0, 0
    d.kept[:], d.rebuilt[:] = False, NO_PIECE
    for number in range(1, int(time_ms / s.fixation_ms) + 1):
        front, rule = t.held[0], fixate(t, g, s, draws, s.any_piece_first)
        if rule == GUIDED_TO_A_NEWCOMER and not s.java:
            _empty(t, d, t.held[0])
        if rule < GUIDED:
            if d.sorted_at[g.state[AT]] == UNSORTED:
                d.sorted_at[g.state[AT]] = sort(t, in_view(g, s))
            node = t.richest[d.sorted_at[g.state[AT]]]
            if s.java and t.used[HELD] and are_similar(t, s, front, node):
                _link(t, front, node)
                _link(t, node, front)
            if s.java or place_held(t, node) == t.used[HELD]:
                _empty(t, d, node)
            hold(t, s, node)
        _fill(t, g, d, s, t.held[0] if s.java else hypothesis(t, s))
        while not s.java and (chunks + 1) * s.keep_chunk_ms <= number * s.fixation_ms:
            _keep_chunk(t, g, d)
            chunks += 1
        while not s.java and (pieces + 1) * s.keep_piece_ms <= number * s.fixation_ms:
            _keep_piece(g, d, s)
            pieces += 1


@inlined
def _link(t: Tables, node: int, end: int) -> None:
    if t.nodes[end, INFORMATION] > t.nodes[t.richest[node], INFORMATION]:
        t.richest[node] = end


@inlined
def _shelf(t: Tables, d: Desk, node: int) -> int:
    """Return a node's shelf or, if it has none, the first that is not in use."""
    shelf: int = 0 if t.nodes[node, SLOTS] else d.used[SHELVES]
    while shelf < d.used[SHELVES] and d.owners[shelf, OWNER] != node:
        shelf += 1
    return shelf


@inlined
def _empty(t: Tables, d: Desk, node: int) -> None:
    shelf, last = _shelf(t, d, node), d.used[SHELVES] - 1
    if shelf <= last:
        for square in range(d.shelves.shape[1]):
            d.shelves[shelf, square] = d.shelves[last, square]
        for column in range(FILLINGS + 1):
            d.owners[shelf, column] = d.owners[last, column]
        d.used[SHELVES] = last


@inlined
def _fill(t: Tables, g: Gaze, d: Desk, s: Settings, node: int) -> None:
    template, shelf = t.nodes[node, SLOTS], _shelf(t, d, node)
    if not template or (shelf < d.used[SHELVES] and d.shelves[shelf, g.state[AT]] & TAKEN):
        return
    marks, owner = d.shelves[shelf], d.owners[shelf]
    if shelf == d.used[SHELVES]:
        marks[:], owner[:] = 0, 0
        owner[OWNER], d.used[SHELVES] = node, shelf + 1
    items, chunk, place = in_view(g, s), image(t, node), 0
    for item in items:
        while place < len(chunk) and chunk[place] < item:
            place += 1
        square = g.facts[item, SQUARE]
        if place < len(chunk) and chunk[place] == item and not marks[square] & IN_IMAGE:
            marks[square] |= IN_IMAGE
            owner[CONFIRMED] += 1
    if owner[CONFIRMED] >= s.core_items:
        marks[g.state[AT]] |= TAKEN
        pieces = t.slots.shape[1] - len(g.cells)
        for item in items:
            square = g.facts[item, SQUARE]
            fits = t.slots[template, g.facts[item, PIECE]] or t.slots[template, pieces + square]
            if fits and not marks[square] & (IN_IMAGE | FILLING):
                marks[square] |= FILLING
                owner[FILLINGS] += 1


@inlined
def _keep_chunk(t: Tables, g: Gaze, d: Desk) -> None:
    best, most = 0, -1
    for place in range(t.used[HELD]):
        node, new = t.held[place], 0
        for item in image(t, node):
            new += not d.kept[item]
        shelf = _shelf(t, d, node)
        for each in range(g.state[PIECES] if shelf < d.used[SHELVES] else 0):
            item = g.shown[each]
            new += (d.shelves[shelf, g.facts[item, SQUARE]] & FILLING != 0) & (not d.kept[item])
        if new > most:
            best, most = node, new
    for item in image(t, best):
        d.kept[item] = True
    _place_fillings(t, g, d, best)
    place = 0
    while place < d.used[KEPT_NODES] and d.kept_nodes[place] != best:
        place += 1
    d.kept_nodes[place], d.used[KEPT_NODES] = best, max(d.used[KEPT_NODES], place + 1)


@inlined
def _keep_piece(g: Gaze, d: Desk, s: Settings) -> None:
    for item in in_view(g, s):
        if not d.kept[item]:
            d.kept[item], d.rebuilt[g.facts[item, SQUARE]] = True, g.facts[item, PIECE]
            return


@inlined
def _place_fillings(t: Tables, g: Gaze, d: Desk, node: int) -> None:
    shelf = _shelf(t, d, node)
    for each in range(g.state[PIECES] if shelf < d.used[SHELVES] else 0):
        item = g.shown[each]
        if d.shelves[shelf, g.facts[item, SQUARE]] & FILLING:
            d.kept[item], d.rebuilt[g.facts[item, SQUARE]] = True, g.facts[item, PIECE]


@called
def _rebuild(t: Tables, g: Gaze, d: Desk, s: Settings) -> None:
    held, kept = t.used[HELD], d.used[KEPT_NODES]
    for place in range(held):
        for item in image(t, t.held[place])[: len(g.facts) if s.java else 0]:
            d.rebuilt[g.facts[item, SQUARE]] = g.facts[item, PIECE]
        _place_fillings(t, g, d, t.held[place])
    # Take the richest that is poorer than the last, or as rich and later.
    last = 1 << 62
    for _ in range(0 if s.java else held + kept):
        best, chosen = -1, 0
        for place in range(held + kept):
            node = t.held[place] if place < held else d.kept_nodes[place - held]
            rank = (t.nodes[node, INFORMATION] + 1) * (1 << 32) - place
            if best < rank < last:
                best, chosen = rank, node
        for item in image(t, chosen):
            if d.rebuilt[g.facts[item, SQUARE]] == NO_PIECE:
                d.rebuilt[g.facts[item, SQUARE]] = g.facts[item, PIECE]
        last = best


@called
def _score(t: Tables, g: Gaze, d: Desk, scores: Any) -> None:
    right = placed = largest = total = chunks = 0
    for square in range(len(g.cells)):
        placed += d.rebuilt[square] != NO_PIECE
        right += (d.rebuilt[square] != NO_PIECE) & (d.rebuilt[square] == g.cells[square])
    for place in range(t.used[HELD]):
        shelf, size = _shelf(t, d, t.held[place]), len(image(t, t.held[place]))
        size += d.owners[shelf, FILLINGS] if shelf < d.used[SHELVES] else 0
        largest, total, chunks = max(largest, size), total + size, chunks + (size > 0)
    shown = g.state[PIECES]
    scores[0], scores[1], scores[2] = 100 * right / shown, shown - right, placed - right
    scores[3], scores[4] = largest, total / max(chunks, 1)
