"""Teaches CHREST a corpus."""

from collections.abc import Callable, Iterable
from pathlib import Path

from chrest_sim.core.draws import DEFAULT_SEED, Draws
from chrest_sim.core.errors import MAX_NODES, MAX_SEED, InputError, require_count, require_kind
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.tasks.experiments.corpora import Positions, read_corpus
from chrest_sim.theories.chrest import Chrest
from chrest_sim.theories.chrest.compiled import growth
from chrest_sim.theories.chrest.compiled.tables import Tables, blank_tables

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
    moves: bool = False,
    seed: int = DEFAULT_SEED,
    tell: Callable[[str], None] = lambda news: None,
    update: Callable[[str], None] = lambda progress: None,
) -> LearntNetwork:
    """Teach CHREST a corpus of strings or board positions, and return the network that it grows.

    ``corpus`` is a file, some lines of text, or ``"engine-games"`` for the built-in chess
    positions. Lines may hold letters, words or FEN, or be games in PGN. Strings are studied in
    their order, and positions are shuffled by ``seed``. The result has the methods ``recognise``,
    ``split``, ``recall``, ``choose_move`` and ``save``.

    :param model: CHREST's parameters; by default, those of ``network`` or of ``Chrest()``.
    :param network: An earlier network to carry on from. It is left unchanged.
    :param nodes: Go through the corpus again and again until the network has so many nodes.
    :param passes: Go through it at most so many times; without ``nodes``, the default is once.
    :param items: ``"letters"`` or ``"words"``; by default, words if most lines have spaces.
    :param pieces: For a game other than chess, one character for each kind of piece.
    :param move: In PGN, study the position after this move of Black's (20), or with 0 every one.
    :param moves: In PGN, also learn the move that was played in every position.
    :param tell: Called with a sentence that says what was read.
    :param update: Called now and then with a line of progress.
    """
    require_count("seed", seed, 0, MAX_SEED)
    require_count("nodes", MAX_NODES if nodes is None else nodes, 1, MAX_NODES)
    require_count("passes", 1 if passes is None else passes, 1, MOST_PASSES)
    require_kind("The model", model or Chrest(), Chrest, "Chrest()")
    board, items = (None, items) if network is None else (network.board, items or network.items)

    def read(games: int) -> None:
        update(f"Read {games:,} games")

    found = read_corpus(
        corpus, items=items, board=board, pieces=pieces, move=move, moves=moves, tell=read
    )
    board, made_of = (found.board, None) if isinstance(found, Positions) else (None, found.items)
    if network is None:
        tables, vocabulary, earlier = blank_tables(board), list(board.items if board else ()), 0
        model = model or Chrest()
    else:
        if (board or made_of) != (network.board or network.items):
            learnt = network.items or "positions on its own board"
            raise InputError(
                f"The network has learnt {learnt}, and can go on only with more of them."
            )
        model = network.same_but_for_recall(model)
        if nodes is not None and len(network) >= nodes:
            raise InputError(f"The network has {len(network):,} nodes already. Ask for more.")
        tables = Tables(*(table.copy() for table in network.tables))
        # Slots come after practice, and would change which chunk is kept as the hypothesis.
        tables.nodes["information"] -= tables.slots.sum(axis=1)[tables.nodes["template"]]
        vocabulary, earlier = list(network.vocabulary), network.passes
    most_passes, most_nodes = passes or (MAX_NODES if nodes else 1), nodes or MAX_NODES
    size = len(found.diagrams if isinstance(found, Positions) else found.patterns)
    tell(f"Read {found.summary()}.")
    actions = growth.Actions(() if network is None else network.action_links)
    if actions and not moves:
        tell("The action links are kept as they are. To add to them, give --moves.")
    studied_before = tables.used.studied

    def report(tables: Tables) -> None:
        studied, grown = tables.used.studied - studied_before, tables.used.nodes - 1
        share = grown / nodes if nodes else studied / (size * most_passes)
        update(f"Studied {studied:,}: {grown:,} nodes, {min(share, 1):.0%} done")

    draws = Draws().at(seed)
    numbers = {item: number for number, item in enumerate(vocabulary)}
    if isinstance(found, Positions):
        cells = found.board.cells("".join(found.diagrams))
    else:
        strings = growth.as_strings(found.patterns, lambda i: numbers.setdefault(i, len(numbers)))
    for number in range(earlier, earlier + most_passes):
        before = tables.used.nodes, tables.used.items
        if isinstance(found, Positions):
            order = growth.shuffled(size, draws, number)
            played = [found.moves[each] for each in order] if moves else []
            tables = growth.study_positions(
                tables, model, found.board, cells[order], draws, most_nodes, report, played, actions
            )
            stalled = not passes and growth.has_stalled(tables)
        else:
            tables = growth.study_lines(tables, model, strings, most_nodes, report)
            stalled = before == (tables.used.nodes, tables.used.items)
        if stalled or tables.used.nodes > most_nodes:
            break
    if nodes is None and tables.used.nodes > MAX_NODES:
        raise InputError(f"It has grown past the limit of {MAX_NODES:,} nodes. Ask for fewer.")
    return LearntNetwork(tables, list(numbers), board, model, made_of, number + 1, actions)
