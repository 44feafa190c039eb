"""Studying positions, building templates and recalling positions, on tables."""

from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.compiler.compiled_draws import at
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.experiment.boards import NO_PIECE
from chrest_sim.theories.chrest.compiled import eye, tables
from chrest_sim.theories.chrest.compiled.eye import Gaze, in_view
from chrest_sim.theories.chrest.compiled.tables import ROOT, Tables, image
from chrest_sim.theories.chrest.graph.parameters import Parameters
from chrest_sim.theories.chrest.graph.viewing import STUDY_FIXATIONS

# What a template has taken from a square: that its piece is in the image, or a filling, and
# whether the view from it has been taken in full.
IN_IMAGE, FILLING, TAKEN = 1, 2, 4
UNSORTED = UNRANKED = -1
SURE = 2**30


@compiled
def study_boards(
    given: Tables, gaze: Gaze, m: Parameters, positions: Any, key: Any, nodes: int, held: Any
) -> None:
    """Study positions until there are so many nodes.

    If ``held`` has a row for each, each is begun with short-term memory empty, and that is noted.
    """
    t, g = unowned((given, gaze))
    fixated, to_learn = np.zeros(len(g.cells), np.uint8), np.zeros(len(g.cells), np.uint8)
    for number in range(len(positions)):
        if t.used.nodes > nodes:
            return
        eye.lay_out(g, positions[number])
        t.used.studied += 1
        if len(held):
            t.used.held = 0
        _study(t, g, m, at(key, t.used.studied - 1), fixated, to_learn)
        if len(held):
            for place in range(t.used.held):
                held[number, place] = t.held[place]


@inlined
def _study(t: Tables, g: Gaze, m: Parameters, draws: Any, fixated: Any, to_learn: Any) -> None:
    eye.begin(g)
    fixated[:] = False
    for number in range(1, STUDY_FIXATIONS + 1):
        fixated[g.eye.square] = to_learn[g.eye.square] = True
        rule = eye.fixate(t, g, draws, False)
        pauses = fixated[g.eye.square] or g.cells[g.eye.square] == NO_PIECE
        if pauses or rule == eye.NEARBY_PIECE or number == STUDY_FIXATIONS:
            for square in range(len(to_learn)):
                to_learn[square] |= g.sees[g.eye.square, square]
            tables.learn(t, m, eye.items_on(g, to_learn, 1))
            to_learn[:] = False


@inlined
def _count_rest(t: Tables, g: Gaze, node: int, other: int, counts: Any) -> None:
    items, pieces = image(t, other), len(counts) - len(g.cells)
    for item in items[tables.shared_prefix(items, tables.contents(t, node)) :]:
        counts[g.facts[item].piece] += 1
        counts[pieces + g.facts[item].square] += 1


@compiled
def build_templates(given: Tables, gaze: Gaze, m: Parameters, slots: Any) -> int:
    """Fill in ``slots``, which is blank, and ``richest``. Return the number of templates."""
    t, g = unowned((given, gaze))
    counts, templates = np.zeros(slots.shape[1], np.int32), 0
    for node in range(1, t.used.nodes):
        row, found = t.nodes[node], 0
        if row.contents_size >= m.template_items:
            _count_rest(t, g, node, node, counts)
            child, link = row.newest_child, row.newest_link
            while child != ROOT:
                _count_rest(t, g, node, child, counts)
                child = t.nodes[child].sibling
            while link:
                _count_rest(t, g, node, t.links[link].end, counts)
                link = t.links[link].older
            for slot in range(len(counts)):
                if counts[slot] >= m.slot_repeats:
                    slots[templates + 1, slot], found = True, found + 1
                counts[slot] = 0
        templates += found > 0
        row.template = templates if found else 0
        row.information = len(image(t, node)) + found
    for node in range(t.used.nodes):
        t.richest[node] = tables.richest_linked(t, node)
    return templates


class Desk(NamedTuple):
    """``marks`` is [template, square], and ``filled`` has the template filled in each fixation.

    ``sorted_at`` is what each square's view sorts to, and ``kept`` marks items. ``rebuilt`` holds
    each square's item, and ``ranks`` how far that is trusted.
    """

    marks: Any
    filled: Any
    kept: Any
    sorted_at: Any
    rebuilt: Any
    ranks: Any


def desk_for(t: Tables, g: Gaze, fixations: int) -> Desk:
    marks, kept = np.zeros((len(t.slots), len(g.cells)), np.uint8), np.zeros(len(g.facts), np.bool_)
    return Desk(marks, np.zeros(fixations, np.int32), kept, *np.zeros((3, len(g.cells)), np.int32))


@compiled
def recall_boards(
    given: Tables, gaze: Gaze, desk: Desk, models: Any, trials: tuple[Any, Any, Any], out: Any
) -> None:
    """Fill in [model, trial, score], given each trial's position, exposure and draws.

    The models must share their field of view. A ``java`` one changes ``richest``.
    """
    t, g, d, (positions, exposures_ms, keys) = unowned((given, gaze, desk, trials))
    for trial in range(len(keys)):
        eye.lay_out(g, positions[trial])
        d.sorted_at[:] = UNSORTED
        for row in range(len(models)):
            m = models[row]
            _look(t, g, d, m, exposures_ms[trial], keys[trial])
            _rebuild(t, g, d, m, out[row, trial])
            for template in d.filled[: g.eye.fixations]:
                d.marks[template][:] = 0


