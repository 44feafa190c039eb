"""Studying, splitting and judging strings, on tables. Strings lie end to end in one array."""

from typing import Any

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.compiler.compiled_draws import LEARN, at, uniform
from chrest_sim.core.compiler.records import unowned
from chrest_sim.theories.chrest.perception.settings import Settings
from chrest_sim.theories.chrest.twin.memory import learn
from chrest_sim.theories.chrest.twin.tables import (
    CONTENTS,
    HELD,
    ITEMS,
    NEWEST_CHILD,
    NODES,
    ROOT,
    STUDIED,
    Tables,
    sort,
)


@compiled
def _study(t: Tables, s: Settings, string: Any, chance: float, key: Any) -> None:
    done = act = 0
    while done < len(string):
        if chance == 1 or uniform(key, act) < chance:
            learn(t, s, string[done:])
        node = sort(t, string[done:])
        done, act = len(string) if node == ROOT else done + t.nodes[node, CONTENTS], act + 1


@compiled
def study_strings(tables: Tables, s: Settings, items: Any, starts: Any, nodes: int) -> int:
    """Study strings while there is room and there are fewer nodes. Return how many that was."""
    t = unowned(tables)
    for done in range(len(starts) - 1):
        size = starts[done + 1] - starts[done]
        full = t.used[NODES] + size > len(t.nodes) or t.used[ITEMS] + 2 * size**2 > len(t.items)
        if full or t.used[NODES] > nodes:
            return done
        t.used[STUDIED] += 1
        _study(t, s, items[starts[done] : starts[done + 1]], 1.0, np.uint64(0))
    return len(starts) - 1


@compiled
def sort_strings(tables: Tables, items: Any, starts: Any, found: Any) -> None:
    t = unowned(tables)
    for each in range(len(found)):
        found[each] = sort(t, items[starts[each] : starts[each + 1]])


@inlined
def _seems_familiar(t: Tables, string: Any, most_chunks: int, most_single: int) -> bool:
    done = chunks = single = 0
    node = sort(t, string)
    while node != ROOT:
        size = t.nodes[node, CONTENTS]
        done, chunks, single = done + size, chunks + 1, single + (size == 1)
        node = sort(t, string[done:])
    return chunks <= most_chunks and single <= most_single


@compiled
def judge_strings(
    tables: Tables, s: Settings, model: Any, strings: Any, trials: Any, shown: Any, out: Any
) -> None:
    """Mark [participant, column] where a string seems familiar.

    ``shown`` is [participant, trial]: the string's number.
    """
    t, (items, starts) = unowned((tables, strings))
    chance, most_chunks, most_single = model
    for who in range(len(trials.people)):
        t.by_test[:] = ROOT
        t.used[NODES], t.used[ITEMS], t.used[HELD], t.nodes[ROOT, NEWEST_CHILD] = 1, 0, 0, ROOT
        for trial in range(shown.shape[1]):
            step, number = trials.steps[who, trial], shown[who, trial]
            string = items[starts[number] : starts[number + 1]]
            if step.column >= 0:
                out[who, step.column] = _seems_familiar(t, string, most_chunks, most_single)
            if step.feedback >= 0:
                _study(t, s, string, chance, at(at(trials.people[who], trial), LEARN))
