"""The networks of practised people. Each is grown once, and shared by all who have it."""

from functools import lru_cache
from itertools import count
from threading import Lock
from weakref import WeakValueDictionary

from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import Board, Viewing
from chrest_sim.core.types import Ints
from chrest_sim.theories.chrest.perception.settings import Settings
from chrest_sim.theories.chrest.twin.growth import (
    finished,
    has_stalled,
    shuffled,
    study_positions,
    tables_for,
)
from chrest_sim.theories.chrest.twin.tables import NODES, Tables

KEPT_BYTES = 2_000_000_000


class _Growing:
    """Threads that want the same network wait for the first."""

    def __init__(self) -> None:
        self.lock = Lock()


_growing = WeakValueDictionary[object, _Growing]()
_grown: dict[object, Tables | str] = {}
_guard = Lock()


def _key(
    viewing: Viewing, settings: Settings, draws: Draws
) -> tuple[Board, str, int, Settings, Draws]:
    return viewing.board, viewing.practice, viewing.nodes, settings.for_practice(), draws


def is_in_hand(viewing: Viewing, settings: Settings, draws: Draws) -> bool:
    """Whether another thread is busy with this practice."""
    return _key(viewing, settings, draws) in _growing


def practised(viewing: Viewing, settings: Settings, draws: Draws) -> Tables:
    """Return tables that must not be changed."""
    key = _key(viewing, settings, draws)
    with _guard:
        growing = _growing.setdefault(key, _Growing())
    with growing.lock:
        found = _grown.get(key) or _practise(*key)
        with _guard:
            is_new = _grown.pop(key, None) is None
            _grown[key] = found
            while is_new and len(_grown) > 1 and sum(map(_size, _grown.values())) > KEPT_BYTES:
                del _grown[next(iter(_grown))]
    if isinstance(found, str):
        raise InputError(found)
    return found


def _size(grown: Tables | str) -> int:
    return 0 if isinstance(grown, str) else sum(table.nbytes for table in grown)


@lru_cache(4)
def _cells(board: Board, practice: str) -> Ints:
    return board.cells(practice)


def _practise(
    board: Board, practice: str, nodes: int, settings: Settings, draws: Draws
) -> Tables | str:
    """Return the tables, or why they cannot be had."""
    cells, tables = _cells(board, practice), tables_for(board)
    for number in count():
        if tables.used[NODES] > nodes:
            return finished(tables, settings, board)
        if has_stalled(tables):
            break
        order = cells[shuffled(len(cells), draws, number)]
        tables = study_positions(tables, settings, board, order, draws, nodes=nodes)
    return (
        f"Practice on {len(cells):,} positions has stalled at {tables.used[NODES] - 1:,} nodes, "
        f"short of {nodes:,}. Give more positions, or ask for fewer nodes."
    )