@inlined
def _look(t: Tables, g: Gaze, d: Desk, m: Parameters, time_ms: float, draws: Any) -> None:
    eye.begin(g)
    t.used.held = chunks = pieces = 0
    d.kept[:], d.ranks[:] = False, UNRANKED
    for number in range(1, int(time_ms / m.fixation_ms) + 1):
        rule = eye.fixate(t, g, draws, m.any_piece_first)
        if rule == eye.GUIDED_TO_A_NEWCOMER and not m.java:
            d.marks[t.nodes[t.held[0]].template][:] = 0
        if rule < eye.GUIDED:
            if d.sorted_at[g.eye.square] == UNSORTED:
                d.sorted_at[g.eye.square] = tables.sort(t, in_view(g))
            front, node = t.held[0], t.richest[d.sorted_at[g.eye.square]]
            if m.java and t.used.held and tables.are_similar(t, m, front, node):
                for start, end in ((front, node), (node, front)):
                    if t.nodes[end].information > t.nodes[t.richest[start]].information:
                        t.richest[start] = end
            if tables.hold(t, m, node) or m.java:
                d.marks[t.nodes[node].template][:] = 0
        node = t.held[0] if m.java else tables.hypothesis(t, m)
        d.filled[number - 1] = t.nodes[node].template
        _fill(t, g, d, m, node)
        while not m.java and (chunks + 1) * m.keep_chunk_ms <= number * m.fixation_ms:
            _keep_chunk(t, g, d)
            chunks += 1
        while not m.java and (pieces + 1) * m.keep_piece_ms <= number * m.fixation_ms:
            for item in in_view(g):
                if not d.kept[item]:
                    _place(g, d, item, SURE)
                    break
            pieces += 1


@inlined
def _fill(t: Tables, g: Gaze, d: Desk, m: Parameters, node: int) -> None:
    template, here, confirmed = t.nodes[node].template, g.eye.square, 0
    marks, slots, pieces = d.marks[template], t.slots[template], t.slots.shape[1] - len(g.cells)
    if not template or marks[here] & TAKEN:
        return
    for item in image(t, node):
        square = g.facts[item].square
        if g.cells[square] == item and (g.sees[here, square] or marks[square] & IN_IMAGE):
            marks[square] |= IN_IMAGE
            confirmed += 1
    if confirmed >= m.core_items:
        marks[here] |= TAKEN
        for item in in_view(g):
            piece, square = g.facts[item].piece, g.facts[item].square
            if (slots[piece] or slots[pieces + square]) and not marks[square] & IN_IMAGE:
                marks[square] |= FILLING


@inlined
def _fillings(t: Tables, g: Gaze, d: Desk, node: int) -> Any:
    template = t.nodes[node].template
    return eye.items_on(g, d.marks[template], FILLING) if template else g.found[:0]


@inlined
def _place(g: Gaze, d: Desk, item: int, rank: int) -> None:
    """Keep an item. It takes its square from any of a lower rank, and a sure one from any."""
    d.kept[item], square = True, g.facts[item].square
    if rank > d.ranks[square] or rank == SURE:
        d.rebuilt[square], d.ranks[square] = item, rank


@inlined
def _keep_chunk(t: Tables, g: Gaze, d: Desk) -> None:
    best, most = ROOT, -1
    for node in t.held[: t.used.held]:
        new = 0
        for items in (image(t, node), _fillings(t, g, d, node)):
            for item in items:
                new += not d.kept[item]
        if new > most:
            best, most = node, new
    for item in image(t, best):
        _place(g, d, item, 2 * t.nodes[best].information)
    for item in _fillings(t, g, d, best):
        _place(g, d, item, SURE)


@inlined
def _rebuild(t: Tables, g: Gaze, d: Desk, m: Parameters, scores: Any) -> None:
    right = placed = largest = total = chunks = 0
    for node in t.held[: t.used.held]:
        # A node that is held ranks above an equally rich one that was only kept.
        for item in image(t, node):
            _place(g, d, item, SURE if m.java else 2 * t.nodes[node].information + 1)
        fillings = _fillings(t, g, d, node)
        for item in fillings:
            _place(g, d, item, SURE)
        size = len(image(t, node)) + len(fillings)
        largest, total, chunks = max(largest, size), total + size, chunks + (size > 0)
    for square in range(len(g.cells)):
        if d.ranks[square] != UNRANKED:
            placed, right = placed + 1, right + (d.rebuilt[square] == g.cells[square])
    shown = g.eye.pieces
    scores[0], scores[1], scores[2] = 100 * right / shown, shown - right, placed - right
    scores[3], scores[4] = largest, total / max(chunks, 1)
