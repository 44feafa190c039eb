"""Teaches CHREST a corpus."""

from collections.abc import Callable, Iterable
from pathlib import Path

from chrest_sim.core.draws import DEFAULT_SEED, Draws
from chrest_sim.core.errors import MAX_NODES, MAX_SEED, InputError, require_count, require_kind
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.tasks.experiments.corpora import Positions, read_corpus
from chrest_sim.theories.chrest import Chrest
from chrest_sim.theories.chrest.compiled import growth
from chrest_sim.theories.chrest.compiled.grown import GrownNetwork
from chrest_sim.theories.chrest.compiled.tables import ITEMS, NODES, Tables
from chrest_sim.theories.chrest.graph.chunks import settings_of

MOST_PASSES = 1_000


def learn(
    corpus: str | Path | Iterable[str],
    model: Chrest | None = None,
    *,
    network: LearntNetwork | None = None,
    nodes: int | None = None,
    passes: int | None = None,
    items: str | None = None,
    pieces: str | None = None,
    move: int | None = None,
    seed: int = DEFAULT_SEED,
    tell: Callable[[str], None] = lambda news: None,
    update: Callable[[str], None] = lambda progress: None,
) -> LearntNetwork:
    """Study a file or some lines, afresh or from where a ``network`` has got, which is unchanged.

    It goes through them once, or ``passes`` times, or until it has so many ``nodes``. Lines are
    taken in their order, and positions are shuffled. ``tell`` is told what was read, and
    ``update`` how far the work has got.
    """
    require_count("seed", seed, 0, MAX_SEED)
    require_count("nodes", MAX_NODES if nodes is None else nodes, 1, MAX_NODES)
    require_count("passes", 1 if passes is None else passes, 1, MOST_PASSES)
    require_kind("The model", model or Chrest(), Chrest, "Chrest()")
    board, items = (None, items) if network is None else (network.board, items or network.items)

    def read(games: int) -> None:
        update(f"Read {games:,} games")

    found = read_corpus(corpus, items=items, board=board, pieces=pieces, move=move, tell=read)
    board, made_of = (found.board, None) if isinstance(found, Positions) else (None, found.items)
    start = network
    if start is None:
        blank = GrownNetwork(growth.tables_for(board), list(board.items) if board else [], board)
        start = LearntNetwork(blank, model or Chrest(), made_of, 0)
    elif (board or made_of) != (start.board or start.items):
        learnt = start.items or "positions on its own board"
        raise InputError(f"The network has learnt {learnt}, and can go on only with more of them.")
    model = start.same_but_for_recall(model)
    if nodes is not None and len(start) >= nodes:
        raise InputError(f"The network has {len(start):,} nodes already. Ask for more.")
    most_passes, most_nodes = passes or (MAX_NODES if nodes else 1), nodes or MAX_NODES
    size = len(found.diagrams if isinstance(found, Positions) else found.patterns)
    tell(f"Read {found.summary()}.")
    studied = 0

    def report(patterns: int, grown: int) -> None:
        nonlocal studied
        studied += patterns
        share = grown / nodes if nodes else studied / (size * most_passes)
        update(f"Studied {studied:,}: {grown:,} nodes, {min(share, 1):.0%} done")

    settings, draws = settings_of(model), Draws().at(seed)
    numbers = {item: number for number, item in enumerate(start.tree.vocabulary)}
    tables = Tables(*(table.copy() for table in start.tree.tables))
    if isinstance(found, Positions):
        cells = found.board.cells("".join(found.diagrams))
    else:
        strings = growth.as_strings(found.patterns, lambda i: numbers.setdefault(i, len(numbers)))
    for number in range(start.passes, start.passes + most_passes):
        before = tables.used[NODES], tables.used[ITEMS]
        if isinstance(found, Positions):
            order = cells[growth.shuffled(size, draws, number)]
            tables = growth.study_positions(
                tables, settings, found.board, order, draws, nodes=most_nodes, tell=report
            )
            stalled = not passes and growth.has_stalled(tables)
        else:
            tables = growth.study_lines(tables, settings, strings, nodes=most_nodes, tell=report)
            stalled = before == (tables.used[NODES], tables.used[ITEMS])
        if stalled or tables.used[NODES] > most_nodes:
            break
    if nodes is None and tables.used[NODES] > MAX_NODES:
        raise InputError(f"It has grown past the limit of {MAX_NODES:,} nodes. Ask for fewer.")
    tree = GrownNetwork(growth.finished(tables, settings, start.board), list(numbers), start.board)
    return LearntNetwork(tree, model, start.items, number + 1)
